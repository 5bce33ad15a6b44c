# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# iSER moves checksummed data, and the driver unloads under it.
# lab: --kernel debug --peer rust
# lab: --kernel debug --peer rxe
# lab: --kernel debug --transport iwarp --peer rust
# lab: --kernel debug --transport iwarp --peer siw

source ../lib/storage.sh
source ../lib/iser.sh
source ../lib/iwarp.sh

avoid_siw_races || exit

# The target listens on one port for both TCP and iSER, which siw cannot share.
servers=(main)
[[ $DRIVER != rxe && $PEER_DRIVER != rxe ]] || servers+=(peer)

for SERVER in "${servers[@]}"; do
	step server "iSER target starts" iser_export
	step client "iSER initiator logs in" iser_attach
	step client "iSER data verifies" verified_io /dev/sda
	step client "iSER data verifies in large blocks" verified_io /dev/sda --size=8m --bsrange=1m-1m
	step client "iSER initiator logs out" iser_detach
done
step client "iSER initiator logs in again" iser_attach
our_step client "the driver unloads under the initiator" within 60 lab-driver unload
our_step server "the driver unloads under the target" within 60 lab-driver unload
