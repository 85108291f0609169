/* A libFuzzer target: any bytes after a valid header import into a sound database.
 *
 * The first byte says whether to mend the checksums, so that nonsense reaches the handlers, and
 * whether the same bytes also stand as a piece and as the tail. */
#include <stdlib.h>
#include <unistd.h>

#include "libtrace/format/spool.h"
#include "tools/db/db.h"
#include "tools/import/spool/import.h"

enum {
    MENDS_CHECKSUMS = 1,
    AS_PIECE = 2,
    AS_TAIL = 4
};

static void write_file(const char *path, const void *head, size_t head_size, const GByteArray *rest)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(head, 1, head_size, file) != head_size ||
        (rest->len && fwrite(rest->data, 1, rest->len, file) != rest->len) || fclose(file) != 0)
        abort();
}

static void mend_checksums(GByteArray *bytes)
{
    for (size_t at = 0; at + sizeof(struct segment) <= bytes->len; at += 8) {
        struct segment *segment = (struct segment *)(void *)(bytes->data + at);
        if (segment->magic == SEGMENT_MAGIC && segment->size <= bytes->len - at - sizeof *segment)
            segment->checksum = segment_checksum(segment, segment + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static union {
        struct tail_header header;
        char page[TAIL_HEADER_SIZE];
    } tail = {.header.magic = TAIL_MAGIC};
    static struct spool_header header = {
        .magic = SPOOL_MAGIC, .version = SPOOL_VERSION, .tail_path = "fuzz.tail"};
    if (size == 0)
        return 0;
    g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), data + 1, size - 1);
    if (data[0] & MENDS_CHECKSUMS)
        mend_checksums(bytes);
    header.checksum = spool_header_checksum(&header);
    write_file("fuzz.spool", &header, sizeof header, bytes);
    if (data[0] & AS_PIECE)
        write_file("fuzz.spool.1", "", 0, bytes);
    if (data[0] & AS_TAIL)
        write_file(header.tail_path, &tail, sizeof tail, bytes);
    if (!import_in_place("fuzz.spool", NULL))
        abort();
    struct db *db = db_open("fuzz.db");
    for (sqlite3_stmt *row = db_bind(db, "PRAGMA quick_check", NULL, 0); db_next(db, row);)
        if (strcmp(db_text(row, 0), "ok") != 0)
            abort();
    if (!db_close(db, NULL) || unlink("fuzz.db") != 0)
        abort();
    return 0;
}
