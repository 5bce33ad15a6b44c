# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A function whose port is shared by outer tags. The C driver vouches for the model.
# lab: --peer rxe --model card=small --model load=function --model mode=ufp
# soak: --peer rxe --model card=small --model load=function --model mode=vlan
# soak: --peer rxe --model card=small --model load=function --model mode=bd --kernel debug
# soak: --peer rxe --model card=small --model load=function --model mode=ufp --driver c
# soak: --peer rxe --model card=small --model load=function --model mode=vlan --driver c
# soak: --peer rxe --model card=small --model load=function --model mode=bd --driver c

source ../lib/ethernet.sh

# follows SETTING: the switch changes the partition, and no frame is lost once the driver has heard.
follows() {
	lab-model set "$1" && answers && leaves mistagged-frames pings "$PEER_IP"
}

check_rping "with the first tag"
both_ways TCP "$PEER_IP"
check_on_main "the driver follows a new tag" follows s-tag=4094
check_on_main "and a new class" follows ufp-class=3
check_rping "with those"
check_ours "the adapter recovers" eval 'recovers && lab-driver up'
check_rping "afterwards"
