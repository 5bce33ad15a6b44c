# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Both modules build with clang, against the debug kernel's configuration prepared by it.
set -eu

kernel=$(scripts/setup/kernel.sh debug)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

mkdir "$scratch"/{tree,modules}
cp "$kernel"/build/{.config,Module.symvers} "$scratch/tree"
nice make -s -j"$(nproc)" -C "${kernel%/*}/source" O="$scratch/tree" CC=clang olddefconfig modules_prepare
nice make -s -j"$(nproc)" -C "$scratch/tree" M="$PWD" MO="$scratch/modules" CC=clang modules \
	2>"$scratch/warnings" || { cat "$scratch/warnings" && exit 1; }

cat "$scratch/warnings"
check "the build has no warning" test ! -s "$scratch/warnings"
for module in qed_rs qedr_rs; do
	check "clang built the C of $module" grep -q clang <(readelf -p .comment "$scratch/modules/$module.ko")
done
