# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Loads the driver on each way that this chip is built into a card, and pings over RDMA.

source ../lib/life.sh

# PORTS FUNCTION MODE LOAD TRANSPORT [VFS [OCCUPANT [MFW]]]. The C driver as an occupant leaves first.
ah=('2 0 plain engine roce 15 boot-rom' '2 1 plain port iwarp' '4 0 plain engine iwarp'
	'4 3 plain port roce 8' '2 2 npar function roce' '4 13 npar function iwarp 3'
	'1 7 npar engine roce' '1 0 plain engine roce 0 qede' '2 1 plain port roce 0 none old')
bb=('2 0 plain engine roce' '2 1 plain engine iwarp 15 boot-rom' '4 2 plain port iwarp'
	'4 3 plain engine roce 1' '2 5 npar function roce' '4 14 npar function iwarp'
	'1 0 plain engine roce' '2 0 plain engine iwarp 0 qede' '2 1 plain port iwarp 0 none old')

# The C driver pings itself only over RoCE; its iWARP is tested against siw.
# Only a bring-up that follows a setting is compared.
runs_on() {
	local setting occupant=${7:-none}
	for setting in "ports=$1" "function=$2" "mode=$3" "load=$4" "transport=$5" \
		"vfs=${6:-0}" "occupant=${occupant/qede/none}" ${8:+"mfw=$8"}; do
		lab-model set "$setting" || return
	done
	TRANSPORT=$5
	[[ $occupant != qede ]] || { modprobe qede && lab-driver addresses && lab-driver unload &&
		lab-model set phase=after-qede; } || return
	lab-driver load && { [[ $DRIVER$5 == ciwarp ]] || rping_pair -S 4000; }
}

if [[ $(<"/sys/bus/pci/devices/$PCI_DEV/device") == 0x8070 ]]; then
	boards=("${ah[@]}")
else
	boards=("${bb[@]}")
fi
for board in "${boards[@]}"; do
	# shellcheck disable=SC2086 # It is a list of words.
	check "$DRIVER runs on $board" runs_on $board
	lab-driver unload
done
