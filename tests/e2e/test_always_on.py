"""--always-on, on jobs that are long enough to fill its rings many times."""

import json
import shutil

import pytest

from debug.twins import Twins
from harness import SOLVER, SOURCE, WARPTRACE, WORKLOADS, mpirun, needs, warnings_of
from launchers.waiting import until

PROGRAM = WORKLOADS / "mpi_long"
ALWAYS_ON = ("--always-on",)

pytestmark = needs("mpi")


def line_of(mark):
    lines = enumerate((SOURCE / "tests/workloads/mpi_long.c").read_text().splitlines(), 1)
    (number,) = [number for number, text in lines if f"/* {mark} */" in text]
    return number


def record(shell, name, twin, steps, ranks=3, **more):
    shell.env["LONG_STEPS"] = str(steps)
    return shell.record(*mpirun(ranks), PROGRAM, name, twin, flags=ALWAYS_ON, **more)


@pytest.fixture
def twins(shell):
    shell.env["LONG_STEPS"] = "20000"
    return Twins(shell, PROGRAM, mpirun(3))


class TestReport:
    def test_findings_come_from_the_same_steps_of_all_ranks(self, shell):
        record(shell, "late", "faulty", 300)
        report = shell.json("report", "--all", "run")
        finding = next(each for each in report["findings"] if each["id"] == "mpi-imbalance")
        assert (finding["ranks"], finding["function"]) == ([1], "compute")
        assert "different steps" not in warnings_of(report)["partial-recording"]
        phases = {row["phase"]: row["phase_ns"] for row in report["phases"]}
        assert phases["steady state"] < 1.1 * report["steady_ns"]
        sampled = sum(sample["steps"] for sample in report["sampled_steps"])
        assert 16 <= sampled < 150
        told = shell.json("mpi", "run")
        assert "messages-unmatched" not in told["warning_ids"]
        assert [row["messages"] for row in told["matrix"]] == [sampled] * 4
        assert f"{sampled} sampled steps" in " ".join(shell.read("report", "run").stdout.split())

    def test_the_steps_within_an_outer_loop_are_counted(self, shell):
        record(shell, "reduces_rarely", "fixed", 1000, ranks=2)
        report = shell.json("report", "run")
        assert report["steps"] == 10 * sum(sample["steps"] for sample in report["sampled_steps"])
        assert "holds about 10 steps" in " ".join(shell.read("report", "run").stdout.split())

    def test_polls_before_the_loop_cost_no_sample(self, shell):
        record(shell, "polls_first", "fixed", 20000, ranks=2)
        assert shell.json("report", "run")["sampled_steps"][-1]["step"] > 16000

    def test_a_short_closing_loop_is_left_out(self, shell):
        record(shell, "has_epilogue", "faulty", 300, ranks=2)
        report = shell.json("report", "run")
        assert report["step_ns"] > 10e6
        assert report["sampled_steps"][-1]["step"] < 300

    def test_ranks_with_different_loops_share_no_step(self, shell):
        record(shell, "has_own_loop", "fixed", 1500, ranks=2)
        assert "different steps" in warnings_of(shell.json("report", "run"))["partial-recording"]

    @pytest.mark.parametrize("name", ["slows", "slows_behind_polls"])
    def test_a_slowdown_has_its_step_and_its_rank(self, shell, name):
        record(shell, name, "faulty", 180)
        slowdown = shell.json("report", "run")["slowdown"]
        assert (slowdown["ranks"], slowdown["part"]) == ([1], "host code")
        assert abs(slowdown["step"] - 121) <= 3
        assert slowdown["after_ns"] > 40e6 > slowdown["before_ns"] > 2e6

    @needs("nvtx")
    def test_the_solvers_steps_are_counted(self, shell):
        shell.record(*mpirun(2), SOLVER, "--size", 8, "--steps", 5000, flags=ALWAYS_ON)
        query = "SELECT name, max(step + steps), max(steps) FROM steps GROUP BY rank, name"
        assert shell.rows(query) == ["step|5000|8"] * 2
        assert shell.json("report", "run")["healthy"] is False

    def test_a_job_without_a_loop_says_so(self, shell):
        record(shell, "plain", "fixed", 3)
        assert "no step was sampled" in shell.read("report", "run").stdout
        assert shell.json("debug", "run")["outcome"]["state"] == "finished"

    def test_a_merged_trace_and_several_ranks_give_the_same_report(self, shell):
        record(shell, "late", "faulty", 100)
        report = (WARPTRACE, "report", "--format", "json", "run")
        assert shell.execute(*mpirun(3), *report).stdout == shell.execute(*report).stdout
        shell.read("merge", "-o", "one.db", "run")
        first, second = (shell.json("report", trace) for trace in ("run", "one.db"))
        assert first["sampled_steps"] == second["sampled_steps"] != []
        assert first["steady_ns"] == second["steady_ns"]


def test_a_job_ten_times_as_long_leaves_as_little(shell):
    def size(steps):
        record(shell, "plain", "fixed", steps, ranks=2, trace=f"run{steps}")
        assert shell.value("SELECT sum(dropped) FROM processes", f"run{steps}") == "0"
        assert all(file.suffix == ".db" for file in shell.files("*.*", f"run{steps}"))
        return max(file.stat().st_size for file in shell.files("*.db", f"run{steps}"))

    short, long = size(30_000), size(300_000)
    assert long < 2e6
    assert long < 2 * short


class TestDebug:
    def test_a_deadlock(self, twins):
        (finding,) = twins.deadlock("deadlock", flags=ALWAYS_ON, ranks=3)
        lines = {member["line"] for member in finding["evidence"]["cycle"]}
        assert lines == {line_of("deadlock: odd"), line_of("the wait")}

    def test_a_rank_that_computes_for_ever(self, twins):
        def names_the_line(told):
            return "in compute at mpi_long.c" in told["outcome"]["message"]

        told = twins.slow("spins", 1, flags=ALWAYS_ON, ranks=3, also=names_the_line)
        assert "no deadlock" in told["outcome"]["message"]

    def test_a_crash(self, shell):
        record(shell, "crashes", "faulty", 20000, status=None)
        death = shell.json("debug", "run")["outcome"]["first_death"]
        assert (death["rank"], death["line"]) == (1, line_of("crashes: odd"))

    def test_another_host_reads_the_mirrors(self, shell, twins):
        """The tails are hidden, and the trace is copied, so that it cannot find them."""

        def findings_elsewhere():
            shutil.rmtree(shell.dir / "copy", ignore_errors=True)
            shell.execute("cp", "-r", "run", "copy", status=None)
            done = shell.read("debug", "--format", "json", "copy", status=None)
            return done.stdout and json.loads(done.stdout)["findings"]

        twins.start("deadlock", ALWAYS_ON)
        until(lambda: twins.settled(3, 0.6e9), "a hang")
        shell.local.rename(shell.dir / "hidden")
        (finding,) = until(findings_elsewhere, "a diagnosis")
        assert finding["id"] == "mpi-deadlock"

    def test_the_diagnosis_comes_into_the_log(self, shell):
        shell.env["LONG_STEPS"] = "20000"
        flags = (*ALWAYS_ON, "--hang-after", "2", "--end-on-hang")
        done = shell.record(*mpirun(3), PROGRAM, "deadlock", "faulty", flags=flags, status=None)
        assert done.stderr.count("no progress for 2s") == 1
        assert f"mpi_long.c:{line_of('deadlock: odd')}" in done.stderr


@pytest.mark.parametrize(
    "flags", [("--memory",), ("--range", "step"), ("--delay", "1"), ("--max-size", "1M")]
)
def test_settings_that_exclude_it_are_refused(shell, flags):
    done = shell.execute(WARPTRACE, "record", *ALWAYS_ON, *flags, "--", "true", status=2)
    assert "--always-on" in done.stderr
