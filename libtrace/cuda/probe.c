/* The entry of the timeline probe, which the CUDA driver calls while it initialises. */
#include "libtrace/cuda/probe.h"

#include "libtrace/core/recorder.h"
#include "libtrace/format/libraries.h"

struct cupti_functions cupti;

bool cupti_check(CUptiResult result, const char *doing)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *reason = "unknown error";
    cupti.GetResultString(result, &reason);
    warptrace_trouble(PROBE, "GPU activity is not recorded: CUPTI could not %s (%s)%s", doing,
                      reason,
                      result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                          ? "; run without the other profiler"
                          : "; run `warptrace doctor` on this host");
    return false;
}

static bool load_cupti(void)
{
#define CUPTI_SYMBOL(name) {"cupti" #name, &cupti.name},
    static const struct symbol symbols[] = {CUPTI_FUNCTIONS(CUPTI_SYMBOL)};
    void *library = toolkit_library_open(CUPTI_SONAME, CUPTI_LIBDIR);
    const char *missing =
        library ? symbols_load(library, symbols, sizeof symbols / sizeof *symbols) : CUPTI_SONAME;
    if (missing)
        warptrace_trouble(PROBE,
                          "GPU activity is not recorded: %s was not found; set "
                          "WARPTRACE_CUDA_HOME to a toolkit that has " CUPTI_SONAME,
                          missing);
    return !missing;
}

EXPORTED int InitializeInjection(void);

int InitializeInjection(void)
{
    static bool started;
    if (!started && load_cupti() && calls_subscribe())
        activity_start();
    started = true;
    return 1; /* anything else would make the program's cuInit fail */
}
