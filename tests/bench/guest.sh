# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the benchmarks' guests share. They load both drivers in turn, so neither gets a stretched
# udelay(). Each result is a line `KIND DRIVER NUMBER NAME`.
set -eo pipefail

export SAMPLES=3

lab-model set load=function

# with_driver DRIVER COMMAND...
with_driver() {
	export DRIVER=$1
	lab-driver load
	"${@:2}"
	lab-driver unload
}
