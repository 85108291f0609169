"""MPI jobs in Python. The first argument names one."""

import asyncio
import ctypes
import json
import sys
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(100000))  # compute


def imbalance():
    for _ in range(10):
        if world.rank == 1:
            compute(0.04)
        world.Barrier()  # imbalance


def two_lines():
    for _ in range(100):
        world.Barrier()  # first line
        world.Barrier()  # second line


def deadlock():
    world.recv(source=1 - world.rank)  # deadlock


def endless():
    world.Barrier()
    if world.rank == 1:
        compute(100)
    world.Barrier()


def crash():
    world.Barrier()
    ctypes.string_at(8)  # crash


def parse():
    text = json.dumps([{"a": [1.5] * 20}] * 2000)
    world.Barrier()
    end = time.process_time() + 0.3
    while time.process_time() < end:
        json.loads(text)  # parse
    world.Barrier()


def monitored():
    """The interpreter prepares each new code object for a coverage tool, in dirty memory."""
    tool, events = sys.monitoring.COVERAGE_ID, sys.monitoring.events
    sys.monitoring.use_tool_id(tool, "coverage")
    sys.monitoring.register_callback(tool, events.LINE, lambda *_: sys.monitoring.DISABLE)
    sys.monitoring.set_events(tool, events.LINE)
    code, end = (lambda: None).__code__, time.process_time() + 2
    while time.process_time() < end:
        MPI.COMM_SELF.Barrier()
        for line in range(1, 5000):
            function = type(monitored)(code.replace(co_firstlineno=line), {})
            b"A" * (line % 2 + 24)
            function()


def churn():
    """Enters and leaves frames of all kinds as fast as it can, while samples interrupt it."""

    class Thing:
        def __init__(self):
            self.value = sum(number for number in range(3))

    def descend(depth):
        return descend(depth - 1) if depth else Thing()

    async def task():
        await asyncio.sleep(0)
        descend(3)

    async def tasks():
        await asyncio.gather(*(task() for _ in range(10)))

    def work():
        end = time.thread_time() + float(sys.argv[2])
        while time.thread_time() < end:
            MPI.COMM_SELF.Barrier()
            for number in range(20):
                exec(f"def f(): return descend({number})\nf()", {"descend": descend})
                sorted(range(20), key=lambda value: -value)
            descend(800)
            asyncio.run(tasks())

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()


globals()[sys.argv[1]]()
