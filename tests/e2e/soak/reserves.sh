# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# An ordinary user who takes all objects of a kind leaves some for root and for the kernel.
# lab: --consumer --memory 4 --timeout 1500

source ../lib/pair.sh
source ../lib/consumer.sh

chmod 666 /dev/infiniband/* && cp "$(command -v verbs-check)" /tmp || exit
ulimit -l unlimited -n 4096
echo 1000000 >/proc/sys/vm/max_map_count

as_nobody() {
	exec setpriv --reuid=65534 --regid=65534 --clear-groups /tmp/verbs-check -d "$RDMA_DEV" -g "$GID_INDEX" "$@"
}

leaves_a_reserve() {
	local user status=0
	as_nobody keep "$1" >/tmp/count &
	user=$!
	eventually 600 test -s /tmp/count && echo "# an ordinary user got $(</tmp/count)" &&
		(($(</tmp/count) > 20)) && rping_pair -S 64 && consume objects || status=1
	kill $user
	wait $user
	rm /tmp/count
	return $status
}

for kind in context pd cq qp srq mr; do
	check "an ordinary user cannot take every $kind" leaves_a_reserve $kind
done


takes_addresses() (
	as_nobody datagrams addresses
)

check "nor every address handle" takes_addresses
