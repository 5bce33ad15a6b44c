# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs the kernel's tests between two ports, one in a namespace, and leaves DRIVER.tap in this folder.

source "$LAB_CHECKOUT/tests/e2e/lib/two-ports.sh"

cp -rs --update=none "$PWD/usr" /
# The tests use the lab's usual addresses inside their tunnels.
export LOCAL_V4=198.51.100.1 LOCAL_V6=2001:db8:1::1 REMOTE_V4=198.51.100.2 REMOTE_V6=2001:db8:1::2
export NETIF=$NETDEV REMOTE_TYPE=netns REMOTE_ARGS=remote BASH_ENV=
remote=$(name_of $second net)

sysctl -qw net.ipv6.conf.all.keep_addr_on_down=1
ethtool -L "$NETDEV" combined 4 && ip netns add remote && ip link set "$remote" netns remote || exit
ip -batch - <<-END
	address flush dev $NETDEV scope global
	address add $LOCAL_V4/24 dev $NETDEV
	address add $LOCAL_V6/64 dev $NETDEV nodad
END
ip -n remote -batch - <<-END
	address add $REMOTE_V4/24 dev $remote
	address add $REMOTE_V6/64 dev $remote nodad
	link set $remote up
END
eventually 30 ping -qc 1 -W 1 $REMOTE_V4 >/dev/null || exit

run() {
	timeout 1200 python3 "linux/tools/testing/selftests/drivers/net/$1.py"
	echo "# $1 ended at $SECONDS s"
}

{
	for name in ping stats queues napi_id xdp hw/{csum,tso,irq,rss_api,rss_drv,nic_timestamp,ntuple}; do
		run $name
	done
	# One case defers a queue's interrupts, which takes effect only once the queue has received a frame.
	ip netns exec remote bash -c "while sleep 0.02; do (: </dev/tcp/$LOCAL_V4/9); done" 2>/dev/null &
	# Last, since it breaks qede's transmit ring.
	run ring_reconfig
	kill $!
} >"$DRIVER.tap" 2>&1
ip netns delete remote
