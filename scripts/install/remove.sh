#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# remove.sh DESTDIR: removes what `make install` and `make dkms` have put there, for every kernel.
set -euo pipefail
shopt -s nullglob

root=$1
# DKMS needs the sources to remove what it has built from them.
for source in "$root"/var/lib/dkms/qed-rs/*/source; do
	version=${source%/source}
	[[ -n $root ]] || dkms remove "qed-rs/${version##*/}" --all
done
for module in "$root"/lib/modules/*/updates/qed_rs.ko*; do
	kernel=${module%/updates/*}
	rm -f "$kernel"/updates/qed{,r}_rs.ko*
	[[ -n $root ]] || depmod "${kernel##*/}"
done
rm -f "$root"/usr/{sbin/qedctl,lib/modprobe.d/qed-rs.conf,lib/udev/rules.d/{70-qed-rs,91-qed-rs-iwarp}.rules}
"$(dirname "$0")/provider.sh" remove "$root"
rm -rf "$root"/usr/src/qed-rs-[0-9]*
# The boot choices are empty. Files of settings are people's own work, and stay.
[[ ! -d $root/etc/qed-rs ]] || find "$root/etc/qed-rs" -empty -delete
