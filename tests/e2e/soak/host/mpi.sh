# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The recipes of Documentation/mpi.md, between two guests. Only this scenario needs Open MPI, so it
# is unpacked beside the lab root.
set -eu

# shellcheck source=scripts/setup/step.sh
source scripts/setup/step.sh

packages=(openmpi-bin netpipe-openmpi)
mpi=$QED_LAB_ROOT-mpi

unpack() {
	local deb apt=(apt-get -qq -o APT::Sandbox::User=root -o Debug::NoLocking=true
		-o "Dir::State::Lists=$mpi/apt/lists" -o "Dir::Cache=$mpi/apt")
	rm -rf "$mpi"
	mkdir -p "$mpi"/apt/{lists,archives}/partial
	"${apt[@]}" update
	"${apt[@]}" install --download-only --no-install-recommends "${packages[@]}"
	for deb in "$mpi"/apt/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --no-same-owner -C "$mpi"
	done
	rm -r "$mpi/apt"
}

step "$mpi.ready" "${packages[*]}" "fetching Open MPI (about 1 minute)" unpack
# A guest sees the folder of its script.
cp tests/e2e/lib/mpi.sh "$mpi"
scripts/lab run --peer rust --timeout 1500 "$mpi/mpi.sh"
