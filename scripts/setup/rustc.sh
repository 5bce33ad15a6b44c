# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The rustc that a kernel's configuration names. Its version is part of every Rust symbol.

# shellcheck source=scripts/setup/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

# use_rustc_of CONFIG
use_rustc_of() {
	local version
	version=$(sed -nE 's/^CONFIG_RUSTC_VERSION_TEXT="rustc ([0-9.]+).*/\1/p' "$1")
	[[ -n $version ]] || die "$1 names no rustc"
	use_rustc "$version"
}

# use_rustc VERSION: puts it first on the PATH, from the archive if the lab root has another.
use_rustc() {
	local folder=$QED_LAB_ROOT-rustc-$1
	if [[ $(/usr/bin/rustc --version) == "rustc $1 "* ]]; then
		PATH=/usr/bin:$PATH
		return
	fi
	step "$folder.ready" "$1" "fetching rustc $1 (about 1 minute)" unpack_rustc "$folder" "$1" >&2
	[[ -f $folder.ready ]] || return
	use_programs_in "$folder"
}

# unpack_rustc FOLDER VERSION
unpack_rustc() {
	local upload
	apt_get update
	upload=$(archived_versions rustc | awk -v start="$2+" 'index($0, start) == 1' | tail -n 1)
	[[ -n $upload ]] || die "the kernel was built with rustc $2, which the archive does not have." \
		"Delete $QED_LAB_CACHE and set QED_LAB_MIRROR to a snapshot"
	unpack_packages "$1" --target-release trixie-backports {rustc,rust-src,rust-clippy}"=$upload"
}
