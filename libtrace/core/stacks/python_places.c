#include "libtrace/core/stacks/python_places.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/spool/key_cache.h"
#include "libtrace/format/utf8.h"

#define PLACES_BYTES (32 << 20) /* only the pages that are used take memory */
#define PLACE_BYTES_MIN 128
#define INDEX_SLOTS (2 * PLACES_BYTES / PLACE_BYTES_MIN) /* so the index is at most half full */

struct place {
    uint64_t fingerprint;
    int32_t line;
    uint32_t size; /* of the texts */
    char texts[];  /* the function and the file in UTF-8, each ended by a NUL */
};

static struct {
    _Atomic uint32_t index[INDEX_SLOTS]; /* offsets in `bytes`, or 0 */
    _Alignas(struct place) char bytes[PLACES_BYTES];
} * _Atomic table;
static _Atomic uint64_t bytes_used = sizeof(struct place);

static char directory[PATH_MAX]; /* with a final slash, or empty */

void python_places_note_directory(void)
{
    const bool is_known = getcwd(directory, sizeof directory - 1) && directory[0] == '/';
    const size_t length = is_known ? strlen(directory) : 0;
    directory[length] = length > 1 ? '/' : '\0';
}

bool python_places_start(void)
{
    void *memory = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    table = memory == MAP_FAILED ? NULL : memory;
    return table;
}

void *python_places_find(uint64_t fingerprint)
{
    uint32_t offset;
    for (uint64_t slot = fingerprint; (offset = table->index[slot % INDEX_SLOTS]); slot++)
        if (((struct place *)&table->bytes[offset])->fingerprint == fingerprint)
            return &table->bytes[offset];
    return NULL;
}

static uint32_t character_at(struct python_text text, size_t at)
{
    return text.width == 1   ? ((const uint8_t *)text.characters)[at]
           : text.width == 2 ? ((const uint16_t *)text.characters)[at]
                             : ((const uint32_t *)text.characters)[at];
}

/* Writes the text with a NUL, as far as `end`, and returns its size. With a NULL `out` it only
 * counts. Python keeps a byte of a file name that it could not decode as a character from U+DC80
 * on. */
static size_t encode(struct python_text text, char *out, const char *end)
{
    size_t size = 0;
    for (size_t i = 0; i <= text.length; i++) {
        const uint32_t code = i < text.length ? character_at(text, i) : 0;
        char bytes[UTF8_BYTES_MAX] = {(char)code};
        const size_t count = code >= 0xdc80 && code <= 0xdcff ? 1 : utf8_encode(code, bytes);
        for (size_t byte = 0; out && byte < count && out + size + byte < end; byte++)
            out[size + byte] = bytes[byte];
        size += count;
    }
    return size;
}

void *python_places_add(uint64_t fingerprint, struct python_text function, struct python_text file,
                        int line)
{
    const bool is_relative =
        file.length && character_at(file, 0) != '/' && character_at(file, 0) != '<';
    const size_t function_size = encode(function, NULL, NULL);
    const size_t file_start = function_size + (is_relative ? strlen(directory) : 0);
    const size_t size = file_start + encode(file, NULL, NULL);
    const size_t needed = (sizeof(struct place) + size + 7) / 8 * 8;
    const size_t taken = needed < PLACE_BYTES_MIN ? PLACE_BYTES_MIN : needed;
    const uint64_t offset = atomic_fetch_add(&bytes_used, taken);
    if (offset + taken > PLACES_BYTES)
        return NULL;
    struct place *place = (struct place *)&table->bytes[offset];
    *place = (struct place){fingerprint, line, (uint32_t)size};
    encode(function, place->texts, place->texts + function_size);
    memcpy(place->texts + function_size, directory, file_start - function_size);
    encode(file, place->texts + file_start, place->texts + size);
    uint32_t empty = 0;
    for (uint64_t slot = fingerprint; !atomic_compare_exchange_strong(
             &table->index[slot % INDEX_SLOTS], &empty, (uint32_t)offset);
         slot++)
        empty = 0;
    return place;
}

size_t python_places_emit_for(void *const *addresses, size_t count)
{
    for (; table && count > 0; count--) {
        const struct place *place = addresses[count - 1];
        if ((uintptr_t)place - (uintptr_t)table->bytes >= PLACES_BYTES)
            break;
        const struct python_frame_record record = {(uintptr_t)place, place->line};
        const uint64_t key =
            key_of_bytes(&record.address, sizeof record.address, RECORD_PYTHON_FRAME);
        if (!key_cache_has(key) &&
            warptrace_emit(RECORD_PYTHON_FRAME, &record, sizeof record, place->texts, place->size))
            key_cache_add(key);
    }
    return count;
}
