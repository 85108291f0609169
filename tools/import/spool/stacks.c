/* Imports call stacks: collects modules and raw addresses, and resolves them at the end. */
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/fortran.h"
#include "tools/import/symbols/modules.h"
#include "tools/import/symbols/source_lines.h"

struct raw_stack {
    int64_t id;
    uint64_t modules_known;
    GArray *addresses;   /* NULL while undefined */
    GPtrArray *resolved; /* the arrays of frames at those addresses, which `modules` owns */
};

struct stacks {
    struct modules *modules;
    GHashTable *by_key;
    GHashTable *strings; /* row ids, by interned text */
    GPtrArray *raw;
    int64_t last_stack, last_frame;
};

static void free_raw(gpointer data)
{
    struct raw_stack *stack = data;
    g_clear_pointer(&stack->addresses, g_array_unref);
    g_clear_pointer(&stack->resolved, g_ptr_array_unref);
    g_free(stack);
}

static void start(struct importer *importer)
{
    importer->stacks = g_new(struct stacks, 1);
    *importer->stacks = (struct stacks){.modules = modules_new(),
                                        .by_key = g_hash_table_new(NULL, NULL),
                                        .strings = g_hash_table_new(NULL, NULL),
                                        .raw = g_ptr_array_new_with_free_func(free_raw)};
}

static struct raw_stack *raw_stack(struct stacks *stacks, uint64_t key)
{
    struct raw_stack *stack = g_hash_table_lookup(stacks->by_key, AS_POINTER(key));
    if (!stack) {
        stack = g_new0(struct raw_stack, 1);
        stack->id = ++stacks->last_stack;
        g_ptr_array_add(stacks->raw, stack);
        g_hash_table_insert(stacks->by_key, AS_POINTER(key), stack);
    }
    return stack;
}

int64_t stack_of_key(struct importer *importer, uint64_t key)
{
    return key ? raw_stack(importer->stacks, key)->id : 0;
}

static void on_stack(struct importer *importer, const struct record *record)
{
    const struct stack_record *body = record->body;
    struct raw_stack *stack = raw_stack(importer->stacks, body->key);
    if (!stack->addresses) {
        stack->modules_known = body->modules_known;
        stack->addresses = g_array_append_vals(ARRAY_OF(uint64_t), record->tail,
                                               record->head.tail_size / sizeof(uint64_t));
    }
}

static void on_module(struct importer *importer, const struct record *record)
{
    g_autofree char *path = g_strndup(record->tail, record->head.tail_size);
    struct module_record module = *(const struct module_record *)record->body;
    module.build_id_size = MIN(module.build_id_size, BUILD_ID_MAX);
    modules_add(importer->stacks->modules, &module, path);
    if (module.is_executable && !importer->build_id) {
        GString *hex = g_string_new(NULL);
        for (int i = 0; i < module.build_id_size; i++)
            g_string_append_printf(hex, "%02x", module.build_id[i]);
        importer->build_id = g_string_free(hex, FALSE);
    }
}

/* As string_of_text, but it reads a text only once, since C++ names are long. */
static int64_t string_of_interned(struct importer *importer, const char *text)
{
    int64_t id = AS_NUMBER(g_hash_table_lookup(importer->stacks->strings, text));
    if (text && !id) {
        id = string_of_text(importer, text);
        g_hash_table_insert(importer->stacks->strings, (gpointer)text, AS_POINTER(id));
    }
    return id;
}

static void write_frame(struct importer *importer, int64_t stack, int64_t depth,
                        const struct frame *frame)
{
    const int64_t id = ++importer->stacks->last_frame;
    const char *source =
        frame->is_user ? source_line(frame->file, frame->line, importer->source_date) : NULL;
    DB_RUN(importer->db, "INSERT INTO frame VALUES (?,?,?, ?,?,?, ?,?,?, ?)", INT(id), INT(stack),
           INT(depth), REF(string_of_interned(importer, frame->function)),
           REF(string_of_interned(importer, frame->file)), REF(frame->line),
           REF(string_of_interned(importer, frame->module)), INT(frame->address),
           INT(frame->is_user), REF(string_of_interned(importer, source)));
}

static void write_stack(struct importer *importer, int64_t id, GArray *frames)
{
    fortran_mend_lines(frames, importer->source_date);
    int blamed = frames_blame(frames);
    int64_t first_frame = importer->stacks->last_frame + 1;
    for (guint depth = 0; depth < frames->len; depth++)
        write_frame(importer, id, depth, &g_array_index(frames, struct frame, depth));
    struct frame site =
        blamed < 0 ? (struct frame){0} : g_array_index(frames, struct frame, blamed);
    g_autofree char *function = site.function ? g_utf8_make_valid(site.function, -1) : NULL;
    g_autofree char *file = site.file ? g_utf8_make_valid(site.file, -1) : NULL;
    g_autofree char *library = frames_library(frames);
    DB_RUN(importer->db, "INSERT INTO stack VALUES (?, ?,?,?, ?,?, ?)", INT(id), TEXT(function),
           TEXT(file), REF(site.line), INT_IF(blamed >= 0, first_frame + blamed),
           INT_IF(blamed >= 0, importer->stacks->last_frame), TEXT(library));
}

int64_t stack_of_frames(struct importer *importer, GArray *frames)
{
    /* GCC gives device code the path from its command line, but host code the directory too. */
    EACH (struct frame, frame, frames)
        if (frame->file && !g_path_is_absolute(frame->file))
            frame->file = modules_complete_path(importer->stacks->modules, frame->file);
    int64_t id = ++importer->stacks->last_stack;
    write_stack(importer, id, frames);
    return id;
}

static void resolve_stack(struct stacks *stacks, struct raw_stack *stack)
{
    modules_load_until(stacks->modules, stack->modules_known);
    stack->resolved = g_ptr_array_sized_new(stack->addresses->len);
    EACH (const uint64_t, after_call, stack->addresses) {
        GArray *frames = modules_resolve(stacks->modules, *after_call - 1);
        if (!frames)
            continue;
        g_ptr_array_add(stack->resolved, frames);
        EACH (struct frame, frame, frames)
            frame_classify(frame);
    }
    g_clear_pointer(&stack->addresses, g_array_unref);
}

static int by_modules_known(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct raw_stack *const *)a)->modules_known,
                   (*(struct raw_stack *const *)b)->modules_known);
}

static void resolve_stacks(struct stacks *stacks)
{
    g_autoptr(GPtrArray) defined = g_ptr_array_new();
    EACH_POINTER (struct raw_stack, stack, stacks->raw)
        if (stack->addresses)
            g_ptr_array_add(defined, stack);
    g_ptr_array_sort(defined, by_modules_known);
    EACH_POINTER (struct raw_stack, stack, defined)
        resolve_stack(stacks, stack);
}

static void write_stacks(struct importer *importer)
{
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    EACH_POINTER (const struct raw_stack, stack, importer->stacks->raw) {
        if (!stack->resolved)
            continue;
        g_array_set_size(frames, 0);
        EACH_POINTER (const GArray, at_address, stack->resolved)
            g_array_append_vals(frames, at_address->data, at_address->len);
        write_stack(importer, stack->id, frames);
    }
}

static void note_problems(struct importer *importer)
{
    g_autoptr(GPtrArray) problems = modules_problems(importer->stacks->modules);
    EACH_POINTER (const char, problem, problems) {
        g_autofree char *text = g_utf8_make_valid(problem, -1);
        import_note(importer, "import", "%s", text);
    }
}

static void finish(struct importer *importer)
{
    struct stacks *stacks = importer->stacks;
    resolve_stacks(stacks);
    write_stacks(importer);
    note_problems(importer);
    modules_free(stacks->modules);
    g_hash_table_destroy(stacks->by_key);
    g_hash_table_destroy(stacks->strings);
    g_ptr_array_unref(stacks->raw);
    g_free(stacks);
}

static const struct handler handlers[] = {
    {RECORD_STACK, sizeof(struct stack_record), on_stack},
    {RECORD_MODULE, sizeof(struct module_record), on_module},
    {0},
};

const struct part stacks_part = {start, finish, handlers};
