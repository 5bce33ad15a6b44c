# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# DKMS builds from header trees laid out as other distributions', and the modules carry rping. For a
# kernel that it cannot build for, it says why, and lets the installation go on.
# job: --guests 1 --kernel debug
set -eu

source tests/e2e/lib/builds.sh

debug=$(scripts/setup/kernel.sh debug)/build
release=$(<"$debug/include/config/kernel.release")
scripts/install/dkms.sh "$scratch" >/dev/null
package=$(basename "$scratch"/usr/src/qed-rs-*)

# What Linux itself packs as headers. It has nothing of Rust but the target.
make -s -C "$debug" run-command KBUILD_RUN_COMMAND="\$(srctree)/scripts/package/install-extmod-build $scratch/debian"
cp "$debug/.config" "$scratch/debian"

# Fedora and Arch add the crates' metadata and the macros, and nothing else of rust/.
cp -al "$scratch"/{debian,fedora}
install -D -t "$scratch/fedora/rust" "$debug"/rust/*.{rmeta,so}

# Ubuntu links to a package of its own, which has all of rust/.
cp -al "$scratch"/{debian,ubuntu}
ln -s ../linux-lib-rust/rust "$scratch/ubuntu/rust"

# install_kernel TREE [RELEASE]: what a kernel package's hook runs.
install_kernel() {
	local release=${2:-$release} root=$scratch/$1.root
	local places=(--sourcetree "$scratch/usr/src" --dkmstree "$root/dkms" --installtree "$root/modules")
	rm -rf "$root"
	mkdir -p "$root"/{dkms,"modules/$release"}
	ln -s "$scratch/$1" "$root/modules/$release/build"
	dkms add "qed-rs/${package##*-}" "${places[@]}" >/dev/null &&
		dkms autoinstall -k "$release" --no-depmod "${places[@]}" &>"$scratch/said" && return
	tail -n 30 "$scratch/said" "$root"/dkms/qed-rs/*/build/make.log
	false
}

# is_skipped REASON TREE [RELEASE]
is_skipped() {
	install_kernel "${@:2}" && grep -q "qed-rs is not built for .*$1" "$scratch/said" &&
		! compgen -G "$scratch/$2.root/modules/*/updates" && return
	cat "$scratch/said"
	false
}

# is_skipped_with REASON SED_SCRIPT: after that change to the configuration.
is_skipped_with() {
	rm -rf "$scratch/changed" && cp -al "$scratch"/{fedora,changed} &&
		sed -i "$2" "$scratch/changed/.config" && is_skipped "$1" changed
}

check "Debian's headers are skipped" is_skipped "no Rust metadata" debian
check "so are Ubuntu's without their Rust package" is_skipped linux-lib-rust ubuntu
check "so is another series" is_skipped "is known to work" fedora 6.12.0
check "so is a kernel without Rust" is_skipped_with "lacks CONFIG_RUST\." /^CONFIG_RUST=/d
check "or without page pools" is_skipped_with "lacks CONFIG_PAGE_POOL" /^CONFIG_PAGE_POOL=/d
check "or from another rustc" is_skipped_with "built with rustc 1.2.3" 's/"rustc [0-9.]*/"rustc 1.2.3/'

mkdir "$scratch"/{linux-lib-rust,guest}
cp -r "$debug/rust" "$scratch/linux-lib-rust"
for layout in fedora ubuntu; do
	check "DKMS builds from $layout's layout" install_kernel $layout
	cp -r "$scratch/$layout.root/modules/$release/updates/dkms" "$scratch/guest/$layout"
done
cp tests/e2e/scenarios/each-build.sh "$scratch/guest"
scripts/lab run --kernel debug --no-load --model load=function "$scratch/guest/each-build.sh"
