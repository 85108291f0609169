/* The look-ups of addresses, on random overlapping ranges, against a search through all of them. */
#include "tests/unit/unit.h"
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/modules.h"
#include "tools/import/symbols/ranges.h"

#define COUNT 60
#define SPACE 400

static GArray *random_ranges(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GArray *ranges = ARRAY_OF(struct range);
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint64_t start = g_rand_int_range(random, 1, SPACE);
        const uint64_t size = g_rand_int_range(random, 0, i % 10 ? 15 : 150);
        g_array_append_val(ranges, ((struct range){start, start + size, i, i * 7 % COUNT + 1, 0}));
    }
    return ranges;
}

/* The range that ranges_find must give, among those whose priority is at most `limit`. */
static const struct range *highest_at(const GArray *ranges, uint64_t address, uint32_t limit)
{
    const struct range *best = NULL;
    EACH (const struct range, range, ranges)
        if (range->start <= address && address < range->end && range->priority <= limit &&
            (!best || range->priority > best->priority))
            best = range;
    return best;
}

TEST(the_range_with_the_highest_priority_is_found)
{
    for (guint32 seed = 0; seed < 20; seed++) {
        g_autoptr(GArray) ranges = random_ranges(seed);
        ranges_sort(ranges);
        for (uint64_t address = 0; address < 2 * SPACE; address++)
            assert_ptr_equal(ranges_find(ranges, address), highest_at(ranges, address, COUNT));
    }
}

static const char *path_of(const struct range *range)
{
    return interned("/absent/lib%u.so", range->index % 5);
}

static void check_modules(struct modules *modules, const GArray *ranges, uint32_t ordinal)
{
    modules_load_until(modules, ordinal);
    for (uint64_t address = 0; address < 2 * SPACE; address++) {
        const struct range *wanted = highest_at(ranges, address, ordinal);
        const GArray *frames = modules_resolve(modules, address);
        assert_int_equal(frames != NULL, wanted != NULL);
        if (frames && wanted) {
            const struct frame *frame = &g_array_index(frames, struct frame, 0);
            assert_string_equal(frame->module, path_of(wanted));
            assert_int_equal(frame->address, address - wanted->start);
        }
    }
}

TEST(an_address_belongs_to_the_last_module_that_was_loaded_there)
{
    for (guint32 seed = 0; seed < 5; seed++) {
        g_autoptr(GArray) ranges = random_ranges(seed);
        struct modules *modules = modules_new();
        EACH (const struct range, range, ranges) {
            const struct module_record record = {.bias = range->start,
                                                 .start = range->start,
                                                 .end = range->end,
                                                 .ordinal = range->priority};
            modules_add(modules, &record, path_of(range));
        }
        for (uint32_t ordinal = 0; ordinal <= COUNT; ordinal++)
            check_modules(modules, ranges, ordinal);
        g_autoptr(GPtrArray) problems = modules_problems(modules);
        assert_int_equal(problems->len, 5); /* one for each file, however often it was loaded */
        modules_free(modules);
    }
}

SUITE(addresses, CASE(the_range_with_the_highest_priority_is_found),
      CASE(an_address_belongs_to_the_last_module_that_was_loaded_there));
