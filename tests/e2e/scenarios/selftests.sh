# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs the kernel's tests between two ports, one in a namespace, and leaves DRIVER.tap in this folder.

source "$LAB_CHECKOUT/tests/e2e/lib/two-ports.sh"

cp -rs --update=none "$PWD/usr" /
export LOCAL_V4=$LOCAL_IP LOCAL_V6=2001:db8::1 REMOTE_V4=192.0.2.2 REMOTE_V6=2001:db8::2
export NETIF=$NETDEV REMOTE_TYPE=netns REMOTE_ARGS=remote BASH_ENV=
remote=$(name_of $second net)

sysctl -qw net.ipv6.conf.all.keep_addr_on_down=1
ethtool -L "$NETDEV" combined 4 && ip netns add remote && ip link set "$remote" netns remote || exit
ip -n remote -batch - <<-END
	address add $REMOTE_V4/24 dev $remote
	address add $REMOTE_V6/64 dev $remote nodad
	link set $remote up
END
eventually 30 ping -qc 1 -W 1 $REMOTE_V4 >/dev/null || exit

for name in ping stats queues napi_id ring_reconfig xdp \
	hw/{csum,tso,irq,rss_api,rss_drv,nic_timestamp,ntuple}; do
	timeout 600 python3 "linux/tools/testing/selftests/drivers/net/$name.py"
	echo "# $name ended at $SECONDS s"
done >"$DRIVER.tap" 2>&1
ip netns delete remote
