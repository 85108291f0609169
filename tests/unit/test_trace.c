/* Sites, filters and the matching of messages, on made-up rows. These are no recordings. */
#include "tests/unit/unit.h"
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/timeline/timeline.h"
#include "tools/trace/channels.h"
#include "tools/trace/process_filter.h"

static const struct process lone_process = {.file = "", .rank = -1, .end = 1000};

static void finish(struct db *db)
{
    assert_true(db_check(db, NULL));
    db_abandon(db);
}

static int64_t put_text(struct db *db, const char *text)
{
    return DB_PUT(db, string, .text = text);
}

#define CALL(timeline, index) (&g_array_index((timeline)->calls, struct call, index))

TEST(rows_find_their_calls_when_apis_interleave_and_ids_have_holes)
{
    struct db *db = db_create(NULL);
    const int64_t copy = DB_PUT(db, function, .name = "cudaMemcpy");
    const int64_t send = DB_PUT(db, function, .name = "MPI_Send", .domain = DOMAIN_MPI);
    const int64_t unknown = DB_PUT(db, function, .name = "cudaFree", .domain = 99);
    DB_PUT(db, api_call, 3, send, .start_ns = 300, .duration_ns = 10);
    DB_PUT(db, api_call, 4, copy, .start_ns = 200, .duration_ns = 10, .source = 16);
    DB_PUT(db, api_call, 90, unknown, .start_ns = 400, .duration_ns = 10);
    DB_PUT(db, api_call, 4000000000, send, .start_ns = 100, .duration_ns = 10);
    DB_PUT(db, copy, .call = 4, .start_ns = 205, .duration_ns = 1);
    DB_PUT(db, comm_op, .domain = DOMAIN_MPI, .post_call = 4000000000, .done_call = 3);
    DB_PUT(db, comm_op, .domain = DOMAIN_MPI, .post_call = 3, .done_call = 5);
    struct timeline *timeline = timeline_read(db, &lone_process, NULL);
    const struct work *work = &g_array_index(timeline->work, struct work, 0);
    const struct message *messages = &g_array_index(timeline->messages, struct message, 0);
    assert_ptr_equal(CALL(timeline, 1), work->call);
    assert_int_equal(16, work->copy->source);
    assert_true(messages[0].post == 1 && messages[0].done == 3);
    assert_true(messages[1].post == 3 && messages[1].done == 0);
    assert_int_equal(CALL_OTHER, CALL(timeline, 3)->kind);
    timeline_free(timeline);
    finish(db);
}

/* The range "step" is open from 100 to 200. The kernel "a" is launched inside it and runs after
 * it. The kernel "b" is launched before it and runs inside it. Each has an OpenACC construct. */
static struct db *with_two_launches(void)
{
    struct db *db = db_create(NULL);
    DB_PUT(db, nvtx_event, .name = put_text(db, "step"), .start_ns = 100, .duration_ns = 100);
    for (int id = 1; id <= 2; id++) {
        const int64_t name = put_text(db, id == 1 ? "a" : "b");
        const int64_t launched = id == 1 ? 150 : 50;
        DB_PUT(db, shape, id, .name = name, .short_name = name);
        DB_PUT(db, acc_event, id, .root = id, .start_ns = launched - 1);
        DB_PUT(db, api_call, id, .start_ns = launched, .acc_event = id);
        DB_PUT(db, kernel, id, .call = id, .shape = id, .start_ns = launched + 100);
        DB_PUT(db, copy, id, .call = id, .start_ns = launched + 100);
        DB_PUT(db, comm_op, id, .kind = POST_COLLECTIVE, .post_call = id);
    }
    return db;
}

#define APPEND_SHOWN(table, is_shown) \
    DB_EACH (db, table, row, 0)       \
        if (is_shown)                 \
    g_string_append_printf(shown, " " #table "%d", (int)row.id)

static void assert_shown(const char *wanted, struct filter filter)
{
    struct db *db = with_two_launches();
    filter.whole.runs[PASS_TIMELINE] = &(struct run){0};
    g_autoptr(ProcessFilter) own = process_filter_new(&filter, db, &lone_process);
    g_autoptr(GString) shown = g_string_new(NULL);
    APPEND_SHOWN(kernel, filter_shows_kernel(own, &row));
    APPEND_SHOWN(copy, filter_shows_transfer(own, row.call, row.start_ns));
    APPEND_SHOWN(api_call, filter_shows_call(own, &row));
    APPEND_SHOWN(acc_event, filter_shows_acc_event(own, &row));
    APPEND_SHOWN(comm_op, filter_shows_comm_op(own, &row));
    APPEND_SHOWN(nvtx_event, filter_shows_time(own, row.start_ns));
    assert_string_equal(wanted, shown->str);
    finish(db);
}

TEST(each_filter_shows_its_rows)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(patterns, "st*");
    g_hash_table_add(names, (gpointer)intern("b"));
    assert_shown(" kernel1 copy1 api_call1 acc_event1 comm_op1 nvtx_event1",
                 (struct filter){.options.ranges = patterns});
    assert_shown(" kernel2 copy2 api_call1 comm_op1",
                 (struct filter){.options = {.has_time = true, .from_ns = 150, .until_ns = 250}});
    assert_shown(" kernel2 api_call2 acc_event2 comm_op2",
                 (struct filter){.options.kernels = patterns, .kernel_names = names});
    assert_shown("", (struct filter){.options = {.ranges = patterns, .kernels = patterns},
                                     .kernel_names = names});
}

struct made_end {
    uint32_t tag;
    char name; /* also its place in the order of posting */
};

static int by_name(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct made_end *)a)->name, ((const struct made_end *)b)->name);
}

static void append_message(void *text, const struct matched_message *message)
{
    g_string_append_printf(text, " %c%c", ((const struct made_end *)message->send)->name,
                           ((const struct made_end *)message->receive)->name);
}

static void append_collective(void *text, GArray *ends)
{
    g_string_append_c(text, ' ');
    EACH (const struct made_end, end, ends)
        g_string_append_c(text, end->name);
}

/* Rank 1 has the ends in capitals. */
static const struct {
    char name;
    enum post_kind kind;
    int comm, number;
    enum domain domain;
} made_ends[] = {
    {'b', POST_SEND, 0, 5, DOMAIN_MPI},       {'a', POST_SEND, 0, 5, DOMAIN_MPI},
    {'c', POST_SEND, 0, 5, DOMAIN_MPI},       {'d', POST_SEND, 0, 6, DOMAIN_MPI},
    {'e', POST_SEND, 7, 6, DOMAIN_MPI},       {'f', POST_COLLECTIVE, 0, 2, DOMAIN_MPI},
    {'g', POST_COLLECTIVE, 0, 1, DOMAIN_MPI}, {'A', POST_RECV, 0, 6, DOMAIN_MPI},
    {'B', POST_RECV, 0, 5, DOMAIN_MPI},       {'C', POST_RECV, 0, 5, DOMAIN_MPI},
    {'D', POST_RECV, 7, 6, DOMAIN_CUDA},      {'E', POST_COLLECTIVE, 0, 2, DOMAIN_MPI}};

static void assert_matches(const char *wanted, struct process second)
{
    struct run run = {.processes = ARRAY_OF(struct process)};
    g_array_append_val(run.processes, (struct process){0});
    g_array_append_val(run.processes, second);
    struct channels *channels = channels_new(&run);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int rank = 1; rank >= 0; rank--) {
        struct process_ends ends =
            process_ends_new(run_leader(&run) + rank, sizeof(struct made_end));
        for (size_t i = 0; i < G_N_ELEMENTS(made_ends); i++) {
            struct comm_op_row op = {.domain = made_ends[i].domain,
                                     .kind = made_ends[i].kind,
                                     .comm = made_ends[i].comm,
                                     .peer = 1 - rank,
                                     .tag = made_ends[i].number,
                                     .ordinal = made_ends[i].number};
            struct channel_key key;
            assert_true(channel_key_of(&op, rank, &key));
            if (g_ascii_isupper(made_ends[i].name) == rank)
                process_ends_add(&ends, key, op.kind, &(struct made_end){0, made_ends[i].name});
        }
        process_ends_sort(&ends, by_name);
        channels_add(channels, &ends);
        channels_match_messages(channels, append_message, text);
    }
    channels_match_collectives(channels, append_collective, text);
    assert_string_equal(wanted, text->str);
    channels_free(channels);
    g_array_unref(run.processes);
}

TEST(messages_match_in_order_of_posting_unless_that_order_is_unknown)
{
    assert_matches(" aB bC dA g Ef", (struct process){.rank = 1});
    assert_matches(" dA g Ef", (struct process){.rank = 1, .dropped = 1});
    assert_matches("", (struct process){.rank = 0}); /* two jobs in one run */
}

TEST(a_settled_channel_leaves_no_balance)
{
    g_autoptr(GHashTable) balances = channel_balances_new();
    struct channel_key sent;
    struct channel_key received;
    assert_true(channel_key_of(&(struct comm_op_row){.kind = POST_SEND, .peer = 1}, 0, &sent));
    assert_true(channel_key_of(&(struct comm_op_row){.kind = POST_RECV}, 1, &received));
    channel_balances_add(balances, sent, 2);
    channel_balances_add(balances, received, -1);
    assert_int_equal(1, ((struct channel_balance *)g_hash_table_lookup(balances, &sent))->open);
    channel_balances_add(balances, received, -1);
    assert_int_equal(0, g_hash_table_size(balances));
    assert_false(channel_key_of(&(struct comm_op_row){.peer = DB_NULL}, 0, &sent));
}

SUITE(trace, CASE(rows_find_their_calls_when_apis_interleave_and_ids_have_holes),
      CASE(each_filter_shows_its_rows),
      CASE(messages_match_in_order_of_posting_unless_that_order_is_unknown),
      CASE(a_settled_channel_leaves_no_balance));
