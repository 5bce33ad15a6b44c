# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The main guest runs this twice: up to its crash, and in the capture kernel. This folder holds kexec.

source "$LAB_CHECKOUT/tests/e2e/lib/ethernet.sh"

DUMP_PART=32M
writes=(ib_write_bw -F -p 19000 -b --run_infinitely -t 4)

has_traffic() {
	counts_more_than rx-frames 500 && counts_more_than tx-frames 500
}

crash() {
	# The console is to show that the capture kernel has started.
	LD_LIBRARY_PATH=usr/lib/x86_64-linux-gnu usr/sbin/kexec -p /usr/lib/modules/*/vmlinuz.unsigned \
		--command-line "nr_cpus=1 reset_devices irqpoll $(sed 's/crashkernel=[^ ]*/ignore_loglevel/' /proc/cmdline)" || exit
	"${writes[@]}" -d "$RDMA_DEV" -x "$GID_INDEX" >/dev/null &
	PORT=19000 eventually 60 listens_on_tcp && lab-sync listening && eventually 60 has_traffic || exit
	lab-model set occupant=old-driver
	echo c >/proc/sysrq-trigger
}

takes_the_port() {
	if [[ $DRIVER == c ]]; then modprobe qede; else insmod "$LAB_MODULES/qed_rs.ko"; fi &&
		lab-driver addresses && answers
}

# takes_little_memory KIB: for DMA.
takes_little_memory() {
	awk -v most="$1" 'match($0, /size=[0-9]+/) { sum += (/dma_alloc/ ? 1 : -1) * substr($0, RSTART + 5, RLENGTH - 5) }
		END { print "DMA memory:", sum / 1024, "KiB"; exit !(sum > 0 && sum <= most * 1024) }' "$tracing/trace"
}

capture() {
	tracing=/sys/kernel/tracing
	mount -t tracefs tracefs $tracing && echo 1 | tee $tracing/events/dma/dma_{alloc,free}/enable >/dev/null
	check "the capture kernel takes the port over" takes_the_port
	[[ $DRIVER == c ]] || check "in little memory" takes_little_memory 2048
	check "for Ethernet alone" lacks -i 'roce\|rdma\|iwarp' <(ls /sys/bus/auxiliary/devices)
	lab-sync "dump awaited"
	head -c $DUMP_PART /proc/vmcore | tee >(cksum >/tmp/sum) | socat -u - "TCP:$PEER_IP:$PORT"
	eventually 30 test -s /tmp/sum && lab-sync "sum $(cut -d ' ' -f 1 /tmp/sum)"
}

collect() {
	lab-sync listening
	"${writes[@]}" -d "$RDMA_DEV" -x "$GID_INDEX" "$PEER_IP" &>/dev/null &
	local writer=$!
	socat -u "TCP-LISTEN:$PORT" CREATE:/tmp/vmcore &
	lab-sync "the start" && kill -9 $writer && lab-sync "dump awaited" && wait $!
	check "the dump is a core file" grep -x '7f454c46.*0400' <(od -An -tx1 -N18 /tmp/vmcore | tr -d ' \n')
	check "and has arrived unchanged" lab-sync "sum $(cksum </tmp/vmcore | cut -d ' ' -f 1)"
}

if [[ -e /proc/vmcore ]]; then
	capture
else
	lab-driver load && lab-sync loaded || exit
	if [[ $ROLE == main ]]; then crash; else collect; fi
fi
