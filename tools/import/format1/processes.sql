-- Copies the processes and notes of a database of format 1, attached as `source`.

INSERT INTO main.process (id, process_id, run, pass, job, host, boot_id, pid, cores, rank, world_size,
    command, build_id, arguments_hash, start_ns, end_ns, realtime_offset_ns, exited, dropped,
    is_partial, is_aligned, clock_error_ns, is_ranked_by_launcher)
SELECT id, process_id, run, pass, job, host, boot_id, pid, cores, rank, world_size,
    command, build_id, arguments_hash, start_ns, end_ns, realtime_offset_ns, exited, dropped,
    is_partial, is_aligned, clock_error_ns,
    CASE WHEN rank NOTNULL
        AND NOT EXISTS (SELECT 1 FROM source.mpi_call WHERE id BETWEEN p.id AND p.id + 0xffffffff)
    THEN EXISTS (SELECT 1 FROM source.string WHERE id BETWEEN p.id AND p.id + 0xffffffff
        AND text = '(rank from the launcher)') END
FROM source.process p;

INSERT INTO main.note (id, code, probe, text)
SELECT id, note_code(probe, text), probe, text FROM source.note;
