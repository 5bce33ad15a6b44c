# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each kind of object can be had up to its advertised limit, is refused beyond it, and comes back.
# lab: --kernel debug --cpus 1 --memory 3 --timeout 9000
# lab: --kernel debug --transport iwarp --cpus 1 --memory 3 --timeout 9000
# lab: --kernel kasan --cpus 1 --memory 4 --timeout 9000
# lab: --kernel kasan --transport iwarp --cpus 1 --memory 4 --timeout 9000

source ../lib/verbs.sh
source ../lib/error-paths.sh

check "queues have the advertised sizes" gives_all_back verbs largest "$LOCAL_IP:30000"
ulimit -n 65536
for kind in context pd cq qp srq mr; do
	check "using up every $kind" gives_all_back verbs exhaust $kind
done
