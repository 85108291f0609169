"""Loops whose host code keeps a GPU waiting. A barrier stands for a launch, and a broadcast for an
upload. The first argument names a loop."""

import os
import queue
import sys
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
STEPS = 20
BLOCK = bytes(32 << 20)


def upload():
    world.Bcast(bytearray(8))


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10000))  # compute


def writes():
    with open("state", "wb", buffering=0) as file:
        for _ in range(STEPS):
            world.Barrier()
            os.pwrite(file.fileno(), BLOCK, 0)  # writes


def reads(then=world.Barrier):
    room = bytearray(BLOCK)
    with open("state", "w+b", buffering=0) as file:
        file.write(room)
        for _ in range(3 * STEPS):
            world.Barrier()
            file.seek(0)
            file.readinto(room)  # reads
            then()


def reads_and_uploads():
    reads(upload)


def sleeps():
    for _ in range(STEPS):
        world.Barrier()
        time.sleep(0.02)  # sleeps


def prints_a_result():
    for _ in range(STEPS):
        world.Barrier()
        print(sum(range(3000000)), flush=True)  # prints_a_result


def sleeps_after_two_calls():
    for step in range(STEPS):
        world.Barrier()
        if step % 2:
            world.Barrier()
        time.sleep(0.02)


def calls_a_library_that_warns():
    import warning_library

    for _ in range(STEPS):
        world.Barrier()
        warning_library.compute()


def produce(batches):
    for _ in range(STEPS):
        time.sleep(0.02)
        batches.put(0)


def takes_from_a_queue():
    batches = queue.Queue()
    threading.Thread(target=produce, args=[batches]).start()
    for _ in range(STEPS):
        batches.get()  # takes_from_a_queue
        upload()
        world.Barrier()


def runs_a_loader():
    from torch.utils.data import load

    for _ in load(lambda: compute(0.02), STEPS):
        world.Barrier()


def hangs():
    world.Barrier()
    if world.rank == 1:
        queue.Queue().get()  # hangs
    world.Barrier()


globals()[sys.argv[1]]()
