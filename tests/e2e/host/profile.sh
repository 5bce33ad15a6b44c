# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A report replays its card: the driver gets the same answers from the model that has loaded it.
# job: --guests 1
set -eu -o pipefail

reports=build/logs/profile
mkdir -p $reports

profile_in() {
	sed -n '/^profile-version=/,/^end$/p' "$reports/$1"
}

scripts/lab run --model={card=ql45-2port,function=1,mfw=old,vfs=8,load=function} tests/e2e/scenarios/report.sh >$reports/card
scripts/lab run --model={profile=$reports/card,load=function} tests/e2e/scenarios/report.sh >$reports/replay

check "the profile is of that card" diff <(profile_in card | grep -E '^(chip|function|vfs)=') - <<-END
	chip=bb
	function=1
	vfs=8
END
check "the replay has the same profile" diff <(profile_in card) <(profile_in replay)
