# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# `make install` puts the modules and the tools below DESTDIR, which may be relative.
set -eu

mkdir -p build
root=$(mktemp -d -p build)
trap 'rm -r "$root"' EXIT
make -s -j"$(nproc)" install KDIR="$(scripts/setup/kernel.sh debug)/build" DESTDIR="$root"

for module in qed_rs qedr_rs; do
	check "$module is installed" modinfo -F name "$root"/lib/modules/*/updates/$module.ko
done
check "qedctl is installed" "$root/usr/sbin/qedctl" --version
check "so are the rules" ls "$root"/usr/lib/{modprobe.d/qed-rs.conf,udev/rules.d/70-qed-rs.rules}

make -s dkms uninstall DESTDIR="$root"
check "uninstalling leaves none of it" test -z "$(find "$root" -name '*qed*')"
