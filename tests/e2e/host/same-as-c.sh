# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ibv_devinfo and sysfs show what they show with the C driver, but for the listed corrections.
# job: --guests 1
set -eu -o pipefail

facts=build/logs/same-as-c
mkdir -p $facts
for driver in c rust; do
	scripts/lab run --cached --no-load --driver $driver tests/e2e/scenarios/describe-device.sh | sort >$facts/$driver
done

differences() {
	diff $facts/c $facts/rust | grep '^[<>]' | sort
}

check "the device is described" grep -q '^iwarp max_qp: ' $facts/rust
check "only the listed corrections differ" \
	diff <(differences) <(grep '^[<>]' tests/e2e/expected/corrections.txt | sort)
