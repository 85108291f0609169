/* The arithmetic that the GPU does by warp votes, against counting byte by byte. */
#include "libtrace/probes/memory/bounds.h"
#include "libtrace/probes/memory/cost.h"
#include "tests/unit/unit.h"

#define MEMORY_BYTES 16384

struct request {
    unsigned lanes, width;
    lane_values addresses;
};

/* Strided, repeating or random, with all lanes, the first ones or any. */
static struct request random_request(GRand *random)
{
    const unsigned masks[] = {~0U, ~0U >> g_rand_int_range(random, 0, 32), g_rand_int(random) | 1};
    struct request request = {
        masks[g_rand_int_range(random, 0, 3)], 1U << g_rand_int_range(random, 0, 5), {{0}}};
    int start = g_rand_int_range(random, 0, 32);
    int stride = g_rand_int_range(random, -8, 31);
    int sharing = 1 << g_rand_int_range(random, 0, 3);
    for (int lane = 0; lane < WARP_LANES; lane++) {
        int element = stride < 0 ? g_rand_int_range(random, 0, -stride * 40)
                                 : start + lane / sharing * stride;
        request.addresses.of[lane] = (uint64_t)element * request.width;
    }
    return request;
}

/* Marks the units of memory that some lanes touch, and returns how many there are. */
static unsigned touch(const struct request *request, unsigned lanes, unsigned unit,
                      bool touched[MEMORY_BYTES])
{
    unsigned count = 0;
    memset(touched, 0, MEMORY_BYTES);
    for (int lane = 0; lane < WARP_LANES; lane++) {
        for (unsigned byte = 0; lanes >> lane & 1 && byte < request->width; byte++) {
            bool *place = &touched[(request->addresses.of[lane] + byte) / unit];
            count += !*place;
            *place = true;
        }
    }
    return count;
}

TEST(sectors_agree_with_counting_bytes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    static bool touched[MEMORY_BYTES];
    for (int round = 0; round < 3000; round++) {
        struct request request = random_request(random);
        struct cost cost = global_cost(request.lanes, request.addresses, request.width);
        unsigned bytes = touch(&request, request.lanes, 1, touched);
        assert_int_equal(cost.bytes, bytes);
        assert_int_equal(cost.actual, touch(&request, request.lanes, SECTOR_BYTES, touched));
        assert_int_equal(cost.ideal, (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES);
        assert_in_range(cost.excess, 0, cost.actual - cost.ideal);
        if (bytes == request.width * warp_count(request.lanes))
            assert_int_equal(cost.excess, cost.actual - cost.ideal);
    }
}

TEST(wavefronts_agree_with_counting_each_bank_s_words)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    static bool touched[MEMORY_BYTES];
    for (int round = 0; round < 3000; round++) {
        struct request request = random_request(random);
        unsigned size = MIN(WARP_LANES, 128 / request.width);
        struct cost wanted = {0};
        for (unsigned first = 0; first < WARP_LANES; first += size) {
            unsigned group = request.lanes & (~0U >> (WARP_LANES - size)) << first;
            unsigned words[SHARED_BANKS] = {0};
            unsigned most = 0;
            wanted.ideal += touch(&request, group, BANK_BYTES, touched) > 0;
            for (int word = 0; word < MEMORY_BYTES / BANK_BYTES; word++) {
                words[word % SHARED_BANKS] += touched[word];
                most = MAX(most, words[word % SHARED_BANKS]);
            }
            wanted.actual += most;
        }
        struct cost cost =
            shared_cost(request.lanes, request.addresses, request.width, ACCESS_STORE);
        assert_int_equal(cost.actual, wanted.actual);
        assert_int_equal(cost.ideal, wanted.ideal);
        assert_in_range(
            shared_cost(request.lanes, request.addresses, request.width, ACCESS_LOAD).ideal, 1,
            cost.ideal);
    }
}

TEST(a_broadcast_is_free_to_load_and_not_to_update)
{
    lane_values same = {{0}};
    assert_int_equal(global_cost(~0U, same, 8).actual, 1);
    assert_int_equal(shared_cost(~0U, same, 8, ACCESS_LOAD).actual, 1);
    assert_int_equal(shared_cost(~0U, same, 16, ACCESS_LOAD).actual, 2);
    assert_int_equal(shared_cost(~0U, same, 4, ACCESS_ATOMIC).actual, WARP_LANES);
}

TEST(an_access_with_any_byte_outside_the_allocations_is_out_of_bounds)
{
    static const struct extent extents[] = {{16, 32}, {32, 40}, {64, 70}, {100, 101}};
    for (uint64_t count = 0; count <= G_N_ELEMENTS(extents); count++) {
        for (uint64_t address = 0; address < 128; address += 4) {
            bool is_inside = false;
            for (uint64_t i = 0; i < count; i++)
                is_inside |= address >= extents[i].start && address + 4 <= extents[i].end;
            assert_int_equal(distance_out_of_bounds(extents, count, address, 4) == 0, is_inside);
        }
    }
    assert_int_equal(distance_out_of_bounds(extents, 4, 44, 4), 1 + 4);
    assert_int_equal(distance_out_of_bounds(extents, 4, 56, 4), 1 + 8);
}

SUITE(cost, CASE(sectors_agree_with_counting_bytes),
      CASE(wavefronts_agree_with_counting_each_bank_s_words),
      CASE(a_broadcast_is_free_to_load_and_not_to_update),
      CASE(an_access_with_any_byte_outside_the_allocations_is_out_of_bounds));
