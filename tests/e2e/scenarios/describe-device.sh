# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Prints what programs can see of the RDMA device on each transport, one fact a line.
set -eu -o pipefail

for TRANSPORT in roce iwarp; do
	lab-model set "transport=$TRANSPORT"
	lab-driver load
	{
		# The order of the GID table follows that in which the addresses came up.
		ibv_devinfo -v | sed -E 's/GID\[ *[0-9]+\]/GID/' | grep -v 'GID:.*fe80'
		cd "/sys/class/infiniband/$RDMA_DEV"
		grep . hca_type hw_rev fw_ver node_desc node_type ports/1/{link_layer,rate,phys_state}
		find . -type f ! -path '*/hw_counters/*'
	} | tr -s ' \t' ' ' | sed "s/^ */$TRANSPORT /"
	lab-driver unload
	lab-model set load=function
done
