# SPDX-License-Identifier: GPL-2.0-only
"""Fails unless the verbs that the manual lists as unsupported give EOPNOTSUPP."""

import errno
import os
import sys
from collections.abc import Callable

from pyverbs import enums
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MW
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
if errors != [errno.EOPNOTSUPP] * 2:
    sys.exit(f"the errors are {errors}")
