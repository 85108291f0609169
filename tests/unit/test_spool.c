#include "tests/unit/made_spool.h"
#include "tests/unit/unit.h"
#include "tools/import/spool/import.h"

#define RECORDS 12
#define SEGMENT_BYTES (sizeof(struct segment) + record_size(sizeof(struct nvtx_record), 0))

static void count_record(void *count, const struct record *record)
{
    assert_int_equal(record->head.type, RECORD_NVTX);
    ++*(size_t *)count;
}

static size_t read_back(const struct made_spool *spool, struct spool_outcome *outcome)
{
    size_t count = 0;
    assert_true(spool_read(spool->path, &spool->header, count_record, &count, outcome, NULL));
    return count;
}

static void make_marks(struct made_spool *spool)
{
    made_start(spool);
    for (int i = 0; i < RECORDS; i++)
        MADE(spool, 1, RECORD_NVTX, nvtx_record, .time = i + 1, .kind = NVTX_MARK);
    made_end(spool);
}

TEST(a_log_cut_at_any_byte_gives_its_whole_records)
{
    struct made_spool spool;
    struct spool_outcome outcome;
    make_marks(&spool);
    for (size_t size = sizeof spool.header; size <= spool.log->len; size++) {
        made_write(&spool, size);
        assert_int_equal(read_back(&spool, &outcome),
                         MIN((size - sizeof spool.header) / SEGMENT_BYTES, RECORDS));
        assert_int_equal(outcome.exited, size == spool.log->len);
        assert_int_equal(spool_has_ended(spool.path), outcome.exited);
    }
    made_clear(&spool);
}

TEST(damage_at_any_byte_costs_one_segment_and_is_counted)
{
    struct made_spool spool;
    struct spool_outcome outcome;
    make_marks(&spool);
    for (size_t at = sizeof spool.header; at < sizeof spool.header + RECORDS * SEGMENT_BYTES;
         at++) {
        spool.log->data[at] ^= 0x10;
        made_write(&spool, spool.log->len);
        spool.log->data[at] ^= 0x10;
        assert_int_equal(read_back(&spool, &outcome), RECORDS - 1);
        assert_int_equal(outcome.damaged, 1);
    }
    made_clear(&spool);
}

TEST(a_damaged_or_newer_header_is_refused_and_the_spool_is_kept)
{
    struct made_spool spool;
    make_marks(&spool);
    const size_t places[] = {offsetof(struct spool_header, run),
                             offsetof(struct spool_header, version)};
    const char *const words[] = {"header is damaged", "install a newer"};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GError) error = NULL;
        spool.log->data[places[i]]++;
        made_write(&spool, spool.log->len);
        assert_false(import_in_place(spool.path, &error));
        assert_non_null(strstr(error->message, words[i]));
        assert_true(g_file_test(spool.path, G_FILE_TEST_EXISTS));
    }
    made_clear(&spool);
}

/* Checksums are right here, so the nonsense reaches the handlers. */
TEST(records_of_random_bytes_import)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 30; round++) {
        struct made_spool spool;
        made_start(&spool);
        for (int i = 0; i < 400; i++) {
            uint32_t words[128];
            for (size_t j = 0; j < G_N_ELEMENTS(words); j++)
                words[j] = g_rand_int_range(random, 0, 30) > round
                               ? (uint32_t)g_rand_int_range(random, 0, j % 2 ? 1 : 5)
                               : g_rand_int(random);
            made_add(&spool, i % 2, g_rand_int_range(random, 1, RECORD_TYPE_COUNT + 2), words,
                     i % 10 ? 400 : 8, words + 100, g_rand_int_range(random, 0, 100));
        }
        made_import(&spool);
        assert_string_equal(made_query(&spool, "PRAGMA integrity_check"), "ok");
        assert_string_equal(made_query(&spool, "SELECT complete, dropped > 0 FROM processes"),
                            "0|1");
        made_clear(&spool);
    }
}

SUITE(spool, CASE(a_log_cut_at_any_byte_gives_its_whole_records),
      CASE(damage_at_any_byte_costs_one_segment_and_is_counted),
      CASE(a_damaged_or_newer_header_is_refused_and_the_spool_is_kept),
      CASE(records_of_random_bytes_import));
