# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# iWARP beside the host's routes and TCP services, and beside users that stop or get no CPU.
# lab: --transport iwarp --peer siw --cpus 2 --timeout 1500

source ../lib/life.sh
source ../lib/verbs.sh
source ../lib/iwarp.sh

LOCAL_TAGGED=198.51.100.${LOCAL_IP##*.} PEER_TAGGED=198.51.100.${PEER_IP##*.}

on_peer() {
	[[ $ROLE == main ]] || "$@"
}

# step NAME COMMAND...: both guests then wait for each other.
step() {
	"${@:2}" || status=1
	lab-sync "$1 on port $PORT" || status=1
}

serve() {
	"$@" &>/dev/null &
	started+=($!)
}

listen() {
	serve "$@" -p $PORT && eventually 60 listens_on_cm
}

# scenario COMMAND...: a series of steps on a port of its own.
scenario() {
	local status=0 started=()
	"$@"
	((${#started[@]} == 0)) || { kill -KILL "${started[@]}" && wait "${started[@]}"; } 2>/dev/null
	((PORT += 10))
	return $status
}

# offers_mss MSS LOCAL PEER: in its SYN and in its SYN-ACK. The peer's TCP takes 12 off for timestamps.
offers_mss() {
	step listening on_main listen rping -s -a "$2"
	step called on_peer python3 ../tools/iwarp_peer.py calls "$3" $PORT $(($1 - 12))
	((PORT += 1))
	on_peer serve python3 ../tools/iwarp_peer.py listens "$2" $PORT $(($1 - 12))
	step serving on_peer eventually 60 listens_on_tcp
	on_main serve rping -c -a "$3" -p $PORT
	step answered on_peer wait $!
}

is_in_use() {
	fails_with "Address already in use" timeout 20 "$@"
}

guards_a_vlans_service() {
	on_main serve socat "TCP4-LISTEN:$PORT,so-bindtodevice=tagged" /dev/null
	step serving on_main eventually 60 listens_on_tcp
	step refused on_main is_in_use rping -s -a 0.0.0.0 -p $PORT
}

come_back_under() {
	unbind && serve socat "TCP4-LISTEN:$PORT" 'EXEC:echo greeting' && eventually 60 listens_on_tcp &&
		bind && lab-driver up && listens_on_cm
}

# A wildcard listener outlasts the RDMA device, but its reservation does not.
yields_to_an_older_service() {
	step listening on_main listen ucmatose
	step "back" on_main come_back_under
	step "TCP is served" on_peer timeout 30 bash -c "grep -q greeting </dev/tcp/$PEER_IP/$PORT"
	((PORT += 1))
	step "iWARP is served" rping_pair
}

has_spares() {
	(($(driver_counter spare_endpoints) == $1))
}

# The callers send a request and stay, so only the driver can end their connections.
outlasts_a_stopped_server() {
	step listening on_main listen ucmatose
	on_main kill -STOP $!
	step stopped on_peer serve python3 ../tools/iwarp_peer.py waits "$PEER_IP" $PORT 300
	step "its share is taken" on_main eventually 60 has_spares 64
	((PORT += 1))
	step "another is served" rping_pair
	step "the requests expire" on_main eventually 120 has_spares 256
}

take_cpu_1() {
	chrt --fifo --pid 2 $BASHPID && taskset --cpu-list --pid 1 $BASHPID >/dev/null || return
	while :; do :; done
}

# The caller's ramrod is answered late, when the caller has lost its CPU. Nobody has the address.
starve_a_caller() {
	local silent=192.0.2.97 create_qp=5:16
	ip neighbour replace $silent lladdr 00:00:5e:00:53:97 dev "$NETDEV"
	lab-model set iwarp-timeout=60s && lab-model set ramrod-delay=$create_qp || return
	serve chrt --fifo 1 taskset --cpu-list 1 rping -c -a $silent
	eventually 60 grep -q create_qp "/proc/$!/stack" && serve take_cpu_1 &&
		lab-model set ramrod-delay=none && lab-model set iwarp-timeout=15s
}

passes_a_starved_caller() {
	on_main serve socat "TCP4-LISTEN:$PORT" 'EXEC:echo greeting'
	step serving on_main eventually 60 listens_on_tcp
	step starved on_main starve_a_caller
	step "TCP is served" on_peer timeout 30 bash -c "grep -q greeting </dev/tcp/$PEER_IP/$PORT"
	((PORT += 1))
	LIMIT=40 step "iWARP is served" rping_pair
}

avoid_siw_races && taskset --cpu-list --pid 0 $BASHPID >/dev/null || exit
ip link add link "$NETDEV" name tagged up type vlan id 7 && ip address add "$LOCAL_TAGGED/24" dev tagged || exit
if [[ $ROLE == main ]]; then
	ip link set tagged mtu 1200 && ip route add "$PEER_IP" dev "$NETDEV" mtu lock 1000 &&
		ip route add "$PEER_IP6" dev "$NETDEV" mtu lock 1300 || exit
fi
check "the MSS follows an IPv4 route" scenario offers_mss 960 "$LOCAL_IP" "$PEER_IP"
check "the MSS follows an IPv6 route" scenario offers_mss 1240 "$LOCAL_IP6" "$PEER_IP6"
check "the MSS follows a VLAN" scenario offers_mss 1160 "$LOCAL_TAGGED" "$PEER_TAGGED"
on_main ip route delete "$PEER_IP"
check "a wildcard cannot have the port of a service on a VLAN" scenario guards_a_vlans_service
check "a stopped server holds only its share, and not for long" scenario outlasts_a_stopped_server
check "a caller without a CPU holds up no connection" scenario passes_a_starved_caller
check "a new device leaves a service its port, and still listens" scenario yields_to_an_older_service
