# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the provider declares of libibverbs' private interface, against Debian's source of that library.
# job: --guests 0
set -euo pipefail

source scripts/setup/packages.sh

version=$(dpkg-query -Wf '${source:Version}' libibverbs1)
source_tree=$QED_LAB_CACHE/rdma-core
structures=(verbs_{match_ent,sysfs_dev,device_ops,device,xrcd,srq,mr,qp,context_ops})
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

fetch() {
	local options=(-o "Dir::Etc::SourceList=$scratch/sources.list" -o "Dir::State::Lists=$scratch/lists"
		-o "Dir::Cache=$scratch" -o Dir::Etc::SourceParts=/nonexistent)
	mkdir -p "$scratch/lists/partial"
	grep -m 1 '^deb ' /etc/apt/sources.list | sed 's/^deb/deb-src/' >"$scratch/sources.list"
	apt_get "${options[@]}" update
	(cd "$scratch" && apt_get "${options[@]}" source --download-only "rdma-core=$version")
	rm -rf "$source_tree"
	dpkg-source --no-check --no-copy -q -x "$scratch"/rdma-core_*.dsc "$source_tree"
}

step "$source_tree.ready" "$version" "fetching the source of rdma-core" fetch

# driver.h itself needs headers that only a build of rdma-core makes.
{
	printf '#include <%s>\n' infiniband/verbs.h stdatomic.h stdbool.h time.h
	echo 'struct list_node { void *next, *prev; }; enum ibv_node_type;'
	sed -nE "/^(enum( ibv_mr_type| verbs_qp_mask)?|struct ($(IFS='|' && echo "${structures[*]}"))) \{/,/^\};/p" \
		"$source_tree/libibverbs/driver.h"
} >"$scratch/theirs.c"
cp bindings/provider/private.h "$scratch/ours.c"
for side in ours theirs; do
	gcc -w -g -fno-eliminate-unused-debug-types -c "$scratch/$side.c" -o "$scratch/$side.o"
done

# layout SIDE STRUCTURE: its size, and each member with its offset.
layout() {
	pahole -F dwarf "$scratch/$1.o" | sed -n "/^struct $2 {/,/^}/p" | sed -nE 's|.*\(\*(\w+)\)\(.*/\* +([0-9]+) .*|\1 \2|p
		s|.*\W(\w+)(\[[0-9]+\])?; +/\* +([0-9]+) .*|\1 \3|p
		s|.*/\* size: ([0-9]+),.*|size \1|p' | sort -u
}

# Of verbs_sysfs_dev we declare only the start.
agrees() {
	local ours
	ours=$(layout ours "$1" | grep -v "^$([[ $1 == verbs_sysfs_dev ]] && echo size || echo none) ")
	(($(wc -l <<<"$ours") > 2)) && diff <(comm -23 - <(layout theirs "$1") <<<"$ours") /dev/null
}

for structure in "${structures[@]}"; do
	check "$structure has libibverbs' layout" agrees "$structure"
done
for side in ours theirs; do
	readelf -wi "$scratch/$side.o" | grep -A1 -E ': VERBS_(MATCH_DRIVER_ID|QP_EX)$' | grep -oE '\w+$' | xargs -n 2 |
		sort >"$scratch/$side.values"
done
check "so have the constants" diff "$scratch"/{ours,theirs}.values
check "the provider is for this release" grep -q "VERBS_RELEASE = ${version%%.*};" bindings/provider/private.h
