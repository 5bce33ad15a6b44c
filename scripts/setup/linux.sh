# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Fetches Debian's Linux: source, binary, modules and headers of one version.

# shellcheck source=scripts/setup/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"
# shellcheck source=scripts/kernel/series.sh
source "$(dirname "${BASH_SOURCE[0]}")/../kernel/series.sh"

# What `uname -r` gives. Debian numbers a further upload of one version, as in 7.3.8+deb13+1-amd64.
RELEASE_FORM='[0-9]+\.[0-9][.0-9a-z]*\+deb13(\+[0-9]+)?-amd64'

# Prints the folder that holds source/ and packages/. LINUX_RELEASE may name a release.
fetch_linux() {
	local series linux
	series=$(choose_series) || return
	linux=$QED_LAB_CACHE/linux-${LINUX_RELEASE:-$series}
	mkdir -p "$linux"
	step "$linux/ready" "$series" "fetching Linux $series (about 1 minute)" \
		unpack_linux "$linux" "$series" >&2
	echo "$linux"
}

# What is in the cache stays in use, unless it is older than every known series.
choose_series() {
	local series
	if [[ -n ${LINUX_RELEASE:-} ]]; then
		series_of "$LINUX_RELEASE"
		return
	fi
	series=$(cached_series | best_series)
	[[ -n $series ]] || series=$(offered_series | best_series)
	[[ -n $series ]] || no_such_linux "${KNOWN_SERIES[0]} or later"
	echo "$series"
}

# Of the series on its input, prints the newest known one, or else the newest if it is later still.
best_series() {
	local series known='' later=''
	while read -r series; do
		if is_known_series "$series"; then
			known=$series
		elif dpkg --compare-versions "$series" gt "${KNOWN_SERIES[0]}"; then
			later=$series
		fi
	done < <(sort -uV)
	echo "${known:-$later}"
}

cached_series() {
	printf '%s\n' "$QED_LAB_CACHE"/linux-*/ready | sed -nE 's|.*/linux-([0-9]+\.[0-9]+)/ready$|\1|p'
}

offered_series() {
	local release
	if [[ -n ${QED_LAB_LINUX_DEBS:-} ]]; then
		printf '%s\n' "$QED_LAB_LINUX_DEBS"/* | sed -nE 's|.*/linux-source-([0-9]+\.[0-9]+)_[^/]*$|\1|p'
	else
		apt_get update >&2
		for release in $(archived_releases); do series_of "$release"; done
	fi
}

no_such_linux() {
	[[ -z ${QED_LAB_LINUX_DEBS:-} ]] || die "the packages in $QED_LAB_LINUX_DEBS are not those of Linux $1"
	die "the archive does not have Linux $1. Set QED_LAB_LINUX_DEBS to a folder of its packages," \
		"or delete $QED_LAB_CACHE and set QED_LAB_MIRROR to a snapshot"
}

# unpack_linux FOLDER SERIES
unpack_linux() {
	local linux=$1 series=$2 deb
	local debs=${QED_LAB_LINUX_DEBS:-$linux/debs} tarball=$linux/packages/usr/src/linux-source-$series.tar.xz
	is_known_series "$series" ||
		echo "lab: trying Linux $series; the driver is known to work only with ${KNOWN_SERIES[*]}"
	[[ -n ${QED_LAB_LINUX_DEBS:-} ]] || download_linux "$debs" "$series"

	rm -rf "$linux/packages" "$linux/source"
	for deb in "$debs"/linux-*.deb; do
		unpack_deb "$deb" "$linux/packages"
	done
	[[ -z ${LINUX_RELEASE:-} || -d $linux/packages/usr/src/linux-headers-$LINUX_RELEASE ]] ||
		no_such_linux "$LINUX_RELEASE"
	mkdir "$linux/source"
	tar -xf "$tarball" -C "$linux/source" --no-same-owner --strip-components=1
	rm -rf "$linux/debs" "$tarball"
}

# archived_releases [SERIES]: those that the archive has, oldest first.
archived_releases() {
	apt-cache pkgnames "linux-headers-${1:-}" | sed -nE "s/^linux-headers-($RELEASE_FORM)$/\1/p" |
		sed -nE "/^${1:-.*}[.+]/s/-amd64$//p" | sort -V | sed 's/$/-amd64/'
}

# download_linux FOLDER SERIES
download_linux() (
	apt_get update
	release=${LINUX_RELEASE:-$(archived_releases "$2" | tail -n 1)}
	version=$(archived_versions "linux-headers-$release" | tail -n 1)
	[[ -n $version ]] || no_such_linux "${release:-$2}"

	rm -rf "$1"
	mkdir "$1"
	cd "$1" || exit
	apt_get download "linux-source-$2=$version" \
		linux-{base,binary-unsigned,modules,headers}-"$release=$version"
)

# have_same_layout CONFIG CONFIG: modules built for one fit the other. It shows what differs.
have_same_layout() {
	diff <(layout_settings "$1") <(layout_settings "$2") >&2
}

# Leaves out the signing keys, which Debian strips from its headers, and what only describes the C
# tools. A setting that depends on those is still compared, and so is rustc's version.
layout_settings() {
	local keys='MODULE_SIG_(ALL|KEY)|SYSTEM_TRUSTED_KEYS|BUILD_SALT'
	local tools='(CC|GCC|CLANG|AS|LD|LLD|BINDGEN|PAHOLE)_(VERSION(_TEXT)?|(HAS|CAN)_\w+)'
	grep '^CONFIG_' "$1" | grep -vE "^CONFIG_($keys|$tools)="
}
