# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# `make demo` shows each tool's result on both transports.
# job: --guests 2

shown=$(make demo 2>&1) || { echo "$shown" && exit 1; }

twice() {
	(($(grep -cE "^\[main\] $1" <<<"$shown") == 2))
}

check "ibv_devinfo shows an active port" twice '\s+state:\s+PORT_ACTIVE'
check "rping shows its last ping" twice 'ping data: rdma-ping-2:'
check "ib_write_bw shows a rate" twice ' 65536 +100 '
