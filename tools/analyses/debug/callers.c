/* Tells the program's own CUDA calls from those that a library makes for it. */
#include "tools/analyses/debug/holdings.h"
#include "tools/import/symbols/frames.h"

/* CUDA itself, and what Python's ctypes calls it through. */
static bool only_passes_on(const char *module)
{
    return strstr(module, "/libcuda.so") || strstr(module, "/libcudart") ||
           strstr(module, "/libffi");
}

enum caller caller_of(struct reading *reading, int64_t stack)
{
    enum caller caller = CALLER_UNKNOWN;
    bool is_decided = false;
    sqlite3_stmt *row =
        DB_QUERY(reading->db,
                 "SELECT " STRING("f.module") ", f.file IS NOT NULL, f.is_user FROM stack s JOIN "
                                              "frame b ON b.id = s.blamed_frame "
                                              "JOIN frame f ON f.id BETWEEN b.id - b.depth AND "
                                              "b.id WHERE s.id = ? ORDER BY f.id",
                 INT(stack));
    while (db_next(reading->db, row)) {
        const char *module = db_text(row, 0);
        if (is_decided || !module || only_passes_on(module))
            continue;
        is_decided = module_is_runtime(module) || db_int(row, 2);
        if (module_is_runtime(module))
            caller = CALLER_RUNTIME;
        else if (is_decided && (db_int(row, 1) || !strstr(module, ".so")))
            caller = CALLER_PROGRAM;
    }
    bool has_only_runtimes =
        !is_decided &&
        reading_number(reading,
                       "SELECT blamed_frame IS NULL FROM stack WHERE id = ?2 AND " OF_PROCESS("id"),
                       stack);
    return has_only_runtimes ? CALLER_RUNTIME : caller;
}
