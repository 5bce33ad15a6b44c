#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# remove.sh DESTDIR: removes what `make install` and `make dkms` have put there, for every kernel.
set -euo pipefail
shopt -s nullglob

root=$1
for module in "$root"/lib/modules/*/updates/qed_rs.ko*; do
	kernel=${module%/updates/*}
	rm -f "$kernel"/updates/qed{,r}_rs.ko*
	[[ -n $root ]] || depmod "${kernel##*/}"
done
rm -f "$root"/usr/{sbin/qedctl,lib/modprobe.d/qed-rs.conf,lib/udev/rules.d/70-qed-rs.rules}
rm -rf "$root"/usr/src/qed-rs-[0-9]* "$root/etc/qed-rs"
