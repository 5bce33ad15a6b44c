# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the kernel does for the verbs of a process, and for a probe.

source counting.sh

declare few many pages
draw few 8 128
draw many 1000 8000
draw pages 256 2048

rebind() {
	local driver
	driver=$(realpath "/sys/bus/pci/devices/$PCI_DEV/driver")
	(($1 == 0)) || qed-workload around sh -c "echo $PCI_DEV >$driver/unbind && echo $PCI_DEV >$driver/bind"
}

verbs() {
	local verb size
	for verb in device port qp; do
		count_rounds "Query a $verb" 20 verb query-$verb 1
	done
	count_rounds "Open and close the device" 5 verb device 1
	count_rounds "Make and destroy a PD" 20 verb pd 1
	for size in "$few" "$many"; do
		for verb in cq srq qp; do
			count_rounds "Make and destroy: ${verb^^} of $size" 10 verb $verb "$size"
		done
	done
	for size in 1 "$pages"; do
		count_rounds "Register + deregister $((4 * size)) KiB" 10 verb region $((4096 * size))
	done
	count_rounds "A CQ event" 100 events
	count_rounds "RoCE connection, both ends" 5 connections 0
	SAMPLES=1 count "Unbind and probe" 1 1 rebind
}

lab-provider libqedr
counting_with c verbs
counting_with rust verbs
