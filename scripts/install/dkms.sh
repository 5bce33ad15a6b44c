#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# dkms.sh DESTDIR: installs the modules' sources where DKMS looks for them.
set -euo pipefail
umask 022

sources=$(realpath -m "$1/usr/src")
cd "$(dirname "$0")/../.."
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
home=$sources/qed-rs-$version

rm -rf "$home"
mkdir -p "$home"
cp -r --parents Cargo.toml Makefile Kbuild bindings/{base,common,net,rdma,exports.c,sys.rs} hsi qed qedr scripts/kbuild \
	scripts/install/{check-tree,dkms-suits}.sh scripts/kernel/series.sh "$home"
sed "s/@VERSION@/$version/" scripts/install/dkms.conf >"$home/dkms.conf"
echo "To build for the running kernel and each later one: dkms install qed-rs/$version"
