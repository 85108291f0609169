#include "libtrace/core/spool/key_cache.h"

#include <stdatomic.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/core/recorder.h"

#define BUCKETS 4096
#define WAYS 8

static _Atomic uint64_t known[BUCKETS][WAYS];
static atomic_bool used;

uint64_t key_of_bytes(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed) | UINT64_C(1) << 63;
}

bool key_cache_has(uint64_t key)
{
    for (int way = 0; way < WAYS; way++)
        if (atomic_load_explicit(&known[key % BUCKETS][way], memory_order_relaxed) == key)
            return true;
    return false;
}

void key_cache_add(uint64_t key)
{
    _Atomic uint64_t *bucket = known[key % BUCKETS];
    uint64_t way = 0;
    while (way < WAYS && bucket[way])
        way++;
    used = true;
    bucket[way < WAYS ? way : key / BUCKETS % WAYS] = key;
}

void key_cache_clear(void)
{
    if (atomic_exchange(&used, false)) /* a shell forks often and has nothing to clear */
        memset(known, 0, sizeof known);
}

uint64_t warptrace_name(const char *text)
{
    if (!text)
        return 0;
    size_t length = strnlen(text, RECORD_MAX_TAIL);
    struct name_record record = {key_of_bytes(text, length, RECORD_NAME)};
    if (!key_cache_has(record.key) &&
        warptrace_emit(RECORD_NAME, &record, sizeof record, text, length))
        key_cache_add(record.key);
    return record.key;
}
