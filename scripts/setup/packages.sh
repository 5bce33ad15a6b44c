# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Debian packages that are unpacked in the cache, beside the lab root.

# shellcheck source=scripts/setup/step.sh
source "$(dirname "${BASH_SOURCE[0]}")/step.sh"

apt_get() {
	apt-get -qq -o APT::Sandbox::User=root "$@"
}

# archived_versions PACKAGE: oldest first.
archived_versions() {
	apt-cache madison "$1" | awk '{ print $3 }' | sort -V
}

# unpack_deb FILE FOLDER
unpack_deb() {
	dpkg-deb --fsys-tarfile "$1" | tar -x --no-same-owner --one-top-level="$2"
}

# unpack_packages FOLDER PACKAGE...: with all that they need and the lab root lacks.
unpack_packages() {
	local folder=$1 deb
	rm -rf "$folder"
	mkdir -p "$folder/debs/partial"
	apt_get update
	apt_get -o Debug::NoLocking=true -o "Dir::Cache::Archives=$folder/debs" \
		install --download-only --no-install-recommends "${@:2}"
	for deb in "$folder"/debs/*.deb; do
		unpack_deb "$deb" "$folder"
	done
	rm -r "$folder/debs"
}

# use_programs_in FOLDER: one that unpack_packages has filled.
use_programs_in() {
	export PATH=$1/usr/bin:$PATH LD_LIBRARY_PATH=$1/usr/lib/x86_64-linux-gnu
}
