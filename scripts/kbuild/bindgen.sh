#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: bindgen.sh HEADER KERNEL_BINDINGS OUTPUT CFLAGS...
set -euf

header=$1 kernel_bindings=$2 output=$3
shift 3

# Types that the kernel crate defines in full are reused, so that pointers to them need no casts.
# Which ones those are depends on the configuration.
reused=$(tr -s ' \n' ' ' <"$kernel_bindings" |
	grep -oE 'pub (struct|union) [a-zA-Z0-9_]+ \{ ?(pub )?[a-zA-Z0-9_]*' |
	awk '$NF != "_unused" && $NF != "_address" { print $3 }' | paste -s -d '|')

# shellcheck disable=SC2046 # The file holds words to split.
"$BINDGEN" "$header" --output "$output" \
	--rust-target 1.85 --use-core --ctypes-prefix kernel::ffi --no-doc-comments \
	--no-debug '.*' --default-non-copy-union-style manually_drop \
	--blocklist-type '__kernel_s?size_t' --blocklist-type "($reused)" \
	$(grep -v '^#' "$(dirname "$header")/bindgen.args") -- "$@"
