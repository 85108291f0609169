"""What must be told of tests/workloads/nccl_twins.c, with real NCCL and with the stand-in."""

import re

import pytest

from debug.twins import Twins
from harness import SOURCE, WARPTRACE, mpirun, no_core
from launchers.waiting import until

TWINS = SOURCE / "tests/workloads/nccl_twins.c"
ALWAYS_ON = ("--always-on",)


def line_of(mark):
    lines = enumerate(TWINS.read_text().splitlines(), 1)
    (number,) = [number for number, text in lines if f"/* {mark} */" in text]
    return number


def lines_in(text):
    return [int(line) for line in re.findall(r"nccl_twins\.c:(\d+)", text)]


class Verdicts:
    """A subclass gives the fixture `program`."""

    @pytest.fixture
    def twins(self, shell, program):
        return Twins(shell, program, mpirun(3))

    def without_mpi(self, shell, program, *words):
        command = (WARPTRACE, "record", "-o", "run", "--run", "job", "--", program, *words)
        return [
            shell.start(*command, env={"TWIN_RANK": str(rank)}, preexec_fn=no_core)
            for rank in range(3)
        ]

    @pytest.mark.parametrize("name", ["counts", "nested_counts", "graph"])
    def test_operations_are_the_programs_own(self, shell, program, name):
        shell.check_expectations(shell.record(*mpirun(3), program, name, "fixed").stdout)
        told = shell.json("mpi", "run")
        assert not {"nccl-operations-missing", "messages-unmatched"} & set(told["warning_ids"])

    def test_a_job_without_mpi_has_ranks_and_a_matrix(self, shell, program):
        assert [job.wait() for job in self.without_mpi(shell, program, "counts", "fixed")] == [
            0
        ] * 3
        matrix = shell.json("mpi", "run")["matrix"]
        assert sorted(tuple(row.values()) for row in matrix) == [
            (rank, (rank + 1) % 3, 2, 1200) for rank in range(3)
        ]

    @pytest.mark.parametrize(
        ("name", "rank", "cause"), [("late_host", 1, "host code"), ("late_kernel", 2, "kernels")]
    )
    def test_a_straggler(self, shell, program, name, rank, cause):
        shell.record(*mpirun(3), program, name, "faulty")
        finding = shell.json("mpi", "run")["findings"][0]
        evidence = finding["evidence"]
        assert (finding["id"], finding["ranks"]) == ("nccl-straggler", [rank])
        assert (evidence["cause"], evidence["waiting_line"]) == (cause, line_of(f"{name}: wait"))
        if cause == "host code":
            assert finding["function"] == "compute"

    @pytest.mark.parametrize(
        ("name", "rank"),
        [
            ("barrier", 1),
            ("never_connects", 2),
            ("nested_never_connects", 2),
            ("two_orders", 0),
            ("two_orders_on_streams", 0),
            ("receives_first", 0),
            ("graph_barrier", 1),
            ("graph_orders", 0),
        ],
    )
    def test_a_deadlock(self, twins, name, rank):
        told = twins.hung(name, ranks=3, also=lambda told: told["findings"])
        (finding,) = told["findings"]
        assert (finding["id"], told["outcome"]["cause"]) == ("nccl-deadlock", "deadlock")
        assert finding["evidence"]["cycle"][0]["rank"] == rank
        assert finding["line"] == line_of(f"{name}: odd")

    @pytest.mark.parametrize(
        ("name", "kind"),
        [
            ("other_count", "size"),
            ("other_type", "type"),
            ("other_call", "collective"),
            ("other_order", "order"),
            ("other_message", "message-size"),
        ],
    )
    def test_a_mismatch(self, shell, twins, name, kind):
        """Real NCCL may hang on it, or finish with wrong data."""

        def findings():
            told = twins.told()
            ranks = told and told["findings"] and told["findings"][0]["ranks"]
            return ranks and len(ranks) == (2 if kind == "message-size" else 3) and told["findings"]

        job = twins.start(name)
        finding = until(findings, "a mismatch")[0]
        twins.kill(job)
        assert (finding["id"], finding["evidence"]["kind"]) == ("nccl-mismatch", kind)
        assert finding["line"] == line_of(f"{name}: odd")
        twins.check_twin(name)

    def test_a_rank_that_never_makes_the_call_is_named(self, twins):
        told = twins.slow("asleep", 2, ranks=3, also=lambda told: "sleep" in str(told["outcome"]))
        assert lines_in(told["outcome"]["message"]) == [
            line_of("asleep: wait"),
            line_of("asleep: odd"),
        ]

    def test_a_rank_that_never_launches_the_graph_is_named(self, twins):
        told = twins.slow(
            "graph_asleep", 2, ranks=3, also=lambda told: "sleep" in str(told["outcome"])
        )
        message = told["outcome"]["message"]
        assert {line_of("graph_asleep: wait"), line_of("graph_asleep: odd")} <= set(
            lines_in(message)
        )

    def test_a_long_kernel_beside_an_open_operation_is_no_deadlock(self, twins):
        told = twins.hung("long_kernel", ranks=3)
        assert (told["findings"], told["outcome"]["ranks"]) == ([], [0])

    @pytest.mark.parametrize("name", ["watchdog", "watchdog_aborts"])
    def test_a_watchdog_is_not_blamed(self, shell, program, name):
        first, *others = self.without_mpi(shell, program, name, "faulty")
        first.wait()
        for job in others:
            job.terminate()
            job.wait()
        told = shell.json("debug", "run")
        outcome = told["outcome"]
        assert (told["findings"], outcome["first_death"]["rank"]) == ([], 0)
        assert (outcome["cause"], outcome["ranks"]) == ("slow-rank", [2])
        assert line_of("watchdog: wait") in lines_in(outcome["message"])
        assert told["ranks"][0]["waits_for"] == "rank 2"

    def test_always_on_finds_a_straggler_in_its_samples(self, shell, program):
        shell.record(*mpirun(3), program, "late_for_long", "faulty", flags=ALWAYS_ON)
        report = shell.json("report", "run")
        finding = report["findings"][0]
        assert (finding["id"], finding["ranks"]) == ("nccl-straggler", [1])
        sampled = sum(sample["steps"] for sample in report["sampled_steps"])
        timed = int(shell.value("SELECT count(*) FROM kernels WHERE rank = 0")) // 2
        assert 8 <= sampled <= timed <= sampled + 3 * len(report["sampled_steps"])

    def test_always_on_explains_a_deadlock_without_kernel_times(self, twins):
        told = twins.hung("barrier", ALWAYS_ON, ranks=3, also=lambda told: told["findings"])
        (finding,) = told["findings"]
        assert (finding["id"], finding["line"]) == ("nccl-deadlock", line_of("barrier: odd"))

    @pytest.mark.parametrize("flags", [(), ALWAYS_ON])
    def test_a_deadlock_is_explained_in_the_job_s_log(self, shell, program, flags):
        flags = (*flags, "--hang-after", 3, "--end-on-hang")
        done = shell.record(*mpirun(3), program, "barrier", "faulty", flags=flags, status=None)
        assert done.stderr.count("made no progress") == 1
        assert "nccl-deadlock" in done.stderr
        assert line_of("barrier: odd") in lines_in(done.stderr)

    def test_always_on_keeps_the_operation_behind_a_loop_of_polls(self, twins):
        told = twins.slow(
            "polled", 2, flags=ALWAYS_ON, ranks=3, also=lambda told: told["outcome"]["ranks"] == [2]
        )
        assert line_of("polled: wait") in lines_in(told["outcome"]["message"])

    def test_always_on_does_not_rule_out_a_deadlock_that_it_cannot_see(self, twins):
        told = twins.hung("two_orders", ALWAYS_ON, ranks=3)
        assert told["findings"] == []
        assert "no deadlock" not in told["outcome"]["message"]
        assert "record without --always-on" in told["outcome"]["message"]
