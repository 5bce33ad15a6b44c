# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# An overflow of the doorbell queue after so many requests that an old producer would look new.
# lab: --cpus 1 --timeout 900

source ../lib/verbs.sh

check "no request runs again" verbs doorbells stale
