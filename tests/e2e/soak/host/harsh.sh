# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Fifty cards drawn from seeds, half on each transport. The C driver judges some of the RoCE ones.
# job: --guests 1 --input tests/e2e/guest/harsh.sh

transports=(iwarp roce)
for seed in {3..52}; do
	check "seed $seed" scripts/lab run --model harsh="$seed" --transport "${transports[seed % 2]}" \
		tests/e2e/guest/harsh.sh
done
for seed in {1..11..2}; do
	check "seed $seed on the C driver" scripts/lab run --cached --driver c --model harsh="$seed" \
		tests/e2e/guest/harsh.sh
done
