#include "libtrace/core/routes.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unwind.h>

#include "libtrace/format/libraries.h"
#include "libtrace/format/records.h"

#define ROUTE_LIMIT 2048 /* further stacks are unwound each time */
#define INDEX_SLOTS 8192
#define FOLLOWERS 2

/* Constant once published, but for the followers. */
struct route {
    struct route *_Atomic followers[FOLLOWERS];
    const void *frame;
    uint64_t key;
    unsigned depth; /* 0 if the return addresses are not where we look for them */
    struct step {
        const uintptr_t *place;
        uintptr_t address;
    } steps[STACK_MAX_DEPTH];
};

static struct route routes[ROUTE_LIMIT];
static struct route *_Atomic by_key[INDEX_SLOTS];
static atomic_uint route_count;
static _Thread_local struct route *last __attribute__((tls_model("initial-exec")));

static struct {
    __typeof__(_Unwind_GetCFA) *frame_end;
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_Backtrace) *walk;
} libgcc;

/* In order from the innermost, so that each place is read only if its frame exists. */
static bool is_taken(const struct route *route, const void *frame)
{
    if (!route || route->frame != frame)
        return false;
    for (unsigned i = 0; i < route->depth; i++)
        if (*route->steps[i].place != route->steps[i].address)
            return false;
    return route->depth > 0;
}

uint64_t routes_predict(const void *frame)
{
    for (int i = 0; last && i < FOLLOWERS; i++) {
        struct route *route = atomic_load_explicit(&last->followers[i], memory_order_acquire);
        if (is_taken(route, frame)) {
            last = route;
            return route->key;
        }
    }
    return 0;
}

/* On x86-64 a call leaves its return address just below the caller's stack pointer. Where that
 * does not hold, as on other processors or across a signal, the route stays unused. */
static _Unwind_Reason_Code add_step(struct _Unwind_Context *context, void *data)
{
    struct route *route = data;
    struct step step = {(const uintptr_t *)libgcc.frame_end(context) - 1, libgcc.address(context)};
    if ((const void *)step.place < route->frame || !step.address)
        return _URC_NO_REASON; /* one of our own frames, or past the outermost */
    if (*step.place != step.address) {
        route->depth = 0;
        return _URC_END_OF_STACK;
    }
    route->steps[route->depth++] = step;
    return route->depth < STACK_MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Threads may race here: a lock could deadlock against the dynamic loader's. */
static bool load_libgcc(void)
{
    static atomic_int verdict;
    static const struct symbol symbols[] = {{"_Unwind_GetCFA", &libgcc.frame_end},
                                            {"_Unwind_GetIP", &libgcc.address},
                                            {"_Unwind_Backtrace", &libgcc.walk}};
    if (!verdict) {
        void *library = dlopen(LIBGCC_SONAME, RTLD_NOW | RTLD_LOCAL);
        verdict =
            library && !symbols_load(library, symbols, sizeof symbols / sizeof *symbols) ? 1 : -1;
        dlerror(); /* the program must not find our error */
    }
    return verdict > 0;
}

static struct route *route_for(const void *frame, uint64_t key)
{
    size_t slot = (key ^ (uintptr_t)frame / 16 * 31) % INDEX_SLOTS;
    struct route *route;
    for (; (route = by_key[slot]); slot = (slot + 1) % INDEX_SLOTS)
        if (route->key == key && route->frame == frame)
            return route;
    unsigned index = route_count < ROUTE_LIMIT ? route_count++ : ROUTE_LIMIT;
    if (index >= ROUTE_LIMIT || !load_libgcc())
        return NULL;
    route = &routes[index];
    route->frame = frame;
    route->key = key;
    libgcc.walk(add_step, route);
    by_key[slot] = route;
    return route;
}

void routes_learn(const void *frame, uint64_t key)
{
    struct route *route = route_for(frame, key);
    if (last && route && route != last->followers[0]) {
        last->followers[1] = last->followers[0];
        last->followers[0] = route;
    }
    last = route;
}
