#include "tests/unit/unit.h"
#include "tools/base/groups.h"

struct large_group {
    struct group_key key;
    char bytes[4096];
};

TEST(a_group_may_be_larger_than_the_first_of_its_table)
{
    static const char zeros[sizeof(struct large_group)];
    SCOPED(groups) groups = {0};
    (void)GROUP(struct group_key, &groups, NULL, NULL, 1);
    const struct large_group *large = GROUP(struct large_group, &groups, NULL, NULL, 2);
    assert_memory_equal(large->bytes, zeros, sizeof large->bytes);
}

SUITE(groups, CASE(a_group_may_be_larger_than_the_first_of_its_table));
