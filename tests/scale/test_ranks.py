"""`report` under launchers prints the findings of a single process, once."""

import json
import os
import shutil
from pathlib import Path

import pytest

import harness
from altered import change
from bench import generate
from harness import SOLVER, SOURCE, TRACES, WARPTRACE, mpirun, needs
from scale import random_job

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


def with_second_host(shell, trace):
    """Each process gets a twin there. Processes that share a GPU are all read by one rank."""
    (shell.dir / "twice").mkdir()
    shell.read("merge", "--run", "all", "-o", "twice/first.db", trace)
    change(
        shutil.copy(shell.dir / "twice/first.db", shell.dir / "twice/second.db"),
        """UPDATE comm_op SET peer = peer + 100; UPDATE nccl_op SET comm = ~comm;
        UPDATE nccl_member SET comm = ~comm; UPDATE process SET process_id = ~process_id,
        host = 'second', rank = rank + 100, start_ns = start_ns + 1""",
    )
    return "twice"


def bytes_read(shell, *launcher, **more):
    """By each rank. A shell's count includes that of its children."""
    counter = write_script(
        shell, '"$@"; grep rchar /proc/$$/io > read.$OMPI_COMM_WORLD_RANK$PMI_RANK'
    )
    check(shell, *launcher, counter, **more)
    files = sorted(shell.dir.glob("read.*"), key=lambda file: int(file.suffix[1:]))
    return [int(file.read_text().split()[1]) for file in files]


def check_sharing(shell, *launcher):
    generate.generate(shell.dir / "made", 12, 300_000)
    size = sum(file.stat().st_size for file in shell.files("*.db", "made"))
    assert min(bytes_read(shell, *launcher, trace="made")) > 0.8 * size / 3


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


def test_a_cycle_of_waits_leaves_the_critical_path_whole(shell):
    job = random_job.RandomJob(shell, 6, 0)
    for _ in range(20):
        job.kernels()
        job.cycle()
    report = shell.json("report", job.close())
    path_ns = sum(row["path_ns"] for row in report["critical_path"])
    assert path_ns == pytest.approx(report["steady_ns"], rel=0.1)


@needs("mpi")
class TestWithMpi:
    def test_the_ranks_share_the_processes(self, shell):
        check_sharing(shell, *mpirun(3))

    @pytest.mark.parametrize("trace", OF_EACH_ANALYSIS, ids=lambda file: file.stem)
    def test_the_sums_of_each_analysis_get_to_the_first_rank(self, shell, trace):
        check(shell, *mpirun(3), trace=with_second_host(shell, trace))

    @pytest.mark.parametrize(("seed", "ranks"), [(0, 2), (1, 4), (2, 7), (3, 12)])
    def test_random_communication_gives_one_result(self, shell, seed, ranks):
        trace = random_job.write(shell, 17, 200, seed)
        check(shell, *mpirun(ranks), trace=trace, env={"WARPTRACE_THREADS": str(1 + seed)})
        report = json.loads(alone(shell, trace))
        assert {"nccl-straggler", "idle-mpi-wait"} <= {each["id"] for each in report["findings"]}

    def test_a_graph_of_several_slabs_that_does_not_fit_the_cache(self, shell):
        generate.generate(shell.dir / "made", 16, 1_800_000, is_scattered=True)
        check(shell, *mpirun(3), trace="made", env={"WARPTRACE_CACHE_MB": "4"})

    def test_a_job_whose_first_rank_serves_all_others_is_not_shared(self, shell):
        """The ranks would wait for each other at each message."""
        job = random_job.RandomJob(shell, 40, 0)
        for _ in range(250):
            job.gather()
        trace = job.close()
        assert bytes_read(shell, *mpirun(2), trace=trace)[1] < trace.stat().st_size / 5

    def test_the_first_rank_gets_no_graph(self, shell):
        """With so small a cache, it would have to write any graph that it gets."""
        generate.generate(shell.dir / "made", 44, 600_000)
        limit = (
            '[ $OMPI_COMM_WORLD_RANK != 0 ] || prlimit --fsize=$((12 << 20)) --pid $$; exec "$@"'
        )
        small = {"WARPTRACE_CACHE_MB": "0"}
        check(shell, *mpirun(12), write_script(shell, limit), trace="made", env=small)
        shell.execute(
            "prlimit", f"--fsize={12 << 20}", WARPTRACE, "report", "made", env=small, status=2
        )

    @pytest.mark.parametrize("rank", [0, 5, 11])
    def test_a_damaged_file_in_any_share_is_one_error(self, shell, rank):
        generate.generate(shell.dir / "made", 12, 20_000)
        change(shell.dir / f"made/rank{rank:05}.db", "DROP TABLE copy")
        message = shell.execute(WARPTRACE, "report", "made", status=2).stderr
        assert f"rank{rank:05}.db" in message
        done = shell.execute(*mpirun(3), WARPTRACE, "report", "made", status=2)
        assert done.stderr.count(message) == 1

    @pytest.mark.parametrize(
        "flags", [("--kernel", "*pack"), ("--time", "300ms-"), ("--range", "*"), ("--rank", 1)]
    )
    def test_the_other_ranks_apply_the_filter(self, shell, flags):
        generate.generate(shell.dir / "made", 12, 100_000)
        check(shell, *mpirun(3), trace="made", flags=flags)

    def test_a_rank_that_cannot_see_the_trace_leaves_its_share(self, shell):
        shutil.copy(random_job.write(shell, 17, 50, 0), shell.dir / "run.db")
        shutil.copy(TRACES / "pair-halo.db", shell.local / "run.db")
        mover = write_script(shell, '[ $OMPI_COMM_WORLD_RANK != 1 ] || cd local; exec "$@"')
        check(shell, *mpirun(3), mover, trace="run.db")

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
