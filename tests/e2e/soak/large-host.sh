# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A host with its memory above 4 GiB, and more CPUs than the adapter has vectors.
# lab: --high-memory --no-load --cpus 4 --model vectors=3
# lab: --high-memory --no-load --cpus 3 --model vectors=5 --transport iwarp

source ../lib/pair.sh
source ../lib/verbs.sh

tracing=/sys/kernel/tracing

has_only_high_memory() {
	grep -qE 'dma_addr=[0-9a-f]{9}' $tracing/trace && lacks -m3 -E 'dma_addr=[0-9a-f]{1,8} ' $tracing/trace
}

gives_rdma_half_of_the_vectors() {
	local vectors=("/sys/bus/pci/devices/$PCI_DEV/msi_irqs"/*)
	ibv_devinfo -v | grep -E "num_comp_vectors:\s*$(((${#vectors[@]} - 1) / 2))$"
}

mount -t tracefs tracefs $tracing
echo 1 >$tracing/events/dma/dma_alloc/enable
lab-driver load || exit

check "the driver's memory lies above 4 GiB" has_only_high_memory
check "RDMA has half of the queues' vectors" gives_rdma_half_of_the_vectors
check "rping" rping_pair -S 60000
for group in send write read; do
	check "data: $group" verbs_pair data "$group"
done
