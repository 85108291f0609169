"""Each way to launch gives one run, and the runs of one trace stay apart."""

import shutil

import harness
from harness import SOLVER, WARPTRACE, mpirun, needs, numbers_in, warnings_of

SOLVE = (SOLVER, "--size", 16, "--steps", 5)


def check_one_run(shell):
    assert len(shell.files("*.db")) == 2
    assert shell.files("*.spool") + list(shell.local.iterdir()) == []
    query = "SELECT count(DISTINCT run), group_concat(rank), sum(complete) FROM processes"
    assert shell.sql(query) == [["1", "0,1", "2"]]
    assert shell.value("SELECT count(*) FROM nvtx_ranges WHERE name = 'step'") == "10"
    query = "SELECT DISTINCT module FROM frames WHERE module LIKE '%warptrace.so'"
    assert shell.sql(query) == []


@needs("mpi", "nvtx")
class TestWaysToLaunch:
    def test_record_around_the_launcher(self, shell):
        shell.record(*mpirun(2), *SOLVE)
        check_one_run(shell)

    def test_record_inside_the_launcher(self, shell):
        done = shell.execute(*mpirun(2), WARPTRACE, "record", "-o", "run", "--", *SOLVE)
        assert done.stderr.count("next: warptrace report run") == 1
        check_one_run(shell)

    def test_bare_preload_needs_no_second_command(self, shell):
        shell.execute(*mpirun(2), *SOLVE, env=shell.preloaded())
        check_one_run(shell)

    def test_a_moved_tree_with_a_space_in_its_path(self, shell):
        moved = shell.dir / "my tools"
        for folder in ("bin", "lib"):
            shutil.copytree(harness.TREE / folder, moved / folder)
        shell.execute(moved / "bin/warptrace", "record", "-o", "run", *mpirun(2), *SOLVE)
        check_one_run(shell)

    def test_tracing_does_not_change_the_result(self, shell):
        plain = shell.solve("--size", 16, ranks=2)
        shell.env.update(shell.preloaded())
        assert shell.solve("--size", 16, ranks=2)["checksum"] == plain["checksum"]
        assert len(shell.files("*.db")) == 2


def record_solver(shell, steps, ranks=2, flags=()):
    env = {**shell.preloaded(), **dict(flags)}
    shell.execute(*mpirun(ranks), SOLVER, "--size", 8, "--steps", steps, env=env)


@needs("mpi")
class TestRuns:
    def test_a_second_run_is_kept_beside_the_first(self, shell):
        record_solver(shell, 1, flags={"WARPTRACE_RUN": "before"})
        record_solver(shell, 3)
        query = "SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Sendrecv' AND rank = 0"
        assert shell.value(query) == "7"  # one before the first step, and two in each
        assert shell.value(query, flags=("--run", "1")) == "3"
        assert shell.value(query, flags=("--run", "before")) == "3"
        assert shell.value(query, flags=("--run", "all")) == "10"
        assert (
            shell.json("summary", "run")["run"] == shell.json("summary", "--run", 2, "run")["run"]
        )
        assert "1 (before)" in shell.read("report", "--run", "3", "run", status=2).stderr

    def test_a_memory_run_joins_only_its_twin(self, shell):
        memory = {"WARPTRACE_MEMORY": "1"}
        record_solver(shell, 1)
        for steps, ranks, reason in ((2, 2, "arguments"), (1, 3, "ranks")):
            record_solver(shell, steps, ranks, memory)
            report = shell.json("report", "run")
            assert report["memory_run"] is None
            assert reason in warnings_of(report)["memory-not-measured"]
        record_solver(shell, 1, 2, memory)
        assert shell.json("report", "run")["memory_run"] is not None

    def test_more_processes_than_sqlite_can_attach(self, shell):
        shell.record(*mpirun(12), SOLVER, "--size", 12, "--steps", 1, "--stage", "naive")
        shell.read("merge", "-o", "run/all.db", "run")
        query = (
            "SELECT count(DISTINCT c.rank), count(*), sum(c.rank = m.rank) "
            "FROM mpi_messages m JOIN mpi_calls c USING (call_id)"
        )
        assert shell.sql(query) == [["12", "66", "66"]]
        assert shell.sql(query, "run/all.db") == [["12", "66", "66"]]

    def test_a_missing_rank_is_reported(self, shell):
        record_solver(shell, 1, 3)
        shell.files("*.db")[0].unlink()
        assert numbers_in(warnings_of(shell.json("summary", "run"))["ranks-missing"])[:2] == [2, 3]
