# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernel memory of a process's objects, with each driver in turn.
# lab: --no-load --cpus 1 --timeout 1200 --model srqs=many
# lab: --no-load --cpus 1 --timeout 1200 --model srqs=many --transport iwarp

source ../lib/life.sh
source ../lib/verbs.sh
source ../lib/object-memory.sh

COUNT=1000
kinds=(qp cq srq region)
[[ $TRANSPORT == iwarp ]] || kinds+=(connected-qp)
declare -A taken charged

lab-model set load=function
for DRIVER in c rust; do
	lab-driver load && { [[ $DRIVER == c ]] || { apply max_srqs=8192 && lab-driver up; }; } || exit
	for kind in "${kinds[@]}"; do
		sizes=$(settled_hoard "$kind" $COUNT) || exit
		read -r "taken[$DRIVER-$kind]" "charged[$DRIVER-$kind]" <<<"$sizes"
		echo "$DRIVER $kind: ${taken[$DRIVER-$kind]} bytes, ${charged[$DRIVER-$kind]} charged"
	done
	lab-driver unload || exit
done

# What is left is the RDMA core's own, which it does not charge.
UNCHARGED=4096
for kind in "${kinds[@]}"; do
	check "$kind: the cgroup pays for the driver's part" \
		test $((${taken[rust-$kind]} - ${charged[rust-$kind]})) -le $UNCHARGED
	[[ $kind != *qp ]] || check "$kind: no more memory than with the C driver" \
		test "${taken[rust-$kind]}" -le "${taken[c-$kind]}"
done
