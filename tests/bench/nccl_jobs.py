"""Real NCCL on ranks that share one GPU: the cost of an operation, a straggler's saving against
its real fix, and each hang as warptrace and PyTorch's Flight Recorder tell it."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import timed

from nccl import one_gpu

TWINS = ("mpirun", "--oversubscribe", "-np", "3", Path(sys.argv[1]) / "nccl_twins")
RECORD = ("warptrace", "record", "-o", "trace")
ROUNDS = 3
os.environ.update(one_gpu.ENVIRONMENT)


def number(pattern, *command):
    with tempfile.TemporaryDirectory() as folder:
        return float(re.search(pattern, timed(folder, command)[0])[1])


def told(folder, command):
    return json.loads(timed(folder, ("warptrace", command, "--format", "json", "trace"))[0])


def cost():
    wrappers = (), (*RECORD, "--probes", "cuda,mpi", "--"), (*RECORD, "--")
    rounds = [
        [number(r"result (\S+)", *wrapper, *TWINS, "timed", "fixed") for wrapper in wrappers]
        for _ in range(ROUNDS)
    ]
    plain, launch, whole = map(statistics.median, zip(*rounds))
    print(f"us per all-reduce: plain {plain:.2f}, without the probe {launch:.2f}, with {whole:.2f}")


def saving(name, slow_job, fixed_job):
    slow, fixed = (number(r"all steps: (\S+)", *job) for job in (slow_job, fixed_job))
    with tempfile.TemporaryDirectory() as folder:
        timed(folder, (*RECORD, "--", *slow_job))
        finding = told(folder, "report")["findings"][0]
    saved = finding["saving_ns"] / 1e9
    print(f"{name}: {finding['id']} saves {saved:.3f} s; the real fix {slow - fixed:.3f} s")


def hang(fault):
    with tempfile.TemporaryDirectory() as folder:
        recorder = {
            "TORCH_NCCL_TRACE_BUFFER_SIZE": "2000",
            "TORCH_NCCL_DUMP_ON_TIMEOUT": "1",
            "TORCH_NCCL_DEBUG_INFO_TEMP_FILE": f"{folder}/dumps/rank_",
        }
        os.mkdir(f"{folder}/dumps")
        quiet = {"cwd": folder, "capture_output": True, "text": True, "check": False}
        job = (*RECORD, "--", *one_gpu.training("ddp", fault))
        subprocess.run(job, env={**os.environ, **recorder}, **quiet)
        ours = told(folder, "debug")
        peer = subprocess.run(("torchfrtrace", "--prefix", "rank_", "dumps"), **quiet)
    messages = [finding["message"] for finding in ours["findings"]] or [ours["outcome"]["message"]]
    print(f"{fault}\n  warptrace: {messages[0]}")
    print(f"  Flight Recorder: {(peer.stdout + peer.stderr)[-1500:]}")


cost()
for name in "late_host", "late_kernel":
    saving(name, (*TWINS, name, "faulty"), (*TWINS, name, "fixed"))
for name in "ddp", "fsdp":
    saving(name, one_gpu.training(name, "late"), one_gpu.training(name, "none"))
for name in "other_call", "other_count", "asleep":
    hang(name)
