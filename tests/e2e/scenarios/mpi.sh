# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs each `mpirun` command of the manual, with a rank in each guest. This folder holds Open MPI.

LAUNCH_PORT=2222

cp -rs --update=none "$PWD"/{etc,usr} /
# Given the two addresses, mpirun takes them for one host.
printf '%s\n' '127.0.0.1 localhost' '192.0.2.1 main' '192.0.2.2 peer' >/etc/hosts
ln -s mpirun.openmpi /usr/bin/mpirun
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# In place of ssh, and like it without the caller's environment.
cat >/tmp/launch <<END
#!/bin/sh
shift
echo "\$*" | socat -t 600 - TCP:$PEER_IP:$LAUNCH_PORT
END
chmod +x /tmp/launch
export PRTE_MCA_plm_ssh_agent=/tmp/launch

sent_bytes() {
	local counters=/sys/class/infiniband/$RDMA_DEV/ports/1/hw_counters
	echo 0 >"$counters/lifespan" && cat "$counters/tx_bytes"
}

# recipe HEADING: the command in that section, with our hosts and a program that compares its data.
recipe() {
	sed -n "/^## $1$/,/^\`\`\`$/p" "$LAB_CHECKOUT/Documentation/mpi.md" | sed -n '/^mpirun/,/program$/p' |
		sed "s/node1,node2/main,peer/; s|\./program|NPopenmpi -i -n 2 -l 1 -u 1048576 -o /tmp/np.out|"
}

# runs_over_rdma HEADING
runs_over_rdma() {
	local before after
	before=$(sent_bytes) && timeout -k 5 500 bash -c "$(recipe "$1")" >/tmp/mpi.log 2>&1 &&
		after=$(sent_bytes) && echo "$1: $((after - before)) bytes sent over RDMA" &&
		grep -q '1048576 bytes.*Integrity check passed' /tmp/mpi.log &&
		lacks -qi 'check failed' /tmp/mpi.log && ((after - before > 1 << 20)) && return
	tail -n 40 /tmp/mpi.log
	false
}

if [[ $ROLE == peer ]]; then
	socat -t 600 "TCP-LISTEN:$LAUNCH_PORT,fork,reuseaddr,bind=$LOCAL_IP" EXEC:/bin/sh,stderr &
	eventually 60 grep -q ":$(printf %04X $LAUNCH_PORT) " /proc/net/tcp
fi
lab-sync listening
if [[ $ROLE == main ]]; then
	check "Open MPI runs over UCX" runs_over_rdma UCX
	check "Open MPI runs over libfabric" runs_over_rdma libfabric
fi
lab-sync finished
