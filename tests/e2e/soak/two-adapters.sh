# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Two adapters in one host, cabled together: both on the Rust driver, then the second on the C driver.
# lab: --no-load --second-adapter --model load=function
# lab: --no-load --second-adapter --model load=function --transport iwarp

source ../lib/two-ports.sh

second_moves_to_c() {
	echo $second >"$PCI_DRIVER/unbind" && modprobe -a qede qedr &&
		[[ -e /sys/bus/pci/drivers/qede/$second && -e $PCI_DRIVER/$PCI_DEV ]] && exchange_data
}

modprobe ib_uverbs && insmod "$LAB_MODULES/qed_rs.ko" && insmod "$LAB_MODULES/qedr_rs.ko" || exit
for adapter in "$PCI_DEV" $second; do
	check "rping works on $adapter" pings_itself "$adapter"
done
# An iWARP connection to an address of the same host never takes the cable.
[[ $TRANSPORT == roce ]] || exit 0
check "two adapters exchange data" exchange_data
check "a fault in one leaves the other alone" only_the_first_restarts
check "the Rust driver and the C driver run side by side" second_moves_to_c
