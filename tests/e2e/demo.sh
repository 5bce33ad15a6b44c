# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What `make demo` shows: the main guest is the client, the peer its server.
set -e

source lib/pair.sh
SERVER=peer

show() {
	[[ $ROLE != main ]] || "$@"
}

show echo "== Linux $(uname -r), $TRANSPORT"
show grep -oE '^qed\w*' /proc/modules

show echo '== ibv_devinfo'
show ibv_devinfo

show echo '== rping -V'
PINGS=3 rping_pair -S 64
show cat /tmp/client.log

show echo '== ib_write_bw (the rate is that of the emulation, not of an adapter)'
ITERATIONS=100 perftest_pair cm ib_write_bw
show cat /tmp/client.log
