"""What an export of Nsight Systems holds arrives in the views, and what it lacks is said."""

from foreign import stored
from harness import warnings_of

# Nsight has such events only from NVHPC, so these are made up, in its schema, around real calls.
OPENACC = """
INSERT INTO StringIds VALUES (9001, 'jacobi.f90'), (9002, 'relax'), (9003, 'grid');
CREATE TEMP VIEW copies AS SELECT r.* FROM CUPTI_ACTIVITY_KIND_RUNTIME r
    JOIN CUPTI_ACTIVITY_KIND_MEMCPY USING (correlationId);
CREATE TABLE CUPTI_ACTIVITY_KIND_OPENACC_OTHER AS SELECT start - 20 AS start, end + 20 AS end,
    globalTid, 11 AS eventKind, 4 AS DeviceType, 31 AS lineNo, 9001 AS srcFile, 9002 AS funcName
    FROM copies;
CREATE TABLE CUPTI_ACTIVITY_KIND_OPENACC_DATA AS SELECT start - 10 AS start, end + 10 AS end,
    globalTid, 5 AS eventKind, 4 AS DeviceType, 31 AS lineNo, 9001 AS srcFile, 9002 AS funcName,
    64 AS bytes, 9003 AS varName FROM copies;
"""


def check(shell, export, *answers):
    for query, wanted in answers:
        assert ";".join(shell.rows(query, export)) == wanted, query


def test_cuda(shell):
    check(
        shell,
        stored.unpack(shell, "cuda-events"),
        (
            "SELECT name, count(*), grid_x, shared_bytes, function FROM kernels "
            "WHERE name <> 'f' GROUP BY 1",
            "fill(float*, float)|1|256|0|main;"
            "void physics::scale<float>(float*, float)|3|512|1024|main",
        ),
        (
            "SELECT direction, bytes, pageable, name FROM transfers t "
            "JOIN cuda_calls USING (call_id) ORDER BY t.start_ns",
            "HtoD|262144|1|cudaMemcpy;DtoD|262144|0|cudaMemcpy;DtoH|65536|0|cudaMemcpy",
        ),
        ("SELECT bytes FROM memsets", "131072"),
        ("SELECT result FROM cuda_calls WHERE name = 'cudaMalloc'", "0;2"),
        (
            "SELECT count(*) FROM cuda_calls WHERE name GLOB '*_v[0-9]*' OR name GLOB 'cuKernel*'",
            "0",
        ),
        (
            "SELECT kind, stream, event FROM synchronizations ORDER BY start_ns",
            "event_record|13|1;stream_wait_event|14|1;event||1;stream|14|;device||",
        ),
        ("SELECT stream, non_blocking FROM streams WHERE name = 'producer'", "13|1"),
        (
            "SELECT kind, bytes FROM allocations WHERE op = 'alloc' ORDER BY time_ns",
            "device|524288;managed|4096;pinned|262144",
        ),
        ("SELECT name, major, multiprocessors FROM devices", "NVIDIA H100 80GB HBM3|9|132"),
        ("SELECT count(*) > 20, max(cpu_ns) / 100000 IN (19, 20) FROM host_samples", "1|1"),
        ("SELECT count(*) FROM frames WHERE module GLOB '*nsight*'", "0"),
        ("SELECT min(start_ns) FROM kernels", "784044006"),
    )


def test_graphs_as_a_whole_and_by_node(shell):
    query = "SELECT count(*), count(DISTINCT call_id) FROM kernels WHERE graph_node"
    whole, nodes = stored.unpack(shell, "graphs"), stored.unpack(shell, "graph-nodes")
    assert [shell.rows(query, export) for export in (whole, nodes)] == [["5|5"], ["15|5"]]
    assert (
        "--cuda-graph-trace=node" in warnings_of(shell.json("report", whole))["foreign-recording"]
    )
    assert "graph" not in warnings_of(shell.json("report", nodes))["foreign-recording"]


def test_managed_memory(shell):
    check(
        shell,
        stored.unpack(shell, "faults"),
        ("SELECT DISTINCT direction FROM migrations ORDER BY 1", "DtoH;HtoD"),
        (
            "SELECT DISTINCT side, file GLOB '*cuda_styles.cu' FROM page_faults ORDER BY 1",
            "cpu|1;gpu|",
        ),
        ("SELECT count(*) FROM transfers", "0"),
    )


def test_nvtx(shell):
    check(
        shell,
        stored.unpack(shell, "nvtx"),
        (
            "SELECT name, depth FROM nvtx_ranges WHERE domain ISNULL ORDER BY start_ns",
            "outer|0;größe 😀|1;across threads|;in the helper|0;never popped|0",
        ),
        ("SELECT domain, category FROM nvtx_marks ORDER BY time_ns", "|;library|7"),
        ("SELECT kind, name FROM nvtx_names ORDER BY 1", "category|physics;thread|helper"),
    )


def test_openacc_events_give_lines(shell):
    export = stored.unpack(shell, "pair-pageable", OPENACC)
    check(
        shell,
        export,
        (
            "SELECT kind, variable, count(*), count(parent_id) FROM acc_events GROUP BY 1",
            "enqueue_upload|grid|20|20;enter_data||20|0",
        ),
        ("SELECT DISTINCT function, file, line FROM transfers", "relax|jacobi.f90|31"),
    )
    first = shell.json("report", export)["findings"][0]
    assert (first["id"], first["line"]) == ("transfer-redundant", 31)


def test_mpi_from_an_old_export_of_all_ranks_and_from_new_ones_of_each(shell):
    messages = "SELECT rank, direction, peer, bytes FROM mpi_messages WHERE tag = {} ORDER BY 1, 2"
    for name in "mpi-2023", "mpi-2026":
        check(
            shell,
            stored.unpack(shell, name),
            (
                "SELECT rank, world_size, complete, partial FROM processes ORDER BY 1",
                "0|3|1|0;1|3|1|0;2|3|1|0",
            ),
            (messages.format(1), "0|send|2|40;2|recv|0|40"),
            (messages.format(40), "0|recv|2|40;2|send|0|40"),  # on a reversed communicator
            (messages.format(41), "0|recv|2|4;2|send|0|4"),  # and on its duplicate
            (messages.format(50), ""),  # to a rank that is not there
            ("SELECT DISTINCT peer, comm FROM mpi_messages WHERE tag = 32 AND rank = 0", "|"),
            (
                "SELECT count(DISTINCT comm) FROM mpi_messages WHERE tag IN (1, 40, 41)",
                "3",
            ),
            ("SELECT count(*) FROM mpi_messages WHERE tag = 3", "6"),
            (
                "SELECT count(*), count(DISTINCT post_call_id) FROM mpi_messages WHERE tag = 30",
                "6|6",
            ),
            (
                "SELECT count(*), count(completion_call_id) FROM mpi_messages "
                "WHERE tag BETWEEN 10 AND 13",
                "320|320",
            ),
            (
                "SELECT count(*), count(DISTINCT call_id), name "
                "FROM mpi_messages JOIN mpi_calls "
                "USING (call_id) WHERE tag = 11 AND direction = 'recv'",
                "40|1|MPI_Waitall",
            ),
            (
                "SELECT name, root, count(*), count(completion_call_id) FROM mpi_collectives "
                "GROUP BY comm, ordinal ORDER BY 1",
                "MPI_Allreduce||3|3;MPI_Barrier||3|3;MPI_Bcast|2|3|3;MPI_Gatherv|1|3|3;"
                "MPI_Ialltoall||3|3",
            ),
            (
                "SELECT count(*) FROM mpi_messages s JOIN mpi_messages r "
                "USING (tag) WHERE tag IN (1, 40, 41) "
                "AND s.direction = 'send' AND r.direction = 'recv' AND s.time_ns <= r.time_ns",
                "3",
            ),
        )


def test_requests_that_a_test_completes(shell):
    query = "SELECT count(completion_call_id) FROM mpi_messages WHERE tag BETWEEN 14 AND 17"
    old, new = stored.unpack(shell, "mpi-2023"), stored.unpack(shell, "mpi-2026")
    assert [shell.value(query, export) for export in (old, new)] == ["0", "320"]
    assert "MPI_Test" in " ".join(shell.json("mpi", old)["warnings"])


def test_without_communicators_no_peer_is_made_up(shell):
    export = stored.unpack(shell, "mpi-2023", "DROP TABLE MPI_COMMUNICATORS")
    check(
        shell, export, ("SELECT count(*) > 0, count(peer), count(comm) FROM mpi_messages", "1|0|0")
    )
    assert "messages-unmatched" in shell.json("mpi", export)["warning_ids"]
