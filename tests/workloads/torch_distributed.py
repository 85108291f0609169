"""Usage, under torchrun: torch_distributed.py ddp|fsdp FAULT

Trains a small model on ranks that share one GPU. Rank 1 has the fault, and "none" is the twin.
"""

import os
import signal
import sys
import time
from datetime import timedelta

os.environ["NCCL_HOSTID"] = f"rank{os.environ['RANK']}"
os.environ["TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC"] = "500"  # else the watchdog waits for a minute

import torch
import torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.nn.parallel import DistributedDataParallel

STEPS = 20
FAULTY_STEP = 10
WIDTH = 512
TIMEOUT_S = 4
LIFE_S = 40  # a job that hangs then ends itself


def prepare(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(20000))


def log_loss(loss, fault):
    if fault == "other_call":
        dist.broadcast(loss, 0)  # other_call: odd
    elif fault == "other_count":
        dist.all_reduce(loss.repeat(1 << 20))  # other_count: odd
    else:
        dist.all_reduce(loss)  # the loss


def train(model, fault):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.ones(64, WIDTH, device="cuda")
    for step in range(STEPS):
        now = fault if step == FAULTY_STEP else "none"
        if step == 2:
            start = time.monotonic()
        if fault == "late":
            prepare(0.06)
        if now == "asleep":
            time.sleep(3 * TIMEOUT_S)  # asleep: odd
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        log_loss(loss.detach().repeat(7), now)
        torch.cuda.synchronize()
    return (time.monotonic() - start) / (STEPS - 2)


def main(style, fault):
    signal.alarm(LIFE_S)
    torch.cuda.set_device(0)
    dist.init_process_group("nccl", timeout=timedelta(seconds=LIFE_S))
    rank = dist.get_rank()
    layers = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(4))).cuda()
    model = {"ddp": DistributedDataParallel, "fsdp": FullyShardedDataParallel}[style](layers)
    model(torch.ones(64, WIDTH, device="cuda")).sum().backward()
    dist.barrier()
    dist.distributed_c10d._set_pg_timeout(timedelta(seconds=TIMEOUT_S))
    seconds = train(model, fault if rank == 1 else "none")
    if rank == 0:
        print(f"all steps: {seconds * STEPS:.4f} s")
    dist.destroy_process_group()


main(*sys.argv[1:])
