# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The peer floods the port with MADs or SYNs.
# lab: --kernel debug --peer rxe --timeout 1500
# lab: --kernel debug --transport iwarp --peer siw --timeout 1500
# lab: --kernel kasan --peer rxe --timeout 1500
# lab: --kernel kasan --transport iwarp --peer siw --timeout 1500

source ../lib/faults.sh
source ../lib/iwarp.sh

LISTENER=19000

# The KiB of slab objects in use. Their slabs may stay, half empty.
slab_kib() {
	awk 'NR > 2 { bytes += $2 * $4 } END { print int(bytes / 1024) }' /proc/slabinfo
}

# Polling the counter often would take the CPU from the driver.
has_been_given() {
	sleep 2 && counts_more_than ll2-received "$1"
}

# flood FRAMES [cm]: until the driver has been given so many. On a busy host the adapter drops most.
flood() {
	local sender goal
	[[ $ROLE != main ]] || goal=$(($(model_reading ll2-received) + $1))
	lab-sync "before $1 frames"
	if [[ $ROLE == main ]]; then
		check "the driver is given $* frames" eventually 400 has_been_given "$goal"
	else
		python3 ../tools/flood.py $LISTENER "${@:2}" &
		sender=$!
	fi
	lab-sync "enough of $1 frames"
	[[ $ROLE == main ]] || { kill "$sender" && wait "$sender"; }
	lab-sync "after $1 frames"
}

# KASAN's quarantine keeps what has been freed, so under it there is nothing to measure.
check_memory() {
	[[ $LAB_MODULES == */kasan ]] || on_main check "$@"
}

has_grown_by_under_2_mib() {
	(($(slab_kib) - $1 < 2048))
}

# Until /tmp/enough exists, notes by how many KiB the available memory has shrunk at the most.
watch_memory() {
	local first peak=0 now
	until [[ -e /tmp/enough ]]; do
		{ read -r && read -r && read -r _ now _; } </proc/meminfo
		: "${first:=$now}"
		((first - now <= peak)) || peak=$((first - now))
		nap
	done
	echo $peak >/tmp/peak
}

# peak_is_under_8_mib WATCHER
peak_is_under_8_mib() {
	: >/tmp/enough
	wait "$1" && echo "# the flood took at most $(</tmp/peak) KiB" && (($(</tmp/peak) < 8192))
}

# Linux's MAD layer logs each MAD of an unknown version, on any device. See Documentation/faults.md.
has_logged_little() {
	local lines
	lines=$(dmesg | grep -vc 'ib_core: MAD received with unsupported base version')
	echo "# $lines lines in $1 s"
	((lines <= 2 * $1 + 10))
}

# The C driver runs this too, and has no counters.
counts_connections() {
	[[ $TRANSPORT == iwarp && $DRIVER != c && $PEER_DRIVER != c ]]
}

has_no_connection() {
	! has_a_connection
}

listen() {
	ucmatose -p $LISTENER &>/dev/null &
	TRAFFIC=($!)
	PORT=$LISTENER eventually 60 listens_on_cm
}

avoid_siw_races && on_main listen || exit
unflooded=$(slab_kib)
# The first frames take what is bounded: each place in the backlog.
flood 1500
if [[ $ROLE == main ]]; then
	memory=$(slab_kib) start=$SECONDS
	dmesg -C
	watch_memory &
	watcher=$!
fi
flood 10000
check_memory "they take little memory meanwhile" peak_is_under_8_mib "$watcher"
backlog_seconds=30
if [[ $TRANSPORT == roce ]]; then
	# Linux's connection manager queues these without a limit. See Documentation/faults.md.
	flood 1000 cm
	backlog_seconds=120
fi
check_memory "they leave the kernel's memory as it was" \
	eventually $backlog_seconds has_grown_by_under_2_mib "$memory"
if [[ $ROLE == main ]]; then
	check "the log has at most two lines a second" has_logged_little $((SECONDS - start))
	! counts_connections || check "the half-open connections end" eventually 120 has_no_connection
fi
check_memory "what the first frames took is back too" eventually 30 has_grown_by_under_2_mib "$unflooded"
check "rping works afterwards" rping_pair -S 64

if counts_connections; then
	on_main lab-model set iwarp-timeout=60s
	flood 1000
	on_main check "half-open connections are waiting" has_a_connection
	on_main check "they do not hold an unbind up" unbinds_promptly
fi
