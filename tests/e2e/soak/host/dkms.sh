# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# DKMS builds from what `make dkms` installs. distributions.sh has the kernels that it skips.
# job: --guests 0 --kernel debug
set -eu

source tests/e2e/lib/builds.sh

tree=$(scripts/setup/kernel.sh debug)/build
release=$(<"$tree/include/config/kernel.release")
root=$scratch
make -s dkms DESTDIR="$root"
package=$(basename "$root"/usr/src/qed-rs-*)
mkdir -p "$root"/{dkms,"lib/modules/$release"}

installs() {
	dkms install "qed-rs/${package##*-}" -k "$release" --kernelsourcedir "$tree" --no-depmod \
		--sourcetree "$root/usr/src" --dkmstree "$root/dkms" --installtree "$root/lib/modules" ||
		{ tail -n 30 "$root"/dkms/qed-rs/*/build/make.log && false; }
}

check "DKMS builds and installs" installs
for module in qed_rs qedr_rs; do
	check "$module is for that kernel" grep -F "$release " \
		<(modinfo -F vermagic "$root/lib/modules/$release/updates/dkms/$module.ko"*)
done
