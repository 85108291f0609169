/* Gives each call a place, although the export has no lines.
 *
 * The analyses group calls by their place. Here that is a description, made of what stays the same
 * each time that a line runs: the call's name, the kernel next to it, and the NVTX range around it.
 * A backtrace adds the function. */
#include "tools/base/texts.h"
#include "tools/import/nsys/converter.h"
#include "tools/import/symbols/demangle.h"
#include "tools/timeline/timeline.h"

#define NAME_SHOWN 60 /* characters */

struct surroundings { /* hashed as bytes */
    const char *name, *kernel, *range;
    const char *manner, *direction, *relation, *neighbour;
};

struct spot {
    struct {
        const char *description;
        const GArray *chain;
        const struct acc_place *directive;
    } key;
    GArray *frames;
    int blamed;
    const char *library;
    uint32_t stack;
};

struct thread {
    const struct api_call *launch;  /* the latest */
    const char *name, *name_before; /* of the latest call, and the last that differs from it */
    GPtrArray *ranges;              /* that have begun; the innermost may have ended */
};

struct placer {
    struct converter *converter;
    GHashTable *threads, *descriptions, *spots;
    GHashTable *traced; /* by description: the spot of its backtraces, or NULL if they differ */
    guint next_range;
};

static void free_thread(gpointer data)
{
    g_ptr_array_unref(((struct thread *)data)->ranges);
    g_free(data);
}

static void free_spot(gpointer data)
{
    g_array_unref(((struct spot *)data)->frames);
    g_free(data);
}

static struct thread *thread_of(struct placer *placer, uint32_t id)
{
    struct thread *thread = g_hash_table_lookup(placer->threads, AS_POINTER(id));
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->ranges = g_ptr_array_new();
        g_hash_table_insert(placer->threads, AS_POINTER(id), thread);
    }
    return thread;
}

static const struct nvtx_range *innermost(GPtrArray *ranges, int64_t time)
{
    while (ranges->len && ((const struct nvtx_range *)ranges->pdata[ranges->len - 1])->end <= time)
        g_ptr_array_set_size(ranges, (int)ranges->len - 1);
    return ranges->len ? ranges->pdata[ranges->len - 1] : NULL;
}

static const struct nvtx_range *range_around(struct placer *placer, const struct api_call *call)
{
    const GArray *all = placer->converter->ranges;
    for (; placer->next_range < all->len; placer->next_range++) {
        struct nvtx_range *range = &g_array_index(all, struct nvtx_range, placer->next_range);
        if (range->start > call->start)
            break;
        GPtrArray *ranges = thread_of(placer, range->thread)->ranges;
        innermost(ranges, range->start);
        g_ptr_array_add(ranges, range);
    }
    return innermost(thread_of(placer, call->thread)->ranges, call->start);
}

static void append_name(GString *words, const char *name, size_t bytes)
{
    const glong length = g_utf8_strlen(name, (gssize)bytes);
    g_autofree char *shown = g_utf8_substring(name, 0, MIN(length, NAME_SHOWN));
    g_string_append_printf(words, "%s%s", shown, length > NAME_SHOWN ? "..." : "");
}

/* One line may serve all instances of a template, so a neighbour is named without its arguments. */
static const char *in_words(const struct surroundings *around)
{
    g_autoptr(GString) words = g_string_new(around->manner);
    g_string_append(words, around->kernel ? around->kernel : around->name);
    g_string_append(words, around->direction);
    if (around->neighbour) {
        g_string_append_printf(words, " %s ", around->relation);
        append_name(words, around->neighbour,
                    1 + strcspn(around->neighbour + !!*around->neighbour, "<"));
    }
    if (around->range) {
        append_name(g_string_append(words, " in \""), around->range, strlen(around->range));
        g_string_append_c(words, '"');
    }
    return intern(words->str);
}

/* A launch outside the call's range belongs to other code, and says nothing about the call. */
static const char *kernel_within(const struct api_call *launch, const struct nvtx_range *range)
{
    return launch && (!range || (launch->start >= range->start && launch->start < range->end))
               ? launch->kernel
               : NULL;
}

/* What prepares a kernel is named after the next one, so a loop's first round is like the rest. */
static void find_neighbour(struct surroundings *around, const struct api_call *call,
                           const char *last, const char *next)
{
    const bool prepares = call->bytes ? call->is_upload : strstr(call->name, "lloc") != NULL;
    const bool looks_ahead = next && (prepares || !last);
    around->manner = call->bytes && call->bytes < SMALL_COPY_BYTES ? "a small " : "";
    around->direction = !call->bytes || strstr(call->name, "to") ? ""
                        : call->is_upload                        ? " to the GPU"
                                                                 : " to the host";
    around->relation = looks_ahead ? "before" : "after";
    around->neighbour = looks_ahead ? next : last;
}

static const char *describe(struct placer *placer, const struct api_call *call,
                            const struct api_call *next_launch)
{
    struct thread *thread = thread_of(placer, call->thread);
    const struct nvtx_range *range = range_around(placer, call);
    struct surroundings around = {call->name, call->kernel, range ? range->name : NULL, "", "",
                                  NULL,       NULL};
    if (thread->name != call->name)
        *thread = (struct thread){thread->launch, call->name, thread->name, thread->ranges};
    if (call->directive && call->directive->description) {
        around.name = call->directive->description;
        around.kernel = NULL;
    } else if (call->kernel) {
        around.manner = call->launches_graph ? "the launch of the graph with " : "the launch of ";
    } else {
        find_neighbour(&around, call, kernel_within(thread->launch, range),
                       kernel_within(next_launch, range));
        around.neighbour = around.neighbour || range ? around.neighbour : thread->name_before;
    }
    thread->launch = call->kernel ? call : thread->launch;
    g_autoptr(GBytes) key = g_bytes_new_static(&around, sizeof around);
    const char *words = g_hash_table_lookup(placer->descriptions, key);
    if (!words) {
        words = in_words(&around);
        g_hash_table_insert(placer->descriptions, g_bytes_new(&around, sizeof around),
                            (gpointer)words);
    }
    return words;
}

static const struct frame *blamed_frame(const struct spot *spot)
{
    return &g_array_index(spot->frames, struct frame, spot->blamed);
}

/* nvcc launches a kernel through a host function of the same name, which is not the user's. */
static void blame(struct spot *spot, const char *kernel)
{
    spot->blamed = frames_blame(spot->frames);
    if (spot->blamed >= 0 && kernel && blamed_frame(spot)->function) {
        g_autofree char *brief = name_in_brief(blamed_frame(spot)->function);
        if (strcmp(brief, kernel) == 0)
            spot->blamed = frames_blame(g_array_remove_index(spot->frames, (guint)spot->blamed));
    }
    g_autofree char *library = frames_library(spot->frames);
    spot->library = intern(library);
}

/* Nsight takes backtraces only of slow calls. The others borrow their function, where all agree. */
static struct spot *make_spot(struct placer *placer, struct spot made, const char *kernel)
{
    const struct acc_place *directive = made.key.directive;
    const struct spot *like = g_hash_table_lookup(placer->traced, made.key.description);
    struct frame own = {.is_user = true};
    made.frames = ARRAY_OF(struct frame);
    made.blamed = -1;
    if (made.key.chain) {
        g_array_append_vals(made.frames, made.key.chain->data, made.key.chain->len);
        blame(&made, kernel);
    } else if (directive) {
        own = (struct frame){directive->function, directive->file, .line = directive->line,
                             .is_user = true};
    } else if (like) {
        own = *blamed_frame(like);
        made.library = like->library;
    }
    if (made.blamed < 0)
        made.blamed = (int)g_array_append_val(made.frames, own)->len - 1;
    made.stack = chains_write(placer->converter, made.frames, made.blamed, made.library,
                              own.file ? NULL : made.key.description);
    struct spot *spot = copy_of(&made, sizeof made);
    if (made.key.chain && !g_hash_table_contains(placer->traced, made.key.description))
        g_hash_table_insert(placer->traced, (gpointer)made.key.description, spot);
    else if (made.key.chain && like && blamed_frame(like)->function != blamed_frame(spot)->function)
        g_hash_table_insert(placer->traced, (gpointer)made.key.description, NULL);
    return spot;
}

static void place(struct placer *placer, struct api_call *call, const char *description,
                  const GArray *chain)
{
    const struct acc_place *directive =
        call->directive && (call->directive->file || call->directive->function) ? call->directive
                                                                                : NULL;
    struct spot wanted = {.key = {directive && directive->file ? NULL : description,
                                  directive ? NULL : chain, directive}};
    g_autoptr(GBytes) key = g_bytes_new_static(&wanted.key, sizeof wanted.key);
    struct spot *spot = g_hash_table_lookup(placer->spots, key);
    if (!spot) {
        spot = make_spot(placer, wanted, call->kernel);
        g_hash_table_insert(placer->spots, g_bytes_new(&wanted.key, sizeof wanted.key), spot);
    }
    call->stack = spot->stack;
}

void places_convert(struct converter *converter)
{
    const GDestroyNotify free_key = (GDestroyNotify)g_bytes_unref;
    struct placer placer = {converter,
                            g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, free_key, NULL),
                            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, free_key, free_spot),
                            g_hash_table_new(NULL, NULL),
                            0};
    struct chains *chains = chains_new(converter, "call_chains");
    g_autoptr(GPtrArray) all = convert_all_calls(converter);
    struct api_call **calls = (struct api_call **)all->pdata;
    const struct api_call **next_launches = g_new(const struct api_call *, all->len);
    const char **texts = g_new(const char *, all->len);
    for (guint i = all->len; i-- > 0;) {
        struct thread *thread = thread_of(&placer, calls[i]->thread);
        next_launches[i] = thread->launch;
        thread->launch = calls[i]->kernel ? calls[i] : thread->launch;
    }
    g_hash_table_remove_all(placer.threads);
    for (guint i = 0; i < all->len; i++) {
        texts[i] = describe(&placer, calls[i], next_launches[i]);
        if (calls[i]->chain != NO_CHAIN)
            place(&placer, calls[i], texts[i], chains_read(chains, calls[i]->chain));
    }
    for (guint i = 0; i < all->len; i++)
        if (calls[i]->chain == NO_CHAIN)
            place(&placer, calls[i], texts[i], NULL);
    g_free(next_launches);
    g_free(texts);
    chains_free(chains);
    g_hash_table_destroy(placer.threads);
    g_hash_table_destroy(placer.descriptions);
    g_hash_table_destroy(placer.spots);
    g_hash_table_destroy(placer.traced);
}
