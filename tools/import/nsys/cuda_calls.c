/* Converts the outermost CUDA calls, with what they waited for and what they allocated. */
#include <fnmatch.h>

#include "tools/base/texts.h"
#include "tools/import/nsys/converter.h"
#include "tools/import/nsys/lacks.h"

#define NO_ID 4294967295

enum memory { /* Nsight's */
    NSYS_PINNED = 1,
    NSYS_MANAGED = 4,
    NSYS_STATIC = 5
};

enum effect {
    DOES_NOTHING,
    ASKS, /* for host-side state, and is left out as our recorder leaves it out */
    CHATS,
    SYNCHRONIZES,
    QUERIES,
    ALLOCATES,
    FREES
};

static const struct rule {
    const char *pattern;
    enum effect effect;
    int kind; /* enum sync_kind or enum memory_kind */
} rules[] = {
    {"cu[CFKPS][a-z]*Get[A-Z]*", CHATS, 0},
    {"cuGet*", CHATS, 0},
    {"cuStreamIsCapturing", CHATS, 0},
    {"cuCtx*Current", ASKS, 0},
    {"*DeviceGet*", ASKS, 0},
    {"cudaGetDevice*", ASKS, 0},
    {"cuda*LastError", ASKS, 0},
    {"cuda[PS][a-z]*Get[A-Z]*", ASKS, 0},
    {"cudaStreamIsCapturing", ASKS, 0},
    {"*Graph*", DOES_NOTHING, 0}, /* such as cudaGraphAddEventRecordNode */
    {"*StreamSynchronize", SYNCHRONIZES, SYNC_STREAM},
    {"*EventSynchronize", SYNCHRONIZES, SYNC_EVENT},
    {"*Synchronize", SYNCHRONIZES, SYNC_DEVICE},
    {"*EventRecord*", SYNCHRONIZES, SYNC_EVENT_RECORD},
    {"*StreamWaitEvent", SYNCHRONIZES, SYNC_STREAM_WAIT_EVENT},
    {"*StreamQuery", QUERIES, SYNC_STREAM},
    {"*EventQuery", QUERIES, SYNC_EVENT},
    {"*llocManaged", ALLOCATES, MEMORY_MANAGED},
    {"*llocHost", ALLOCATES, MEMORY_PINNED},
    {"*HostAlloc", ALLOCATES, MEMORY_PINNED},
    {"cudaMalloc*", ALLOCATES, MEMORY_DEVICE},
    {"cuMemAlloc*", ALLOCATES, MEMORY_DEVICE},
    {"cudaFree*", FREES, MEMORY_UNKNOWN},
    {"cuMemFree*", FREES, MEMORY_UNKNOWN},
    {"*", DOES_NOTHING, 0},
};

/* `known` holds the rules of the names so far. */
static const struct rule *rule_of(GHashTable *known, const char *name)
{
    const struct rule *rule = g_hash_table_lookup(known, name);
    if (!rule) {
        for (rule = rules; fnmatch(rule->pattern, name, 0) != 0;)
            rule++;
        g_hash_table_insert(known, (gpointer)name, (gpointer)rule);
    }
    return rule;
}

/* As the programmer wrote it: cudaMemcpy_ptds_v7000 is cudaMemcpy. */
static const char *respell(GHashTable *known, const char *name)
{
    const char *plain = g_hash_table_lookup(known, name);
    if (!plain) {
        g_autoptr(GRegex) suffix = g_regex_new("(_v[0-9]+|_ptsz|_ptds)+$", 0, 0, NULL);
        g_autofree char *cut = g_regex_replace_literal(suffix, name, -1, 0, "", 0, NULL);
        plain = intern(cut);
        g_hash_table_insert(known, (gpointer)name, (gpointer)plain);
    }
    return plain;
}

uint32_t cuda_calls_number(const struct converter *converter, sqlite3_stmt *row, int column)
{
    return (uint32_t)AS_NUMBER(
        g_hash_table_lookup(converter->correlations, AS_POINTER(db_int(row, column))));
}

/* A call with a backtrace has two rows, one around the other. Only the inner has the result. */
void cuda_calls_read(struct converter *converter)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL); /* numbers, by thread */
    sqlite3_stmt *row = DB_QUERY(converter->in,
                                 "SELECT start, end, thread, nameId, returnValue, correlationId, "
                                 "coalesce(callchainId, ?2) FROM calls WHERE process = ?1 "
                                 "ORDER BY start, end DESC",
                                 INT(converter->subject->key), INT(NO_CHAIN));
    while (db_next(converter->in, row)) {
        const char *name = convert_text(converter, row, 3);
        struct api_call call = {convert_time(converter, row, 0),
                                convert_time(converter, row, 1),
                                respell(names, name ? name : "(unnamed call)"),
                                .chain = db_int(row, 6),
                                .thread = (uint32_t)db_int(row, 2),
                                .result = (int)db_int(row, 4)};
        const enum effect effect = rule_of(known, call.name)->effect;
        converter->dropped += !call.start;
        if (!call.start || effect == CHATS || (effect == ASKS && !call.result))
            continue;
        call.is_unfinished = call.end < call.start;
        int64_t number = AS_NUMBER(g_hash_table_lookup(lasts, AS_POINTER(call.thread)));
        struct api_call *outer =
            number ? &g_array_index(converter->cuda, struct api_call, number - 1) : NULL;
        if (outer && call.start < outer->end) {
            outer->result = outer->name == call.name && call.result ? call.result : outer->result;
            outer->chain = MAX(outer->chain, call.chain);
        } else {
            number = g_array_append_val(converter->cuda, call)->len;
            g_hash_table_insert(lasts, AS_POINTER(call.thread), AS_POINTER(number));
        }
        if (db_int(row, 5))
            g_hash_table_insert(converter->correlations, AS_POINTER(db_int(row, 5)),
                                AS_POINTER(number));
    }
}

struct target {
    uint32_t stream, event; /* 0 if unknown */
};

static struct target *read_targets(struct converter *converter)
{
    struct target *targets = g_new0(struct target, converter->cuda->len + 1);
    sqlite3_stmt *row = DB_QUERY(
        converter->in,
        "SELECT correlationId, nullif(streamId, ?2), nullif(eventId, ?2) FROM (SELECT * FROM syncs "
        "UNION ALL SELECT * FROM records) WHERE process = ?1",
        INT(converter->subject->key), INT(NO_ID));
    while (db_next(converter->in, row))
        targets[cuda_calls_number(converter, row, 0)] =
            (struct target){(uint32_t)db_int(row, 1), (uint32_t)db_int(row, 2)};
    return targets;
}

static void write_sync(struct converter *converter, uint32_t number, enum sync_kind kind,
                       struct target target)
{
    bool has_stream = target.stream && kind != SYNC_DEVICE && kind != SYNC_EVENT;
    bool has_event = target.event && kind != SYNC_DEVICE && kind != SYNC_STREAM;
    DB_RUN(converter->out, "INSERT INTO cuda_sync VALUES (?, ?,?,?,?)",
           INT(convert_id(converter, "cuda_sync")), ROW(converter, number), INT(kind),
           INT_IF(has_stream, target.stream), INT_IF(has_event, target.event));
}

/* `address` is 0 if it is unknown, and the size with it. */
static void write_memory(struct converter *converter, uint32_t number, bool is_free,
                         enum memory_kind kind, int64_t address, int64_t bytes)
{
    static const char *const kinds[] = {
        [MEMORY_PINNED] = "pinned", [MEMORY_DEVICE] = "device", [MEMORY_MANAGED] = "managed"};
    DB_RUN(converter->out, "INSERT INTO cuda_memory VALUES (?, ?,?,?,?,?)",
           INT(convert_id(converter, "cuda_memory")), ROW(converter, number), INT(is_free),
           TEXT(is_free ? NULL : kinds[kind]), REF(address), INT_IF(address && !is_free, bytes));
}

/* False if the export has none: it takes --cuda-memory-usage. */
static bool convert_allocations(struct converter *converter)
{
    bool has_any = false;
    sqlite3_stmt *row =
        DB_QUERY(converter->in,
                 "SELECT correlationId, memoryOperationType, memKind, address, bytes "
                 "FROM allocations WHERE process = ? AND memKind < ? ORDER BY 1",
                 INT(converter->subject->key), INT(NSYS_STATIC));
    while (db_next(converter->in, row)) {
        uint32_t number = cuda_calls_number(converter, row, 0);
        has_any = true;
        if (number)
            write_memory(converter, number, db_int(row, 1) != 0,
                         db_int(row, 2) == NSYS_PINNED    ? MEMORY_PINNED
                         : db_int(row, 2) == NSYS_MANAGED ? MEMORY_MANAGED
                                                          : MEMORY_DEVICE,
                         db_int(row, 3), db_int(row, 4));
    }
    return has_any;
}

void cuda_calls_write(struct converter *converter)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    struct target *targets = read_targets(converter);
    const bool has_sizes = convert_allocations(converter);
    converter->lacks |= has_sizes || !converter->cuda->len ? 0 : LACKS_ALLOCATIONS;
    uint32_t number = 0;
    EACH (const struct api_call, call, converter->cuda) {
        const struct rule *rule = rule_of(known, call->name);
        number++;
        DB_RUN(converter->out, "INSERT INTO cuda_call VALUES (?, ?,?,?, ?,?,?, ?,?,?)",
               ROW(converter, number), INT(convert_string(converter, call->name)),
               ROW(converter, call->stack), INT(call->thread), INT(call->start),
               INT_IF(!call->is_unfinished, call->end - call->start),
               INT_IF(!call->is_unfinished, call->result), ROW(converter, call->acc_event),
               REF(call->source), REF(call->destination));
        if (call->result)
            continue;
        if (rule->effect == SYNCHRONIZES ||
            (rule->effect == QUERIES && (targets[number].stream || targets[number].event)))
            write_sync(converter, number, rule->kind, targets[number]);
        else if (!has_sizes && (rule->effect == ALLOCATES || rule->effect == FREES))
            write_memory(converter, number, rule->effect == FREES, rule->kind, 0, 0);
    }
    g_free(targets);
}
