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

library=$root/usr/lib/x86_64-linux-gnu/libibverbs/libqedr-rdmav34.so

replaces_and_restores() {
	install -D /dev/stdin "$library" <<<libqedr
	# The second time it must not take itself for libqedr.
	scripts/install/provider.sh install "$root" && make -s dkms DESTDIR="$root" &&
		grep -q qedr_rs "$library" && grep -qx libqedr "$library.distrib" &&
		make -s uninstall DESTDIR="$root" && grep -qx libqedr "$library" && [[ ! -e $library.distrib ]]
}

check "the provider takes libqedr's place, and gives it back" replaces_and_restores
install -D /dev/null "$root/var/lib/dpkg/status"
check "so it does where dpkg has to know" replaces_and_restores
check "which then has no diversion" lacks qedr "$root/var/lib/dpkg/diversions"


mends_an_interrupted_run() {
	dpkg-divert --root="$root" --local --rename --add "${library#"$root"}" &&
		scripts/install/provider.sh remove "$root" && grep -qx libqedr "$library"
}

# leaves_a_diversion OPTION...
leaves_a_diversion() {
	dpkg-divert --root="$root" "$@" --rename --add "${library#"$root"}" && echo theirs >"$library" &&
		scripts/install/provider.sh install "$root" && scripts/install/provider.sh remove "$root" &&
		grep -qx theirs "$library" && rm "$library" &&
		dpkg-divert --root="$root" "$@" --rename --remove "${library#"$root"}"
}

check "libqedr comes back after an interrupted run" mends_an_interrupted_run
check "the administrator's own library stays" leaves_a_diversion --local
check "so does the package's" leaves_a_diversion --package qed-rs-provider
