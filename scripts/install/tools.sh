#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# tools.sh DESTDIR: builds qedctl, and installs it with the rules for modprobe and udev.
set -euo pipefail

usr=$(realpath -m "$1/usr")
cd "$(dirname "$0")/../.."
# Not in the checkout, whose owner could not remove what root had built there.
target=$(mktemp -d)
trap 'rm -r "$target"' EXIT
cargo build --quiet --locked --release --package qedctl --target-dir "$target"
install -D -s -t "$usr/sbin" "$target/release/qedctl"
install -D -m 644 -t "$usr/lib/modprobe.d" scripts/install/qed-rs.conf
install -D -m 644 -t "$usr/lib/udev/rules.d" scripts/install/*.rules
