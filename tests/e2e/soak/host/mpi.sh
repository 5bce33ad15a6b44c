# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The recipes of Documentation/mpi.md, and ucx_perftest, between two guests. Only this scenario needs
# Open MPI and UCX, so they are unpacked beside the lab root.
# job: --guests 2 --input Documentation/mpi.md
set -eu

source scripts/setup/packages.sh

packages=(openmpi-bin netpipe-openmpi python3-mpi4py ucx-utils)
mpi=$QED_LAB_ROOT-mpi
step "$mpi.ready" "${packages[*]}" "fetching Open MPI (about 1 minute)" \
	unpack_packages "$mpi" "${packages[@]}"
# A guest sees the folder of its script.
cp tests/e2e/scenarios/{mpi,ucx}.sh "$mpi"
for peer in rust rxe; do
	scripts/lab run --peer $peer --timeout 900 "$mpi/ucx.sh"
done
scripts/lab run --peer rust --memory 2 --timeout 1800 "$mpi/mpi.sh"
