# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The functions of the kernel itself.

grep -vE '\[|__pfx_' /proc/kallsyms | sed -n 's/ [tTwW] / /; T; s/^/symbol /p'
