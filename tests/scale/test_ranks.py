"""`report` under launchers prints the findings of a single process, once."""

import json
import os
import shutil
from pathlib import Path

import pytest

import harness
from bench import generate
from harness import SOLVER, SOURCE, TRACES, WARPTRACE, mpirun, needs

REPORT = ("report", "--all", "--format", "json", "--run", "1")
SHARED_GPU = TRACES / "fdtd-cuda-naive.db"
OF_EACH_ANALYSIS = [
    *(TRACES / f"fdtd-{name}-naive.db" for name in ("cuda", "openacc")),
    *(TRACES / f"pair-{name}.db" for name in ("imbalance", "managed", "staged")),
    *(TRACES / f"{name}.db" for name in ("mpi-waits", "faults", "kernels-applied")),
    TRACES / "sampled/kernels.db",
    SOURCE / "docs/course/13-nccl/after.db",
]
OPENMPI5 = Path(os.environ.get("TEST_OPENMPI5") or "/nowhere").resolve() / "bin" / "mpirun"


def alone(shell, trace, flags=()):
    printed = shell.execute(WARPTRACE, *REPORT, *flags, trace).stdout
    assert "findings" in json.loads(printed)
    return printed


def check(shell, *launcher, trace=SHARED_GPU, program=WARPTRACE, flags=(), **more):
    done = shell.execute(*launcher, program, *REPORT, *flags, trace, **more)
    assert done.stdout == alone(shell, trace, flags)
    return done


def write_script(shell, text):
    path = shell.dir / "script.sh"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def check_sharing(shell, *launcher):
    """A shell's count of bytes read includes those of its children."""
    generate.generate(shell.dir / "made", 9, 500_000)
    counter = write_script(
        shell, '"$@"; grep rchar /proc/$$/io > read.$OMPI_COMM_WORLD_RANK$PMI_RANK'
    )
    check(shell, *launcher, counter, trace="made")
    size = sum(file.stat().st_size for file in shell.files("*.db", "made"))
    for rank in (1, 2):  # each takes the next process when it is free
        assert int((shell.dir / f"read.{rank}").read_text().split()[1]) > 0.8 * size / 9


class TestWithoutMpi:
    def test_the_tools_link_no_mpi(self, shell):
        assert "libmpi" not in shell.execute("ldd", WARPTRACE).stdout

    def test_a_batch_script_reports(self, shell):
        check(shell, env={"SLURM_PROCID": "0", "SLURM_NTASKS": "4"})

    @pytest.mark.parametrize(
        "variable", ["SLURM_PROCID", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"]
    )
    def test_under_another_launcher_only_the_first_rank_does(self, shell, variable):
        sizes = {"PMI_SIZE": "2", "OMPI_COMM_WORLD_SIZE": "2"}
        check(shell, env={variable: "0", **sizes})
        done = shell.execute(WARPTRACE, *REPORT, SHARED_GPU, env={variable: "1", **sizes})
        assert done.stdout == ""

    def test_any_rank_reports_if_it_is_told_to(self, shell):
        done = shell.execute(WARPTRACE, *REPORT, "--alone", SHARED_GPU, env={"PMI_RANK": "3"})
        assert done.stdout == alone(shell, SHARED_GPU)


@needs("mpi")
class TestWithMpi:
    def test_the_ranks_share_the_processes(self, shell):
        check_sharing(shell, *mpirun(3))

    @pytest.mark.parametrize("trace", OF_EACH_ANALYSIS, ids=lambda file: file.stem)
    def test_the_sums_of_each_analysis_get_to_the_first_rank(self, shell, trace):
        check(shell, *mpirun(5), trace=trace)

    @pytest.mark.parametrize(
        "flags", [("--kernel", "update*"), ("--time", "700ms-"), ("--range", "*"), ("--rank", 1)]
    )
    def test_the_other_ranks_apply_the_filter(self, shell, flags):
        check(shell, *mpirun(3), flags=flags)

    def test_a_rank_that_cannot_see_the_trace_leaves_its_share(self, shell):
        shutil.copy(SHARED_GPU, shell.dir / "run.db")
        shutil.copy(TRACES / "pair-halo.db", shell.local / "run.db")
        mover = write_script(shell, '[ $OMPI_COMM_WORLD_RANK = 0 ] || cd local; exec "$@"')
        check(shell, *mpirun(2), mover, trace="run.db")

    def test_an_error_ends_all_ranks(self, shell):
        done = shell.execute(*mpirun(3), WARPTRACE, "report", "missing", status=2)
        assert done.stderr.count("cannot open the trace missing") == 1

    def test_a_script_may_report_on_one_rank_or_on_all(self, shell):
        command = " ".join(map(str, (WARPTRACE, *REPORT, SHARED_GPU)))
        for text in (f"[ $OMPI_COMM_WORLD_RANK != 0 ] || exec {command}", f"{command}; true"):
            done = shell.execute(*mpirun(2), write_script(shell, text))
            assert done.stdout == alone(shell, SHARED_GPU)
        assert "rank 1 leaves the report to rank 0" in done.stderr

    def test_without_its_mpi_the_first_rank_does_all(self, shell):
        check(shell, *mpirun(2), program=shutil.copy(WARPTRACE, shell.local))

    @needs("second-mpi")
    @harness.needs_programs("mpirun.mpich")
    def test_so_do_those_of_mpich(self, shell):
        check_sharing(shell, "mpirun.mpich", "-np", 3)

    @pytest.mark.skipif(not OPENMPI5.exists(), reason="needs Open MPI 5 in TEST_OPENMPI5")
    def test_under_the_launcher_of_another_version(self, shell):
        check(shell, OPENMPI5, "-np", 2)

    def test_a_real_job_of_32_ranks(self, shell):
        solver = (SOLVER, "--backend", "cpu", "--size", 64, "--steps", 10)
        shell.record(*mpirun(32), *solver)
        assert shell.sql("SELECT count(*), min(complete) FROM processes") == [["32", "1"]]
        report = json.loads(check(shell, *mpirun(4), trace="run").stdout)
        assert not {"ranks-missing", "messages-unmatched"} & set(report["warning_ids"])
        assert len(shell.json("mpi", "run")["waiting"]) == 32
