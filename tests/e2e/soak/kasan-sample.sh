# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A sample of faults under KASAN.
# lab: --kernel kasan --consumer --timeout 1800
# lab: --kernel kasan --transport iwarp --consumer --timeout 1800

source ../lib/sweeps.sh

for module in qed_rs qedr_rs; do
	check "KASAN checks the Rust code of $module" grep -q __asan_report_load \
		<(nm "$LAB_MODULES/${module%_rs}/$module.o")
done
check "rping" carries_rdma
check_sample
