# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Both modules cross-build for Debian's arm64 kernel. Pages of 64 KiB are refused.
# job: --guests 0
set -eu

source scripts/setup/linux.sh
source tests/e2e/lib/builds.sh

linux=$(fetch_linux)
headers=$(basename "$linux"/packages/usr/src/linux-headers-*-amd64)
headers=${headers%-amd64}-arm64
cross=$QED_LAB_ROOT-arm64

fetch() (
	unpack_packages "$cross" gcc-14-aarch64-linux-gnu
	mkdir -p "$cross/lists/partial"
	cd "$cross"
	apt=(apt_get -o APT::Architectures=arm64 -o "Dir::State::Lists=$cross/lists" -o Dir::Cache=/dev/null)
	"${apt[@]}" update
	"${apt[@]}" download "$headers:arm64" || no_such_linux "${headers#linux-headers-}"
	unpack_deb ./*.deb "$cross"
	rm -r lists ./*.deb
)

step "$cross.ready" "$headers" "fetching the arm64 compiler and headers (about 1 minute)" fetch
use_programs_in "$cross"
flags=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- CC=aarch64-linux-gnu-gcc-14)
prepare_tree "$scratch/tree" "$cross/usr/src/$headers/.config" "${flags[@]}"
cp "$cross/usr/src/$headers/Module.symvers" "$scratch/tree"
copy_sources "$scratch/sources"

# BTF needs the vmlinux, which the packages leave out.
check "the build has no warning" \
	builds_silently "$scratch"/{sources,tree} "${flags[@]}" CONFIG_DEBUG_INFO_BTF_MODULES=
for module in qed_rs qedr_rs; do
	check "$module is for arm64" grep -q AArch64 <(readelf -h "$scratch/sources/build/modules/$module.ko")
done

"$linux/source/scripts/config" --file "$scratch/tree/.config" -d ARM64_4K_PAGES -e ARM64_64K_PAGES
make -s -C "$scratch/tree" "${flags[@]}" olddefconfig
check "the kernel can have pages of 64 KiB" grep -qx CONFIG_PAGE_SIZE_64KB=y "$scratch/tree/.config"
check "which are refused" refuses_tree "need pages of 4 KiB" "$scratch/tree"
