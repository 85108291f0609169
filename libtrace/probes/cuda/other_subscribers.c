/* Part of the preload. CUPTI allows one subscriber, and refuses a profiler in the program that
 * subscribes after our probe. CUPTI does not tell us about that, so the preload intercepts
 * cuptiSubscribe to print a warning. Our own probe calls CUPTI directly. */
#include "libtrace/core/base/interpose.h"
#include "libtrace/core/recorder.h"

enum { /* values of CUptiResult; the preload includes no CUDA header */
    NOT_INITIALIZED = 15,
    MULTIPLE_SUBSCRIBERS = 39
};

typedef int subscriber(void *handle, void *callback, void *user, void *parameters);

static int subscribe(const char *name, void *caller, void *const arguments[4])
{
    static const char *const sonames[] = {"libcupti.so.13", "libcupti.so.12", NULL};
    static bool has_warned;
    subscriber *next = (subscriber *)interpose_next(name, caller, sonames);
    int result =
        next ? next(arguments[0], arguments[1], arguments[2], arguments[3]) : NOT_INITIALIZED;
    if (result == MULTIPLE_SUBSCRIBERS &&
        (warptrace_listens(PROBE_CUDA) || warptrace_listens(PROBE_MEMORY)) && !has_warned) {
        has_warned = true;
        warptrace_warn(NOTE_EVENTS_MISSING, "cuda",
                       "a profiler in the program gets no GPU events: the first "
                       "subscriber wins; if that was warptrace, leave cuda out of "
                       "--probes to let the other one have CUPTI");
    }
    return result;
}

EXPORTED int cuptiSubscribe(void *handle, void *callback, void *user);
int cuptiSubscribe(void *handle, void *callback, void *user)
{
    return subscribe(__func__, __builtin_return_address(0),
                     (void *[]){handle, callback, user, NULL});
}

EXPORTED subscriber cuptiSubscribe_v2;
int cuptiSubscribe_v2(void *handle, void *callback, void *user, void *parameters)
{
    return subscribe(__func__, __builtin_return_address(0),
                     (void *[]){handle, callback, user, parameters});
}
