/* Keeps the image of each loaded module, and writes it to the spool when one of its kernels is
 * first measured. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/probes/memory/probe.h"

struct cubin {
    uint64_t module;
    uint64_t hash; /* 0 until it is in the spool */
    size_t size;
    char *image; /* our copy until then; the driver's is valid only during its callback */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *cubins;

static struct cubin *find(CUmodule module)
{
    struct cubin **found = tfind(&(uint64_t){(uintptr_t)module}, &cubins, compare_keys);
    return found ? *found : NULL;
}

static void forget(CUmodule module)
{
    struct cubin *cubin = find(module);
    if (cubin) {
        tdelete(cubin, &cubins, compare_keys);
        free(cubin->image);
        free(cubin);
    }
}

static void remember(const Sanitizer_ResourceModuleData *module)
{
    forget(module->module);
    if (!module->pCubin || !module->cubinSize)
        return;
    struct cubin *cubin = malloc(sizeof *cubin);
    char *image = malloc(module->cubinSize);
    if (cubin && image) {
        memcpy(image, module->pCubin, module->cubinSize);
        *cubin = (struct cubin){(uintptr_t)module->module, 0, module->cubinSize, image};
        if (tsearch(cubin, &cubins, compare_keys))
            return;
    }
    free(image);
    free(cubin);
}

static uint64_t emit(CUmodule module)
{
    struct cubin *cubin = find(module);
    if (!cubin)
        return 0;
    if (!cubin->hash) {
        cubin->hash = XXH3_64bits(cubin->image, cubin->size) | 1;
        for (size_t offset = 0; offset < cubin->size; offset += RECORD_MAX_TAIL) {
            struct cubin_record record = {cubin->hash, offset, cubin->size};
            warptrace_emit(RECORD_CUBIN, &record, sizeof record, cubin->image + offset,
                           cubin->size - offset);
        }
        free(cubin->image);
        cubin->image = NULL;
    }
    return cubin->hash;
}

void cubin_loaded(const Sanitizer_ResourceModuleData *module)
{
    pthread_mutex_lock(&lock);
    remember(module);
    pthread_mutex_unlock(&lock);
}

void cubin_unloaded(CUmodule module)
{
    pthread_mutex_lock(&lock);
    forget(module);
    pthread_mutex_unlock(&lock);
}

uint64_t cubin_emit(CUmodule module)
{
    pthread_mutex_lock(&lock);
    uint64_t hash = emit(module);
    pthread_mutex_unlock(&lock);
    return hash;
}
