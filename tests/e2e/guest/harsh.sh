# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A card drawn from a seed carries traffic, reloads and unloads without a reset. See soak/host/harsh.sh.
# lab: --model harsh=1
# lab: --model harsh=2 --transport iwarp

source ../lib/real-card.sh

works() {
	carries_rdma && rping_pair -S 60000 && verbs tour "$LOCAL_IP:$((PORT++))" && killed_in_traffic
}

ends_well() {
	lab-driver unload && model_says resets 0 && model_says chip-resets 0
}

check "it carries traffic" undisturbed works
if [[ $DRIVER == rust ]]; then
	check "and again after a reload" eval 'apply && works'
fi
check "nothing has been reset" ends_well
