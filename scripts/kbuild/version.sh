#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Prints the modules' version: the project's, and a digest of their sources. Unlike a commit's name,
# that needs no git, and tells a changed tree from a clean one.
set -eu

cd "$(dirname "$0")/../.."
release=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
# A build inside a kernel tree leaves generated files among the sources.
digest=$(find bindings/base bindings/net bindings/rdma bindings/sys.rs hsi qed qedr \
	\( -name '*.rs' -o -name '*.[ch]' \) ! -name '*generated*' | LC_ALL=C sort | xargs cat | sha256sum)
printf '%s+%.7s\n' "$release" "$digest"
