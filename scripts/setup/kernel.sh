#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Makes a lab kernel if it is missing or stale, and prints its folder. Runs in the lab root.
# The folder holds build/ (the tree that modules build against), vmlinuz and lib/modules/.
set -euo pipefail
shopt -s inherit_errexit

flavour=$1
scripts=$(dirname "$(dirname "$(realpath "$0")")")
# shellcheck source=scripts/setup/linux.sh
source "$scripts/setup/linux.sh"
# shellcheck source=scripts/setup/rustc.sh
source "$scripts/setup/rustc.sh"

linux=$(fetch_linux)
out=$linux/$flavour
headers=$(echo "$linux"/packages/usr/src/linux-headers-*-amd64)
# What builds Debian's kernel also suits its source in any other configuration.
use_rustc_of "$headers/.config"

kmake() {
	nice make -s -C "$linux/source" O="$out/build" -j"$(nproc)" "$@" >&2
}

# Debian's headers cannot build Rust, so the metadata is made again from the same source and
# configuration. MODVERSIONS is off: nothing else would notice a difference.
build_stock() {
	local release=${headers##*/linux-headers-}
	local flags=(CC=x86_64-linux-gnu-gcc-14 KERNELRELEASE="$release")

	cp "$headers/.config" "$out/build/.config"
	kmake "${flags[@]}" olddefconfig modules_prepare
	have_same_layout "$headers/.config" "$out/build/.config" ||
		die "the lab root's compilers do not reproduce the configuration of Linux $release"
	cp "$headers/Module.symvers" "$out/build/"

	rm -rf "${out:?}/lib"
	mkdir -p "$out/lib"
	cp -al "$linux/packages/usr/lib/modules" "$out/lib/"
	ln -f "$out/lib/modules/$release/vmlinuz.unsigned" "$out/vmlinuz"
	kmake "${flags[@]}" M="$linux/source/drivers/infiniband/sw/siw" MO="$out/siw" \
		CONFIG_RDMA_SIW=m modules
	install -D -t "$out/lib/modules/$release/extra" "$out/siw/siw.ko"
	depmod -b "$out" "$release"
}

# build_small COMPILER CONFIG...: `tinyconfig` plus those settings.
build_small() {
	local compiler=CC=$1 wanted=("${@:2}")
	# Nobody reads Linux's own warnings here, and looking for them takes time. The code is the same.
	local -A haste=([gcc]='-w --param=ggc-min-heapsize=1000000' [clang]=-w)
	kmake "$compiler" tinyconfig 2>/dev/null
	cat "${wanted[@]}" >>"$out/build/.config"
	kmake "$compiler" olddefconfig 2>/dev/null
	if grep -h '^CONFIG_' "${wanted[@]}" | grep -vxFf "$out/build/.config" >&2; then
		die "Kconfig dropped the settings above from ${wanted[*]}"
	fi
	kmake "$compiler" KCFLAGS="${haste[$1]}" bzImage modules
	kmake "$compiler" INSTALL_MOD_PATH="$out" modules_install
	cp "$out/build/arch/x86/boot/bzImage" "$out/vmlinuz"
}

case $flavour in
stock) expect="about 4 minutes" build=(build_stock) ;;
debug) expect="15 to 25 minutes" build=(build_small gcc "$scripts"/kernel/{small,others,debug}.config) ;;
kasan) expect="20 to 30 minutes" build=(build_small clang "$scripts"/kernel/{small,others,kasan}.config) ;;
hardened) expect="15 to 25 minutes" build=(build_small clang "$scripts"/kernel/{small,hardened}.config) ;;
*) die "no kernel is called '$flavour'; choose stock, debug, kasan or hardened" ;;
esac
inputs=$(declare -f "${build[0]}" && sed -n /CONFIG_/p /dev/null "${build[@]:2}" && rustc --version)

mkdir -p "$out/build"
step "$out/ready" "$inputs" "building the $flavour kernel ($expect on 2 cores)" "${build[@]}"
echo "$out"
