/* Reads which kernel a launch call is about to start, and decides whether to measure it. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/probes/memory/probe.h"

#define PARAMETERS_MAX 32

/* How the calls' arguments begin. The header that declares them compiles only beside CUPTI's. */
struct plain_arguments {
    CUfunction f;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream stream;
    void **parameters;
};

struct extended_arguments {
    const CUlaunchConfig *config;
    CUfunction f;
    void **parameters;
};

struct signature {
    uint64_t name;
    bool has_name, is_chosen, has_sizes;
    uint8_t sizes[PARAMETERS_MAX + 1]; /* ends with 0 */
};

/* A mangled name holds a function's own name as it is, but not its namespace or its arguments. */
static bool is_chosen(const char *name)
{
    for (const char *entry = wants.kernels; *(entry += strspn(entry, ", "));) {
        const char *end = entry + strcspn(entry, ",<(");
        const char *colon = memrchr(entry, ':', (size_t)(end - entry));
        const char *start = colon ? colon + 1 : entry;
        char pattern[CHOICE_TEXT_MAX + 2];
        snprintf(pattern, sizeof pattern, "*%.*s*", (int)strcspn(start, ",<( "), start);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        for (int depth = 0; *end && (depth || *end != ','); end++)
            depth += (strchr("<(", *end) != NULL) - (depth && strchr(">)", *end));
        entry = end;
    }
    return !wants.kernels[0];
}

/* Inside a graph's launch the driver must not be called, so there is no `function` then. */
static const struct signature *signature_of(uint64_t key, const char *name, CUfunction function)
{
    static void *signatures;
    struct signature *signature = find_or_add(&signatures, key, sizeof *signature);
    if (signature && !signature->has_name) {
        signature->has_name = true;
        signature->is_chosen = is_chosen(name);
    }
    if (signature && function && !signature->has_sizes) {
        signature->has_sizes = true;
        for (size_t i = 0, size; i < PARAMETERS_MAX && (size = driver_parameter_size(function, i));
             i++)
            signature->sizes[i] = size <= sizeof(uint64_t) ? (uint8_t)size : UINT8_MAX;
    }
    return signature;
}

/* Of the small numbers among them, which may be sizes and strides, and no pointers. */
static uint64_t hash_arguments(const struct signature *signature, void *const *parameters)
{
    uint64_t hash = 0;
    for (size_t i = 0; parameters && signature->sizes[i]; i++) {
        uint64_t value = 0;
        if (signature->sizes[i] <= sizeof value && parameters[i])
            memcpy(&value, parameters[i], signature->sizes[i]);
        value = value <= UINT32_MAX ? value : 0;
        hash = XXH3_64bits_withSeed(&value, sizeof value, hash);
    }
    return hash;
}

static void note_pointers(struct launch *launch, const struct signature *signature,
                          void *const *parameters)
{
    for (size_t i = 0, count = 0; parameters && signature->sizes[i] && count < POINTERS_MAX; i++) {
        uint64_t value = 0;
        if (signature->sizes[i] == sizeof value && parameters[i])
            memcpy(&value, parameters[i], sizeof value);
        if (value > UINT32_MAX)
            launch->pointers[count++] = value;
    }
}

/* NULL if the user has left the kernel, or this time, out. */
static const struct signature *chosen(struct launch *launch, const char *name, int64_t now)
{
    launch->sample.shape.name = warptrace_name(name);
    const struct signature *signature =
        name ? signature_of(launch->sample.shape.name, name, launch->function) : NULL;
    return signature && signature->is_chosen && warptrace_window(now) ? signature : NULL;
}

/* Where the driver has no query for it, a function's name is that of its last launch. */
static struct learnt_name {
    uint64_t function;
    char *name;
} * learning;

static uint64_t unnamed;

/* The callback for cuLaunchKernelEx has a symbolName too, which is not the kernel's. */
static const char *name_of(CUfunction function)
{
    static void *names;
    const char *name = driver_function_name(function);
    learning = name ? NULL : find_or_add(&names, (uintptr_t)function, sizeof *learning);
    return learning ? learning->name : name;
}

void launch_named(const char *name)
{
    if (learning && name && (!learning->name || strcmp(learning->name, name) != 0)) {
        unnamed += is_chosen(name);
        free(learning->name);
        learning->name = strdup(name);
    }
    learning = NULL;
}

uint64_t launches_unnamed(void)
{
    return unnamed;
}

#define DIMENSIONS(from, suffix_x, suffix_y, suffix_z)                                             \
    {                                                                                              \
        .grid = {(from)->gridDim##suffix_x, (from)->gridDim##suffix_y, (from)->gridDim##suffix_z}, \
        .block = {                                                                                 \
            (from)->blockDim##suffix_x,                                                            \
            (from)->blockDim##suffix_y,                                                            \
            (from)->blockDim##suffix_z                                                             \
        }                                                                                          \
    }

struct launch launch_of_call(const Sanitizer_CallbackData *call, bool is_extended)
{
    const struct extended_arguments *extended = call->functionParams;
    const struct plain_arguments *plain = call->functionParams;
    struct launch launch = {0};
    if (!is_extended)
        launch = (struct launch){plain->f, .sample.shape = DIMENSIONS(plain, X, Y, Z)};
    else if (extended->config)
        launch =
            (struct launch){extended->f, .sample.shape = DIMENSIONS(extended->config, X, Y, Z)};
    int64_t now = now_ns();
    learning = NULL;
    const struct signature *signature =
        call->context && launch.function
            ? chosen(&launch, is_extended ? name_of(launch.function) : call->symbolName, now)
            : NULL;
    if (signature) {
        struct sample_record *sample = &launch.sample;
        void *const *parameters = is_extended ? extended->parameters : plain->parameters;
        sample->stack = warptrace_stack();
        sample->ordinal = sampling_count(sample->shape.name);
        launch.variant =
            sampling_ask(sample->shape.name,
                         XXH3_64bits_withSeed(&sample->shape, sizeof sample->shape, sample->stack),
                         hash_arguments(signature, parameters), now);
        if (launch.variant)
            note_pointers(&launch, signature, parameters);
    }
    return launch;
}

struct launch launch_of_node(const Sanitizer_GraphNodeLaunchData *node, uint64_t stack)
{
    struct launch launch = {.sample = {DIMENSIONS(&node->launchData, _x, _y, _z), .stack = stack}};
    if (chosen(&launch, node->launchData.functionName, now_ns()))
        launch.sample.ordinal = sampling_count(launch.sample.shape.name);
    return launch;
}
