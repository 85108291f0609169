/* CUDA, NVTX and OpenACC each load a tool that an environment variable names, when the program
 * first uses them. That also reaches runtimes that are linked statically. MPI has no such hook:
 * see mpi/trampolines.c. */
#include "libtrace/preload/start.h"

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
#include "libtrace/preload/endings.h"
#include "libtrace/preload/libunwind.h"
#include "libtrace/preload/lookups.h"
#include "libtrace/preload/sanitizers.h"

EXPORTED void __gmon_start__(void);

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

void start_remove_hooks(void)
{
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        const char *value = getenv(hooks[i].variable);
        if (value && install_holds(value))
            unsetenv(hooks[i].variable);
    }
}

void start_note_object(const struct dl_phdr_info *object)
{
    unloads_note_load(object);
    sanitizers_bypass(object);
    if (libunwind_is(object))
        libunwind_replace_pipe(object);
    lookups_hide_absent(object);
}

/* Not so if the program is built for gprof and has a __gmon_start__ of its own, or if a probe has
 * brought us into a process that lacks the preload. */
static bool is_first_to_start(void)
{
    return dlsym(dlopen(NULL, RTLD_LAZY), "__gmon_start__") == (void *)__gmon_start__;
}

static void start(void)
{
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    struct dl_phdr_info object;
    if (object_at(hooks, &object))
        sanitizers_bypass(&object);
    const bool is_late = !is_first_to_start();
    session_configure();
    endings_watch(is_late);
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++)
        install_hook(&hooks[i], is_late);
    for (unsigned index = 0; object_numbered(index, &object); index++)
        lookups_hide_absent(&object);
    dlerror(); /* the program must not find our errors */
}

/* glibc's start files make every library and program call this function, if there is one, just
 * before its constructors. A preload's own constructor comes after those of the libraries that the
 * program links, which may use CUDA or NVTX. */
void __gmon_start__(void)
{
    struct dl_phdr_info object;
    if (!environ || !object_at(__builtin_return_address(0), &object))
        return; /* a library that does not need libc may start before it */
    int saved_errno = errno;
    start();
    start_note_object(&object);
    if (!object.dlpi_name[0])
        session_program_starts();
    errno = saved_errno;
}
