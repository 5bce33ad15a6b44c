# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What both transports have, in a lone guest: counters, details, large pages and doorbells.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/roce.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/verbs.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/bursts.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/object-memory.sh"

rdma_statistic() {
	answer_of grep -oP "\b$1 \K\d+" < <(rdma statistic show link "$RDMA_DEV/1")
}

traffic_is_counted() {
	local sent received
	sent=$(rdma_statistic tx_bytes) received=$(rdma_statistic rx_bytes)
	perftest_pair cm ib_write_bw -s 100000 &&
		(($(rdma_statistic tx_bytes) >= sent + 500000 && $(rdma_statistic rx_bytes) >= received + 500000))
}

# The standard files count data in words of four bytes.
sysfs_counts_the_same() {
	local files=$port/counters
	(($(<"$files/port_xmit_data") == $(rdma_statistic tx_bytes) / 4 &&
		$(<"$files/port_rcv_packets") == $(rdma_statistic rx_packets) && $(rdma_statistic rx_packets) > 0))
}

# details_show KIND PATTERN
details_show() {
	rdma resource show "$1" -dd | tr -s '\n ' ' ' | tee /tmp/details | grep -qE "$2" ||
		{ cat /tmp/details && false; }
}

resources_have_details() {
	local server status
	ibv_srq_pingpong -d "$RDMA_DEV" -g "$GID_INDEX" -p "$PORT" -q 1 -r 100 -s 4096 >/dev/null &
	server=$!
	eventually 60 listens_on_tcp &&
		details_show qp 'drv_sq_icid [0-9]+ drv_rq_icid [0-9]+ drv_sq_depth 1 drv_rq_depth 0' &&
		details_show cq 'drv_icid [0-9]+' && details_show srq 'drv_depth 100 drv_limit 0' &&
		details_show mr 'drv_kind user drv_page_size [0-9]+ drv_list_bytes 4096'
	status=$?
	kill $server
	wait $server
	((PORT += 1))
	return $status
}

# refuses_qp TOOL
refuses_qp() {
	! strace -f -o /tmp/calls -e trace=ioctl,write timeout 60 "$1" -d "$RDMA_DEV" -s 100 &>/dev/null &&
		grep -q "Couldn't create QP" /tmp/calls &&
		{ [[ $PROVIDER == rust ]] || grep -q EOPNOTSUPP /tmp/calls; }
}

huge_pages() {
	echo 8 >/proc/sys/vm/nr_hugepages &&
		raises mr-large-page perftest_pair cm ib_write_bw -s 2097152 --use_hugepages
}

check_common_features() {
	check "rdma statistic counts the traffic" traffic_is_counted
	check "the standard counter files agree" eventually 10 sysfs_counts_the_same
	check "rdma resource -dd shows the driver's details" resources_have_details
	if [[ $PROVIDER == libqedr || $TRANSPORT == iwarp ]]; then
		check "a process cannot have a UD QP" refuses_qp ibv_ud_pingpong
	fi
	check "windows, and a CQ's growth, are unsupported" python3 ../tools/unsupported_verbs.py
	check_lenient_inputs
	check "a QP's memory is charged to its process's cgroup" qps_are_charged
	check "huge pages are registered as large pages" huge_pages
	if [[ $PROVIDER == libqedr ]]; then
		check "no request goes as a burst" leaves bursts-ldpm rping_pair -S 64
	else
		check "short requests go as bursts" raises bursts-ldpm rping_pair -S 64
		check "a lone burst that is dropped runs once" verbs doorbells lone-burst "$LOCAL_IP:19201"
	fi
	check "each request runs once, although doorbells are dropped" verbs doorbells dropped "$LOCAL_IP:19200"
	check "a doorbell that is recorded late is rung" verbs doorbells late-record
	check "an overflow fails the QP of a library that keeps no records" verbs doorbells no-records
}

# Leaves DPM on.
check_dpm() {
	check "bursts can be turned on" turn_dpm_on
	check "short requests then go as bursts" raises bursts-ldpm rping_pair -S 64
	if [[ $PROVIDER == libqedr ]]; then
		check "an overflow then fails the QPs that can send" verbs doorbells bursts
	else
		check "an overflow then still fails no QP" verbs doorbells dropped "$LOCAL_IP:19202"
	fi
}
