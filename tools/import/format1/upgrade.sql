-- Copies the events of a database of format 1, attached as `source`, into the current format.
-- convert.c copies the tables that have not changed.
--
-- Format 1 numbers the rows of each table separately. Where two tables become one, mpi_id moves the
-- MPI calls to ids that no CUDA call has, and collectives get ids from 2^31 up.

-- Format 1 stores the frames of a stack in consecutive rows, innermost first. Each becomes a
-- callsite. Inverting the low bits of its id gives a caller the smaller id.
INSERT INTO main.frame (id, kind, function, file, line, module, address, is_user, source)
SELECT id, 0, function, file, line, module, address, is_user, source FROM source.frame;
INSERT INTO main.callsite (id, parent, frame)
SELECT (f.id | 0x7fffffff) - (f.id & 0x7fffffff), (p.id | 0x7fffffff) - (p.id & 0x7fffffff), f.id
FROM source.frame f LEFT JOIN source.frame p ON p.id = f.id + 1 AND p.stack = f.stack
ORDER BY f.id DESC;
INSERT OR IGNORE INTO main.stack (id, callsite, blamed_frame, blamed_depth, library)
SELECT s.id, (f.id | 0x7fffffff) - (f.id & 0x7fffffff),
    CASE WHEN coalesce(s.function, s.file) NOTNULL THEN s.blamed_frame END, s.blamed_frame - f.id,
    s.library
FROM source.frame f CROSS JOIN source.stack s ON s.id = f.stack WHERE f.depth = 0;
INSERT OR IGNORE INTO main.stack (id, library) SELECT id, library FROM source.stack;

-- A function takes its id from the string that is its name.
INSERT INTO main.api_call (id, function, stack, thread, start_ns, duration_ns, result, acc_event,
    source, destination)
SELECT id, (id >> 32 << 32) + (coalesce(name, 0) & 0x3fffffff) * 2 + 1, stack, thread, start_ns,
    duration_ns, result, acc_event, source, destination
FROM source.cuda_call;
INSERT INTO main.api_call (id, function, stack, thread, start_ns, duration_ns, result, polls,
    inside_ns)
SELECT mpi_id(id), (id >> 32 << 32) + (coalesce(name, 0) & 0x3fffffff) * 2 + 2, stack, thread,
    start_ns, duration_ns, result, CASE WHEN calls <> 1 OR inside_ns NOTNULL THEN calls END, inside_ns
FROM source.mpi_call;
INSERT INTO main.function (id, name, domain)
SELECT f.id, (SELECT text FROM source.string s
              WHERE s.id = (f.id >> 32 << 32) + ((f.id & 0xffffffff) - 1) / 2), 1 - (f.id & 1)
FROM (SELECT DISTINCT function AS id FROM main.api_call) f;

INSERT INTO main.allocation (id, call, is_free, kind, address, bytes)
SELECT id, call, is_free,
    CASE kind WHEN 'pageable' THEN 1 WHEN 'pinned' THEN 2 WHEN 'device' THEN 3
        WHEN 'managed' THEN 4 ELSE 0 END, address, bytes
FROM source.cuda_memory;

INSERT INTO main.comm_op (id, domain, kind, comm, peer, tag, bytes, post_call, done_call, time_ns,
    buffer)
SELECT id, 1, CASE WHEN is_send THEN 0 ELSE 1 END, comm, peer, tag, bytes, mpi_id(posted_by),
    mpi_id(completed_by), time_ns, buffer
FROM source.mpi_message;
INSERT INTO main.comm_op (id, domain, kind, comm, peer, bytes, post_call, done_call, ordinal)
SELECT id + (1 << 31), 1, 2, comm, root, bytes, mpi_id(posted_by), mpi_id(completed_by),
    ordinal
FROM source.mpi_collective;
INSERT INTO main.pending_op (id, domain, kind, comm, peer, tag, bytes, post_call, wait_call, ordinal,
    is_freed, is_unsure)
SELECT id, 1, kind, comm, peer, tag, bytes, mpi_id(posted_by), mpi_id(awaited_by), ordinal,
    is_freed, is_unsure
FROM source.mpi_operation;
INSERT INTO main.comm_member (id, domain, comm, comm_rank, world_rank)
SELECT id, 1, comm, comm_rank, world_rank FROM source.mpi_member;

INSERT INTO main.access (id, launch, stack, space, op, width, requests, lanes, bytes, sectors,
    ideal_sectors, excess_sectors, array_stack, array_address, array_bytes, footprint)
SELECT id, sample, stack, space, op, width, requests, lanes, bytes, sectors,
    ideal_sectors, excess_sectors, array_stack, array_address, array_bytes, footprint
FROM source.access;
