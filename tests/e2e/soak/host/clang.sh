# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Both modules build with clang, against the debug kernel's configuration prepared by it.
# job: --guests 0 --kernel debug
set -eu

source tests/e2e/lib/builds.sh

debug=$(scripts/setup/kernel.sh debug)/build
prepare_tree "$scratch/tree" "$debug/.config" CC=clang
cp "$debug/Module.symvers" "$scratch/tree"
copy_sources "$scratch/sources"

check "the build has no warning" builds_silently "$scratch"/{sources,tree} CC=clang
for module in qed_rs qedr_rs; do
	check "clang built the C of $module" \
		grep -q clang <(readelf -p .comment "$scratch/sources/build/modules/$module.ko")
done
