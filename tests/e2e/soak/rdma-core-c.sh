# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Whatever passes of rdma-core's suite with the C driver is on the list that ours has to pass.
# lab: --driver c --timeout 1800
# lab: --driver c --transport iwarp --timeout 1800

source ../lib/rdma-core-suite.sh

# These draw their options at random, and pass only if they draw none that libqedr lacks.
by_chance='test_create_rc_qp_ex_(no|with)_attr$'

# On iWARP qedr_create_qp hands the firmware an XRC QP, without its queues, and never hears back.
[[ $TRANSPORT == roce ]] || export LEAVE_OUT=xrc

unpack_suite
mapfile -t modules < <(basename -s .py /tmp/suite/tests/test_*.py)
run_suite "${modules[@]}" 2>/dev/null | tee /tmp/suite/outcomes | grep --line-buffered -v '^skipped '
sed -n 's/^passed //p' /tmp/suite/outcomes | grep -vE "$by_chance" >/tmp/suite/passed

check "the C driver passes some tests" test -s /tmp/suite/passed
listed=../expected/rdma-core-$TRANSPORT.txt
check "each of them is on the list" diff <(grep -xFf "$listed" /tmp/suite/passed) /tmp/suite/passed
