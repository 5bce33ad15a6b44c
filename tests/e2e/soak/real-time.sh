# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A real-time task removes the RDMA device, as the kernel's handler of PCIe errors does. On one CPU
# it preempts whoever wakes it, and so overtakes rdma_cm, which has a GID still to give back.
# lab: --kernel debug --cpus 1
# lab: --kernel debug --transport iwarp --cpus 1
# lab: --kernel kasan --cpus 1
# lab: --kernel kasan --transport iwarp --cpus 1

source ../lib/faults.sh

unbinds_in_real_time() {
	start_traffic && echo "$PCI_DEV" | chrt --fifo 50 tee "$PCI_DRIVER/unbind" >/dev/null &&
		is_released && kill_traffic && comes_back
}

check "3 unbinds at real-time priority" repeat 3 unbinds_in_real_time
