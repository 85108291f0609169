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

#define ENTRIES_MAX 1024 /* further stacks are unwound each time */
#define INDEX_SLOTS 8192
#define SUCCESSORS 2
#define SUCCESSOR_BITS 12
#define CHECKS_MAX (2 * STACK_MAX_DEPTH)
#define RBP 6 /* its number in DWARF */
#define SAVED_REGISTERS 8

/* An entry is filled by one thread, which then stores it in `by_key`. After that it does not
 * change. Entries are never freed, so readers need no lock. If two threads race for a slot of
 * `by_key`, one entry is lost and its stack is learnt again. */
struct cached_stack {
    const void *frame;
    uint64_t key;
    uint32_t generation; /* as from unloads_generation */
    unsigned depth;      /* 0 if the return addresses are not where we look for them */
    struct check {
        const uintptr_t *location;
        uintptr_t address;
    } checks[CHECKS_MAX];
};

static struct cached_stack entries[ENTRIES_MAX];
static struct cached_stack *_Atomic by_key[INDEX_SLOTS];
static struct cached_stack *_Atomic successors[1 << SUCCESSOR_BITS][SUCCESSORS];
static atomic_uint entry_count;
static _Thread_local struct cached_stack *last __attribute__((tls_model("initial-exec")));

static struct {
    __typeof__(_Unwind_GetCFA) *frame_end;
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_GetGR) *value_of;
    __typeof__(_Unwind_Backtrace) *walk;
} libgcc;

/* Checks from the innermost frame outwards, so that a location is read only if its frame exists. */
static bool matches(const struct cached_stack *entry, const void *frame, uint32_t generation)
{
    if (!entry || entry->frame != frame || entry->generation != generation)
        return false;
    for (unsigned i = 0; i < entry->depth; i++)
        if (*entry->checks[i].location != entry->checks[i].address)
            return false;
    return entry->depth > 0;
}

/* The entries that have followed the thread's last one in this context. A collision in this table
 * costs only a wrong guess. */
static struct cached_stack *_Atomic *successors_in(uint64_t context)
{
    return successors[((uintptr_t)last ^ context) * UINT64_C(0x9e3779b97f4a7c15) >>
                      (64 - SUCCESSOR_BITS)];
}

uint64_t stack_cache_predict(const void *frame, uint64_t context)
{
    const uint32_t generation = unloads_generation();
    struct cached_stack *_Atomic *guesses = successors_in(context);
    for (int i = 0; i < SUCCESSORS; i++) {
        struct cached_stack *entry = atomic_load_explicit(&guesses[i], memory_order_acquire);
        if (matches(entry, frame, generation)) {
            last = entry;
            return entry->key;
        }
    }
    return 0;
}

struct walk {
    struct cached_stack *entry;
    unsigned frames;
    const uintptr_t *sp, *rbp; /* the registers of the previous frame */
    /* Where the next frame pointer may be saved: among the registers that each frame since the last
     * frame pointer has pushed, or at the address in that last frame pointer. */
    const uintptr_t *ends[STACK_MAX_DEPTH], *last_pointer;
    unsigned end_count;
    bool has_failed;
};

static void add_checks(struct walk *walk, const uintptr_t *from, const uintptr_t *to,
                       uintptr_t value)
{
    for (struct cached_stack *entry = walk->entry; from < to; from++) {
        walk->has_failed |= *from == value && entry->depth == CHECKS_MAX;
        if (*from == value && !walk->has_failed)
            entry->checks[entry->depth++] = (struct check){from, value};
    }
}

/* A frame with a frame pointer may vary in size, as when it aligns its variables. So two more
 * values are checked for it: its frame pointer, which a callee has saved, and the stack pointer
 * that it has saved itself. */
static void pin_frame(struct walk *walk, const uintptr_t *sp)
{
    const unsigned depth = walk->entry->depth;
    const uintptr_t *searched = walk->last_pointer + 1;
    add_checks(walk, walk->last_pointer, searched, (uintptr_t)walk->rbp);
    for (unsigned i = 0; i < walk->end_count; i++) {
        const uintptr_t *pushed = walk->ends[i] - SAVED_REGISTERS;
        add_checks(walk, pushed > searched ? pushed : searched, walk->ends[i],
                   (uintptr_t)walk->rbp);
        searched = walk->ends[i];
    }
    walk->has_failed |= walk->entry->depth == depth;
    add_checks(walk, walk->rbp - SAVED_REGISTERS, walk->rbp, (uintptr_t)sp);
    walk->last_pointer = walk->rbp;
    walk->end_count = 0;
}

/* On x86-64 a call leaves its return address just below the caller's stack pointer. A signal does
 * not, so a stack with a signal frame cannot be cached. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    struct walk *walk = data;
    const uintptr_t *sp = (const uintptr_t *)libgcc.frame_end(context);
    uintptr_t address = libgcc.address(context);
    if (sp <= (const uintptr_t *)walk->entry->frame + 1 || !address)
        return _URC_NO_REASON; /* one of our own frames, or past the outermost */
    walk->has_failed |= sp[-1] != address;
    if (!walk->has_failed && walk->sp && walk->rbp >= walk->sp && walk->rbp < sp)
        pin_frame(walk, sp);
    add_checks(walk, sp - 1, sp, address);
    walk->sp = walk->ends[walk->end_count++] = sp;
    walk->rbp = (const uintptr_t *)libgcc.value_of(context, RBP);
    return walk->has_failed || ++walk->frames == STACK_MAX_DEPTH ? _URC_END_OF_STACK
                                                                 : _URC_NO_REASON;
}

/* Threads may race here, and all store the same values. A lock could deadlock with the loader's
 * lock. */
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

static struct cached_stack *entry_for(const void *frame, uint64_t key)
{
    size_t slot = (key ^ (uintptr_t)frame / 16 * 31) % INDEX_SLOTS;
    struct cached_stack *entry;
    for (; (entry = by_key[slot]); slot = (slot + 1) % INDEX_SLOTS)
        if (entry->key == key && entry->frame == frame)
            return entry;
    unsigned index = entry_count < ENTRIES_MAX ? entry_count++ : ENTRIES_MAX;
    if (index >= ENTRIES_MAX || !load_libgcc())
        return NULL;
    entry = &entries[index];
    entry->frame = frame;
    entry->key = key;
    entry->generation = unloads_generation();
    struct walk walk = {entry, .last_pointer = frame};
    libgcc.walk(add_frame, &walk);
    entry->depth = walk.has_failed ? 0 : entry->depth;
    by_key[slot] = entry;
    return entry;
}

void stack_cache_learn(const void *frame, uint64_t context, uint64_t key)
{
    struct cached_stack *entry = KNOWS_FRAMES ? entry_for(frame, key) : NULL;
    struct cached_stack *_Atomic *guesses = successors_in(context);
    if (entry && entry != guesses[0]) {
        guesses[1] = guesses[0];
        guesses[0] = entry;
    }
    last = entry;
}
