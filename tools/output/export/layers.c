#include "tools/output/export/layers.h"

#include "tools/db/schema.h"

/* clang-format off */
#define OWN " WHERE " OF_PROCESS("x.id")
#define IN_ORDER(query) "SELECT * FROM (" query ") ORDER BY start_ns, duration NOTNULL, duration DESC"
#define TIMES "SELECT x.start_ns, max(x.duration_ns, 0) AS duration, "
#define NO_LAUNCH "NULL, NULL"

#define NAMED(kind, handle) \
    "coalesce((SELECT ' (' || " STRING("x.name") " || ')' FROM resource_name x" OWN \
    " AND x.handle = " handle " AND " STRING("x.kind") " = '" kind "' ORDER BY x.id DESC), '')"
#define THREAD "SELECT 'thread ' || ?2 || " NAMED("thread", "?2")
#define DOMAIN "coalesce(' ' || " STRING("?3") ", '')"

/* Work that the GPU gave no end for is an instant. */
#define WORK(name, category) \
    "SELECT x.start_ns, coalesce(max(x.duration_ns, 0), -1) AS duration, " name ", '" category "', " \
    "x.device, x.stream, c.stack, CASE WHEN c.duration_ns IS NOT 0 THEN c.thread END, c.start_ns, "
#define WITH_CALL " LEFT JOIN cuda_call c ON c.id = x.call"

const struct layer layers[] = {
    {IN_ORDER(
        TIMES "name, 'nvtx', thread, domain, NULL, " NO_LAUNCH ", category FROM nvtx_event x" OWN
        " AND depth NOTNULL"),
     THREAD " || ': NVTX' || " DOMAIN, STACK_IF_INSIDE, false},

    {IN_ORDER(
        TIMES "kind, 'openacc', thread, 0, stack, " NO_LAUNCH ", bytes, NULL AS result, "
        STRING("variable") " AS variable FROM acc_event x" OWN " UNION ALL "
        TIMES "name, 'mpi', thread, 0, stack, " NO_LAUNCH ", NULL, nullif(result, 0), NULL "
        "FROM mpi_call x" OWN " AND inside_ns ISNULL UNION ALL "
        TIMES "name, 'cuda', thread, 0, stack, " NO_LAUNCH ", NULL, nullif(result, 0), NULL "
        "FROM cuda_call x" OWN " UNION ALL "
        "SELECT start_ns, -1, name, 'nvtx', thread, 0, NULL, " NO_LAUNCH ", NULL, NULL, NULL "
        "FROM nvtx_event x" OWN " AND is_mark UNION ALL "
        "SELECT time_ns, -1, signal, 'signal', thread, 0, stack, " NO_LAUNCH ", NULL, NULL, NULL "
        "FROM ending x" OWN " AND signal NOTNULL AND thread"),
     THREAD, STACK_ALWAYS, true},

    {IN_ORDER(
        TIMES "name, 'mpi', thread, 0, stack, " NO_LAUNCH ", calls, inside_ns FROM mpi_call x" OWN
        " AND inside_ns NOTNULL"),
     THREAD " || ': empty polls'", STACK_IF_INSIDE, false},

    {IN_ORDER(
        TIMES "name, 'nvtx', 0, domain, NULL, " NO_LAUNCH ", category, thread FROM nvtx_event x" OWN
        " AND depth ISNULL AND NOT is_mark"),
     "SELECT 'NVTX' || " DOMAIN " || ', start to end'", STACK_NEVER, false},

    {IN_ORDER(
        WORK("h.short_name", "kernel") "NULL AS bytes, NULL AS pageable, "
        "h.grid_x || 'x' || h.grid_y || 'x' || h.grid_z AS grid, "
        "h.block_x || 'x' || h.block_y || 'x' || h.block_z AS block, h.registers "
        "FROM kernel x LEFT JOIN shape h ON h.id = x.shape" WITH_CALL OWN " UNION ALL "
        WORK("'copy ' || " DIRECTION("direction"), "copy") "bytes, source_kind = 1 OR "
        "destination_kind = 1, NULL, NULL, NULL FROM copy x" WITH_CALL OWN " UNION ALL "
        WORK("'memset'", "memset") "bytes, NULL, NULL, NULL, NULL FROM memset x" WITH_CALL OWN),
     "SELECT 'GPU ' || ?2 || ', stream ' || ?3 || "
     NAMED("stream", "(SELECT handle FROM stream x" OWN " AND stream = ?3)"),
     STACK_NEVER, false},

    {IN_ORDER(
        "SELECT c.start_ns + 1 AS start_ns, NULL AS duration, x.name, 'kernel', 0, 0, c.stack, "
        "c.thread, c.start_ns, x.stream FROM launch x JOIN cuda_call c ON c.id = x.call" OWN
        " AND x.name NOTNULL"),
     "SELECT 'GPU: launched, never finished'", STACK_IF_INSIDE, false},

    {IN_ORDER(
        "SELECT start_ns, CASE WHEN kind = 3 THEN -1 ELSE max(coalesce(duration_ns, 0), 0) END AS duration, "
        "CASE WHEN kind < 3 THEN 'migration ' || " DIRECTION("kind") " ELSE 'page fault' END, "
        "'managed', CASE WHEN kind = 3 THEN -1 ELSE device END, kind >= 3, stack, " NO_LAUNCH ", "
        "CASE WHEN kind < 3 THEN amount END AS bytes FROM managed_event x" OWN),
     "SELECT CASE WHEN ?2 < 0 THEN 'host' ELSE 'GPU ' || ?2 END || "
     "CASE WHEN ?3 THEN ', page faults' ELSE ', migrations' END", STACK_NEVER, false},

    {0},
};
/* clang-format on */
