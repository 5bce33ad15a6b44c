# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The C driver vouches for the model's segmentation, queues and link settings.
# lab: --driver c --peer rxe --model card=small

source ../lib/ethernet.sh

check_offloads_and_ethtool
check "no checksum was wrong" no_checksum_errors
