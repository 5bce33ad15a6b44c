# SPDX-License-Identifier: GPL-2.0-only
"""Fails unless an XRC initiator that fails in INIT flushes a send request."""

import os
import sys
import time

from pyverbs import enums
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttrEx
from pyverbs.wr import SGE, SendWR

REQUEST = 7

context = Context(name=os.environ["RDMA_DEV"])
pd, cq = PD(context), CQ(context, 8)
shape = QPInitAttrEx(
    qp_type=enums.IBV_QPT_XRC_SEND,
    comp_mask=enums.IBV_QP_INIT_ATTR_PD,
    pd=pd,
    scq=cq,
    cap=QPCap(max_recv_wr=0, max_recv_sge=0),
)
qp = QP(context, shape)
qp.to_init(QPAttr())
qp.modify(QPAttr(qp_state=enums.IBV_QPS_ERR), enums.IBV_QP_STATE)
qp.post_send(SendWR(wr_id=REQUEST, num_sge=1, sg=[SGE(0, 0, 0)]))

deadline = time.monotonic() + 20
while not (completions := cq.poll()[1]) and time.monotonic() < deadline:
    time.sleep(0.1)
got = [(completion.wr_id, completion.status) for completion in completions]
if got != [(REQUEST, enums.IBV_WC_WR_FLUSH_ERR)]:
    sys.exit(f"the completions are {got}")
