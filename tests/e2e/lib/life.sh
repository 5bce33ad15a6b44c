# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Binding, restarting and watching the Rust driver.

source "$LAB_CHECKOUT/tests/e2e/lib/counters.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"
source "$LAB_CHECKOUT/tests/e2e/lib/ramrods.sh"

PCI_DRIVER=/sys/bus/pci/drivers/qed_rs

bind() {
	echo "$PCI_DEV" >"$PCI_DRIVER/bind"
}

unbind() {
	echo "$PCI_DEV" >"$PCI_DRIVER/unbind"
}

function_reset() {
	echo 1 >"/sys/bus/pci/devices/$PCI_DEV/reset"
}

# put NAME=VALUE...: devlink parameters, for the next reload.
put() {
	local setting
	for setting; do
		devlink dev param set "pci/$PCI_DEV" name "${setting%=*}" value "${setting#*=}" \
			cmode driverinit || return
	done
}

# apply [NAME=VALUE]...
apply() {
	put "$@" && devlink dev reload "pci/$PCI_DEV" >/dev/null
}

# What the driver has logged since `dmesg -C`, without what it says at each load and in a dump, and
# without what the kernel logs under its name. A scenario may name one more line in IGNORED_LINE.
driver_log() {
	dmesg -t | sed -n "/probe with driver/d; /firmware: /d; /PCIe Bus Error/d; /:   /d
		/no client data/d; /: version /d; /: DCBX/d; /: dump: /d; /: resetting the chip/d
		/${IGNORED_LINE:-^$}/d; s/^qed_rs $PCI_DEV: //p"
}

# logged PATTERN...: the driver has logged one line for each pattern, and no other.
logged() {
	local lines pattern index=0
	mapfile -t lines < <(driver_log)
	for pattern; do
		# shellcheck disable=SC2053
		[[ ${lines[index]:-} == $pattern ]] || break
		((++index))
	done
	((index == $# && ${#lines[@]} == $#)) || { printf 'logged: %s\n' "${lines[@]}" && false; }
}

# Blocks instead of polling, which would take a CPU from the recovery.
await_log() {
	grep -q "$1" < <(timeout 180 dmesg --follow)
}

cannot_do_dma() {
	local command
	command=$(od -An -tu2 -j4 -N2 "/sys/bus/pci/devices/$PCI_DEV/config")
	((!(command & 4)))
}

# Nothing is left of a binding: no interface, no RDMA device, no interrupt and no DMA memory.
is_released() {
	local device=/sys/bus/pci/devices/$PCI_DEV
	[[ ! -e $device/driver && ! -e $device/msi_irqs ]] &&
		! compgen -G "$device/net/*" && ! compgen -G "$device/infiniband/*" &&
		has_no_dma_memory && cannot_do_dma
}

# The stock kernel keeps no list of it.
has_no_dma_memory() {
	[[ $LAB_MODULES == */stock ]] || lacks -F -m3 "$PCI_DEV" /sys/kernel/debug/dma-api/dump
}

# What a restart has to keep.
identity() {
	cat "/sys/class/net/$NETDEV/"{ifindex,address,mtu} /sys/class/infiniband/*/node_guid
	ip -brief address show dev "$NETDEV" scope global
}

has_identity() {
	[[ $(identity 2>&1) == "$1" ]]
}

port_is() {
	[[ $(cat /sys/class/infiniband/*/ports/1/state 2>&1) == *"$1" ]]
}

# carries_rdma: the port comes up, by itself, and rping works.
carries_rdma() {
	eventually 30 port_is ACTIVE && eventually 30 has_gid && rping_pair -S 64
}

has_gid() {
	[[ $TRANSPORT == iwarp ]] || grep -qs ':ffff:' /sys/class/infiniband/*/ports/1/gids/{2..5}
}

# recovers CAUSE COMMAND...: COMMAND makes the device fail.
recovers() {
	local before
	before=$(identity)
	dmesg -C
	"${@:2}" && await_log ': recovered' && eventually 30 has_identity "$before" &&
		eventually 30 port_is ACTIVE && logged "$1" recovered
}
