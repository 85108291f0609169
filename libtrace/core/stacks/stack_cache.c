#include "libtrace/core/stacks/stack_cache.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unwind.h>

#include "libtrace/core/stacks/unloads.h"
#include "libtrace/format/libraries.h"
#include "libtrace/format/records.h"

#ifdef __x86_64__
#define KNOWS_FRAMES true
#else
#define KNOWS_FRAMES false
#endif

#define ROUTE_LIMIT 1024 /* further stacks are unwound each time */
#define INDEX_SLOTS 8192
#define FOLLOWERS 2
#define STEPS_MAX (2 * STACK_MAX_DEPTH)
#define RBP 6 /* its number in DWARF */
#define SAVED_REGISTERS 8

/* Constant once published, but for the followers. */
struct route {
    struct route *_Atomic followers[FOLLOWERS];
    const void *frame;
    uint64_t key;
    uint32_t generation; /* of the modules */
    unsigned depth;      /* 0 if the return addresses are not where we look for them */
    struct step {
        const uintptr_t *place;
        uintptr_t address;
    } steps[STEPS_MAX];
};

static struct route routes[ROUTE_LIMIT];
static struct route *_Atomic by_key[INDEX_SLOTS];
static atomic_uint route_count;
static _Thread_local struct route *last __attribute__((tls_model("initial-exec")));

static struct {
    __typeof__(_Unwind_GetCFA) *frame_end;
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_GetGR) *value_of;
    __typeof__(_Unwind_Backtrace) *walk;
} libgcc;

/* In order from the innermost, so that each place is read only if its frame exists. */
static bool is_taken(const struct route *route, const void *frame, uint32_t generation)
{
    if (!route || route->frame != frame || route->generation != generation)
        return false;
    for (unsigned i = 0; i < route->depth; i++)
        if (*route->steps[i].place != route->steps[i].address)
            return false;
    return route->depth > 0;
}

uint64_t routes_predict(const void *frame)
{
    const uint32_t generation = unloads_generation();
    for (int i = 0; last && i < FOLLOWERS; i++) {
        struct route *route = atomic_load_explicit(&last->followers[i], memory_order_acquire);
        if (is_taken(route, frame, generation)) {
            last = route;
            return route->key;
        }
    }
    return 0;
}

struct walk {
    struct route *route;
    unsigned frames;
    const uintptr_t *sp, *rbp; /* of the frame before */
    /* Where the frames since the last frame pointer may have saved the next one: among the
     * registers that each has pushed, or where the last one points. */
    const uintptr_t *ends[STACK_MAX_DEPTH], *last_pointer;
    unsigned end_count;
    bool has_failed;
};

static void add_places(struct walk *walk, const uintptr_t *from, const uintptr_t *to,
                       uintptr_t value)
{
    for (struct route *route = walk->route; from < to; from++) {
        walk->has_failed |= *from == value && route->depth == STEPS_MAX;
        if (*from == value && !walk->has_failed)
            route->steps[route->depth++] = (struct step){from, value};
    }
}

/* A frame with a frame pointer may vary in size, as when it aligns its variables. It is pinned by
 * that pointer, which a callee has saved, and by the stack pointer that it has saved. */
static void pin_frame(struct walk *walk, const uintptr_t *sp)
{
    const unsigned depth = walk->route->depth;
    const uintptr_t *searched = walk->last_pointer + 1;
    add_places(walk, walk->last_pointer, searched, (uintptr_t)walk->rbp);
    for (unsigned i = 0; i < walk->end_count; i++) {
        const uintptr_t *pushed = walk->ends[i] - SAVED_REGISTERS;
        add_places(walk, pushed > searched ? pushed : searched, walk->ends[i],
                   (uintptr_t)walk->rbp);
        searched = walk->ends[i];
    }
    walk->has_failed |= walk->route->depth == depth;
    add_places(walk, walk->rbp - SAVED_REGISTERS, walk->rbp, (uintptr_t)sp);
    walk->last_pointer = walk->rbp;
    walk->end_count = 0;
}

/* On x86-64 a call leaves its return address just below the caller's stack pointer; across a signal
 * it does not. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    struct walk *walk = data;
    const uintptr_t *sp = (const uintptr_t *)libgcc.frame_end(context);
    uintptr_t address = libgcc.address(context);
    if (sp <= (const uintptr_t *)walk->route->frame + 1 || !address)
        return _URC_NO_REASON; /* one of our own frames, or past the outermost */
    walk->has_failed |= sp[-1] != address;
    if (!walk->has_failed && walk->sp && walk->rbp >= walk->sp && walk->rbp < sp)
        pin_frame(walk, sp);
    add_places(walk, sp - 1, sp, address);
    walk->sp = walk->ends[walk->end_count++] = sp;
    walk->rbp = (const uintptr_t *)libgcc.value_of(context, RBP);
    return walk->has_failed || ++walk->frames == STACK_MAX_DEPTH ? _URC_END_OF_STACK
                                                                 : _URC_NO_REASON;
}

/* Threads may race here: a lock could deadlock against the dynamic loader's. */
static bool load_libgcc(void)
{
    static atomic_int verdict;
    static const struct symbol symbols[] = {{"_Unwind_GetCFA", &libgcc.frame_end},
                                            {"_Unwind_GetIP", &libgcc.address},
                                            {"_Unwind_GetGR", &libgcc.value_of},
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
    route->generation = unloads_generation();
    struct walk walk = {route, .last_pointer = frame};
    libgcc.walk(add_frame, &walk);
    route->depth = walk.has_failed ? 0 : route->depth;
    by_key[slot] = route;
    return route;
}

void routes_learn(const void *frame, uint64_t key)
{
    struct route *route = KNOWS_FRAMES ? route_for(frame, key) : NULL;
    if (last && route && route != last->followers[0]) {
        last->followers[1] = last->followers[0];
        last->followers[0] = route;
    }
    last = route;
}
