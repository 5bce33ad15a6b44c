#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: bindgen.sh HEADER OUTPUT CFLAGS...
# $BINDGEN and $PROBE are commands. The second compiles a file against the kernel's bindings.
set -euf

header=$1 output=$2
shift 2
question=${output%.rs}_probe
trap 'rm -f "$question" "$question.rmeta"' EXIT

generate() {
	# shellcheck disable=SC2046 # The file holds words to split.
	"$BINDGEN" "$header" --rust-target 1.85 --use-core --ctypes-prefix kernel::ffi --no-doc-comments \
		--no-debug '.*' --default-non-copy-union-style manually_drop \
		--blocklist-type '__kernel_s?size_t' $(grep -v '^#' "$(dirname "$header")/bindgen.args") "$@"
}

# Types that the kernel crate defines in full are reused, so that pointers to them need no casts.
# Which ones those are depends on the configuration, so rustc is asked for the two fields by which
# bindgen marks an incomplete type. A stand-in has both, and the kernel's type hides it.
types=$(generate --no-layout-tests --formatter none -- "$@" | grep -oE 'pub (struct|union) \w+' |
	cut -d ' ' -f 3)
# shellcheck disable=SC2086 # One line for each word.
{
	echo '#![no_std]'
	printf 'struct %s { _unused: (), _address: () }\n' $types
	echo 'const _: () = { use bindings::*;'
	echo "$types" | sed 's/.*/fn probe_&(it: \&&) { it._unused; it._address; } \/\/ &/'
	echo '};'
} >"$question"
errors=$($PROBE --crate-name=probe --error-format=short --emit=metadata="$question.rmeta" "$question" 2>&1) || :
reused=$(echo "$errors" | sed -nE 's/.*:([0-9]+):[0-9]+: error\[E0609\].*/\1/p' |
	awk 'NR == FNR { missing[$1]++; next } missing[FNR] == 2 { print $NF }' - "$question" | paste -s -d '|')
[ -n "$reused" ] || { echo "$errors" >&2 && exit 1; }

generate --output "$output" --blocklist-type "($reused)" -- "$@"
