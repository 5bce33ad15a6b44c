#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check-tree.sh KDIR RUSTC: says what to do if the modules cannot be built against that tree.
set -euo pipefail

tree=$1 rustc=$2

refuse() {
	echo "$tree: $*" >&2
	exit 1
}

[[ $PWD != *[[:space:]]* ]] || tree=$PWD refuse "kbuild cannot work in a path with a space."
[[ -f $tree/.config ]] || refuse "no .config here. KDIR must be a configured kernel build tree."
for option in RUST RUST_FW_LOADER_ABSTRACTIONS PCI_MSI INET 64BIT AUXILIARY_BUS NET_DEVLINK PAGE_POOL \
	ZLIB_INFLATE INFINIBAND_USER_ACCESS; do
	grep -qx "CONFIG_$option=[ym]" "$tree/.config" ||
		refuse "this kernel lacks CONFIG_$option. Turn that on and build it again."
done
for option in CFI CPU_BIG_ENDIAN; do
	! grep -qx "CONFIG_$option=y" "$tree/.config" ||
		refuse "the modules cannot run with CONFIG_$option. Turn that off and build it again."
done
[[ -f $tree/rust/libkernel.rmeta ]] ||
	refuse "no Rust metadata here. Build the kernel first; for a Debian kernel, use \`make deb\`."

built_with=$(sed -n 's/^CONFIG_RUSTC_VERSION_TEXT="\(.*\)"$/\1/p' "$tree/.config")
at_hand=$("$rustc" --version) || refuse "install $built_with, which built this kernel."
[[ $at_hand == "$built_with" ]] ||
	refuse "this kernel was built with $built_with, not $at_hand. Name that compiler with RUSTC=."

release=$(<"$tree/include/config/kernel.release")
[[ $release == 7.3[.+-]* ]] || echo "$tree: this is Linux $release; only 7.3 is known to work." >&2
