# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Loads the PCI driver alone. Only a bring-up that follows a setting is compared.
set -eu

lab-model set load=engine
if [[ $DRIVER == c ]]; then modprobe qede; else insmod "$LAB_MODULES/qed_rs.ko"; fi
test -e "/sys/bus/pci/devices/$PCI_DEV/driver"
