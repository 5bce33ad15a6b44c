# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Fetches Debian's Linux: source, binary, modules and headers of one version.

# shellcheck source=scripts/setup/step.sh
source "$(dirname "${BASH_SOURCE[0]}")/step.sh"

LINUX_SERIES=7.3
# What `uname -r` gives. Debian numbers a further upload of one version, as in 7.3.8+deb13+1-amd64.
RELEASE_FORM='7\.3[.0-9a-z]*\+deb13(\+[0-9]+)?-amd64'

# Prints the folder that holds source/ and packages/. LINUX_RELEASE may name another than the newest.
fetch_linux() {
	local linux=$QED_LAB_CACHE/linux-${LINUX_RELEASE:-$LINUX_SERIES}
	mkdir -p "$linux"
	step "$linux/ready" "$LINUX_SERIES" "fetching Linux $LINUX_SERIES (about 1 minute)" \
		unpack_linux "$linux" >&2
	echo "$linux"
}

unpack_linux() {
	local linux=$1 deb
	local debs=${QED_LAB_LINUX_DEBS:-$linux/debs}
	[[ -n ${QED_LAB_LINUX_DEBS:-} ]] || download_linux "$debs"

	rm -rf "$linux/packages" "$linux/source"
	for deb in "$debs"/linux-*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --no-same-owner --one-top-level="$linux/packages"
	done
	[[ -z ${LINUX_RELEASE:-} || -d $linux/packages/usr/src/linux-headers-$LINUX_RELEASE ]] ||
		die "the packages in $debs are not those of Linux $LINUX_RELEASE"
	mkdir "$linux/source"
	tar -xf "$linux/packages/usr/src/linux-source-$LINUX_SERIES.tar.xz" -C "$linux/source" \
		--no-same-owner --strip-components=1
	rm -rf "$linux/debs" "$linux/packages/usr/src/linux-source-$LINUX_SERIES.tar.xz"
}

# The releases that the archive has, oldest first.
archived_releases() {
	apt-cache pkgnames "linux-headers-$LINUX_SERIES" | sed -nE "s/^linux-headers-($RELEASE_FORM)$/\1/p" |
		sed 's/-amd64$//' | sort -V | sed 's/$/-amd64/'
}

download_linux() (
	apt=(apt-get -qq -o APT::Sandbox::User=root)
	"${apt[@]}" update
	release=${LINUX_RELEASE:-$(archived_releases | tail -n 1)}
	version=$(apt-cache madison "linux-headers-$release" | awk '{ print $3 }' | sort -V | tail -n 1)
	[[ -n $version ]] || die "the archive does not have Linux ${release:-$LINUX_SERIES}. Set" \
		"QED_LAB_LINUX_DEBS to a folder of its packages, or delete $QED_LAB_CACHE and set" \
		"QED_LAB_MIRROR to a snapshot"

	rm -rf "$1"
	mkdir "$1"
	cd "$1" || exit
	"${apt[@]}" download "linux-source-$LINUX_SERIES=$version" \
		linux-{base,binary-unsigned,modules,headers}-"$release=$version"
)
