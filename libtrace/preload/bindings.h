/* Changes where a loaded object's references to other objects' symbols lead. */
#ifndef WARPTRACE_PRELOAD_BINDINGS_H
#define WARPTRACE_PRELOAD_BINDINGS_H

#include <link.h>
#include <stdbool.h>

struct binding {
    const struct dl_phdr_info *object;
    const char *name;
    void *target; /* for a call, this may be a stub that binds it later */
    bool is_weak, is_function;
};

/* Returns the target that the reference is to have. */
typedef void *binding_chooser(const struct binding *binding);

/* The loader must have finished relocating the object. `choose` sees the references that take a
 * symbol's address and, if `with_calls`, those that only call it. */
void bindings_change(const struct dl_phdr_info *object, binding_chooser *choose, bool with_calls);

#endif
