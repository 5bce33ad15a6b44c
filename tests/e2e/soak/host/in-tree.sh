# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Both modules build inside a kernel tree, by the steps in Documentation/building.md.
# job: --guests 0 --kernel debug

source tests/e2e/lib/builds.sh

kernel=$(scripts/setup/kernel.sh debug)

# Runs in a mount namespace. Overlays at the trees' own paths keep them unchanged and up to date.
build_in_tree() {
	local build=$1/build source=${1%/*}/source scratch=$2 home=drivers/infiniband/hw/qed_rs
	local tree name
	mount -t tmpfs tmpfs "$scratch"
	for tree in "$source" "$build"; do
		name=$scratch/${tree##*/}
		mkdir "$name" "$name.work"
		mount -t overlay overlay -o "lowerdir=$tree,upperdir=$name,workdir=$name.work" "$tree"
	done

	mkdir -p "$source/$home"
	cp -r --parents Cargo.toml Kbuild Kconfig bindings/{base,common,net,rdma,exports.c,sys.rs} hsi qed qedr scripts/kbuild tests/kunit "$source/$home"
	cd "$source" || return
	sed -i "/^source .*hw\/qedr\/Kconfig/a source \"$home/Kconfig\"" drivers/infiniband/Kconfig
	# shellcheck disable=SC2016 # for make
	echo 'obj-$(CONFIG_QED_RS) += qed_rs/' >>drivers/infiniband/hw/Makefile
	scripts/config --file "$build/.config" -m QED_RS -m QEDR_RS -e QED_RS_KUNIT_TEST
	make -s O="$build" olddefconfig >&2
	nice make -s O="$build" -j"$(nproc)" "$home/qed_rs.ko" "$home/qedr_rs.ko" >&2

	for name in qed_rs qedr_rs; do
		echo "$name: in tree $(modinfo -F intree "$build/$home/$name.ko")," \
			"needs $(modinfo -F depends "$build/$home/$name.ko")"
	done
	readelf -S "$build/$home/qed_rs.ko" | grep -o kunit_test | sort -u
}

result=$(unshare --mount bash -ec "$(declare -f build_in_tree); build_in_tree \"\$@\"" - \
	"$kernel" "$scratch")
check "qed_rs builds in a kernel tree" grep -q '^qed_rs: in tree Y' <<<"$result"
check "qedr_rs builds there, against qed_rs" grep -q '^qedr_rs: in tree Y, needs .*qed_rs' <<<"$result"
check "the Kconfig option builds the suites in" grep -qx kunit_test <<<"$result"
