# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# An NVMe target wants an SRQ for each completion vector, and this host has more than the firmware takes.
# lab: --cpus 36 --memory 3 --timeout 900

source ../lib/real-card.sh
source ../lib/nvme.sh

check "each CPU has a completion vector" grep -qE 'num_comp_vectors:\s+36$' <(ibv_devinfo -v)
check "rping works" undisturbed carries_rdma
check "the target starts" undisturbed nvme_export use_srq=1 srq_size=256
check "a host connects" undisturbed nvme_attach
check "the target has 32 SRQs" grep -q ' srq 32 ' <(rdma resource show)
check "the host disconnects" undisturbed nvme_detach
