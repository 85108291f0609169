"""Usage, under torchrun: torch_exchanges.py

Sends batches of messages around a ring of ranks that share one GPU, and then replays one of two
CUDA graphs with an all-reduce.
"""

import os
import signal

os.environ["NCCL_HOSTID"] = f"rank{os.environ['RANK']}"

import torch
import torch.distributed as dist

LIFE_S = 40  # a job that hangs then ends itself


def shift(data):
    rank, ranks = dist.get_rank(), dist.get_world_size()
    send = dist.P2POp(dist.isend, data, (rank + 1) % ranks)
    receive = dist.P2POp(dist.irecv, torch.empty_like(data), (rank - 1) % ranks)
    for request in dist.batch_isend_irecv([send, receive]):
        request.wait()


def capture(data):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dist.all_reduce(data)
    return graph


def main():
    signal.alarm(LIFE_S)
    torch.cuda.set_device(0)
    dist.init_process_group("nccl")
    data = torch.ones(100, device="cuda")
    dist.all_reduce(data)
    for _ in range(5):
        shift(data)
    graphs = [capture(data[:10]), capture(data)]
    for _ in range(4):
        graphs[1].replay()
    torch.cuda.synchronize()
    del graphs
    dist.destroy_process_group()


main()
