# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ptp4l steers the port's clock after that of another guest. The C driver vouches for the model.
# job: --guests 2 --kernel debug
set -eu

source tests/e2e/lib/extras.sh

with_packages ptp linuxptp
for options in '--kernel debug' '--driver c'; do
	# shellcheck disable=SC2086
	check "ptp4l locks with $options" scripts/lab run $options --peer rust \
		--model={card=small,load=function} "$extras/ptp.sh"
done
