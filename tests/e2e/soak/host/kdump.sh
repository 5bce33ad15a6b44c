# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# After a crash under RDMA traffic, the capture kernel sends the dump through the port.
# job: --guests 2
set -eu

source tests/e2e/lib/extras.sh

with_packages kdump kexec-tools
for driver in rust c; do
	check "$driver sends the dump" scripts/lab run --driver $driver --peer rxe --kdump --no-load \
		--model={card=small,load=function} "$extras/kdump.sh"
done
