# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Sweeps that fail one allocation or ramrod after the other. Needs the lab option --consumer.

source "$LAB_CHECKOUT/tests/e2e/lib/faults.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/consumer.sh"

DEBUG=/sys/kernel/debug
RDMA_DRIVER=$(echo /sys/bus/auxiliary/drivers/qedr_rs*)
RDMA_CHILD=$(cd "/sys/bus/pci/devices/$PCI_DEV" && echo qed_rs.rdma.*)

# The numbers of the allocations or ramrods to fail. A sweep ends at the first that its work does
# not reach.
PLACES=({1..5000})
IS_SAMPLE=0

# sample COUNT LAST COMMAND...: its sweeps take only so many seeded places, up to LAST.
sample() {
	local PLACES=() IS_SAMPLE=1 index
	for ((index = 0; index < $1; index++)); do PLACES+=($((RANDOM % $2 + 1))); done
	"${@:3}"
}

# swept WHAT FAULTS ERRORS: says so, and fails a sweep that has done nothing.
swept() {
	echo "# $1: $2 faults, $3 errors"
	(($2 > 0 && (IS_SAMPLE || $3 > 0) && (IS_SAMPLE || $2 < ${#PLACES[@]})))
}

# Injected faults then spare what is not allocated for our modules, and the leak checker's records.
limit_faults_to_the_driver() {
	local symbols injector cache
	mapfile -t symbols < <(grep -iE ' t .*\[qedr?_rs\]' /proc/kallsyms | cut -d' ' -f1 | sort)
	for injector in "$DEBUG"/{failslab,fail_page_alloc}; do
		echo "0x${symbols[0]}" >"$injector/require-start" &&
			echo "0x${symbols[-1]}" >"$injector/require-end" || return
	done
	for cache in /sys/kernel/slab/*; do
		[[ $cache == */kmemleak_* ]] || echo 1 >"$cache/failslab" || return
	done
	# Behind an IOMMU, DMA memory is asked for as high memory.
	echo N >$DEBUG/fail_page_alloc/ignore-gfp-highmem &&
		echo Y >$DEBUG/failslab/cache-filter && allow_allocation_faults
}

# within_frames DEPTH: how far below our modules an allocation can fail.
within_frames() {
	[[ $(<$DEBUG/failslab/cache-filter) == Y ]] || limit_faults_to_the_driver || return
	echo "$1" >$DEBUG/failslab/stacktrace-depth && echo "$1" >$DEBUG/fail_page_alloc/stacktrace-depth
}

# Work for a fault to strike, from user space and from the kernel. An error must have status 1.

user_verbs() {
	((PORT += 1))
	RDMAV_ALLOW_DISASSOC_DESTROY=1 verbs tour "$LOCAL_IP:$PORT"
}

kernel_verbs() {
	run_case objects
}

# A FAULT is one of the kernel's failslab and fail_page_alloc, or of the model's ramrod-fail and
# ramrod-hang. The kernel counts on from where it last struck, in every task and interrupt.
declare -A allocations_counted

# arm FAULT N
arm() {
	if [[ $1 == ramrod-* ]]; then
		ramrod_faults=$(model_reading ramrod-faults)
		lab-model set "$1=$2"
	else
		local due=$((${allocations_counted[$1]:-0} + $2))
		((due == 1)) || allocations_counted[$1]=$due
		echo $due >"$DEBUG/$1/interval" && echo 1 >"$DEBUG/$1/times" && echo 100 >"$DEBUG/$1/probability"
	fi
}

# has_struck FAULT
has_struck() {
	if [[ $1 == ramrod-* ]]; then
		counts_more_than ramrod-faults "$ramrod_faults"
	else
		(($(<"$DEBUG/$1/times") == 0))
	fi
}

# works_again FAULT WORK RESETS: at once. Only a ramrod may cost a reset and a recovery first.
works_again() {
	if [[ $1 != ramrod-* ]]; then
		"$2" 2>>/tmp/error && ! counts_more_than resets "$3"
	elif ! "$2" 2>>/tmp/error; then
		counts_more_than resets "$3" && await_log ': recovered' && dmesg -C && lab-driver up && "$2"
	fi
}

# each_fault FAULT WORK
each_fault() {
	local nth runs faults=0 errors=0 at_rest resets start status
	within_frames 16 && dmesg -C && "$2" && at_rest=$(objects) || return
	for nth in "${PLACES[@]}"; do
		resets=$(model_reading resets)
		arm "$1" "$nth"
		# Even a fault beyond the work has to strike, so that none is left waiting.
		for ((runs = 1; runs <= nth; runs++)); do
			start=$SECONDS
			"$2" 2>/tmp/error
			status=$?
			! has_struck "$1" || break
			((status == 0)) || { cat /tmp/error && return 1; }
		done
		((runs <= nth)) || { echo "fault $nth never struck" && return 1; }
		((faults += 1, errors += status))
		if ! { ((status <= 1 && SECONDS - start < 55)) && works_again "$1" "$2" "$resets" &&
			eventually 20 has_objects "$at_rest"; }; then
			echo "fault $nth: status $status, $(</tmp/error)" && driver_log | tail -n 5
			return 1
		fi
		((runs == 1)) || break
	done
	swept "$1 in $2" $faults $errors
}

# Binds, sets the port up and unbinds, as far as the ramrod FAULT lets it.
one_life() {
	if bind 2>/dev/null && lab-driver addresses 2>/dev/null; then
		eventually 30 is_up_or_struck "$1"
	fi
	! is_bound || unbind
	is_released
}

is_up_or_struck() {
	has_struck "$1" || { port_is ACTIVE && has_gid; }
}

# each_ramrod_of_a_binding FAULT
each_ramrod_of_a_binding() {
	local nth faults=0
	dmesg -C
	for nth in "${PLACES[@]}"; do
		{ unbind && arm "$1" "$nth" && one_life "$1" && lab-model set "$1=none" && comes_back && user_verbs; } ||
			{ echo "with ramrod $nth" && return 1; }
		has_struck "$1" || break
		((faults += 1))
	done
	swept "$1 in a binding" $faults "$(driver_log | grep -c ^ramrod)"
}

dma_mappings() {
	local all free
	read -r all <$DEBUG/dma-api/nr_total_entries && read -r free <$DEBUG/dma-api/num_free_entries
	MAPPINGS=$((all - free))
}

has_dma_mappings() {
	dma_mappings && ((MAPPINGS == $1))
}

# bind_with_fault DRIVER DEVICE N: fails the Nth allocation of a probe. Says whether there were as many.
bind_with_fault() {
	local left
	{
		echo "$3" >&6
		echo "$2" >&5
		read -r left </proc/thread-self/fail-nth
		echo 0 >&6
	} 5>"$1/bind" 6>/proc/self/fail-nth 2>/dev/null
	((left == 0))
}

# each_probe_allocation DRIVER DEVICE CHECK: CHECK has to hold whenever DEVICE is unbound.
each_probe_allocation() {
	local nth faults=0 errors=0 at_rest
	# Any deeper, and the kernel's thousands of sysfs files would be among them.
	within_frames 7 && echo "$2" >"$1/unbind" && dma_mappings && at_rest=$MAPPINGS || return
	for nth in "${PLACES[@]}"; do
		bind_with_fault "$1" "$2" "$nth" || break
		((faults += 1))
		if [[ -e $1/$2 ]]; then echo "$2" >"$1/unbind"; else ((errors += 1)); fi
		{ eventually 5 has_dma_mappings "$at_rest" && "$3"; } || { echo "with allocation $nth" && return 1; }
	done
	((IS_SAMPLE == 0)) || echo "$2" >"$1/bind"
	swept "the probe of ${1##*/}" $faults $errors && [[ -e $1/$2 ]]
}

has_no_rdma_device() {
	! compgen -G '/sys/class/infiniband/*'
}

has_nothing_of_a_binding() {
	[[ ! -e /sys/bus/pci/devices/$PCI_DEV/msi_irqs ]] &&
		! compgen -G "/sys/bus/pci/devices/$PCI_DEV/net/*" && cannot_do_dma
}

# The two probes are swept apart, so that the second does not pay for the first each time.
each_allocation_of_the_probes() {
	echo 0 >/sys/bus/auxiliary/drivers_autoprobe &&
		each_probe_allocation "$PCI_DRIVER" "$PCI_DEV" has_nothing_of_a_binding &&
		echo "$RDMA_CHILD" >"$RDMA_DRIVER/bind" &&
		each_probe_allocation "$RDMA_DRIVER" "$RDMA_CHILD" has_no_rdma_device &&
		echo 1 >/sys/bus/auxiliary/drivers_autoprobe && lab-driver up && user_verbs
}

check_probe_allocations() {
	check "allocations of the probes fail" each_allocation_of_the_probes
}

# check_verbs FAULT
check_verbs() {
	check "$1 in the verbs of a process" each_fault "$1" user_verbs
	check "$1 in the verbs of the kernel" each_fault "$1" kernel_verbs
}

# check_ramrods FAULT
check_ramrods() {
	check_verbs "$1"
	check "$1 in a binding" each_ramrod_of_a_binding "$1"
}

check_sample() {
	check_interrupted_traffic 1 1
	sample 3 200 check_verbs failslab
	sample 1 10 check_ramrods ramrod-fail
	sample 3 100 check_probe_allocations
}
