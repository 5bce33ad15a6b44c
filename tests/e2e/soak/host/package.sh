# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The packages, over two boots of Debian's kernel with udev; and what `make` says of a wrong tree.
# job: --guests 1
set -eu

# The guests' working folder, and so their disk from one boot to the next.
disk=$(mktemp -d)
trap 'rm -r "$disk"' EXIT

make -s deb
cp build/deb/*.deb tests/e2e/scenarios/installed-host.sh "$disk"
for _ in first second; do
	scripts/lab run --no-load --driver c --second-adapter --model={load=function,vfs=4} \
		"$disk/installed-host.sh"
done

tree=$(scripts/setup/kernel.sh stock)/build
check "a folder that is no kernel tree" fails_with "no .config" make KDIR="$disk"
grep -v '^CONFIG_RUST=' "$tree/.config" >"$disk/.config"
check "a kernel without Rust" fails_with "lacks CONFIG_RUST." make KDIR="$disk"
cp "$tree/.config" "$disk"
check "a headers package" fails_with "use \`make deb\`" make KDIR="$disk"
check "another compiler" fails_with "Name that compiler" make KDIR="$tree" RUSTC=cargo
check "an install without a tree" fails_with "make install KDIR" make install
check "a release that is not Debian's" fails_with "uname -r" make deb RELEASE='6.12; true'

stops_at_the_fetch() {
	local said
	! said=$(make deb RELEASE=7.3.999+deb13+1-amd64 2>&1) &&
		[[ $said == *"the archive does not have"* && $said != *building* ]]
}

check "a release that the archive lacks" stops_at_the_fetch

# packs_for RELEASE
packs_for() {
	make -s deb RELEASE="$1" && dpkg-deb -x build/deb/qed-rs-modules-"$1"_*.deb "$disk/packed" &&
		[[ $(modinfo -F vermagic "$disk/packed/usr/lib/modules/$1/updates/qedr_rs.ko") == "$1 "* ]]
}

source scripts/setup/linux.sh
check "the oldest release in the archive" packs_for "$(archived_releases "$(choose_series)" | sed -n 1p)"
