# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Both modules build for a kernel that names the archive's newest rustc.
# job: --guests 0 --kernel debug
set -eu

source tests/e2e/lib/builds.sh

debug=$(scripts/setup/kernel.sh debug)/build
apt_get update
version=$(archived_versions rustc | tail -n 1)
version=${version%%+*}
check "the lab has another rustc than $version" lacks -F "rustc $version " <(rustc --version)

echo "CONFIG_RUSTC_VERSION_TEXT=\"rustc $version\"" >"$scratch/config"
path=$PATH tree=${debug%/debug/build}/rustc-$version
use_rustc_of "$scratch/config"
prepare_tree "$tree" "$debug/.config"
check "the set-up has used $version" grep "^CONFIG_RUSTC_VERSION_TEXT=\"rustc $version " "$tree/.config"
# The other compiler's symbols have other names.
grep -v $'\t_R' "$debug/Module.symvers" >"$tree/Module.symvers"
nm -g --defined-only "$tree"/rust/*.o |
	awk '$3 ~ /^_R/ { print "0x0\t" $3 "\tvmlinux\tEXPORT_SYMBOL_GPL\t" }' | sort -u >>"$tree/Module.symvers"

# As Ubuntu names it, beside the usual one.
mkdir "$scratch/bin"
ln -s "$(command -v rustc)" "$scratch/bin/rustc-${version%.*}"
PATH=$path
check "without that rustc, the tree is refused" refuses_tree "built with rustc $version" "$tree"
PATH=$path:$scratch/bin
copy_sources "$scratch/sources"
check "with it, the build has no warning" builds_silently "$scratch/sources" "$tree"
