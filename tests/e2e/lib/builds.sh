# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Builds of the modules outside the lab's own folders, on the host.

source scripts/setup/rustc.sh

use_rustc_of "$(scripts/setup/kernel.sh stock)/build/.config"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# copy_sources FOLDER: what `make KDIR=` needs.
copy_sources() {
	scripts/install/dkms.sh "$scratch/copy" >/dev/null && mv "$scratch"/copy/usr/src/qed-rs-* "$1"
}

# prepare_tree FOLDER CONFIG MAKE_ARGUMENT...: all that modules need of a kernel, but its symbols.
prepare_tree() {
	local stock
	stock=$(scripts/setup/kernel.sh stock) && install -D -m 644 "$2" "$1/.config" &&
		nice make -s -j"$(nproc)" -C "${stock%/*}/source" O="$1" "${@:3}" olddefconfig modules_prepare
}

# builds_silently SOURCES TREE MAKE_ARGUMENT...: into SOURCES/build/modules.
builds_silently() {
	nice make -s -j"$(nproc)" -C "$1" KDIR="$2" "${@:3}" 2>"$scratch/warnings" &&
		[[ ! -s $scratch/warnings ]] && return
	tail -n 60 "$scratch/warnings"
	false
}

# refuses_tree TEXT TREE
refuses_tree() {
	fails_with "$1" make -s KDIR="$2"
}
