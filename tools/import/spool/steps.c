#include "tools/import/spool/steps.h"

#define BLOCK_STEPS 1024
#define STEP_WORDS (sizeof(struct request_step) / sizeof(uint64_t))

/* In a block, a step is a mask of the words that differ from the step before, and those words. */
typedef uint16_t word_mask;
_Static_assert(STEP_WORDS <= 8 * sizeof(word_mask), "a bit for each word");

union packable {
    struct request_step step;
    uint64_t words[STEP_WORDS];
};

struct steps {
    struct db *db;
    GArray *newest; /* union packable; they are in no block yet */
    uint8_t packed[BLOCK_STEPS * (sizeof(word_mask) + sizeof(union packable))];
};

struct block {        /* a block that is being read */
    int64_t time, id; /* the time of `next`, and the id of the block's row */
    union packable next;
    size_t at, size;
    uint8_t packed[];
};

struct steps *steps_new(struct writer *writer)
{
    struct steps *steps = pool_keep(writer->pool, g_new(struct steps, 1), g_free);
    steps->db = writer->db;
    steps->newest = POOL_ARRAY(writer->pool, union packable);
    db_execute(writer->db,
               "CREATE TEMP TABLE step_block (id INTEGER PRIMARY KEY, time INTEGER, steps BLOB);"
               "CREATE INDEX temp.step_block_by_time ON step_block (time)");
    return steps;
}

static int64_t time_of(const struct request_step *step)
{
    return step->kind == STEP_ACTIVE || step->kind == STEP_PERSISTENT ? step->end : step->start;
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE(time_of(a), time_of(b));
}

static void write_block(struct steps *steps)
{
    if (!steps->newest->len)
        return;
    array_order(steps->newest, by_time); /* stable */
    const union packable *before = &(const union packable){.words = {0}};
    uint8_t *end = steps->packed;
    EACH (const union packable, each, steps->newest) {
        word_mask mask = 0;
        uint8_t *head = end;
        end += sizeof mask;
        for (size_t i = 0; i < STEP_WORDS; i++) {
            if (each->words[i] != before->words[i]) {
                mask |= 1U << i;
                end = mempcpy(end, &each->words[i], sizeof *each->words);
            }
        }
        memcpy(head, &mask, sizeof mask);
        before = each;
    }
    DB_RUN(steps->db, "INSERT INTO temp.step_block (time, steps) VALUES (?, ?)",
           INT(time_of(&g_array_index(steps->newest, union packable, 0).step)),
           BLOB(steps->packed, end - steps->packed));
    g_array_set_size(steps->newest, 0);
}

void steps_add(struct steps *steps, const struct request_step *step)
{
    g_array_append_vals(steps->newest, step, 1);
    if (steps->newest->len == BLOCK_STEPS)
        write_block(steps);
}

/* Unpacks the next step. Returns false at the end of the block. */
static bool advance(struct block *block)
{
    word_mask mask;
    if (block->at >= block->size)
        return false;
    memcpy(&mask, block->packed + block->at, sizeof mask);
    block->at += sizeof mask;
    for (size_t i = 0; i < STEP_WORDS; i++) {
        if (mask >> i & 1) {
            memcpy(&block->next.words[i], block->packed + block->at, sizeof(uint64_t));
            block->at += sizeof(uint64_t);
        }
    }
    block->time = time_of(&block->next.step);
    return true;
}

/* Returns NULL after the last row. */
static struct block *read_block(struct db *db, sqlite3_stmt *row)
{
    if (!db_next(db, row))
        return NULL;
    const void *packed = sqlite3_column_blob(row, 1);
    const size_t size = packed ? (size_t)sqlite3_column_bytes(row, 1) : 0;
    struct block *block = g_malloc(sizeof *block + size);
    *block = (struct block){.id = db_int(row, 0), .size = size};
    if (packed)
        memcpy(block->packed, packed, size);
    else
        db_fail(db, "out of memory");
    advance(block);
    return block;
}

static int by_next_step(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    const struct block *left = a;
    const struct block *right = b;
    return left->time != right->time ? COMPARE(left->time, right->time)
                                     : COMPARE(left->id, right->id);
}

/* Returns NULL if there is none. */
static struct block *take_first(GSequence *blocks)
{
    if (g_sequence_is_empty(blocks))
        return NULL;
    struct block *block = g_sequence_get(g_sequence_get_begin_iter(blocks));
    g_sequence_remove(g_sequence_get_begin_iter(blocks));
    return block;
}

/* Merges the blocks. Each is read only when the block before it has begun. */
void steps_replay(struct steps *steps, void (*take)(void *state, const struct request_step *step),
                  void *state)
{
    write_block(steps);
    sqlite3_stmt *row =
        db_bind(steps->db, "SELECT id, steps FROM temp.step_block ORDER BY time, id", NULL, 0);
    GSequence *open = g_sequence_new(NULL);
    struct block *latest = read_block(steps->db, row);
    for (struct block *block = latest; block; block = take_first(open)) {
        if (block == latest && (latest = read_block(steps->db, row)))
            g_sequence_insert_sorted(open, latest, by_next_step, NULL);
        const struct block *second =
            g_sequence_is_empty(open) ? NULL : g_sequence_get(g_sequence_get_begin_iter(open));
        bool has_more;
        do
            take(state, &block->next.step);
        while ((has_more = advance(block)) && (!second || by_next_step(block, second, NULL) < 0));
        if (has_more)
            g_sequence_insert_sorted(open, block, by_next_step, NULL);
        else
            g_free(block);
    }
    g_sequence_free(open);
}
