# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The devlink parameters, and a doorbell BAR that is small for five CPUs.
# lab: --cpus 5 --consumer --model card=small --model transport=both

source ../lib/life.sh
source ../lib/roce.sh
source ../lib/bursts.sh
source ../lib/verbs.sh
source ../lib/consumer.sh

# parameters_are NAME=VALUE...
parameters_are() {
	local setting shown
	for setting; do
		shown=$(devlink dev param show "pci/$PCI_DEV" name "${setting%=*}")
		grep -qw "value ${setting#*=}" <<<"$shown" || { echo "$shown" && return 1; }
	done
}

# firmware_has READING=VALUE...: in the firmware's units.
firmware_has() {
	local reading value
	for reading; do
		value=$(model_reading "dcqcn-${reading%=*}")
		[[ $value == "${reading#*=}" ]] || { echo "${reading%=*} is $value" && return 1; }
	done
}

speaks_roce() {
	local TRANSPORT=roce
	raises roce-sent carries_rdma && grep -q ': CA' /sys/class/infiniband/*/node_type
}

speaks_iwarp() {
	local TRANSPORT=iwarp
	leaves roce-sent carries_rdma && grep -q ': RNIC' /sys/class/infiniband/*/node_type
}

recover() {
	local loads
	loads=$(model_reading loads)
	lab-model set attention=fatal && eventually 60 counts_more_than loads "$loads"
}

starts_as_roce() {
	parameters_are enable_roce=true enable_iwarp=false && speaks_roce &&
		firmware_has notification-point=0 reaction-point=0 limiters=0
}

refuses_both() {
	fails_with "set enable_roce to false first" put enable_iwarp=true && parameters_are enable_iwarp=false
}

switches_to_iwarp() {
	local before
	before=$(identity)
	put enable_roce=false enable_iwarp=true && speaks_roce &&
		fails_with "set enable_iwarp to false first" put enable_roce=true &&
		apply && speaks_iwarp && has_identity "$before"
}

runs_without_keepalive() {
	raises iwarp-keepalives speaks_iwarp && apply iwarp_keepalive=false && leaves iwarp-keepalives speaks_iwarp
}

# overflow_leaves_the_qp_in STATE
overflow_leaves_the_qp_in() {
	[[ $(GID_INDEX=0 verbs iwarp-overflow "$LOCAL_IP:$PORT") == "Some($1)" ]]
}

runs_without_the_abort() {
	overflow_leaves_the_qp_in Error && apply iwarp_overflow_abort=false && speaks_iwarp &&
		overflow_leaves_the_qp_in Rts
}

recovery_keeps_iwarp() {
	put enable_iwarp=false && recover && speaks_iwarp
}

runs_ethernet_alone() {
	apply && eventually 30 link_is 1 && ! compgen -G '/sys/class/infiniband/*' &&
		raises eth-tx-frames ping_nobody
}

ping_nobody() {
	! ping -q -c 1 -w 2 192.0.2.2 >/dev/null
}

switches_to_roce() {
	apply enable_roce=true && speaks_roce
}

# keeps_to NAME LEAST MOST
keeps_to() {
	local value
	for value in $(($2 - 1)) $(($3 + 1)); do
		((value < 0 || value >> 32)) ||
			fails_with "$1 must be from $2 to $3" put "$1=$value" || return
	done
	put "$1=$2" "$1=$3" && parameters_are "$1=$3"
}

ranges_are_checked() {
	keeps_to dcqcn_cnp_interval_us 50 500000 &&
		keeps_to dcqcn_cnp_dscp 0 63 &&
		keeps_to dcqcn_cnp_priority 0 7 &&
		keeps_to dcqcn_max_rate_mbps 2 100000 &&
		keeps_to dcqcn_increase_mbps 2 100000 &&
		keeps_to dcqcn_hyper_increase_mbps 2 100000 &&
		keeps_to dcqcn_increase_bytes 1 4294967295 &&
		keeps_to dcqcn_increase_interval_us 1 500000 &&
		keeps_to dcqcn_alpha_divisor 2 65536 &&
		keeps_to dcqcn_alpha_interval_us 1 500000
}

reaction_point_has_the_defaults() {
	apply dcqcn_reaction_point=true && raises dcqcn-limited-halves speaks_roce &&
		firmware_has notification-point=0 reaction-point=1 limiters=8 max-rate=62500 increase=3 \
			hyper-increase=31 increase-bytes=10485760 increase-interval=55 alpha-gain=256 \
			alpha-interval=55
}

both_roles_have_what_was_set() {
	apply dcqcn_notification_point=true dcqcn_cnp_{interval_us=70,dscp=48,priority=6} \
		dcqcn_{max_rate_mbps=24000,increase_mbps=16,hyper_increase_mbps=160} \
		dcqcn_increase_{bytes=150000,interval_us=300} dcqcn_alpha_{divisor=32,interval_us=40} &&
		speaks_roce &&
		firmware_has notification-point=1 cnp-{interval=70,dscp=48,priority=6} reaction-point=1 \
			max-rate=15000 increase=10 hyper-increase=100 increase-{bytes=150000,interval=300} \
			alpha-{gain=2048,interval=40}
}

# More QPs than rate limiters, sending both ways. The model checks the PQs of each requester and
# responder.
every_qp_has_its_limiter() {
	local before
	before=$(model_reading dcqcn-limited-halves)
	perftest_pair tcp ib_write_bw -b -s 2000 -q 10 &&
		model_says dcqcn-limited-halves $((before + 40))
}

limiters_stop_with_rdma() {
	rmmod qedr_rs && firmware_has reaction-point=0 limiters=0 &&
		lab-driver load && firmware_has reaction-point=1 limiters=8
}

notification_point_alone() {
	apply dcqcn_reaction_point=false && speaks_roce &&
		firmware_has notification-point=1 reaction-point=0 limiters=0
}

follows_the_adapter() {
	lab-model set transport=iwarp && apply && parameters_are enable_roce=false enable_iwarp=true &&
		speaks_iwarp && firmware_has notification-point=0 && put enable_iwarp=false &&
		fails_with "do not allow RoCE" put enable_roce=true &&
		fails_with "DCQCN needs RoCE" put dcqcn_reaction_point=true
}

refuses_a_tiny_bar() {
	lab-model set transport=roce && lab-model set doorbell-bar=64k && dmesg -C &&
		fails_with "did not start" apply enable_iwarp=true dcqcn_notification_point=false &&
		logged "the doorbell BAR has 65536 bytes*"
}

works_on_a_small_bar() {
	lab-model set doorbell-bar=128k && apply doorbell_bursts=true && lab-driver up && sends_no_dpm
}

huge_pages_are_split() {
	echo 8 >/proc/sys/vm/nr_hugepages && apply large_pages=false && speaks_roce &&
		leaves mr-large-page perftest_pair cm ib_write_bw -s 2097152 --use_hugepages
}

runs_without_kernel_ud() {
	consume datagrams && verbs datagrams echo && apply kernel_ud=false && speaks_roce &&
		! consume datagrams >/dev/null && fails_with "not supported" verbs datagrams echo
}

# The program ends with receives posted.
flushes_on_destroy() {
	leaves roce-live-destroys pingpong_pair ibv_rc_pingpong && lab-provider libqedr &&
		raises roce-live-destroys pingpong_pair ibv_rc_pingpong && apply reset_on_destroy=false &&
		speaks_roce && leaves roce-live-destroys pingpong_pair ibv_rc_pingpong && lab-provider rust
}

has_more_srqs() {
	lab-model set srqs=many && keeps_to max_srqs 1 8192 && apply max_srqs=100 && speaks_roce &&
		grep -qE 'max_srq:\s+100$' <(ibv_devinfo -v) && verbs exhaust srq
}

lab-model set load=function
check "a port that may run both starts as RoCE, without DCQCN" starts_as_roce
check "both protocols at once are refused" refuses_both
check "a reload switches to iWARP, and keeps the interface and the GUID" switches_to_iwarp
check "iWARP's keepalive can be turned off" runs_without_keepalive
check "so can the abort on a CQ overflow" runs_without_the_abort
check "recovery keeps the protocol, whatever is pending" recovery_keeps_iwarp
check "with neither protocol, Ethernet runs alone" runs_ethernet_alone
check "a reload switches back to RoCE" switches_to_roce
check "large pages can be turned off" huge_pages_are_split
check "so can UD in the kernel" runs_without_kernel_ud
check "so can the reset of a QP that is destroyed with requests posted" flushes_on_destroy
check "more SRQs can be allowed" has_more_srqs
check "DCQCN: a reaction point gets the defaults" reaction_point_has_the_defaults
check "DCQCN: values out of range are refused" ranges_are_checked
check "DCQCN: the firmware gets each value" both_roles_have_what_was_set
check "DCQCN: every QP sends through its own limiter" every_qp_has_its_limiter
check "DCQCN: the limiters stop and start with qedr_rs" limiters_stop_with_rdma
check "DCQCN: a notification point runs no limiters" notification_point_alone
check "what the adapter does not allow is overruled, and refused" follows_the_adapter
check "too small a doorbell BAR fails the reload, and is named" refuses_a_tiny_bar
check "no bursts are sent on a small BAR" works_on_a_small_bar
check "a DCBX change leaves bursts off on a small BAR" dcbx_change_leaves_dpm_off
check "iWARP is refused on a RoCE adapter" fails_with "do not allow iWARP" put enable_iwarp=true
