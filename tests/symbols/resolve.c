/* Usage: resolve FILE
 *
 * Reads hexadecimal addresses in the file, and prints the importer's frames for each, in the form
 * of `addr2line -a -f -i`. If debug data could not be read, that goes to the standard error. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/base/arrays.h"
#include "tools/import/symbols/symbols.h"

static struct symbols *open_any_build(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    const struct file_stamp stamp = file_stamp_of(&file);
    struct module_record record = {.is_stamp = true, .build_id_size = sizeof stamp};
    memcpy(record.build_id, &stamp, sizeof stamp);
    return symbols_open(path, &record);
}

int main(int argc, char **argv)
{
    struct symbols *symbols = argc == 2 ? open_any_build(argv[1]) : NULL;
    if (!symbols) {
        fputs("usage: resolve ELF-FILE <ADDRESSES\n", stderr);
        return 2;
    }
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    for (char text[32]; fgets(text, sizeof text, stdin);) {
        const uint64_t address = strtoull(text, NULL, 16);
        symbols_resolve(symbols, address, g_array_set_size(frames, 0));
        printf("0x%016" PRIx64 "\n", address);
        EACH (const struct frame, frame, frames)
            printf("%s\n%s:%d\n", frame->function ? frame->function : "??",
                   frame->file ? frame->file : "??", frame->line);
    }
    if (symbols_problem(symbols))
        fprintf(stderr, "%s\n", symbols_problem(symbols));
    symbols_close(symbols);
    return 0;
}
