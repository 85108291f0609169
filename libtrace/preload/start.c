/* The start of libwarptrace.so in a program, and of each library beside it.
 *
 * CUDA, NVTX and OpenACC each load a tool that an environment variable names, when the program
 * first uses them. That also reaches runtimes that are linked statically. MPI has no such hook:
 * see mpi/trampolines.c. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/install.h"
#include "libtrace/core/objects.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/session.h"
#include "libtrace/core/unloads.h"
#include "libtrace/format/libraries.h"
#include "libtrace/preload/lookups.h"

/* libgomp reads ACC_PROFLIB in its constructor. A runtime that registers the probe once more only
 * counts it twice. */
static void attach_to_openacc(const char *probe_path)
{
    void *subscribe = dlsym(RTLD_DEFAULT, "acc_prof_register");
    void *probe = subscribe ? dlopen(probe_path, RTLD_NOW) : NULL;
    void (*register_library)(void *, void *, void *);
    if (probe &&
        !symbols_load(probe, &(struct symbol){"acc_register_library", &register_library}, 1))
        register_library(subscribe, NULL, NULL);
    dlerror(); /* the program must not find our error */
}

static const struct hook {
    enum probe probe;
    const char *variable;
    const char *timeline_probe, *memory_probe;
    char separator;                         /* if the variable holds a list */
    void (*attach)(const char *probe_path); /* for a runtime that has read the variable already */
} hooks[] = {
    {PROBE_CUDA, "CUDA_INJECTION64_PATH", "warptrace/cuda.so", "warptrace/memory.so", 0, NULL},
    {PROBE_NVTX, "NVTX_INJECTION64_PATH", "warptrace/nvtx.so", "warptrace/nvtx.so", 0, NULL},
    {PROBE_OPENACC, "ACC_PROFLIB", "warptrace/openacc.so", NULL, ';', attach_to_openacc},
};

static void install_hook(const struct hook *hook, bool is_late)
{
    const char *probe = session_is_memory_pass() ? hook->memory_probe : hook->timeline_probe;
    const char *present = getenv(hook->variable);
    char path[PATH_MAX];
    if (!probe || !install_find(probe, path) || (present && strstr(present, probe)))
        return;
    char *list;
    if (!present || !*present || (!hook->separator && strstr(present, "/warptrace/"))) {
        session_export(hook->variable, path);
    } else if (hook->separator && asprintf(&list, "%s%c%s", present, hook->separator, path) >= 0) {
        session_export(hook->variable, list);
        free(list);
    } else if (!hook->separator) { /* another tool keeps its place */
        session_note_rival(hook->probe, hook->variable);
    }
    if (is_late && hook->attach)
        hook->attach(path);
}

/* `is_late` if other libraries may have run their constructors. */
static void start(bool is_late)
{
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    session_configure();
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++)
        install_hook(&hooks[i], is_late);
    struct dl_phdr_info object;
    for (unsigned index = 0; object_numbered(index, &object); index++)
        lookups_hide_absent(&object);
}

/* glibc's start files make every library and program call this function, if there is one, just
 * before its constructors. A preload's own constructor comes after those of the libraries that the
 * program links, which may use CUDA or NVTX. */
EXPORTED void __gmon_start__(void);

void __gmon_start__(void)
{
    struct dl_phdr_info object;
    if (!environ || !object_at(__builtin_return_address(0), &object))
        return; /* a library that does not need libc may start before it */
    int saved_errno = errno;
    start(false);
    unloads_note_load(&object);
    lookups_hide_absent(&object);
    if (!object.dlpi_name[0])
        session_program_starts();
    errno = saved_errno;
}

/* A program that is built for gprof has a __gmon_start__ of its own. */
__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;
    start(true);
    errno = saved_errno;
}

__attribute__((destructor)) static void unload(void)
{
    session_close_at_exit();
}
