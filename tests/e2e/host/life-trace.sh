# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A sample of soak/host/life-trace.sh: one card and one transport.
# job: --guests 2
set -eu

traces=build/logs/life-sample
source tests/e2e/lib/life-traces.sh

record ah1 roce --model load=function
record_objects

check "the Rust driver equals the C driver" compare_with_c rust --sample
check "one wrong field is caught" wrong_field_is_caught
