# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# With CONFIG_CFI the kernel can call each of the modules' callbacks.
# job: --guests 2 --kernel hardened --input tests/e2e/guest/netdev.sh --input tests/e2e/guest/ethtool.sh
set -eu

tree=$(scripts/setup/kernel.sh hardened)/build
scripts/setup/modules.sh hardened
check "a wrong call is fatal in this kernel" \
	test "$(grep -E '^CONFIG_CFI(_PERMISSIVE)?=' "$tree/.config")" = CONFIG_CFI=y
check "each callback has a type that some indirect call expects" \
	python3 tests/e2e/tools/cfi_types.py "$tree/vmlinux" build/hardened/qed{,r}_rs.ko

run() {
	scripts/lab run --kernel hardened --timeout 900 "$@"
}

for transport in roce iwarp; do
	check "$transport: the verbs of processes and of the kernel" \
		run --transport $transport --consumer --root-port tests/e2e/scenarios/every-verb.sh
done
check "the network interface" run --peer rxe --model card=small tests/e2e/guest/netdev.sh
check "the rest of ethtool" run --peer rxe --model={card=small,load=function} tests/e2e/guest/ethtool.sh
