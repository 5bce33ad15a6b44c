# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The recipes of Documentation/mpi.md, between two guests. Only this scenario needs Open MPI, so it
# is unpacked beside the lab root.
# job: --guests 2 --input Documentation/mpi.md
set -eu

source scripts/setup/packages.sh

packages=(openmpi-bin netpipe-openmpi)
mpi=$QED_LAB_ROOT-mpi
step "$mpi.ready" "${packages[*]}" "fetching Open MPI (about 1 minute)" \
	unpack_packages "$mpi" "${packages[@]}"
# A guest sees the folder of its script.
cp tests/e2e/scenarios/mpi.sh "$mpi"
scripts/lab run --peer rust --timeout 1500 "$mpi/mpi.sh"
