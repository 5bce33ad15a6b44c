# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Reaches the callbacks of the RDMA device, of devlink and of the PCI driver. It ends with a shutdown.

source ../lib/sweeps.sh
source ../lib/features.sh
source ../lib/restarts.sh
source ../lib/aer.sh

check "the verbs of a process" user_verbs
check "the verbs of the kernel" kernel_verbs
check "posting and polling" consume data
check "shared receives" consume shared-receives 10
check "a limit on them" verbs_pair feature srq-limit
check "the details of each resource" resources_have_details
check "the counters" traffic_is_counted
check "the standard counter files" eventually 10 sysfs_counts_the_same
check "the device's files" grep -q . "/sys/class/infiniband/$RDMA_DEV/"{fw_ver,hw_rev,hca_type}
if [[ $TRANSPORT == roce ]]; then
	check "XRC" xrc
	check "address handles" consume datagrams
else
	check "rejections" verbs iwarp-local "$LOCAL_IP:19000"
fi
check "devlink's information" devlink dev info "pci/$PCI_DEV"
for verb in diagnose 'dump show' recover; do
	# shellcheck disable=SC2086 # It may be two words.
	check "devlink health $verb" devlink health $verb "pci/$PCI_DEV" reporter fw_fatal
done
check "a parameter" devlink dev param set "pci/$PCI_DEV" name doorbell_bursts value false cmode driverinit
check "a reload" reload
check "a PCIe error" recovers "the PCI bus *" inject_pci_error $MALFORMED_PACKET
check "a function reset" recovers "*being reset" tee "/sys/bus/pci/devices/$PCI_DEV/reset" <<<1
check "an unbind under processes" unbinds_under_load

[[ ! -e /run/check-failed ]] || exit
lab-request ended 0
lab-request finished
busybox poweroff -n -f
