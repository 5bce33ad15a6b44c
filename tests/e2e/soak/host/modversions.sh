# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# With CONFIG_MODVERSIONS the modules build, load and carry rping, and a mismatched pair is refused.
# job: --guests 1 --kernel hardened
set -eu

source tests/e2e/lib/builds.sh

tree=$(scripts/setup/kernel.sh hardened)/build
check "the kernel has module versions" grep -qx CONFIG_MODVERSIONS=y "$tree/.config"

# The checksums cannot see such a change: every export is declared as an int.
copy_sources "$scratch/other"
echo '// Another version.' >>"$scratch/other/qed/ops/qed_ops.rs"
check "the build has no warning" builds_silently "$scratch/other" "$tree" CC=clang
cp "$scratch/other/build/modules/qedr_rs.ko" tests/e2e/scenarios/mismatched-pair.sh "$scratch"
check "the module has checksums" grep -qE ' __version(s|_ext_crcs) ' <(readelf -SW "$scratch/qedr_rs.ko")
scripts/lab run --kernel hardened "$scratch/mismatched-pair.sh"
