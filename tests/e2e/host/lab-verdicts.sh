# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2016 # the dollar signs are for the guest, or part of a name
# A run that ought to fail does, and says why.
# job: --guests 2 --cached

folder=$(mktemp -d '/tmp/lab, $test.XXXXXX')
trap 'rm -r "$folder"' EXIT

cat >"$folder/it's.sh" <<'END'
echo "$ROLE" >"$ROLE.txt"
sleep 1000 &
[[ $ROLE == main ]] || exit 7
echo '<4>WARNING: made up by the test' >/dev/kmsg
lab-sync never
END
scripts/lab run --driver rxe --peer rxe --timeout 200 "$folder/it's.sh" >"$folder/output" 2>&1
check "the run fails" test $? = 1

said() {
	grep -q "$1" "$folder/output" || { cat "$folder/output" && false; }
}
check "a script's status is reported" said 'peer: the script ended with status 7'
check "a kernel warning is reported" said 'main: kernel: .*WARNING: made up'
check "a barrier does not wait for a script that has ended" said 'the other guest has ended'
check "a process that is left running does not hold up the end" \
	test "$(grep -c 'timed out' "$folder/output")" = 0
check "the console log is named" said 'console log: .*/main-console.log'
check "the script's folder is the working directory" grep -qx peer "$folder/peer.txt"

echo 'sleep 1000' >"$folder/hang.sh"
scripts/lab run --driver rxe --timeout 3 "$folder/hang.sh" >"$folder/output" 2>&1
check "a run that times out fails" test $? = 1
check "the time limit is named" said 'timed out after 3 s'

scripts/lab shell --driver rxe --timeout 200 >"$folder/output" 2>&1 <<<'echo "<$RDMA_DEV>"'
check "a prompt ends with its input" test $? = 0
check "the prompt has the device up" said '<rxe0>'
