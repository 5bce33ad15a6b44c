# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The peer floods the port with MADs or SYNs.
# lab: --kernel debug --peer rxe --timeout 1500
# lab: --kernel debug --transport iwarp --peer siw --timeout 1500
# lab: --kernel kasan --peer rxe --timeout 1500
# lab: --kernel kasan --transport iwarp --peer siw --timeout 1500

# shellcheck source=tests/e2e/lib/faults.sh
source ../lib/faults.sh
# shellcheck source=tests/e2e/lib/iwarp.sh
source ../lib/iwarp.sh

FRAMES=20000
LISTENER=19000

slab_kib() {
	awk '/^SUnreclaim:/ { print $2 }' /proc/meminfo
}

# flood FRAMES
flood() {
	lab-sync "before $1 frames"
	[[ $ROLE == main ]] || check "the peer sends $1 frames" python3 ../lib/flood.py "$1" $LISTENER
	lab-sync "after $1 frames"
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

tame_siw && on_main listen || exit
# The first frames take what is bounded: each place in the backlog, and KASAN's quarantine.
flood 3000
if [[ $ROLE == main ]]; then
	memory=$(slab_kib) taken=$(lab-model get ll2-received) start=$SECONDS
	dmesg -C
	watch_memory &
	watcher=$!
fi
flood $FRAMES
if [[ $ROLE == main ]]; then
	check "they take little memory meanwhile" peak_is_under_8_mib "$watcher"
	check "the driver has been given thousands" counts_more_than ll2-received $((taken + 2000))
	check "they leave the kernel's memory as it was" eventually 30 has_grown_by_under_2_mib "$memory"
	check "the log has at most two lines a second" has_logged_little $((SECONDS - start))
	! counts_connections || check "the half-open connections end" eventually 120 has_no_connection
fi
check "rping works afterwards" rping_pair -S 64

if counts_connections; then
	on_main lab-model set iwarp-timeout=60s
	flood 1000
	on_main check "half-open connections are waiting" has_a_connection
	on_main check "they do not hold an unbind up" unbinds_promptly
fi
