/* Turns Nsight's backtraces into stacks. They have functions, but no lines. Their addresses
 * are those of the running process, and mean nothing once it has gone. */
#include "tools/base/texts.h"
#include "tools/import/nsys/converter.h"
#include "tools/import/symbols/demangle.h"

#define FRAMES_MAX 256

const char *callchain_function(const char *symbol)
{
    if (!symbol)
        return NULL;
    g_autofree char *name = demangle(symbol);
    g_autofree char *bare = name_without_signature(name);
    return intern(bare);
}

/* Nsight's own libraries, and its marks such as [Broken backtraces]. */
static bool is_nsights(const char *module)
{
    return !module || *module == '[' || strstr(module, "/target-linux-") ||
           strstr(module, "libToolsInjection") || strstr(module, "/libcupti");
}

GArray *callchain_read(struct converter *converter, const char *query, GHashTable *known,
                       int64_t id)
{
    const char *texts[FRAMES_MAX][2];
    size_t count = 0;
    EACH_ROW (converter, row, query, INT(id), INT(FRAMES_MAX)) {
        texts[count][0] = convert_text(converter, row, 0);
        texts[count][1] = convert_text(converter, row, 1);
        bool repeats = count && !texts[count][0] && !texts[count - 1][0] &&
                       texts[count][1] == texts[count - 1][1];
        count += !repeats && !is_nsights(texts[count][1]);
    }
    GArray *frames = table_array(known, count ? XXH3_64bits(texts, count * sizeof *texts) : 0,
                                 sizeof(struct frame));
    for (size_t i = frames->len; i < count; i++)
        g_array_append_val(frames, ((struct frame){callchain_function(texts[i][0]),
                                                   .module = texts[i][1], .has_no_address = true}));
    return frames;
}

int64_t callchain_write(struct converter *converter, GArray *frames)
{
    const int blamed = frames_blame(frames);
    return writer_stack(converter->writer, 0, frames, blamed, frames_library(frames));
}
