# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Powers the guest off under rping and NVMe writes, without stopping either.

source ../lib/faults.sh
source ../lib/nvme.sh

nvme_export use_srq=0 && nvme_attach || exit
before=$(model_reading fast-registrations)
while dd if=/dev/zero of="$NVME_DISK" bs=64k count=64 oflag=direct; do :; done &>/dev/null &
eventually 60 counts_more_than fast-registrations $((before + 10)) && start_traffic || exit

lab-request ended 0
lab-request finished
busybox poweroff -n -f
