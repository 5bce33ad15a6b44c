# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Two functions of one chip come and go in turn. The first has DRIVER, and the second the C driver.

source ../lib/two-ports.sh

take() {
	echo "$1" >"/sys/bus/pci/devices/$1/driver/unbind"
}

has_loaded() {
	[[ $(model_reading engine-loads) == "$1" && $(model_reading loads) == "$2" ]]
}

loads_first() {
	give "$PCI_DEV" "$DRIVER" && has_loaded 1 1 && pings_itself "$PCI_DEV"
}

is_joined() {
	give $second "$1" && (($(model_reading neighbour-writes) > 0)) && exchange_data && pings_itself $second
}

leaves_the_other_running() {
	take "$PCI_DEV" && pings_itself $second
}

# Only a bring-up that follows a setting is compared.
loads_second() {
	lab-model set phase=second && give "$PCI_DEV" "$DRIVER" && has_loaded 1 2 && exchange_data
}

outlasts_the_other() {
	take $second && pings_itself "$PCI_DEV"
}

echo 0 >/sys/bus/pci/drivers_autoprobe
modprobe -a ib_uverbs rdma_ucm qede qedr || exit
[[ $DRIVER == c ]] || { insmod "$LAB_MODULES/qed_rs.ko" && insmod "$LAB_MODULES/qedr_rs.ko"; } || exit

lab-model set occupant=boot-rom
check "$DRIVER loads the engine" loads_first
check "the C driver joins it" is_joined c
check "the C driver goes on alone" leaves_the_other_running
check "$DRIVER joins the C driver" loads_second
check "$DRIVER goes on alone" outlasts_the_other
if [[ $DRIVER == rust ]]; then
	check "both functions run on the Rust driver" is_joined rust
fi
