#include "tools/output/view/marks.h"

#define NUMBER_BYTES_MAX 10
#define MARK_NUMBERS_MAX 9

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

static int64_t take(struct mark_reader *reader)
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
    return (uint64_t)CLAMP(number, 0, MARK_TIME_MAX);
}

void mark_write(struct mark_writer *writer, const struct mark *mark)
{
    uint8_t packed[MARK_NUMBERS_MAX * NUMBER_BYTES_MAX];
    int64_t start = CLAMP(mark->start, writer->time, MARK_TIME_MAX);
    unsigned flags = (mark->count > 1 ? IS_BUNDLE : 0) | (mark->from ? HAS_FROM : 0) |
                     (mark->to ? HAS_TO : 0) | (mark->bytes > 0 ? HAS_BYTES : 0);
    uint8_t *at = put(packed, (uint64_t)mark->label << FLAG_BITS | flags);
    at = put(at, (uint64_t)(start - writer->time));
    at = put(at, (uint64_t)(CLAMP(mark->end, start, MARK_TIME_MAX) - start));
    if (flags & IS_BUNDLE)
        at = put(put(at, mark->count), bounded(mark->busy_ns));
    if (flags & HAS_FROM)
        at = put(put(at, mark->from), bounded(mark->lead_ns));
    if (flags & HAS_TO)
        at = put(at, mark->to);
    if (flags & HAS_BYTES)
        at = put(at, bounded(mark->bytes));
    g_byte_array_append(writer->bytes, packed, (guint)(at - packed));
    writer->time = start;
    writer->count++;
}

bool mark_read(struct mark_reader *reader, struct mark *mark)
{
    if (reader->at == reader->end)
        return false;
    int64_t head = take(reader);
    reader->time += take(reader);
    *mark =
        (struct mark){.start = reader->time, .label = (uint32_t)(head >> FLAG_BITS), .count = 1};
    mark->busy_ns = take(reader);
    mark->end = mark->start + mark->busy_ns;
    if (head & IS_BUNDLE) {
        mark->count = (uint32_t)take(reader);
        mark->busy_ns = take(reader);
    }
    if (head & HAS_FROM) {
        mark->from = (uint32_t)take(reader);
        mark->lead_ns = take(reader);
    }
    if (head & HAS_TO)
        mark->to = (uint32_t)take(reader);
    if (head & HAS_BYTES)
        mark->bytes = take(reader);
    return true;
}
