# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rdma-core's own tests, which Debian ships compressed among its documentation.

unpack_suite() {
	mkdir -p /tmp/suite
	cp -r /usr/share/doc/rdma-core/tests /tmp/suite/
	# Loading the package imports every test file, and other vendors' take the longest.
	rm /tmp/suite/tests/test_{mlx5,efa,cuda}*
	gunzip /tmp/suite/tests/*.gz
}

# run_suite TEST_OR_MODULE...: prints `passed|failed|skipped|crashed NAME` for each test.
run_suite() {
	python3 "$LAB_CHECKOUT/tests/e2e/tools/rdma_core_suite.py" /tmp/suite "$RDMA_DEV" "$GID_INDEX" "$@"
}

# check_suite LIST: each test that the file names must pass. A skip is how a lost feature shows.
check_suite() {
	local names name
	mapfile -t names < <(grep -v '^#' "$1")
	check "the list names tests" test ${#names[@]} -gt 0
	unpack_suite
	run_suite "${names[@]}" >/tmp/suite/outcomes
	for name in "${names[@]}"; do
		check "rdma-core: $name" grep -qxF "passed $name" /tmp/suite/outcomes
	done
}


# check_whole_suite LIST... SKIPPED_LIST: each test passes, or is on the last list and skips itself.
check_whole_suite() {
	local modules name
	unpack_suite
	mapfile -t modules < <(basename -s .py /tmp/suite/tests/test_*.py)
	run_suite "${modules[@]}" >/tmp/suite/outcomes 2> >(grep -v 'is not \(supported\|present\)' >&2)
	while read -r name; do
		check "rdma-core: $name" grep -qxF "passed $name" /tmp/suite/outcomes
	done < <(grep -hv '^#' "${@:1:$#-1}")
	check "rdma-core: the lists have every test" diff <(grep -hv '^#' "$@" | sort) \
		<(cut -d ' ' -f 2 /tmp/suite/outcomes | sort)
	check "rdma-core: the rest skip themselves" diff <(grep -v '^#' "${!#}" | sort) \
		<(sed -n 's/^skipped //p' /tmp/suite/outcomes | sort)
}
