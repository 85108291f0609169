"""Stored exports of Nsight Systems, changed to hold what is valid but rare."""

from foreign import stored


def test_a_page_fault_after_the_last_call_keeps_its_time(shell):
    export = stored.unpack(
        shell,
        "faults",
        "UPDATE CUDA_UM_CPU_PAGE_FAULT_EVENTS SET start = 900000000 WHERE rowid = 1",
    )
    query = "SELECT min(start_ns) > 0, max(start_ns) FROM page_faults WHERE side = 'cpu'"
    assert shell.rows(query, export) == ["1|900000000"]


def test_adding_a_node_to_a_graph_records_no_event(shell):
    export = stored.unpack(
        shell,
        "cuda-events",
        "UPDATE StringIds SET value = 'cudaGraphAddEventRecordNode_v11010' "
        "WHERE value GLOB 'cudaEventRecord*'",
    )
    query = (
        "SELECT count(*), count(kind) FROM cuda_calls LEFT JOIN synchronizations "
        "USING (call_id) WHERE name = 'cudaGraphAddEventRecordNode'"
    )
    assert shell.rows(query, export) == ["1|0"]


def test_a_process_outside_mpi_that_starts_first_does_not_split_the_job(shell):
    job = stored.unpack(shell, "mpi-2026")
    start = shell.value("SELECT min(start_ns + realtime_offset_ns) FROM processes", job)
    early = f"UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = {start} - 100000000"
    stored.unpack(shell, "nvtx", early).rename(job / "helper.sqlite")
    assert shell.rows("SELECT count(*), count(rank) FROM processes", job) == ["4|3"]
