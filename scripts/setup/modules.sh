#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# modules.sh stock|debug|kasan|hardened|kunit|clippy [MAKE ARGUMENT]...
# Builds the modules for a lab kernel into build/<that name>. Runs in the lab root.
set -euo pipefail

name=$1
shift
checkout=$(dirname "$(dirname "$(dirname "$(realpath "$0")")")")

case $name in
# Debian's configuration asks for BTF, which needs the vmlinux that its packages leave out.
stock) flavour=stock flags=(CC=x86_64-linux-gnu-gcc-14 CONFIG_DEBUG_INFO_BTF_MODULES=) ;;
kasan | hardened) flavour=$name flags=(CC=clang) ;;
kunit) flavour=debug flags=(CONFIG_QED_RS_KUNIT_TEST=y) ;;
clippy) flavour=debug flags=(CONFIG_QED_RS_KUNIT_TEST=y CONFIG_RDMA_CONSUMER_TEST=m CLIPPY=1) ;;
*) flavour=$name flags=() ;;
esac
kernel=$("$checkout/scripts/setup/kernel.sh" "$flavour")
source "$checkout/scripts/setup/rustc.sh"
use_rustc_of "$kernel/build/.config"

out=$checkout/build/${LINUX_RELEASE:-$name}
[[ -f $out/qed_rs.ko ]] || echo "lab: building the modules into build/${out##*/} (about 1 minute)" >&2
mkdir -p "$out"
flock "$out" nice make -s -j"$(nproc)" -C "$kernel/build" M="$checkout" MO="$out" \
	"${flags[@]}" "$@" modules
