#include "tools/trace/distributed/wire.h"

#include "tools/base/functions.h"
#include "tools/base/texts.h"
#include "tools/trace/shape.h"
#include "tools/trace/site.h"

struct wire wire_to_read(size_t size)
{
    return (struct wire){g_malloc(size), size, .is_reading = true};
}

void wire_rewind(struct wire *wire)
{
    wire->size = wire->at;
    wire->at = 0;
    wire->is_reading = true;
}

void wire_clear(struct wire *wire)
{
    g_free(wire->data);
    g_clear_pointer(&wire->numbers, g_hash_table_destroy);
    g_clear_pointer(&wire->objects, g_ptr_array_unref);
    *wire = (struct wire){0};
}

void *wire_bytes(struct wire *wire, void *bytes, size_t count)
{
    if (!count)
        return bytes;
    if (wire->is_reading) {
        g_assert(count <= wire->size - wire->at);
        memcpy(bytes, wire->data + wire->at, count);
    } else {
        if (count > wire->size - wire->at)
            wire->data = g_realloc(wire->data, wire->size = 2 * (wire->at + count));
        memcpy(wire->data + wire->at, bytes, count);
    }
    wire->at += count;
    return bytes;
}

void wire_array(struct wire *wire, GArray *array)
{
    const guint count = WIRED(wire, array->len);
    if (wire->is_reading)
        g_array_set_size(array, count);
    wire_bytes(wire, array->data, (size_t)count * g_array_get_element_size(array));
}

/* Each of these writes an object, or reads it and returns this process's copy. */

static const void *text_contents(struct wire *wire, const void *text)
{
    const size_t bytes = WIRED(wire, (size_t){text ? strlen(text) + 1 : 0});
    if (text)
        return wire_bytes(wire, (void *)text, bytes);
    wire->at += bytes;
    return intern(wire->data + wire->at - bytes);
}

static void wire_place(struct wire *wire, struct place *place)
{
    WIRE_POINTER(wire, AS_TEXT, place->function);
    WIRE_POINTER(wire, AS_TEXT, place->file);
    WIRE_POINTER(wire, AS_TEXT, place->source);
}

static const void *site_contents(struct wire *wire, const void *object)
{
    struct site site = object ? *(const struct site *)object : (struct site){0};
    WIRE(wire, site);
    WIRE_POINTER(wire, AS_TEXT, site.library);
    WIRE_POINTER(wire, AS_TEXT, site.array);
    wire_place(wire, &site.place);
    for (int i = 0; i < site.caller_count; i++)
        wire_place(wire, &site.callers[i]);
    return object ? object : site_share(&site);
}

static const void *shape_contents(struct wire *wire, const void *object)
{
    struct shape shape = object ? *(const struct shape *)object : (struct shape){0};
    WIRE(wire, shape);
    WIRE_POINTER(wire, AS_TEXT, shape.name);
    WIRE_POINTER(wire, AS_TEXT, shape.short_name);
    WIRE_POINTER(wire, AS_TEXT, shape.mangled_name);
    return object ? object : shape_share(&shape);
}

static const void *function_contents(struct wire *wire, const void *object)
{
    struct function function = object ? *(const struct function *)object : (struct function){0};
    WIRE(wire, function.domain);
    WIRE_POINTER(wire, AS_TEXT, function.name);
    return function_of(function.domain, function.name);
}

static const void *(*const contents[])(struct wire *,
                                       const void *) = {[AS_TEXT] = text_contents,
                                                        [AS_SITE] = site_contents,
                                                        [AS_SHAPE] = shape_contents,
                                                        [AS_FUNCTION] = function_contents};

static void write_shared(struct wire *wire, enum wire_type type, const void *object)
{
    if (!wire->numbers)
        wire->numbers = g_hash_table_new(NULL, NULL);
    uint32_t number = (uint32_t)AS_NUMBER(g_hash_table_lookup(wire->numbers, object));
    const bool is_new = object && !number;
    number = is_new ? g_hash_table_size(wire->numbers) + 1 : number;
    WIRE(wire, number);
    if (is_new) {
        g_hash_table_insert(wire->numbers, (gpointer)object, AS_POINTER(number));
        contents[type](wire, object);
    }
}

static const void *read_shared(struct wire *wire, enum wire_type type)
{
    const uint32_t number = WIRED(wire, (uint32_t){0});
    if (!wire->objects)
        wire->objects = g_ptr_array_new();
    if (number > wire->objects->len) {
        g_ptr_array_add(wire->objects, NULL);
        const void *object = contents[type](wire, NULL);
        wire->objects->pdata[number - 1] = (gpointer)object;
    }
    return number ? wire->objects->pdata[number - 1] : NULL;
}

const void *wire_pointer(struct wire *wire, enum wire_type type, const void *pointer)
{
    if (wire->is_local || type == AS_IT_IS)
        return WIRED(wire, pointer);
    if (type == AS_PROCESS) {
        const void *written = WIRED(wire, pointer);
        return written && wire->is_reading ? wire->process : written;
    }
    if (wire->is_reading)
        return read_shared(wire, type);
    write_shared(wire, type, pointer);
    return pointer;
}

void *wire_group(struct wire *wire, struct groups *groups, const void *group, size_t size,
                 enum wire_type first, enum wire_type second)
{
    if (!WIRED(wire, (bool){group != NULL}))
        return NULL;
    /* A reader may pass the writer's address, which it must not follow. */
    struct group_key key =
        group && !wire->is_reading ? *(const struct group_key *)group : GROUP_KEY(NULL);
    WIRE_POINTER(wire, first, key.first);
    WIRE_POINTER(wire, second, key.second);
    WIRE(wire, key.kind);
    WIRE(wire, key.detail);
    return wire->is_reading ? groups_add(groups, key, size) : (void *)group;
}

void wire_sums(struct wire *wire, struct groups *sums, enum wire_type first, enum wire_type second)
{
    WIRE_GROUPS (struct group_sum, group, wire, sums, first, second)
        group->sum += WIRED(wire, group->sum);
}

static void wire_spans(struct wire *wire, struct spans *spans)
{
    guint size = spans->items && !wire->is_reading ? g_array_get_element_size(spans->items) : 0;
    WIRE(wire, size);
    if (wire->is_reading)
        spans->items = size ? g_array_new(FALSE, TRUE, size) : NULL;
    if (spans->items)
        wire_array(wire, spans->items);
}

static void wire_process(struct wire *wire, struct process *process)
{
    const char **texts[] = {&process->file,    &process->run,     &process->host,
                            &process->boot_id, &process->command, &process->build_id,
                            &process->cores};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        WIRE_POINTER(wire, AS_TEXT, *texts[i]);
    wire_spans(wire, &process->sampled);
}

/* The writer works on copies, because other threads read the run. */
const struct run *wire_run(struct wire *wire, const struct run *run)
{
    if (!WIRED(wire, (bool){run != NULL}))
        return NULL;
    struct run copy = run ? *run : (struct run){0};
    WIRE(wire, copy);
    WIRE_POINTER(wire, AS_TEXT, copy.name);
    wire_spans(wire, &copy.sampled);
    if (!run)
        copy.processes = ARRAY_OF(struct process);
    wire_array(wire, copy.processes);
    EACH (struct process, process, copy.processes)
        wire_process(wire, run ? (struct process[]){*process} : process);
    return run ? run : copy_of(&copy, sizeof copy);
}

void wire_free_run(const struct run *run)
{
    if (!run)
        return;
    EACH (struct process, process, run->processes)
        spans_clear(&process->sampled);
    spans_clear((struct spans *)&run->sampled);
    g_array_unref(run->processes);
    g_free((void *)run);
}
