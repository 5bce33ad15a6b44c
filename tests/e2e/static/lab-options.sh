# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# scripts/lab refuses bad options before it boots anything, and names the cause.
# job: --guests 0

refused() {
	local said
	said=$(qed-lab run "${@:2}" 2>&1)
	[[ $? == 2 && $said == *"$1"* ]] || { echo "$said" && false; }
}

script=tests/e2e/demo.sh
check "a missing script" refused 'nowhere.sh: No such file' nowhere.sh
check "a folder for a script" refused 'is not a file' tests
check "an unknown driver" refused 'possible values: rust, c' --driver mlx5 $script
check "siw over RoCE, in capitals" refused 'siw needs --transport iwarp' --peer SIW $script
check "an unknown model key" refused 'colour' --model colour=red $script
check "a timeout of zero" refused '--timeout' --timeout 0 $script
check "a capture that cannot be written" refused '--pcap /nowhere/a' --pcap /nowhere/a $script
check "a cached run of a script elsewhere" refused 'only for scripts in tests/e2e' \
	--driver c --cached scripts/lab
check "a cache in a path with a space" fails_with 'the path has a space' \
	env -u QED_LAB_ROOT XDG_CACHE_HOME='/proc/my cache' scripts/lab run $script
