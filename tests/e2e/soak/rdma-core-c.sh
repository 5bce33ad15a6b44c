# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Whatever passes of rdma-core's suite with the C driver is on the list that ours has to pass.
# lab: --driver c --timeout 1800
# lab: --driver c --transport iwarp --timeout 1800

source ../lib/rdma-core-suite.sh

# These draw their options at random, and pass only if they draw none that libqedr lacks.
by_chance='test_(create_rc_qp_ex_(no|with)_attr|query_rc_qp)$'

# On iWARP qedr_create_qp hands the firmware an XRC QP, without its queues, and never hears back.
[[ $TRANSPORT == roce ]] || export LEAVE_OUT=xrc

# Two tests make a CQ of max_cqe entries. With libqedr's spare entry it has 65,536 pages, which
# qedr_init_cq_params stores in 16 bits. So the firmware gets 0, which breaks `ring-layout`.
run_cq_tests() {
	LEAVE_OUT=CQAPITest.test_create_cq run_suite test_cq
	# LEAVE_OUT also matches this harmless one.
	run_suite test_cq.CQAPITest.test_create_cq_bad_flow
}

unpack_suite
mapfile -t modules < <(basename -s .py /tmp/suite/tests/test_*.py | grep -vx test_cq)
{
	run_cq_tests
	run_suite "${modules[@]}"
} 2>/dev/null | tee /tmp/suite/outcomes | grep --line-buffered -v '^skipped '
sed -n 's/^passed //p' /tmp/suite/outcomes | grep -vE "$by_chance" >/tmp/suite/passed

check "the C driver passes some tests" test -s /tmp/suite/passed
listed=../expected/rdma-core-$TRANSPORT.txt
check "each of them is on the list" diff <(grep -xFf "$listed" /tmp/suite/passed) /tmp/suite/passed
