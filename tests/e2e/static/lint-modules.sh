# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What can be said of the modules once they are built for the debug kernel.
# job: --guests 0 --kernel debug

# Kbuild has no switch that denies warnings for a crate that is up to date, so a build that has
# warned is thrown away.
modules_are_clean() {
	local said
	said=$(scripts/setup/modules.sh clippy 2>&1) && ! grep -qi 'warning:' <<<"$said" && return
	echo "$said"
	rm -rf build/clippy
	false
}

# The kernel's own limit for C, which rustc does not apply. A stack has 16 KiB.
frames_are_small() {
	local operation operand rest function large=0
	scripts/setup/modules.sh debug || return
	while read -r _ operation operand rest; do
		[[ $operation == sub ]] || { function="$operation $operand $rest" && continue; }
		operand=${operand%,*}
		((${operand#?} <= 2048)) || { echo "$((${operand#?})) bytes: $function" && large=1; }
	done < <(objdump -dC --no-show-raw-insn build/debug/qed{,r}_rs.ko |
		grep -E '>:$|sub +.0x[0-9a-f]{3,5},%rsp' | grep -B1 --no-group-separator ',%rsp')
	[[ -n $function ]] && ((!large))
}

check "clippy on the modules and their KUnit suites" modules_are_clean
check "no stack frame exceeds 2 KiB" frames_are_small
