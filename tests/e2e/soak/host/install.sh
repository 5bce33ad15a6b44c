# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# `make install` puts the modules and the tools below DESTDIR, which may be relative.
# job: --guests 0 --kernel debug
set -eu

source tests/e2e/lib/builds.sh

root=$(realpath --relative-to=. "$scratch")
make -s -j"$(nproc)" install KDIR="$(scripts/setup/kernel.sh debug)/build" DESTDIR="$root"

for module in qed_rs qedr_rs; do
	check "$module is installed" modinfo -F name "$root"/lib/modules/*/updates/$module.ko
done
check "qedctl is installed" "$root/usr/sbin/qedctl" --version
check "so are the rules" ls "$root"/usr/lib/{modprobe.d/qed-rs.conf,udev/rules.d/70-qed-rs.rules}

make -s dkms uninstall DESTDIR="$root"
check "uninstalling leaves none of it" test -z "$(find "$root" -name '*qed*')"
