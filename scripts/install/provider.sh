#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# provider.sh build FILE: builds the provider as that file.
# provider.sh install|remove DESTDIR: puts it in libqedr's place, or puts libqedr back.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")

build() {
	local target status=0
	# Not in the checkout, whose owner could not remove what root had built there.
	target=$(mktemp -d)
	cargo build --quiet --locked --manifest-path "$checkout/Cargo.toml" --profile provider \
		--package qed-provider --target-dir "$target" &&
		install -D -m 644 "$target/provider/libqed_rs.so" "$1" || status=$?
	rm -r "$target"
	return $status
}

# The modules work with libqedr too, so this is no failure.
give_up() {
	echo "The provider is not installed: $1." >&2
	exit 0
}

# One of its messages names the driver.
is_ours() {
	grep -qs qedr_rs "$library"
}

uses_dpkg() {
	[[ -f $root/var/lib/dpkg/status ]]
}

divert() {
	dpkg-divert --quiet --root="${root:-/}" "$@" "${library#"$root"}"
}

# Whether a package or the administrator has put another library there.
is_diverted_by_others() {
	local owner
	uses_dpkg && owner=$(divert --listpackage) && [[ -n $owner ]] &&
		{ [[ $owner != LOCAL ]] || { [[ -e $library ]] && ! is_ours; }; }
}

put_in_place() {
	[[ -n $library ]] || give_up "there is no libqedr-rdmav34.so, from rdma-core 56, to stand in for"
	! is_diverted_by_others || give_up "$(divert --list)"
	build "$library.new" || give_up "it did not build. It needs bindgen and libibverbs' headers"
	trap 'rm -f "$library.new"' EXIT
	if uses_dpkg; then
		divert --local --rename --add
	elif [[ -e $library ]] && ! is_ours; then
		mv "$library" "$library.distrib"
	fi
	mv "$library.new" "$library"
}

take_away() {
	if [[ ! -e $library.distrib ]] || is_diverted_by_others; then
		return 0
	elif uses_dpkg; then
		[[ $(divert --listpackage) != LOCAL ]] || { rm -f "$library" && divert --local --rename --remove; }
	elif [[ ! -e $library ]] || is_ours; then
		mv "$library.distrib" "$library"
	else
		# An update of libqedr has replaced ours.
		rm "$library.distrib"
	fi
}

[[ $1 != build ]] || { build "$2"; exit; }
root=${2:+$(realpath -m "$2")}
folders=("$root/usr/lib/$(uname -m)-linux-gnu" "$root"/usr/lib{64,})
library=
for folder in "${folders[@]}"; do
	file=$folder/libibverbs/libqedr-rdmav34.so
	# An interrupted run leaves only the second.
	if [[ -e $file || -e $file.distrib ]]; then library=$file && break; fi
done
if [[ $1 == install ]]; then put_in_place; else take_away; fi
