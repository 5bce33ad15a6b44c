# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The lab root: a Debian 13 tree in the cache that holds the compilers, QEMU and the guests' files.

setup=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=scripts/setup/step.sh
source "$setup/step.sh"

# Sets QED_LAB_CACHE and QED_LAB_ROOT, and bootstraps the root if it is missing.
make_root() {
	local packages folder
	packages=$(grep -v '^#' "$setup/packages.txt" | xargs)
	QED_LAB_CACHE=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/qed-rs")
	QED_LAB_ROOT=$QED_LAB_CACHE/root-$(sha256sum <<<"$packages" | cut -c 1-12)
	for folder in "${setup%/*/*}" "$QED_LAB_CACHE"; do
		[[ $folder != *[[:space:]:%]* ]] ||
			die "kbuild cannot work in '$folder': the path has a space, a colon or a percent sign"
	done
	mkdir -p "$QED_LAB_CACHE"
	step "$QED_LAB_ROOT.ready" "$packages" "bootstrapping Debian 13 (about 3 minutes)" \
		bootstrap "${packages// /,}"
}

bootstrap() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg log=$QED_LAB_ROOT.log mirror sources
	if ! command -v mmdebstrap >/dev/null || [[ ! -f $keyring ]]; then
		((EUID == 0)) || die "first run: sudo apt-get install mmdebstrap debian-archive-keyring uidmap"
		apt-get -qq update
		apt-get -qq install mmdebstrap debian-archive-keyring >"$log"
	fi

	mirror=${QED_LAB_MIRROR:-$(default_mirror)}
	sources=("deb [signed-by=$keyring check-valid-until=no] $mirror "trixie{,-backports}" main non-free-firmware")
	rm -rf "$QED_LAB_ROOT"
	mkdir "$QED_LAB_ROOT"
	# Through tar, so that an ordinary user owns the files and can delete them.
	mmdebstrap --variant=apt --include="$1" --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/'{man,locale}'/*' trixie - "${sources[@]}" 2>"$log" |
		tar -x -C "$QED_LAB_ROOT" --no-same-owner --exclude='./dev/*' ||
		die "mmdebstrap failed: $(tail -n 5 "$log")"
}

# The host's own Debian mirror, or else the one that mmdebstrap would choose.
default_mirror() {
	local mirror
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ -n $mirror ]] || mirror=$(mmdebstrap --simulate --verbose --variant=extract trixie /dev/null 2>&1 |
		sed -nE 's|^Get:1 ([^ ]+) .*|\1|p' | sed -n 1p)
	[[ -n $mirror ]] || die "found no Debian mirror; set QED_LAB_MIRROR"
	echo "$mirror"
}

# Replaces this process with a command in the lab root.
enter_root() {
	local name unshare=(unshare --mount) environment=(
		PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 CARGO_HOME="$QED_LAB_CACHE/cargo"
		QED_LAB_CACHE="$QED_LAB_CACHE" QED_LAB_ROOT="$QED_LAB_ROOT"
	)
	((EUID == 0)) || unshare+=(--map-root-user)
	"${unshare[@]}" true || die "cannot make a mount namespace; run as root, or allow user namespaces"
	for name in HOME TERM QED_LAB_LINUX_DEBS {http,https,no}_proxy; do
		[[ -z ${!name:-} ]] || environment+=("$name=${!name}")
	done
	exec env -i "${environment[@]}" "${unshare[@]}" /bin/bash "$setup/enter.sh" "$@"
}
