# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# DKMS builds from what `make dkms` installs, and skips a kernel that has only headers.
set -eu

tree=$(scripts/setup/kernel.sh debug)/build
release=$(<"$tree/include/config/kernel.release")
root=$(mktemp -d)
trap 'rm -r "$root"' EXIT
make -s dkms DESTDIR="$root"
package=$(basename "$root"/usr/src/qed-rs-*)
mkdir -p "$root"/{dkms,headers,"lib/modules/$release"}
cp "$tree/.config" "$root/headers"

# install_for TREE
install_for() {
	dkms install "qed-rs/${package##*-}" -k "$release" --kernelsourcedir "$1" --no-depmod \
		--sourcetree "$root/usr/src" --dkmstree "$root/dkms" --installtree "$root/lib/modules"
}

is_skipped() {
	local status=0
	install_for "$1" &>/dev/null || status=$?
	((status == 77))
}

installs() {
	install_for "$tree" || { tail -n 30 "$root"/dkms/qed-rs/*/build/make.log && false; }
}

check "a kernel without Rust metadata is skipped" is_skipped "$root/headers"
check "DKMS builds and installs" installs
for module in qed_rs qedr_rs; do
	check "$module is for that kernel" grep -F "$release " \
		<(modinfo -F vermagic "$root/lib/modules/$release/updates/dkms/$module.ko"*)
done
