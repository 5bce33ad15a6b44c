# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs each `mpirun` command of the manual, with ranks in both guests. This folder holds Open MPI.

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

# recipe HEADING HOSTS PROGRAM: the command in that section.
recipe() {
	sed -n "/^## $1$/,/^\`\`\`$/p" "$LAB_CHECKOUT/Documentation/mpi.md" | sed -n '/^mpirun/,$p' | sed '/program$/q' |
		sed "s/node1:4,node2:4/$2/; s|\./program|$3|"
}

# runs_over_rdma LAST_WORDS HEADING HOSTS PROGRAM
runs_over_rdma() {
	local before after
	before=$(sent_bytes) && timeout -k 5 500 bash -c "$(recipe "${@:2}")" >/tmp/mpi.log 2>&1 &&
		after=$(sent_bytes) && echo "$2: $((after - before)) bytes sent over RDMA" &&
		grep -q "$1" /tmp/mpi.log && lacks -qi 'check failed' /tmp/mpi.log &&
		((after - before > 1 << 20)) && return
	tail -n 40 /tmp/mpi.log
	false
}

# netpipe HEADING
netpipe() {
	runs_over_rdma '1048576 bytes.*Integrity check passed' "$1" main,peer \
		'NPopenmpi -i -n 2 -l 1 -u 1048576 -o /tmp/np.out'
}

# checks_data RANKS: the guests have fewer CPUs than that.
checks_data() {
	OMPI_MCA_mpi_yield_when_idle=1 PRTE_MCA_hwloc_default_binding_policy=none \
		runs_over_rdma "$1 ranks: all data is right" UCX "main:$(($1 / 2)),peer:$(($1 / 2))" \
		"python3 $LAB_CHECKOUT/tests/e2e/tools/mpi_check.py"
}

if [[ $ROLE == peer ]]; then
	socat -t 600 "TCP-LISTEN:$LAUNCH_PORT,fork,reuseaddr,bind=$LOCAL_IP" EXEC:/bin/sh,stderr &
	eventually 60 grep -q ":$(printf %04X $LAUNCH_PORT) " /proc/net/tcp
fi
lab-sync listening
if [[ $ROLE == main ]]; then
	check "NetPIPE runs over UCX" netpipe UCX
	for ranks in 2 8; do
		check "$ranks ranks over UCX: messages, collectives and one-sided calls" checks_data $ranks
	done
	check "NetPIPE runs over libfabric" netpipe libfabric
fi
lab-sync "done with our provider"
lab-provider libqedr
lab-sync "with libqedr"
[[ $ROLE != main ]] || check "NetPIPE runs over UCX with libqedr" netpipe 'UCX with libqedr'
lab-sync finished
