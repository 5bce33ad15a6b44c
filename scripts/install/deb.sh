#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# deb.sh [RELEASE]: packages the tools, the provider, and the modules for a Debian kernel. Runs in the
# lab root.
set -euo pipefail
umask 022
cd "$(dirname "$0")/../.."
source scripts/setup/linux.sh

[[ ${1:-} =~ ^($RELEASE_FORM)?$ ]] ||
	die "RELEASE must be what \`uname -r\` gives on Debian 13, not '$1'"
export LINUX_RELEASE=${1:-}
scripts/setup/modules.sh stock
modules=build/${LINUX_RELEASE:-stock}
read -r release _ < <(modinfo -F vermagic "$modules/qed_rs.ko")
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)

root=$(mktemp -d)
trap 'rm -r "$root"' EXIT
# A package for an earlier kernel would bring that kernel back.
rm -f build/deb/qed-rs-*.deb

# hook NAME COMMAND: a maintainer script of the next package.
hook() {
	printf '#!/bin/sh\nset -e\n%s\n' "$2" | install -D /dev/stdin "$root/next/DEBIAN/$1"
}

# package NAME DESCRIPTION DEPENDS RECOMMENDS: packs what has been put in $root/next.
package() {
	install -D -m 644 LICENSE "$root/next/usr/share/doc/$1/copyright"
	cat >"$root/next/DEBIAN/control" <<-END
		Package: $1
		Version: $version
		Architecture: amd64
		Section: kernel
		Maintainer: The qed_rs developers
		Depends: $3
		Recommends: $4
		Description: $2
	END
	mkdir -p build/deb
	dpkg-deb --root-owner-group --build "$root/next" build/deb
	rm -r "$root/next"
}

scripts/install/tools.sh "$root/next"
# shellcheck disable=SC2016 # dpkg's argument
hook postrm '[ "$1" != purge ] || rm -rf /etc/qed-rs'
package qed-rs-tools "moves FastLinQ ports between the C and the Rust driver" \
	"iproute2, kmod, libc6, libgcc-s1, mount, udev" "ethtool, ibverbs-utils, pciutils, rdmacm-utils"

library=/usr/lib/x86_64-linux-gnu/libibverbs/libqedr-rdmav34.so
divert="dpkg-divert --package qed-rs-provider --rename"
scripts/install/provider.sh build "$root/next$library"
install -D -m 644 -t "$root/next/usr/share/doc/qed-rs-provider" LICENSE.BSD
hook preinst "[ \"\$(dpkg-divert --listpackage $library)\" != LOCAL ] ||
	{ echo 'libqedr is diverted already. If \`make install\` did that, run \`make uninstall\` first.' >&2 && exit 1; }
$divert --add $library"
hook postrm "[ \"\$(dpkg-divert --listpackage $library)\" = qed-rs-provider ] || exit 0
case \$1 in remove | abort-install | disappear) $divert --remove $library ;; esac"
package qed-rs-provider "libibverbs provider for FastLinQ ports on the Rust driver" \
	"ibverbs-providers, libc6, libgcc-s1, libibverbs1" qed-rs-tools

install -D -m 644 -t "$root/next/usr/lib/modules/$release/updates" "$modules"/qed{,r}_rs.ko
strip --strip-debug "$root/next/usr/lib/modules/$release/updates"/*
for script in postinst postrm; do
	hook $script "[ ! -d /usr/lib/modules/$release/kernel ] || depmod $release"
done
package "qed-rs-modules-$release" "Rust RDMA driver for FastLinQ adapters, for Linux $release" \
	"firmware-qlogic, linux-image-$release, qed-rs-tools" "ibverbs-providers, qed-rs-provider, rdma-core"
