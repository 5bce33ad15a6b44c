# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What every bash in a guest starts with.

source "$LAB_CHECKOUT/tests/e2e/runtime/check.sh"
source "$LAB_CHECKOUT/tests/e2e/runtime/waits.sh"

# NETDEV, RDMA_DEV and GID_INDEX are known only once the driver is loaded.
read_device() {
	# shellcheck source=/dev/null
	[[ ! -f /run/device ]] || source /run/device
}

lab-driver() {
	command lab-driver "$@" && read_device
}

read_device
