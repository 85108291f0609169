/* Imports call stacks: collects modules and raw addresses, and resolves them at the end. */
#include "tools/base/texts.h"
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/fortran.h"
#include "tools/import/symbols/modules.h"
#include "tools/import/symbols/python.h"

struct raw_stack {
    int64_t modules_known; /* the sort key */
    int64_t id;
    GArray *addresses;
};

struct stacks_part {
    struct modules *modules;
    GHashTable *ids;     /* by key */
    GHashTable *defined; /* the addresses, by key */
    GArray *raw;
    GHashTable *python_frames; /* struct frame, by the address that stands for it */
};

static void start(struct importer *importer)
{
    GPtrArray *pool = importer->pool;
    importer->stacks = POOL_STRUCT(pool, struct stacks_part,
                                   pool_keep(pool, modules_new(), (GDestroyNotify)modules_free),
                                   pool_table(pool, NULL), POOL_ARRAY_TABLE(pool),
                                   POOL_ARRAY(pool, struct raw_stack), pool_table(pool, g_free));
}

int64_t stack_of_key(struct importer *importer, uint64_t key)
{
    int64_t id = TABLE_NUMBER(importer->stacks->ids, key);
    if (key && !id)
        TABLE_SET(importer->stacks->ids, key, id = RESERVE_ID(importer->writer, stack));
    return id;
}

static void on_stack(struct importer *importer, const struct record *record)
{
    const struct stack_record *body = record->body;
    if (!body->key || TABLE_GET(importer->stacks->defined, body->key))
        return;
    struct raw_stack stack = {(int64_t)body->modules_known, stack_of_key(importer, body->key),
                              table_array(importer->stacks->defined, body->key, sizeof(uint64_t))};
    g_array_append_vals(stack.addresses, record->tail, record->head.tail_size / sizeof(uint64_t));
    g_array_append_val(importer->stacks->raw, stack);
}

static void on_module(struct importer *importer, const struct record *record)
{
    g_autofree char *path = g_strndup(record->tail, record->head.tail_size);
    struct module_record module = *(const struct module_record *)record->body;
    module.build_id_size = MIN(module.build_id_size, BUILD_ID_MAX);
    modules_add(importer->stacks->modules, &module, path);
    if (module.is_executable && !importer->writer->process.build_id) {
        g_autoptr(GString) hex = g_string_new(NULL);
        for (int i = 0; i < module.build_id_size; i++)
            g_string_append_printf(hex, "%02x", module.build_id[i]);
        importer->writer->process.build_id = intern(hex->str);
    }
}

static void on_python_frame(struct importer *importer, const struct record *record)
{
    const struct python_frame_record *body = record->body;
    const char *texts = record->tail;
    const size_t split = strnlen(texts, record->head.tail_size) + 1;
    if (split > record->head.tail_size) {
        importer->lost++;
        return;
    }
    g_autofree char *function = g_utf8_make_valid(texts, -1);
    g_autofree char *file = g_strndup(texts + split, record->head.tail_size - split);
    const struct frame frame =
        python_frame(intern(function), intern(file), (int)CLAMP(body->line, 0, INT_MAX));
    TABLE_SET(importer->stacks->python_frames, body->address, copy_of(&frame, sizeof frame));
}

static int64_t write_stack(struct importer *importer, int64_t id, GArray *frames,
                           const char *library)
{
    fortran_correct_lines(frames, importer->source_date);
    const int blamed = frames_blame(frames);
    EACH (struct frame, frame, frames)
        if (frame->is_user && !frame->source)
            frame->source = source_line(frame->file, frame->line, importer->source_date);
    return writer_stack(importer->writer, id, frames, blamed,
                        library ? library : frames_library(frames));
}

int64_t stack_of_frames(struct importer *importer, GArray *frames)
{
    /* GCC gives device code the path from its command line, but host code the directory too. */
    EACH (struct frame, frame, frames)
        if (frame->file && !g_path_is_absolute(frame->file))
            frame->file = modules_complete_path(importer->stacks->modules, frame->file);
    return write_stack(importer, 0, frames, python_classify_kernel(frames));
}

static const struct frame *python_frame_at(const struct importer *importer, uint64_t address)
{
    return TABLE_GET(importer->stacks->python_frames, address);
}

/* Fills `python` with the Python frames of the stack. */
static void list_python_frames(const struct importer *importer, const struct raw_stack *stack,
                               GArray *python)
{
    g_array_set_size(python, 0);
    EACH (const uint64_t, address, stack->addresses) {
        const struct frame *frame = python_frame_at(importer, *address);
        if (frame)
            g_array_append_vals(python, frame, 1);
    }
}

/* Gives each Python frame its owner and its text once, since thousands of stacks may share it. */
static void complete_python_frames(const struct importer *importer, GArray *python)
{
    g_autoptr(GPtrArray) frames = table_values(importer->stacks->python_frames);
    struct python_program program = {0};
    for (guint i = 0; frames->len && i < importer->stacks->raw->len; i++) {
        list_python_frames(importer, &g_array_index(importer->stacks->raw, struct raw_stack, i),
                           python);
        python_program_note(&program, python);
    }
    python_program_adopt(&program, frames);
    EACH_POINTER (struct frame, frame, frames)
        if (frame->owner == OWNER_USER)
            frame->source = source_line(frame->file, frame->line, importer->source_date);
}

static void finish(struct importer *importer)
{
    struct modules *modules = importer->stacks->modules;
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    g_autoptr(GArray) python = ARRAY_OF(struct frame);
    complete_python_frames(importer, python);
    g_array_sort(importer->stacks->raw, by_int64);
    EACH (const struct raw_stack, stack, importer->stacks->raw) {
        g_array_set_size(python, 0);
        modules_load_until(modules, (uint64_t)stack->modules_known);
        EACH (const uint64_t, after_call, stack->addresses) {
            const struct frame *frame = python_frame_at(importer, *after_call);
            const GArray *at_address = frame ? NULL : modules_resolve(modules, *after_call - 1);
            if (frame)
                g_array_append_vals(python, frame, 1);
            if (at_address)
                g_array_append_vals(frames, at_address->data, at_address->len);
        }
        python_join(frames, python);
        write_stack(importer, stack->id, frames, NULL);
        g_array_set_size(frames, 0);
    }
    g_autoptr(GPtrArray) problems = modules_problems(modules);
    EACH_POINTER (const char, problem, problems)
        writer_note(importer->writer, NOTE_IMPORT, "import", "%s", problem);
}

static const struct handler handlers[] = {
    HANDLER(RECORD_STACK, on_stack),
    HANDLER(RECORD_MODULE, on_module),
    HANDLER(RECORD_PYTHON_FRAME, on_python_frame),
    {0},
};

const struct part stacks_part = {start, finish, .handlers = handlers};
