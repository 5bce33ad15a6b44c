#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Inside a new mount namespace: runs a command on the lab root's /usr, /etc and /var, with the
# host's other folders where they always are, so that paths mean the same inside and out.
set -euo pipefail
PATH=$PATH:/sbin:/bin

top=$QED_LAB_CACHE/top
mkdir -p "$top"
mount -t tmpfs -o mode=755 --make-unbindable lab "$top"

graft() {
	mkdir -p "$top$2"
	mount --rbind "$1" "$top$2"
}

cp -P "$QED_LAB_ROOT"/{bin,sbin,lib,lib64} "$top"
for folder in usr etc var; do
	graft "$QED_LAB_ROOT/$folder" "/$folder"
done
for folder in /*; do
	[[ ! -d $folder || -e $top$folder ]] || graft "$folder" "$folder"
done

# What the command is about may lie under the host's /usr or /var.
for path in "$PWD/." "$QED_LAB_CACHE/." "$(dirname "$(dirname "$1")")/." \
	"${QED_LAB_LINUX_DEBS:-}/." "${@:2}"; do
	[[ $path == */* ]] || continue
	folder=$(realpath -qe -- "$(dirname -- "$path")") || continue
	[[ -d $folder && $folder =~ ^/(var/tmp|(usr|var)/[^/]+/.+) ]] || continue
	[[ -n $(find "$top$folder" -type f -print -quit 2>/dev/null) ]] || graft "$folder" "$folder"
done

for file in /etc/resolv.conf /etc/hosts /etc/ssl/certs/ca-certificates.crt; do
	[[ -f $file ]] || continue
	[[ -f $top$file ]] || touch "$top$file"
	mount --bind "$file" "$top$file"
done

exec chroot "$top" env PATH=/usr/sbin:/usr/bin env -C "$PWD" "$@"
