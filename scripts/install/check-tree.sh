#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check-tree.sh KDIR [RUSTC]: prints the rustc that builds the modules against that tree, or says
# what to do if they cannot be built.
set -euo pipefail
# shellcheck source=scripts/kernel/series.sh
source "$(dirname "$0")/../kernel/series.sh"

tree=$1

refuse() {
	echo "$tree: $*" >&2
	exit 1
}

has() {
	grep -qx "CONFIG_$1=[ym]" "$tree/.config"
}

[[ $PWD != *[[:space:]]* ]] || tree=$PWD refuse "kbuild cannot work in a path with a space."
[[ -f $tree/.config ]] || refuse "no .config here. KDIR must be a configured kernel build tree."
has X86_64 || has ARM64 || refuse "the modules build only for x86-64 and arm64."
has PAGE_SIZE_4KB || refuse "the modules need pages of 4 KiB (CONFIG_PAGE_SIZE_4KB)."
! has CPU_BIG_ENDIAN || refuse "the modules cannot run with CONFIG_CPU_BIG_ENDIAN."
for option in RUST RUST_FW_LOADER_ABSTRACTIONS PCI_MSI INET AUXILIARY_BUS NET_DEVLINK PAGE_POOL \
	ZLIB_INFLATE INFINIBAND_USER_ACCESS; do
	has $option || refuse "this kernel lacks CONFIG_$option. Turn that on and build it again."
done
[[ -e $tree/rust || ! -L $tree/rust ]] ||
	refuse "its Rust metadata is not installed. On Ubuntu that is this kernel's linux-lib-rust package."
[[ -f $tree/rust/libkernel.rmeta ]] ||
	refuse "no Rust metadata here. Build the kernel first; for a Debian kernel, use \`make deb\`."
command -v "${BINDGEN:-bindgen}" >/dev/null || refuse "the build needs bindgen. Install it."

built_with=$(sed -n 's/^CONFIG_RUSTC_VERSION_TEXT="\(.*\)"$/\1/p' "$tree/.config")
read -r _ version _ <<<"$built_with"
# Ubuntu and rustup keep several versions side by side.
candidates=(rustc "rustc-${version%.*}" "/usr/lib/rust-${version%.*}/bin/rustc"
	"${RUSTUP_HOME:-${HOME:-/root}/.rustup}/toolchains/$version"-*/bin/rustc)
[[ -z ${2:-} ]] || candidates=("$2")
for rustc in "${candidates[@]}" ''; do
	[[ -n $rustc ]] ||
		refuse "this kernel was built with $built_with, which is not at hand. Name that compiler with RUSTC=."
	[[ $("$rustc" --version 2>/dev/null) != "$built_with" ]] || break
done

release=$(<"$tree/include/config/kernel.release")
is_known_series "$(series_of "$release")" ||
	echo "$tree: this is Linux $release; only ${KNOWN_SERIES[*]} is known to work." >&2
echo "$rustc"
