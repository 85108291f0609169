"""Real exports of Nsight Systems lead to the findings that our recordings of the programs do."""

import shutil

import pairs
from altered import change
from foreign import stored
from foreign.stored import top
from harness import TRACES

WITH_GAPS = [p for p in pairs.PAIRS if p.planted.startswith(stored.SUBJECTS)]


def test_the_first_gap_or_transfer_finding_is_the_same(shell):
    assert len(WITH_GAPS) == 17
    for program in WITH_GAPS:
        ours = shutil.copyfile(TRACES / f"pair-{program.name}.db", shell.dir / "ours.db")
        change(ours, "UPDATE fingerprint SET hash = NULL")  # Nsight has no hashes
        wanted = top(shell.json("report", "--run", "slow", ours))
        assert wanted is not None
        assert top(shell.json("report", stored.unpack(shell, f"pair-{program.name}"))) == wanted


def test_halos_that_go_through_the_host_are_found_by_size_and_order(shell):
    export = stored.unpack(shell, "ladder-cuda-1-queued")
    first = shell.json("report", export)["findings"][0]
    assert first["id"] == top(shell.json("report", TRACES / "ladder-cuda-1-queued.db"))
    assert first["evidence"]["copies"] == 401
    counts = "SELECT direction, count(*) FROM mpi_messages GROUP BY 1"
    assert shell.rows(counts, export) == ["recv|201", "send|201"]
    addresses = "SELECT count(source_address) + count(destination_address) FROM transfers"
    assert shell.value(addresses, export) == "0"


def test_copies_of_another_size_than_the_messages_are_not_staging(shell):
    export = stored.unpack(shell, "pair-staged", "UPDATE MPI_P2P_EVENTS SET size = size - 4")
    ids = [finding["id"] for finding in shell.json("report", "--all", export)["findings"]]
    assert "transfer-mpi-staging" not in ids


def test_findings_without_lines_are_told_apart_and_name_no_runtime_function(shell):
    copy, work = shell.json("report", stored.unpack(shell, "pair-frames"))["findings"]
    assert (copy["id"], copy["source"], copy["function"], copy["file"], copy["line"]) == (
        "transfer-pageable",
        "cudaMemcpy to the host after relax",
        None,
        None,
        None,
    )
    assert (work["id"], work["function"]) == ("idle-host-work", "compress_frame")
    text = shell.read("report", stored.unpack(shell, "ladder-cuda-1-queued")).stdout
    assert 'at MPI_Sendrecv in "halo exchange"' in text


def test_ranges_that_differ_by_a_number_are_one_place(shell):
    numbered = "UPDATE NVTX_EVENTS SET text = text || ' ' || rowid"
    findings = shell.json("report", stored.unpack(shell, "ladder-cuda-1-queued", numbered))[
        "findings"
    ]
    waits = [f["source"] for f in findings if f["id"] == "idle-mpi-wait"]
    assert waits == ['MPI_Sendrecv in "halo exchange #"']


def test_gccs_directives_are_inferred_and_said_to_be(shell):
    export = stored.unpack(shell, "pair-regions")
    report = shell.json("report", export)
    assert [f["id"] for f in report["findings"]] == ["transfer-redundant", "idle-launch-bound"]
    assert report["findings"][0]["function"] == "sweep"
    assert "import" in report["warning_ids"]
    assert shell.rows("SELECT kind, construct, count(*) FROM acc_events GROUP BY 1, 2", export) == [
        f"{kind}|inferred|40" for kind in ("compute_construct", "enter_data", "exit_data")
    ]
