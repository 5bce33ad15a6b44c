# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The pair of modules in each folder beside this script carries rping.

source "$LAB_CHECKOUT/tests/e2e/lib/pair.sh"

carries_rping() {
	LAB_MODULES=$1 lab-driver load && rping_pair -S 4000 && lab-driver unload
}

for folder in */; do
	check "the modules in $folder carry rping" carries_rping "$folder"
done
