-- The tables of format 1, letter for letter as its files hold them. This file never changes.

CREATE TABLE process (
    id INTEGER PRIMARY KEY, process_id INTEGER, run TEXT, pass TEXT, job INTEGER,
    host TEXT, boot_id TEXT, pid INTEGER, rank INTEGER, world_size INTEGER,
    command TEXT, build_id TEXT, arguments_hash INTEGER,
    start_ns INTEGER, end_ns INTEGER, realtime_offset_ns INTEGER,
    exited INTEGER, dropped INTEGER, is_partial INTEGER,
    is_aligned INTEGER, clock_error_ns INTEGER, cores TEXT);
CREATE TABLE ending (
    id INTEGER PRIMARY KEY, time_ns INTEGER, slack_ns INTEGER, signal TEXT, status INTEGER,
    sender INTEGER, address INTEGER, thread INTEGER, stack INTEGER REFERENCES stack);
CREATE TABLE recorded_window (id INTEGER PRIMARY KEY, start_ns INTEGER, end_ns INTEGER);
CREATE TABLE note (id INTEGER PRIMARY KEY, probe TEXT, text TEXT);
CREATE TABLE string (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE stack (
    id INTEGER PRIMARY KEY, function TEXT, file TEXT, line INTEGER,
    blamed_frame INTEGER REFERENCES frame, last_frame INTEGER REFERENCES frame, library TEXT);
CREATE TABLE frame (
    id INTEGER PRIMARY KEY, stack INTEGER REFERENCES stack, depth INTEGER,
    function INTEGER REFERENCES string, file INTEGER REFERENCES string, line INTEGER,
    module INTEGER REFERENCES string, address INTEGER, is_user INTEGER,
    source INTEGER REFERENCES string);
CREATE TABLE host_sample (
    id INTEGER PRIMARY KEY, thread INTEGER, time_ns INTEGER, cpu_ns INTEGER,
    stack INTEGER REFERENCES stack);
CREATE TABLE sighting (
    id INTEGER PRIMARY KEY, thread INTEGER, time_ns INTEGER, stack INTEGER REFERENCES stack);
CREATE TABLE device (
    id INTEGER PRIMARY KEY, device INTEGER, name TEXT, uuid TEXT, major INTEGER, minor INTEGER,
    memory_bytes INTEGER, memory_bandwidth INTEGER, link_bandwidth INTEGER,
    multiprocessors INTEGER, threads_per_multiprocessor INTEGER, blocks_per_multiprocessor INTEGER,
    registers_per_multiprocessor INTEGER, shared_bytes_per_multiprocessor INTEGER,
    l2_bytes INTEGER, copy_engines INTEGER, clock_hz INTEGER, visible_devices INTEGER);
CREATE TABLE stream (id INTEGER PRIMARY KEY, stream INTEGER, handle INTEGER, non_blocking INTEGER);
CREATE TABLE cuda_call (
    id INTEGER PRIMARY KEY, name INTEGER REFERENCES string, stack INTEGER REFERENCES stack,
    thread INTEGER, start_ns INTEGER, duration_ns INTEGER, result INTEGER,
    acc_event INTEGER REFERENCES acc_event, source INTEGER, destination INTEGER);
CREATE TABLE cuda_memory (
    id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call,
    is_free INTEGER, kind TEXT, address INTEGER, bytes INTEGER);
CREATE TABLE refusal (id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call, bytes INTEGER);
CREATE TABLE launch (
    id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call, name INTEGER REFERENCES string,
    stream INTEGER);
CREATE TABLE cuda_sync (
    id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call,
    kind INTEGER, stream INTEGER, event INTEGER);
CREATE TABLE shape (
    id INTEGER PRIMARY KEY, name INTEGER REFERENCES string, short_name INTEGER REFERENCES string,
    mangled_name INTEGER REFERENCES string,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER,
    registers INTEGER, static_shared_bytes INTEGER, dynamic_shared_bytes INTEGER,
    local_bytes INTEGER);
CREATE TABLE kernel (
    id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call, device INTEGER, stream INTEGER,
    start_ns INTEGER, duration_ns INTEGER, shape INTEGER REFERENCES shape, graph_node INTEGER);
CREATE TABLE copy (
    id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call, device INTEGER, stream INTEGER,
    start_ns INTEGER, duration_ns INTEGER, bytes INTEGER, direction INTEGER,
    source_kind INTEGER, destination_kind INTEGER, graph_node INTEGER);
CREATE TABLE fingerprint (
    id INTEGER PRIMARY KEY, hash INTEGER, thread INTEGER, start_ns INTEGER, duration_ns INTEGER);
CREATE TABLE memset (
    id INTEGER PRIMARY KEY, call INTEGER REFERENCES cuda_call, device INTEGER, stream INTEGER,
    start_ns INTEGER, duration_ns INTEGER, bytes INTEGER, graph_node INTEGER);
CREATE TABLE managed_event (
    id INTEGER PRIMARY KEY, kind INTEGER, cause INTEGER, device INTEGER,
    start_ns INTEGER, duration_ns INTEGER, address INTEGER, amount INTEGER,
    stack INTEGER REFERENCES stack);
CREATE TABLE acc_event (
    id INTEGER PRIMARY KEY, kind INTEGER REFERENCES string, construct INTEGER REFERENCES string,
    parent INTEGER REFERENCES acc_event, root INTEGER REFERENCES acc_event,
    stack INTEGER REFERENCES stack, thread INTEGER, start_ns INTEGER, duration_ns INTEGER,
    function INTEGER REFERENCES string, file INTEGER REFERENCES string, line INTEGER,
    variable INTEGER REFERENCES string, kernel INTEGER REFERENCES string,
    bytes INTEGER, queue INTEGER, is_implicit INTEGER, on_host INTEGER);
CREATE TABLE nvtx_event (
    id INTEGER PRIMARY KEY, is_mark INTEGER, domain INTEGER REFERENCES string,
    name INTEGER REFERENCES string, category INTEGER, thread INTEGER, depth INTEGER,
    start_ns INTEGER, duration_ns INTEGER);
CREATE TABLE resource_name (
    id INTEGER PRIMARY KEY, kind INTEGER REFERENCES string, domain INTEGER REFERENCES string,
    handle INTEGER, name INTEGER REFERENCES string);
CREATE TABLE mpi_call (
    id INTEGER PRIMARY KEY, name INTEGER REFERENCES string, stack INTEGER REFERENCES stack,
    thread INTEGER, start_ns INTEGER, duration_ns INTEGER, result INTEGER,
    calls INTEGER, inside_ns INTEGER);
CREATE TABLE mpi_message (
    id INTEGER PRIMARY KEY, posted_by INTEGER REFERENCES mpi_call,
    completed_by INTEGER REFERENCES mpi_call, is_send INTEGER, comm INTEGER, time_ns INTEGER,
    peer INTEGER, tag INTEGER, bytes INTEGER, buffer INTEGER);
CREATE TABLE mpi_collective (
    id INTEGER PRIMARY KEY, posted_by INTEGER REFERENCES mpi_call,
    completed_by INTEGER REFERENCES mpi_call, comm INTEGER, root INTEGER, bytes INTEGER,
    ordinal INTEGER);
CREATE TABLE mpi_operation (
    id INTEGER PRIMARY KEY, posted_by INTEGER REFERENCES mpi_call,
    awaited_by INTEGER REFERENCES mpi_call, kind INTEGER, comm INTEGER, peer INTEGER, tag INTEGER,
    bytes INTEGER, ordinal INTEGER, is_freed INTEGER, is_unsure INTEGER);
CREATE TABLE mpi_member (
    id INTEGER PRIMARY KEY, comm INTEGER, comm_rank INTEGER, world_rank INTEGER);
CREATE TABLE sample (
    id INTEGER PRIMARY KEY, shape INTEGER REFERENCES shape, blocks INTEGER, sampled_blocks INTEGER,
    stack INTEGER REFERENCES stack, ordinal INTEGER);
CREATE TABLE access (
    id INTEGER PRIMARY KEY, sample INTEGER REFERENCES sample, stack INTEGER REFERENCES stack,
    space INTEGER, op INTEGER, width INTEGER,
    requests INTEGER, lanes INTEGER, bytes INTEGER, sectors INTEGER, ideal_sectors INTEGER,
    excess_sectors INTEGER, array_stack INTEGER REFERENCES stack, array_address INTEGER, array_bytes INTEGER,
    footprint BLOB);
CREATE TABLE stray (
    id INTEGER PRIMARY KEY, shape INTEGER REFERENCES shape, launch_stack INTEGER REFERENCES stack,
    stack INTEGER REFERENCES stack, op INTEGER, width INTEGER, address INTEGER,
    block_x INTEGER, block_y INTEGER, block_z INTEGER,
    thread_x INTEGER, thread_y INTEGER, thread_z INTEGER,
    array_stack INTEGER REFERENCES stack, array_address INTEGER, array_bytes INTEGER,
    is_freed INTEGER, accesses INTEGER, lowest INTEGER, highest INTEGER, error INTEGER);
