# SPDX-License-Identifier: GPL-2.0-only
"""An MPI program that checks the data of point-to-point, collective and one-sided calls."""

import random
from array import array

from mpi4py import MPI

SIZES = (1, 100, 9000, 300_000)

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
# The second half of the ranks is on the other host.
opposite = (rank + ranks // 2) % ranks


def pattern(owner: int, size: int) -> bytearray:
    return bytearray(random.Random(owner * size + size).randbytes(size))


def require(what: str, got: object, expected: object) -> None:
    if got != expected:
        print(f"rank {rank}: {what} is wrong", flush=True)
        world.Abort(1)


def point_to_point(size: int) -> None:
    for distance in range(1, ranks):
        source, got = (rank - distance) % ranks, bytearray(size)
        world.Sendrecv(pattern(rank, size), (rank + distance) % ranks, 0, got, source)
        require("a message", got, pattern(source, size))


def collectives(size: int) -> None:
    got = pattern(rank, size)
    world.Bcast(got, root=ranks - 1)
    require("a broadcast", got, pattern(ranks - 1, size))

    got = bytearray(size * ranks)
    world.Allgather(pattern(rank, size), got)
    require("a gather", got, b"".join(pattern(each, size) for each in range(ranks)))

    total = array("q", [0] * min(size, 1000))
    world.Allreduce(array("q", [rank] * len(total)), total)
    require("a sum", set(total), {sum(range(ranks))})


def one_sided(size: int) -> None:
    memory, got = bytearray(size), bytearray(size)
    window = MPI.Win.Create(memory, comm=world)
    window.Fence()
    # MPI may read it until the next fence.
    own = pattern(rank, size)
    window.Put(own, opposite)
    window.Fence()
    require("a put", memory, pattern(opposite, size))
    window.Get(got, opposite)
    window.Fence()
    require("a get", got, own)
    window.Free()


def atomics() -> None:
    counter, ticket, one = array("q", [0]), array("q", [0]), array("q", [1])
    window = MPI.Win.Create(counter, comm=world)
    window.Lock_all()
    window.Fetch_and_op(one, ticket, 0)
    window.Unlock_all()
    require("a counter", sorted(world.allgather(ticket[0])), list(range(ranks)))
    window.Free()


for size in SIZES:
    point_to_point(size)
    collectives(size)
    one_sided(size)
atomics()
if rank == 0:
    print(f"{ranks} ranks: all data is right")
