# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The C driver takes the unusual arguments that ours has to take.
# lab: --driver c --consumer

# shellcheck source=tests/e2e/lib/verbs.sh
source ../lib/verbs.sh
# shellcheck source=tests/e2e/lib/consumer.sh
source ../lib/consumer.sh

check_lenient_inputs
check "unusual arguments of a kernel consumer" consume lenient
