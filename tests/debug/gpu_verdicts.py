"""What `debug` must say of the GPU twins of gpu_faults.py, stored or freshly recorded."""

import pytest

from gpu_faults import mark, runs


def debug(shell, trace, run):
    return shell.json("debug", "--run", run, trace)


def only(shell, trace, run, expected):
    (finding,) = debug(shell, trace, run)["findings"]
    assert (finding["id"], mark(finding)) == expected
    return finding, finding["evidence"]


def mentioned(finding):
    return [mark(mention) for mention in finding["mentions"] if mention["source"]]


class Verdicts:
    """The base of a test class whose fixture `trace` is such a recording."""

    def test_correct_programs_have_no_fault(self, shell, trace):
        correct = ["polling-faulty", "keeping-faulty", "unusual-faulty-memory"]
        for run in correct + [run for _, _, run in runs("fixed")]:
            told = debug(shell, trace, run)
            assert (told["findings"], told["outcome"]["state"]) == ([], "finished"), run

    def test_errors_that_the_program_ignores(self, shell, trace):
        found = debug(shell, trace, "ignored-faulty")["findings"]
        assert [(each["id"], mark(each), each["evidence"]["calls"]) for each in found] == [
            ("cuda-error", "ignored: launch", 3),
            ("cuda-error", "ignored: copy", 1),
        ]

    def test_a_check_is_no_second_error(self, shell, trace):
        finding, _ = only(shell, trace, "checked-faulty", ("cuda-error", "checked: launch"))
        assert mentioned(finding) == ["checked: check"]

    def test_a_late_error_names_the_launches_before_it(self, shell, trace):
        finding, evidence = only(shell, trace, "late-faulty", ("cuda-error", "late: report"))
        kernels = [suspect["kernel"] for suspect in evidence["suspects"]]
        assert (evidence["code"], kernels) == (700, ["nap", "scatter", "fill"])
        assert "late: launch" in mentioned(finding)

    def test_a_stream_that_has_finished_is_no_suspect(self, shell, trace):
        finding, evidence = only(
            shell, trace, "asserting-faulty", ("cuda-error", "asserting: report")
        )
        assert "fill" not in [suspect["kernel"] for suspect in evidence["suspects"]]
        assert "asserting: launch" in mentioned(finding)

    def test_a_leak_and_its_growth(self, shell, trace):
        _, evidence = only(shell, trace, "leaking-faulty", ("device-leak", "leaking: allocation"))
        numbers = [evidence[key] for key in ("growth_bytes", "iterations", "peak_bytes")]
        assert numbers == [3_000_000, 20, 60_000_000]

    def test_a_leak_of_an_openacc_directive(self, shell, trace):
        finding, _ = only(shell, trace, "entering-faulty", ("device-leak", "entering: allocation"))
        assert "exit data" in finding["fix"]

    def test_memory_that_is_kept_is_a_note(self, shell, trace):
        note = debug(shell, trace, "keeping-faulty")["notes"][0]
        assert (note["kind"], note["sites"][0]["bytes"]) == ("not-freed-at-exit", 8_000_000)
        kinds = [note["kind"] for note in debug(shell, trace, "keeping-fixed")["notes"]]
        assert "not-freed-at-exit" not in kinds

    def test_who_held_the_memory(self, shell, trace):
        finding, evidence = only(
            shell, trace, "exhausted-faulty", ("cuda-error", "exhausted: allocation")
        )
        assert mentioned(finding) == ["exhausted: holder"]
        assert evidence["holders"][0]["bytes"] == 900_000_000
        assert evidence["requested_bytes"] > evidence["live_bytes"]

    def test_a_kernel_that_never_ends(self, shell, trace):
        told = debug(shell, trace, "endless-faulty")
        assert (told["outcome"]["cause"], told["findings"]) == ("endless-kernel", [])
        launches = told["groups"][0]["unfinished_launches"]
        assert [launch["kernel"] for launch in launches] == ["nap", "fill"]

    def test_such_a_kernel_is_no_deadlock(self, shell, trace):
        told = debug(shell, trace, "stuck-faulty")
        outcome = told["outcome"]
        assert (outcome["cause"], outcome["ranks"]) == ("endless-kernel", [1])
        assert [group["ranks"] for group in told["groups"]] == [[1], [0, 2]]
        assert told["groups"][0]["threads"][0]["nvtx_ranges"] == ["step"]
        assert told["findings"] == []

    def test_a_store_past_the_end(self, shell, trace):
        finding, evidence = only(
            shell, trace, "overrun-faulty-memory", ("out-of-bounds", "overrun: access")
        )
        facts = [evidence[key] for key in ("kernel", "op", "block", "thread", "offset", "accesses")]
        assert facts == ["fill", "store", [3, 0, 0], [232, 0, 0], 4000, 24]
        assert mentioned(finding) == ["overrun: allocation", "overrun: launch"]
        assert "may have missed" in finding["fix"]

    def test_other_ways_to_leave_an_array(self, shell, trace):
        for name, line, offset in (
            ("underrun", "underrun", -4),
            ("replayed", "overrun", 4000),
            ("stale", "stale", 0),
        ):
            _, evidence = only(
                shell, trace, f"{name}-faulty-memory", ("out-of-bounds", f"{line}: access")
            )
            assert evidence["offset"] == offset
            assert evidence["allocation"]["freed"] == (name == "stale")
        only(shell, trace, "beyond-faulty-memory", ("out-of-bounds", "beyond: access"))

    def test_the_evidence_survives_the_fault(self, shell, trace):
        access, error = debug(shell, trace, "wild-faulty")["findings"]
        evidence = access["evidence"]
        assert (mark(access), error["id"]) == ("wild: access", "cuda-error")
        facts = [evidence[key] for key in ("block", "thread", "offset", "error")]
        assert facts == [[54321, 0, 0], [7, 0, 0], 4 * (2**34 + 7), 700]

    def test_a_clean_pass_says_that_it_samples(self, shell, trace):
        assert "bounds-sampled" in [
            note["kind"] for note in debug(shell, trace, "wild-fixed")["notes"]
        ]

    @pytest.mark.parametrize(
        ("run", "first"), [("wild-faulty", "out-of-bounds"), ("leaking-faulty", "device-leak")]
    )
    def test_faults_lead_the_report(self, shell, trace, run, first):
        report = shell.json("report", "--all", "--run", run, trace)
        assert (report["findings"][0]["id"], report["healthy"]) == (first, False)
        assert report["findings"][0]["saving_ns"] is None
