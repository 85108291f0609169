"""Starts ranks of real NCCL that share one GPU."""

import socket
import sys
from pathlib import Path

TRAINING = Path(__file__).resolve().parents[1] / "workloads/torch_distributed.py"
ENVIRONMENT = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_RAS_ENABLE": "0"}


def mpirun_as_hosts(ranks):
    """NCCL accepts two ranks on one GPU only if they seem to be on different hosts."""
    return ["mpirun", "-np", ranks, "sh", "-c", 'NCCL_HOSTID=host$$ exec "$@"', "sh"]


def training(style, fault):
    return torchrun(TRAINING, style, fault)


def torchrun(script, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
    launcher += ["--master-port", str(port)]
    return [*launcher, "--nproc-per-node", "3", str(script), *arguments]
