"""The NCCL probe, its analyses and the solver with real NCCL. All ranks may share one GPU."""

import json

import pytest

from harness import SOLVER, WORKLOADS, mpirun, needs, needs_modules, no_core
from nccl import one_gpu
from nccl.verdicts import Verdicts

pytestmark = needs("gpu", "mpi", "nccl")


@pytest.fixture(autouse=True)
def loopback(shell):
    shell.env.update(one_gpu.ENVIRONMENT)


class TestVerdicts(Verdicts):
    @pytest.fixture
    def program(self):
        return WORKLOADS / "nccl_twins"


class TestSolver:
    FLAGS = ("--backend", "cuda", "--size", 64, "--steps", 40, "--ring")

    @pytest.mark.parametrize(("stage", "ranks"), [("tuned", 3), ("overlap", 1), ("naive", 2)])
    def test_halos_give_the_same_checksum(self, shell, stage, ranks):
        flags = (*self.FLAGS, "--stage", stage, "--json")
        done = shell.record(*one_gpu.mpirun_as_hosts(ranks), SOLVER, *flags, "--nccl-halos")
        result = json.loads(done.stdout)
        assert (result["halos"], result["checksum"]) == ("nccl", shell.solve(*flags)["checksum"])
        sends = "SELECT count(*) FROM nccl_ops WHERE name = 'ncclSend'"
        assert int(shell.value(sends)) == ranks * (1 + 2 * 40)

    def test_ranks_on_one_gpu_are_refused(self, shell):
        command = (*mpirun(2), SOLVER, *self.FLAGS, "--nccl-halos")
        done = shell.execute(*command, env={"CUDA_VISIBLE_DEVICES": "0"}, status=1)
        assert "two ranks share a GPU" in done.stderr


def line_of(mark):
    lines = enumerate(one_gpu.TRAINING.read_text().splitlines(), 1)
    (number,) = [number for number, text in lines if text.endswith(f"# {mark}")]
    return number


@needs_modules("torch")
def test_batches_of_messages_and_graphs_in_pytorch(shell):
    shell.record(*one_gpu.torchrun(one_gpu.TRAINING.with_name("torch_exchanges.py")))
    query = """SELECT function, name, count(*), count(kernel), sum(bytes) FROM nccl_ops
        WHERE function <> 'main' GROUP BY 1, 2"""
    assert shell.rows(query) == [
        "capture|ncclAllReduce|12|12|4800",
        "shift|ncclRecv|15|15|6000",
        "shift|ncclSend|15|15|6000",
    ]
    assert "nccl-operations-missing" not in shell.json("mpi", "run")["warning_ids"]
    assert shell.json("debug", "run")["findings"] == []


@needs_modules("torch")
@pytest.mark.parametrize("style", ["ddp", "fsdp"])
class TestPyTorch:
    def after_timeout(self, shell, style, fault):
        shell.record(*one_gpu.training(style, fault), status=None, preexec_fn=no_core)
        return shell.json("debug", "run")

    def test_a_correct_job(self, shell, style):
        shell.record(*one_gpu.training(style, "none"))
        losses = f"FROM nccl_ops WHERE line = {line_of('the loss')} GROUP BY rank"
        assert shell.rows(f"SELECT rank, count(kernel), sum(bytes) {losses}") == [
            f"{rank}|20|560" for rank in range(3)
        ]
        assert shell.json("debug", "run")["findings"] == []

    def test_a_straggler(self, shell, style):
        shell.record(*one_gpu.training(style, "late"))
        finding = shell.json("mpi", "run")["findings"][0]
        assert (finding["id"], finding["ranks"]) == ("nccl-straggler", [1])
        assert finding["function"] == "prepare"

    @pytest.mark.parametrize(
        ("fault", "kind"), [("other_call", "collective"), ("other_count", "size")]
    )
    def test_a_mismatch(self, shell, style, fault, kind):
        finding = self.after_timeout(shell, style, fault)["findings"][0]
        assert (finding["id"], finding["evidence"]["kind"]) == ("nccl-mismatch", kind)
        assert finding["line"] == line_of(f"{fault}: odd")

    def test_the_watchdog_is_not_blamed_for_a_rank_that_sleeps(self, shell, style):
        outcome = self.after_timeout(shell, style, "asleep")["outcome"]
        assert (outcome["cause"], outcome["ranks"]) == ("slow-rank", [1])
        assert f"torch_distributed.py:{line_of('asleep: odd')}" in outcome["message"]
