"""Recordings that each test changes with SQL, into what our machines cannot record."""

import pytest

import harness
import pairs
from altered import altered
from harness import numbers_in, warnings_of

SOLVER = "fdtd-cuda-tuned"
SOME_ROWS = " WHERE id % 7 IN (2, 3) OR id % 31 < 4"


def changed(shell, name, script, command="report", flags=()):
    file = altered(shell, name, script, "changed.db")
    return shell.json(command, "--run", 1, *flags, file)


def test_bad_times_make_no_finding(shell):
    damages = (
        "UPDATE {} SET start_ns = 0",
        "UPDATE {} SET start_ns = NULL, duration_ns = NULL",
        "UPDATE {} SET duration_ns = 0",
        "UPDATE {} SET duration_ns = NULL",
        "UPDATE {} SET start_ns = start_ns + duration_ns, duration_ns = -duration_ns",
        "UPDATE {} SET start_ns = start_ns - 100000000000",
    )
    tables = {
        "computing": "kernel cuda_call",
        "forking": "kernel cuda_call",
        "pipelined": "kernel copy",
        "resident": "kernel cuda_call",
        "balanced": "mpi_call",
        "overlapped": "kernel mpi_call",
    }
    for name, names in tables.items():
        for table in names.split():
            for damage in damages:
                script = damage.format(table) + SOME_ROWS
                assert changed(shell, f"pair-{name}", script)["findings"] == []


@pytest.mark.parametrize("name", ["computing", "forking", "pipelined", "resident", "overlapped"])
def test_lost_kernels_make_no_large_finding(shell, name):
    """On a shared GPU a rank cannot tell that another's kernels are missing."""
    report = changed(shell, f"pair-{name}", "DELETE FROM kernel" + SOME_ROWS)
    pairs.check_healthy(report)


def test_bad_times_are_counted(shell):
    script = """UPDATE cuda_call SET start_ns = 0
            WHERE id IN (SELECT call FROM kernel ORDER BY id LIMIT 3)"""
    assert 3 in numbers_in(warnings_of(changed(shell, "pair-host", script))["invalid-times"])


def test_a_run_that_lacks_a_rank_is_not_called_healthy(shell):
    assert changed(shell, "ladder-cuda-1-tuned", "")["healthy"]
    assert not changed(shell, "ladder-cuda-1-tuned", "UPDATE process SET world_size = 2")["healthy"]


def test_without_hashes_a_repeated_copy_is_a_suspicion(shell):
    findings = changed(shell, "pair-resent", "DELETE FROM fingerprint")["findings"]
    (finding,) = [finding for finding in findings if finding["id"] == "transfer-redundant"]
    assert (finding["saving_ns"], finding["evidence"]["suspicion"]) == (None, True)
    assert "--hash-transfers" in finding["fix"]


def test_data_that_changes_is_not_redundant(shell):
    report = changed(shell, "pair-resent", "UPDATE fingerprint SET hash = id", flags=["--all"])
    assert "transfer-redundant" not in [finding["id"] for finding in report["findings"]]


def test_data_that_comes_back_as_it_went_is_redundant(shell):
    script = """INSERT INTO fingerprint
            SELECT call, (call & 0xffff) - iif(direction, 2, 0), 0, 0, 0
            FROM copy WHERE call < 1 << 32"""
    finding = changed(shell, "pair-serial", script)["findings"]
    assert ("transfer-redundant", "DtoH") in [
        (f["id"], f["evidence"].get("direction")) for f in finding
    ]


def test_a_missing_rank_gives_a_partial_answer(shell):
    report = changed(shell, "pair-imbalance", "DELETE FROM process WHERE rank = 3", "mpi")
    assert "MPI" in warnings_of(report)["ranks-missing"]
    assert pairs.places(report)[:1] == pairs.PROGRAMS["imbalance"].marks


def test_ranks_on_one_gpu_beside_an_idle_one(shell):
    assert changed(shell, SOLVER, "", "mpi", ["--all"])["ranks"][0]["gpus"][:2] == "0 "
    for visible, wanted in (1, []), (2, [[0, 1]]):
        report = changed(shell, SOLVER, f"UPDATE device SET visible_devices = {visible}")
        found = [f for f in report["findings"] if f["id"] == "gpu-placement"]
        assert [finding["ranks"] for finding in found] == wanted
    assert found[0]["saving_ns"] > 0.2 * report["steady_ns"]


def test_nccl_s_kernels_are_communication(shell):
    script = "UPDATE string SET text = 'ncclDevKernel_SendRecv' WHERE text = 'relax'"
    for rank in changed(shell, "pair-overlapped", script, "mpi")["ranks"]:
        assert rank["hidden_ns"] == 0
        assert rank["communication_ns"] > 1.2 * rank["mpi_ns"]


def test_sources_can_be_moved(shell):
    script = """UPDATE frame SET source = NULL;
            UPDATE string SET text = '/gone/' || text WHERE text LIKE '/%.cu'"""
    finding = changed(shell, "pair-host", script)["findings"][0]
    assert finding["source"] is None
    move = f"{finding['file'].rsplit('/', 2)[0]}/={harness.SOURCE / 'tests'}"
    finding = changed(shell, "pair-host", script, flags=["--source-map", move])["findings"][0]
    assert "// host: idle-host-work" in finding["source"]
    for bad in "nothing", "/a=/absent":
        assert (
            "--source-map"
            in shell.read("report", "--source-map", bad, "changed.db", status=2).stderr
        )
