/* Gives each call a stack, from the Python functions and the operators that were open around it,
 * and writes the ranges.
 *
 * A call without a Python function of the user's gets a description as its place. That is made of
 * its operator, the operator before that one, and the range around it. */
#include "tools/base/texts.h"
#include "tools/import/kineto/recording.h"
#include "tools/import/kineto/source.h"

#define FRAMES_MAX 256 /* of each kind; a deeper stack keeps its innermost ones */
#define CALLERS_MAX 64 /* threads that call backward() */
#define BACKWARD_PREFIX "autograd::engine::evaluate_function: "

struct open_span {
    int64_t end; /* first, for open_intervals */
    int64_t start;
    const struct span_name *name;
    /* Of this span and all around it: */
    uint64_t path; /* a hash of the names */
    bool has_user_code, runs_backward;
};

struct thread {
    const GArray *spans; /* or NULL */
    uint32_t id;
    guint next;
    /* The latest two outermost operators that have started GPU work. */
    struct open_span working, working_before;
};

struct placer {
    struct recording *recording;
    GHashTable *threads;
    GPtrArray *callers; /* the threads that ever call backward() */
    GHashTable *open;   /* stacks of struct open_span, by thread and kind */
    GHashTable *places; /* ids of stacks, by the hash of a struct place_key */
    GHashTable *blanks; /* the names of ranges without their numbers */
};

/* What the calls with one stack have in common. */
struct place_key {
    uint64_t python, operators;
    const char *subject; /* without an operator: the kernel or the call */
    const char *before, *range;
    uint64_t is_launch, is_pytorchs;
};

static int outer_first(gconstpointer a, gconstpointer b)
{
    const struct host_span *left = a, *right = b;
    return left->start != right->start ? COMPARE(left->start, right->start)
                                       : COMPARE(right->end, left->end);
}

static GArray *open_spans(struct placer *placer, uint32_t thread, enum span_kind kind, int64_t time)
{
    return open_intervals(placer->open, (uint64_t)kind << 32 | thread, sizeof(struct open_span),
                          time);
}

static const struct open_span *span_at(const GArray *open, guint depth)
{
    return depth < open->len ? &g_array_index(open, struct open_span, open->len - 1 - depth) : NULL;
}

/* Returns how many spans of its kind are open around it. */
static guint open_span(struct placer *placer, uint32_t thread, const struct host_span *span)
{
    GArray *open = open_spans(placer, thread, span->name->kind, span->start);
    const struct open_span outer = open->len ? *span_at(open, 0) : (struct open_span){0};
    const uint64_t path[] = {outer.path, (uintptr_t)span->name};
    const struct open_span inner = {span->end,
                                    span->start,
                                    span->name,
                                    HASH_OF(path),
                                    outer.has_user_code || span->name->frame.owner == OWNER_USER,
                                    outer.runs_backward || span->name->runs_backward};
    g_array_append_val(open, inner);
    return open->len - 1;
}

/* The result is a part of the name. */
static const char *operator_name(const char *name)
{
    return g_str_has_prefix(name, BACKWARD_PREFIX) ? name + strlen(BACKWARD_PREFIX) : name;
}

/* An operator's "Call stack" has the lines that made the calls, innermost first. */
static void add_call_stack(GArray *frames, const char *call_stack)
{
    g_auto(GStrv) names = g_strsplit_set(call_stack, ";\n", -1);
    for (guint i = 0; names[i] && i < FRAMES_MAX; i++) {
        const struct frame frame = python_frame_of(g_strstrip(names[i]));
        if (*names[i])
            g_array_append_val(frames, frame);
    }
}

/* The frames of both kinds of span, innermost first. A call outside all operators still comes from
 * PyTorch, and gets a frame that says so. */
static GArray *frames_of(const GArray *python, const GArray *operators)
{
    GArray *frames = ARRAY_OF(struct frame);
    struct frame native = {
        .module = PYTORCH_MODULE, .owner = OWNER_RUNTIME, .has_no_address = true};
    const char *call_stack = NULL;
    if (!operators->len)
        g_array_append_val(frames, native);
    for (guint functions = 0, others = 0;;) {
        const struct open_span *function =
            functions < FRAMES_MAX ? span_at(python, functions) : NULL;
        const struct open_span *other = others < FRAMES_MAX ? span_at(operators, others) : NULL;
        if (function && (!other || function->start > other->start)) {
            g_array_append_val(frames, function->name->frame);
            functions++;
        } else if (other) {
            native.function = other->name->text;
            call_stack = call_stack ? call_stack : other->name->call_stack;
            g_array_append_val(frames, native);
            others++;
        } else {
            break;
        }
    }
    if (call_stack && !python->len)
        add_call_stack(frames, call_stack);
    return frames;
}

/* The outermost operator inside the blamed frame. The profiler's other spans, such as a region of
 * torch.compile, count only if no operator is there, and then the innermost does. */
static const char *label_of(const GArray *frames, int blamed)
{
    const char *label = NULL;
    for (guint depth = 0; depth < (blamed < 0 ? frames->len : (guint)blamed); depth++) {
        const struct frame *frame = &g_array_index(frames, struct frame, depth);
        const char *name = frame->is_python ? NULL : frame->function;
        if (name && (!label || strstr(name, "::") || strstr(name, "Backward")))
            label = operator_name(name);
    }
    return label;
}

static const char *in_words(const struct place_key *key, const char *label)
{
    g_autoptr(GString) words = g_string_new(!label && key->is_launch ? "the launch of " : "");
    const char *subject = label ? label : key->subject;
    append_name(words, subject, strlen(subject));
    if (key->before)
        append_name(g_string_append(words, " after "), key->before, strlen(key->before));
    if (key->range) {
        append_name(g_string_append(words, " in \""), key->range, strlen(key->range));
        g_string_append_c(words, '"');
    }
    return intern(words->str);
}

/* The profiler waits for the GPU when it stops. */
static bool is_profilers_call(const GArray *frames, int blamed)
{
    bool is = false;
    for (guint depth = 0; depth < (blamed < 0 ? frames->len : (guint)blamed); depth++)
        is |= python_is_profiler(&g_array_index(frames, struct frame, depth));
    return is;
}

static uint32_t write_place(struct placer *placer, const struct place_key *key,
                            const GArray *python, const GArray *operators)
{
    g_autoptr(GArray) frames = frames_of(python, operators);
    int blamed = frames_blame(frames);
    const char *label = label_of(frames, blamed);
    struct frame own = {.is_user = true, .has_no_address = true};
    if (!label && is_profilers_call(frames, blamed)) {
        own.source = intern("the PyTorch profiler itself");
        g_array_insert_val(frames, blamed = 0, own);
    } else if (blamed < 0) {
        own.source = in_words(key, label);
        blamed = (int)g_array_append_val(frames, own)->len - 1;
    }
    return (uint32_t)writer_labelled_stack(&placer->recording->writer, 0, frames, blamed,
                                           key->is_pytorchs ? "libtorch" : NULL, label);
}

static void advance(struct placer *placer, struct thread *thread, int64_t time)
{
    const struct host_span *span;
    while (thread->spans && thread->next < thread->spans->len &&
           (span = &g_array_index(thread->spans, struct host_span, thread->next))->start <= time) {
        if (span->end > time)
            open_span(placer, thread->id, span);
        thread->next++;
    }
}

/* Autograd's thread runs no code of the user's. Its calls get the Python functions of the thread
 * that waits in backward(), if exactly one does. */
static const GArray *functions_around(struct placer *placer, const struct cuda_call *call,
                                      int64_t time, const struct open_span *outer)
{
    const GArray *own = open_spans(placer, call->thread, SPAN_PYTHON, time);
    if (!outer || !g_str_has_prefix(outer->name->text, BACKWARD_PREFIX) ||
        (own->len && span_at(own, 0)->has_user_code))
        return own;
    const GArray *found = NULL;
    int waiting = 0;
    EACH_POINTER (struct thread, caller, placer->callers) {
        advance(placer, caller, call->start);
        const GArray *open = open_spans(placer, caller->id, SPAN_PYTHON, call->start);
        if (open->len && span_at(open, 0)->runs_backward && !waiting++)
            found = open;
    }
    return waiting == 1 ? found : own;
}

/* A step of the profiler's schedule says nothing about a place. */
static const char *range_words(struct placer *placer, const struct open_span *range)
{
    if (!range || g_str_has_prefix(range->name->text, KINETO_STEP_PREFIX))
        return NULL;
    const char *blank = TABLE_GET(placer->blanks, range->name);
    if (!blank)
        TABLE_SET(placer->blanks, range->name, blank = without_numbers(range->name->text));
    return blank;
}

/* The clocks of calls and spans differ a little. So the middle of a call decides where it is. */
static void place_call(struct placer *placer, struct cuda_call *call)
{
    struct thread *thread = table_entry(placer->threads, call->thread, sizeof *thread);
    const int64_t time = call->start + (call->end - call->start) / 2;
    advance(placer, thread, time);
    const GArray *operators = open_spans(placer, call->thread, SPAN_OPERATOR, time);
    const struct open_span *range = span_at(open_spans(placer, call->thread, SPAN_RANGE, time), 0);
    const struct open_span *inner = span_at(operators, 0);
    const struct open_span *outer = span_at(operators, operators->len - 1);
    const GArray *python = functions_around(placer, call, time, outer);
    const struct gpu_work *work = recording_work_of(placer->recording, call);
    const struct kernel_name *kernel = work && work->kind == GPU_KERNEL ? work->kernel : NULL;
    if (work && outer && (outer->start != thread->working.start || !thread->working.name)) {
        thread->working_before = thread->working;
        thread->working = *outer;
    }
    const struct open_span *before =
        outer && outer->start == thread->working.start ? &thread->working_before : &thread->working;
    const bool names_before = call->type->function->role != FUNCTION_LAUNCH && before->name &&
                              (!range || before->start >= range->start);
    const bool names_kernel = kernel && !work->graph_node;
    const struct place_key key = {python->len ? span_at(python, 0)->path : 0,
                                  inner ? inner->path : 0,
                                  inner && !python->len ? NULL
                                  : names_kernel        ? kernel->brief
                                                        : call->type->function->name,
                                  names_before ? operator_name(before->name->text) : NULL,
                                  range_words(placer, range),
                                  names_kernel,
                                  (kernel && kernel->is_pytorchs) ||
                                      (inner && g_str_has_prefix(inner->name->text, "aten::"))};
    call->stack = (uint32_t)TABLE_NUMBER(placer->places, HASH_OF(key));
    if (!call->stack)
        TABLE_SET(placer->places, HASH_OF(key),
                  call->stack = write_place(placer, &key, python, operators));
}

/* The time in the profiler's own functions is overhead, unless they run other code: an operator, or
 * a function of the user's. */
static void find_overheads(struct recording *recording, const GArray *spans)
{
    const struct host_span *profiler = NULL;
    EACH (const struct host_span, span, spans) {
        if (profiler && span->start >= profiler->end)
            g_array_append_vals(recording->overheads, g_steal_pointer(&profiler), 1);
        if (span->name->kind == SPAN_OPERATOR || span->name->frame.owner == OWNER_USER)
            profiler = NULL;
        else if (!profiler && span->name->is_profiler)
            profiler = span;
    }
    if (profiler)
        g_array_append_vals(recording->overheads, profiler, 1);
}

static void write_ranges(struct placer *placer, uint32_t thread, const GArray *spans)
{
    struct recording *recording = placer->recording;
    EACH (const struct host_span, span, spans)
        if (span->name->kind == SPAN_RANGE)
            WRITE(&recording->writer, nvtx_event,
                  .name = writer_string(&recording->writer, span->name->text), .thread = thread,
                  .depth = open_span(placer, thread, span),
                  .start_ns = span->start + recording->shift,
                  .duration_ns = span->end - span->start);
}

static bool calls_backward(const GArray *spans)
{
    EACH (const struct host_span, span, spans)
        if (span->name->runs_backward)
            return true;
    return false;
}

static int by_number(gconstpointer a, gconstpointer b)
{
    return COMPARE(AS_NUMBER(a), AS_NUMBER(b));
}

void places_write(struct recording *recording)
{
    g_autoptr(GPtrArray) pool = POOL_NEW();
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    struct placer placer = {recording,
                            pool_table(pool, g_free),
                            callers,
                            POOL_ARRAY_TABLE(pool),
                            pool_table(pool, NULL),
                            pool_table(pool, NULL)};
    g_autoptr(GList) threads = g_list_sort(g_hash_table_get_keys(recording->spans), by_number);
    for (const GList *each = threads; each; each = each->next) {
        const uint32_t id = (uint32_t)AS_NUMBER(each->data);
        GArray *spans = TABLE_GET(recording->spans, id);
        g_array_sort(spans, outer_first);
        struct thread *thread = table_entry(placer.threads, id, sizeof *thread);
        *thread = (struct thread){spans, .id = id};
        if (calls_backward(spans) && callers->len < CALLERS_MAX)
            g_ptr_array_add(callers, thread);
        write_ranges(&placer, id, spans);
        find_overheads(recording, spans);
    }
    g_hash_table_remove_all(placer.open);
    EACH (struct cuda_call, call, recording->calls)
        place_call(&placer, call);
}
