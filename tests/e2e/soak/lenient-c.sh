# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The C driver takes the unusual arguments that ours has to take.
# lab: --driver c --consumer

source ../lib/verbs.sh
source ../lib/consumer.sh

check_lenient_inputs
check "unusual arguments of a kernel consumer" consume lenient
