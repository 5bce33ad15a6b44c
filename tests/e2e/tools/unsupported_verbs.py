# SPDX-License-Identifier: GPL-2.0-only
"""Fails unless the verbs that the manual lists as unsupported give EOPNOTSUPP."""

import errno
import os
import sys
from collections.abc import Callable

from pyverbs import enums
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR, MW
from pyverbs.pd import PD
from pyverbs.pyverbs_error import PyverbsRDMAError


def refusal(verb: Callable[[], object]) -> int:
    try:
        verb()
    except PyverbsRDMAError as error:
        return int(error.error_code)
    return 0


context = Context(name=os.environ["RDMA_DEV"])
pd = PD(context)
cq = CQ(context, 8)
errors = [
    refusal(lambda: MW(pd, enums.IBV_MW_TYPE_2)),
    refusal(lambda: cq.resize(4096)),
]
if os.environ["PROVIDER"] == "libqedr":
    mr = MR(pd, 4096, enums.IBV_ACCESS_LOCAL_WRITE)
    errors += [
        refusal(lambda: cq.resize(16)),
        refusal(lambda: mr.rereg(enums.IBV_REREG_MR_CHANGE_ACCESS, access=0)),
    ]
if set(errors) != {errno.EOPNOTSUPP}:
    sys.exit(f"the errors are {errors}")
