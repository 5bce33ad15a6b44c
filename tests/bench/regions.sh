# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Registering a process's memory.

source counting.sh

regions() {
	local pages
	# First, since the kernel goes on freeing a large region's pages for a while.
	count_rounds "Register + deregister 64 KiB" 50 regions 65536
	for pages in always=huge 'never=4 KiB'; do
		echo "${pages%=*}" >/sys/kernel/mm/transparent_hugepage/enabled
		SAMPLES=1 count_rounds "Register + deregister 1 GiB of ${pages#*=} pages" 1 regions $((1 << 30))
		per_round "PBL bytes for 1 GiB of ${pages#*=} pages" 1 coherent_bytes all \
			qed-workload regions $((1 << 30))
	done
}

counting_with c regions
counting_with rust regions
