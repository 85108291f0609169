/* Reads which kernel a launch call is about to start, and decides whether to measure it. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/probes/memory/probe.h"

#define PARAMETERS_MAX 32

/* The first arguments of the launch calls. The header that declares them compiles only together
 * with CUPTI's headers. */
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

/* A mangled name contains the function's own name unchanged, but not its namespace or its
 * arguments. So only that part of each entry of --kernels is matched. */
static bool is_chosen(const char *name)
{
    for (const char *entry = options.kernels; *(entry += strspn(entry, ", "));) {
        const char *end = entry + strcspn(entry, ",<(");
        const char *colon = memrchr(entry, ':', (size_t)(end - entry));
        const char *start = colon ? colon + 1 : entry;
        char pattern[SETTING_TEXT_MAX + 2];
        snprintf(pattern, sizeof pattern, "*%.*s*", (int)strcspn(start, ",<( "), start);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        for (int depth = 0; *end && (depth || *end != ','); end++)
            depth += (strchr("<(", *end) != NULL) - (depth && strchr(">)", *end));
        entry = end;
    }
    return !options.kernels[0];
}

/* The driver must not be called during the launch of a graph, so `function` is NULL then. */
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

/* Hashes the kernel's arguments that are small numbers, since they may be sizes or strides.
 * Pointers are left out. */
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

/* Returns NULL if --kernels excludes the kernel, or if the window is closed. */
static const struct signature *chosen(struct launch *launch, const char *name, int64_t now)
{
    launch->sample.shape.name = warptrace_name(name);
    const struct signature *signature =
        name ? signature_of(launch->sample.shape.name, name, launch->function) : NULL;
    return signature && signature->is_chosen && warptrace_window(now) ? signature : NULL;
}

/* If the driver cannot tell a function's name, the name from the function's last launch is used. */
static struct last_name {
    uint64_t function;
    char *name;
} * awaits_name;

static uint64_t unnamed;

/* The callback for cuLaunchKernelEx has a symbolName too, but that is not the kernel's name. */
static const char *name_of(CUfunction function)
{
    static void *names;
    const char *name = driver_function_name(function);
    awaits_name = name ? NULL : find_or_add(&names, (uintptr_t)function, sizeof *awaits_name);
    return awaits_name ? awaits_name->name : name;
}

void launch_named(const char *name)
{
    if (awaits_name && name && (!awaits_name->name || strcmp(awaits_name->name, name) != 0)) {
        unnamed += is_chosen(name);
        free(awaits_name->name);
        awaits_name->name = strdup(name);
    }
    awaits_name = NULL;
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
    awaits_name = NULL;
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
