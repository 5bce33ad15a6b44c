# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The firmware posts an entry again, or garbage, on each ring while NVMe is connected.
# lab: --kernel debug --timeout 1500
# lab: --kernel debug --transport iwarp --timeout 1500

source ../lib/faults.sh
source ../lib/storage.sh

# data_survives COUNTER SETTING
data_survives() {
	raises "$1" lab-model set "$2" && verified_io "$NVME_DISK" --size=512k
}

# An LL2 queue's CQEs name no buffer, so the driver is one buffer ahead until it restarts.
restart_mends() {
	raises entries-repeated lab-model set "$1" && devlink dev reload "pci/$PCI_DEV" && carries_rdma
}

nvme_export use_srq=0 && nvme_attach || exit
# The first CQE of each CQ is then of a QP that is gone.
nvme_reset || exit
for setting in {eq,cnq,cq}={stale,repeat}; do
	check "data verifies after $setting" data_survives entries-repeated "$setting"
done
for setting in {cnq,cq}=garbage; do
	check "data verifies after $setting" data_survives cq-garbage "$setting"
done
nvme_detach
for setting in ll2={stale,repeat}; do
	check "a restart mends $setting" restart_mends "$setting"
done
