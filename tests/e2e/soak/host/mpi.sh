# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The recipes of Documentation/mpi.md, and ucx_perftest, between two guests. Only this scenario needs
# Open MPI and UCX, so they are unpacked beside the lab root.
# job: --guests 2 --input Documentation/mpi.md
set -eu

source tests/e2e/lib/extras.sh

with_packages mpi openmpi-bin netpipe-openmpi python3-mpi4py ucx-utils
cp tests/e2e/scenarios/ucx.sh "$extras"
for peer in rust rxe; do
	scripts/lab run --peer $peer --timeout 900 "$extras/ucx.sh"
done
scripts/lab run --peer rust --memory 2 --timeout 1800 "$extras/mpi.sh"
