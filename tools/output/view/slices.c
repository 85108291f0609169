#include "tools/output/view/slices.h"

#define NUMBER_BYTES_MAX 10
#define SLICE_NUMBERS_MAX 9

enum {
    IS_BUNDLE = 1,
    HAS_FROM = 2,
    HAS_TO = 4,
    HAS_BYTES = 8,
    FLAG_BITS = 4
};

static uint8_t *put(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static int64_t take(struct slice_reader *reader)
{
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *reader->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)number;
    }
}

void number_write(GByteArray *bytes, uint64_t number)
{
    uint8_t packed[NUMBER_BYTES_MAX];
    g_byte_array_append(bytes, packed, (guint)(put(packed, number) - packed));
}

static uint64_t bounded(int64_t number)
{
    return (uint64_t)CLAMP(number, 0, SLICE_TIME_MAX);
}

void slice_write(struct slice_writer *writer, const struct slice *slice)
{
    uint8_t packed[SLICE_NUMBERS_MAX * NUMBER_BYTES_MAX];
    int64_t start = CLAMP(slice->start, writer->time, SLICE_TIME_MAX);
    unsigned flags = (slice->count > 1 ? IS_BUNDLE : 0) | (slice->from ? HAS_FROM : 0) |
                     (slice->to ? HAS_TO : 0) | (slice->bytes > 0 ? HAS_BYTES : 0);
    uint8_t *at = put(packed, (uint64_t)slice->label << FLAG_BITS | flags);
    at = put(at, (uint64_t)(start - writer->time));
    at = put(at, (uint64_t)(CLAMP(slice->end, start, SLICE_TIME_MAX) - start));
    if (flags & IS_BUNDLE)
        at = put(put(at, slice->count), bounded(slice->busy_ns));
    if (flags & HAS_FROM)
        at = put(put(at, slice->from), bounded(slice->lead_ns));
    if (flags & HAS_TO)
        at = put(at, slice->to);
    if (flags & HAS_BYTES)
        at = put(at, bounded(slice->bytes));
    g_byte_array_append(writer->bytes, packed, (guint)(at - packed));
    writer->time = start;
    writer->count++;
}

bool slice_read(struct slice_reader *reader, struct slice *slice)
{
    if (reader->at == reader->end)
        return false;
    int64_t head = take(reader);
    reader->time += take(reader);
    *slice =
        (struct slice){.start = reader->time, .label = (uint32_t)(head >> FLAG_BITS), .count = 1};
    slice->busy_ns = take(reader);
    slice->end = slice->start + slice->busy_ns;
    if (head & IS_BUNDLE) {
        slice->count = (uint32_t)take(reader);
        slice->busy_ns = take(reader);
    }
    if (head & HAS_FROM) {
        slice->from = (uint32_t)take(reader);
        slice->lead_ns = take(reader);
    }
    if (head & HAS_TO)
        slice->to = (uint32_t)take(reader);
    if (head & HAS_BYTES)
        slice->bytes = take(reader);
    return true;
}
