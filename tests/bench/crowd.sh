# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Whether the Rust driver's costs grow with the number of objects.

source counting.sh

SAMPLES=1
ulimit -n 16384

roce() {
	count_rounds "RoCE QP cycle, 80 QPs alive" 30 qps 80
	count_rounds "RoCE QP cycle, 8,000 QPs alive" 30 qps 8000
}

iwarp() {
	count_rounds "From connect to its request, 1 listener" 10 syns 1
	count_rounds "From connect to its request, 1,000 listeners" 10 syns 1000
	count_rounds "iWARP connection, 80 QPs alive" 10 connections 40
	count_rounds "iWARP connection, 7,000 QPs alive" 10 connections 3500
}

counting_with rust "$TRANSPORT"
