# SPDX-License-Identifier: GPL-2.0-only
"""Runs tests of rdma-core's own suite and prints one `OUTCOME NAME` line for each.

usage: rdma_core_suite.py FOLDER DEVICE GID_INDEX TEST_OR_MODULE...

The suite's own runner crashes when all tests share a process, so each gets a child.
Those whose name contains $LEAVE_OUT, if that is set, are not run.
"""

import contextlib
import importlib
import os
import signal
import sys
import unittest
from collections.abc import Iterator

SECONDS_PER_TEST = 120
OUTCOMES = {0: "passed", 1: "failed", 2: "skipped"}


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for entry in suite:
        if isinstance(entry, unittest.TestSuite):
            yield from flatten(entry)
        else:
            yield entry


def run_here(test: unittest.TestCase) -> int:
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    for _, reason in result.errors + result.failures + result.skipped:
        print(f"{test.id()}: {reason}", file=sys.stderr, flush=True)
    if not result.wasSuccessful():
        return 1
    return 2 if result.skipped else 0


def run_in_child(test: unittest.TestCase) -> str:
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        signal.alarm(SECONDS_PER_TEST)
        os._exit(run_here(test))
    _, status = os.waitpid(child, 0)
    # Some tests start processes of their own, which a crash would leave behind.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    return OUTCOMES.get(os.waitstatus_to_exitcode(status), "crashed")


def main() -> None:
    folder, device, gid, *names = sys.argv[1:]
    sys.path[:0] = [folder, f"{folder}/tests"]
    sys.argv[1:] = ["--dev", device, "--gid", gid]
    importlib.import_module("args_parser").parser.parse_args()
    leave_out = os.environ.get("LEAVE_OUT")
    loader = unittest.TestLoader()
    for test in flatten(loader.loadTestsFromNames(f"tests.{name}" for name in names)):
        if leave_out and leave_out in test.id():
            continue
        print(run_in_child(test), test.id().removeprefix("tests."), flush=True)


main()
