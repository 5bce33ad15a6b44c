# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The formatters and linters that need no kernel, with warnings denied.
# job: --guests 0

source scripts/setup/step.sh

# sources GREP_OPTION...: matching files of the project, whether or not it is a git checkout.
sources() {
	grep -rlZ --exclude-dir={.git,build,target} "$@" .
}

rust_is_formatted() {
	sources --include='*.rs' '' | xargs -0 rustfmt --check
}

shell_is_clean() {
	sources -E '^#!/bin/(ba|busybox )?sh$|^# shellcheck shell=' | xargs -0 -P "$(nproc)" -n 40 shellcheck
}

python_is_clean() {
	local version='ruff==0.12.*' ruff=$QED_LAB_CACHE/ruff
	step "$ruff.ready" "$version" "installing ruff" \
		pip install --quiet --root-user-action=ignore --upgrade --target "$ruff" "$version"
	"$ruff/bin/ruff" check --no-cache --extend-select ANN,B,I . &&
		"$ruff/bin/ruff" format --no-cache --check .
}

drivers_are_safe() {
	grep -qx '#!\[forbid(unsafe_code)\]' qed/qed_rs.rs &&
		grep -qx '#!\[forbid(unsafe_code)\]' qedr/qedr_rs.rs &&
		grep -qx '#!\[forbid(unsafe_code)\]' qedr/user/qed_provider.rs &&
		lacks -rnE '\bunsafe\b|\bbindings::' --include='*.rs' qed qedr hsi tests/kunit
}

locks_are_documented() {
	local files file
	files=$(grep -rlP '^[^/]*(new_(spinlock\w*|mutex)!|::with_module_lock)' qed qedr bindings/{base,net,rdma}) || return
	for file in $files; do
		grep -qF "\`$file\`" Documentation/locking.md || { echo "$file is not in locking.md"; return 1; }
	done
}

named_files_exist() {
	grep -ohP '\x60\K(qed|qedr|bindings|hsi|tests|scripts)/[\w./-]+(?<!\.bin)(?=\x60)' README.md Documentation/*.md |
		xargs ls -d >/dev/null
}

# The provider loads into other people's programs.
provider_is_dual_licensed() {
	diff /dev/null <(grep -rL 'SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause' hsi qedr/{queue,user} bindings/{common,provider}) &&
		diff /dev/null <(cargo tree --quiet --locked -p qed-provider -e normal,no-proc-macro --prefix none -f '{p} {l}' |
			grep -vE 'BSD-[23]-Clause|MIT')
}

check "the provider and all that it links are under BSD or MIT terms too" provider_is_dual_licensed
check "the manual has every lock" locks_are_documented
check "the files that the manual names exist" named_files_exist
check "rustfmt" rust_is_formatted
check "shellcheck" shell_is_clean
check "ruff" python_is_clean
check "clippy on the model and the tests" \
	cargo clippy --quiet --locked --workspace --all-targets --all-features -- -D warnings
check "no import cycle" cargo run --quiet --locked -p qed-layers -- \
	qedr/qedr_rs.rs bindings/rdma/krdma.rs qed/qed_rs.rs qedr/user/qed_provider.rs qedr/queue/qed_queue.rs
check "no unsafe code or raw bindings in the drivers" drivers_are_safe
