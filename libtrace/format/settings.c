#include "libtrace/format/settings.h"

#include <stdlib.h>
#include <strings.h>

const struct setting settings[SETTING_COUNT] = {
    [SETTING_OUTPUT] = {"output", 'o', "WARPTRACE_OUTPUT", "TRACE", "warptrace-out",
                        "the trace directory; earlier runs in it are kept"},
    [SETTING_MEMORY] = {"memory", 0, "WARPTRACE_MEMORY", NULL, NULL,
                        "measure how kernels access memory, instead of the timeline"},
    [SETTING_RUN] = {"run", 0, "WARPTRACE_RUN", "NAME", NULL,
                     "name this run; launches with one name count as one run"},
    [SETTING_SPOOL_DIR] = {"spool-dir", 0, "WARPTRACE_SPOOL_DIR", "DIR", "/dev/shm",
                           "a node-local directory for the newest records"},
    [SETTING_CUDA_HOME] = {"cuda-home", 0, "WARPTRACE_CUDA_HOME", "DIR", NULL,
                           "the CUDA toolkit to take CUPTI and the Sanitizer API from"},
};

const char *setting_text(enum setting_id id)
{
    const char *value = getenv(settings[id].variable);
    return value && *value ? value : settings[id].fallback;
}

bool setting_is_on(enum setting_id id)
{
    static const char *const off[] = {"0", "no", "off", "false"};
    const char *value = setting_text(id);
    for (size_t i = 0; value && i < sizeof off / sizeof *off; i++)
        if (strcasecmp(value, off[i]) == 0)
            return false;
    return value != NULL;
}
