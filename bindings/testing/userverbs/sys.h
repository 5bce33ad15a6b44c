/* SPDX-License-Identifier: GPL-2.0-only */

#include <infiniband/verbs.h>
#include <poll.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/qedr-abi.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>
