# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The set-up finds its Linux in a mock archive, and compares configurations by what matters.
# job: --guests 0

source scripts/setup/rustc.sh
source scripts/setup/linux.sh

top=$(mktemp -d)
trap 'rm -r "$top"' EXIT
KNOWN_SERIES=(7.3 7.4)
unset QED_LAB_LINUX_DEBS

# package NAME VERSION: of what is in $top/next.
package() {
	mkdir -p "$top/next/DEBIAN"
	printf '%s\n' "Package: $1" "Version: $2" "Architecture: all" "Maintainer: none" "Description: none" \
		>"$top/next/DEBIAN/control"
	dpkg-deb -Znone --build "$top/next" "$top/archive" >/dev/null
	rm -r "$top/next"
}

# upload VERSION...: Linux's packages, which hold little more than that version.
upload() {
	local version release name source
	for version; do
		release=$version+deb13-amd64 source=linux-source-${version%.*}
		mkdir -p "$top/$source" "$top/next/usr/src"
		echo "$version" >"$top/$source/version"
		tar -cJf "$top/next/usr/src/$source.tar.xz" -C "$top" "$source"
		package "$source" "$version-1"
		for name in base binary-unsigned modules headers; do
			mkdir -p "$top/next/usr/src/linux-$name-$release"
			package "linux-$name-$release" "$version-1"
		done
	done
}

# offer VERSION...: the archive has only these from now on.
offer() {
	rm -rf "$top"/{archive,apt}
	mkdir -p "$top"/{archive,apt/lists/partial,apt/empty}
	upload "$@"
	(cd "$top/archive" && dpkg-scanpackages --multiversion . >Packages 2>/dev/null)
	echo "deb [trusted=yes] file:$top/archive ./" >"$top/apt/sources.list"
}

export APT_CONFIG=$top/apt.conf
cat >"$APT_CONFIG" <<END
Dir::Etc::SourceList "$top/apt/sources.list";
Dir::Etc::Parts "$top/apt/empty";
Dir::Etc::SourceParts "$top/apt/empty";
Dir::State::Lists "$top/apt/lists";
Dir::State::Status "/dev/null";
Dir::Cache "$top/apt";
END

fresh_machine() {
	QED_LAB_CACHE=$(mktemp -d -p "$top")
	QED_LAB_ROOT=$QED_LAB_CACHE/root
}

# fetches VERSION
fetches() {
	local linux
	linux=$(fetch_linux 2>"$top/said") && [[ $(<"$linux/source/version") == "$1" ]] && return
	cat "$top/said"
	false
}

offer 7.2.12 7.3.4 7.4.9 7.4.10 7.5.1 && fresh_machine
check "the newest release of the newest known series is taken" fetches 7.4.10
check "without a warning" lacks trying "$top/said"
LINUX_RELEASE=7.3.4+deb13-amd64 check "or the release that is asked for" fetches 7.3.4

offer 7.2.12 7.9.1 7.10.2
check "a cache outlasts the archive" fetches 7.4.10
fresh_machine
check "without a known series, the newest is tried" fetches 7.10.2
check "which is said" grep -q 'trying Linux 7.10; .* only with 7.3 7.4' "$top/said"
offer 7.2.12
check "and it stays in use" fetches 7.10.2
fresh_machine
check "an older series is not tried" fails_with "does not have Linux 7.3 or later" fetch_linux
QED_LAB_LINUX_DEBS=$top/archive check "nor from a folder" fails_with "are not those of Linux 7.3" fetch_linux
offer 7.3.4
QED_LAB_LINUX_DEBS=$top/archive check "a folder of packages stands for the archive" fetches 7.3.4

cat >"$top/config" <<'END'
CONFIG_CC_VERSION_TEXT="gcc-14 (Debian 14.2.0-19) 14.2.0"
CONFIG_GCC_VERSION=140200
CONFIG_LD_VERSION=24400
CONFIG_PAHOLE_VERSION=130
CONFIG_CC_HAS_COUNTED_BY=y
CONFIG_BINDGEN_VERSION_TEXT="bindgen 0.71.1"
CONFIG_RUSTC_VERSION_TEXT="rustc 1.2.3 (a)"
CONFIG_MODVERSIONS=y
END

# fits_after SED_SCRIPT
fits_after() {
	sed "$1" "$top/config" >"$top/other" && ! cmp -s "$top"/{config,other} &&
		have_same_layout "$top"/{config,other}
}

check "newer C tools change no layout" \
	fits_after 's/14\.2/14.3/g; s/1402/1403/; s/244/245/; s/130/131/; s/0\.71/0.72/; /COUNTED/d'
check "another rustc does" fails_with RUSTC fits_after 's/1\.2\.3/1.2.4/'
check "and so does another setting" fails_with MODVERSIONS fits_after /MODVERSIONS/d
check "a rustc that the archive lacks is named" \
	fails_with "built with rustc 1.2.3, which the archive" use_rustc_of "$top/config"
