# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NVMe over Fabrics keeps its data through resets, link flaps, a lossy wire and a dead one.
# lab: --kernel debug --peer rxe --timeout 3000
# lab: --kernel debug --transport iwarp --peer rust --timeout 3000
# lab: --kernel kasan --peer rxe --timeout 3000
# lab: --kernel kasan --transport iwarp --peer rust --timeout 3000

source ../lib/storage.sh

controller_is() {
	[[ $(<"/sys/class/nvme/$(basename "${NVME_DISK%n1}")/state") == "$1" ]]
}

with_loss() {
	lab-model set drop=2 && verified_io "$NVME_DISK" && lab-model set drop=0 &&
		(($(model_reading dropped-frames) > 0))
}

# Nothing gets through until the host has given up the connection.
outage() {
	lab-model set drop=100 && eventually 200 controller_is connecting &&
		lab-model set drop=0 && eventually 200 controller_is live
}

SERVER=peer
step server "NVMe target starts" nvme_export
step client "NVMe host connects" nvme_attach
step client "data verifies with 2% of frames dropped" with_loss
step client "I/O resumes after the retries run out" nvme_under_io 1 outage
step client "data verifies across 100 controller resets" nvme_under_io 100 nvme_reset
step client "data verifies across 20 link flaps" nvme_under_io 20 link_flap
step client "data verifies across 20 adapter resets" nvme_under_io 20 adapter_reset
step client "NVMe host disconnects" nvme_detach
