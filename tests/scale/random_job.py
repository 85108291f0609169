"""Writes the made-up trace of a job with random communication. It is no recording."""

import random

from made_up import US
from nccl.made_up_job import COLLECTIVE, MAIN, RECV, SEND, Job

MPI = 1  # enum domain
WORLD, HALF = 0, 1000  # communicators
HOSTS = 5


class RandomJob(Job):
    """The ranks are dealt to the hosts in turn. Those of the first two hosts share a GPU."""

    def __init__(self, shell, size, seed):
        super().__init__(shell, size)
        self.random = random.Random(seed)
        for rank in self.ranks:
            host = rank.number % HOSTS
            rank.facts["host"] = f"host{host}"
            if host > 1:
                rank.database.execute(
                    "UPDATE device SET uuid = ? WHERE id >> 32 = ?", (rank.number, rank.number)
                )

    def operation(self, rank, kind, post, done, comm=WORLD, **cells):
        cells = {"tag": 0, "bytes": 8, "time_ns": rank.now * US, **cells}
        rank.add(
            "comm_op", domain=MPI, kind=kind, comm=comm, post_call=post, done_call=done, **cells
        )

    def until(self, rank, name, line, end):
        return rank.call(name, line, max(end - rank.now, 1), MPI)

    def host_work(self):
        """Many ranks get the same time, so that there are ties."""
        for rank in self.ranks:
            rank.now += self.random.choice([0, 0, 0, 100, 400]) + 300 * (rank.number == 3)
            rank.call("cudaEventCreate", 10)

    def kernels(self):
        self.compute(20, lambda _: self.random.choice([100, 100, 300]))
        self.sync(21)

    def nccl(self):
        self.compute(30, lambda number: 900 if number == 2 else self.random.choice([200, 300]))
        self.random.choice([self.all_reduce, self.exchange])(31, 100, 10**7)
        self.sync(32, MAIN)

    def shift(self):
        by, size = self.random.randrange(1, len(self.ranks)), self.random.choice([8, 10**6])
        posts = [
            [rank.call(name, 40, 1, MPI) for name in ("MPI_Irecv", "MPI_Isend")]
            for rank in self.ranks
        ]
        times = [rank.now for rank in self.ranks]
        for rank, (receive, send) in zip(self.ranks, posts):
            source, target = ((rank.number + way * by) % len(self.ranks) for way in (-1, 1))
            done = self.until(rank, "MPI_Waitall", 41, max(times[source], times[target]) + 5)
            self.operation(rank, RECV, receive, done, peer=source, bytes=size)
            self.operation(rank, SEND, send, done, peer=target, bytes=size)

    def collective(self):
        name = self.random.choice(
            ["MPI_Allreduce", "MPI_Bcast", "MPI_Reduce", "MPI_Neighbor_alltoall"]
        )
        comm, ranks = self.random.choice([(WORLD, self.ranks), (HALF, self.ranks[::2])])
        root = self.random.choice(ranks).number if name in ("MPI_Bcast", "MPI_Reduce") else None
        end = max(rank.now for rank in ranks) + 10
        self.ordinals[comm] += 1
        for rank in ranks:
            call = self.until(rank, name, 50, end)
            self.operation(
                rank, COLLECTIVE, call, call, comm, peer=root, ordinal=self.ordinals[comm]
            )

    def gather(self):
        first, *others = self.ranks
        for rank in others:
            call = rank.call("MPI_Send", 70, 1, MPI)
            self.operation(rank, SEND, call, call, peer=first.number, tag=2)
            call = self.until(first, "MPI_Recv", 71, rank.now + 2)
            self.operation(first, RECV, call, call, peer=rank.number, tag=2)

    def cycle(self):
        """Each rank of a ring receives before it sends. A wrong match may look like this."""
        ring = self.random.sample(self.ranks, self.random.randrange(2, len(self.ranks)))
        end = max(rank.now for rank in ring) + 10
        for at, rank in enumerate(ring):
            call = self.until(rank, "MPI_Recv", 60, end)
            self.operation(rank, RECV, call, call, peer=ring[at - 1].number, tag=1)
            rank.now = end
            call = rank.call("MPI_Send", 61, 1, MPI)
            self.operation(rank, SEND, call, call, peer=ring[(at + 1) % len(ring)].number, tag=1)


def write(shell, size, parts, seed):
    job = RandomJob(shell, size, seed)
    choices = [
        job.host_work,
        job.kernels,
        job.nccl,
        job.shift,
        job.collective,
        job.gather,
        job.cycle,
    ]
    for _ in range(parts):
        job.random.choice(choices)()
    return job.close()
