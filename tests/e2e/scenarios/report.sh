# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Prints an owner's report of the port.

source ../lib/life.sh

carries_rdma && "$LAB_CHECKOUT/target/debug/qedctl" test --mask "$PCI_DEV"
