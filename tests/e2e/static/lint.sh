# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Formatters and linters, on everything, with warnings denied.

# shellcheck source=scripts/setup/step.sh
source scripts/setup/step.sh

# sources GREP_OPTION...: matching files of the project, whether or not it is a git checkout.
sources() {
	grep -rlZ --exclude-dir={.git,build,target} "$@" .
}

rust_is_formatted() {
	sources --include='*.rs' '' | xargs -0 rustfmt --check
}

shell_is_clean() {
	sources -E '^#!/bin/(ba|busybox )?sh$|^# shellcheck shell=' | xargs -0 shellcheck -x
}

python_is_clean() {
	local version='ruff==0.12.*' ruff=$QED_LAB_CACHE/ruff
	step "$ruff.ready" "$version" "installing ruff" \
		pip install --quiet --root-user-action=ignore --upgrade --target "$ruff" "$version"
	"$ruff/bin/ruff" check --no-cache --extend-select ANN,B,I . &&
		"$ruff/bin/ruff" format --no-cache --check .
}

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

drivers_are_safe() {
	grep -qx '#!\[forbid(unsafe_code)\]' qed/qed_rs.rs &&
		grep -qx '#!\[forbid(unsafe_code)\]' qedr/qedr_rs.rs &&
		! grep -rnE '\bunsafe\b|\bbindings::' --include='*.rs' qed qedr hsi tests/kunit
}

check "rustfmt" rust_is_formatted
check "shellcheck" shell_is_clean
check "ruff" python_is_clean
check "clippy on the model and the tests" \
	cargo clippy --quiet --locked --workspace --all-targets --all-features -- -D warnings
check "clippy on the modules and their KUnit suites" modules_are_clean
check "no stack frame exceeds 2 KiB" frames_are_small
check "no unsafe code or raw bindings in the drivers" drivers_are_safe
