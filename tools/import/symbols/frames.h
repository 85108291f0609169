/* A resolved stack frame, and the choice of the frame to blame. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_FRAMES_H
#define WARPTRACE_IMPORT_SYMBOLS_FRAMES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whose code a frame is, as far as the frame alone shows. */
enum frame_owner {
    OWNER_UNKNOWN,
    OWNER_USER,
    OWNER_RUNTIME,
    OWNER_KERNEL_LIBRARY,
    OWNER_STUB
};

/* The texts are interned, or NULL where unknown. An inlined call is a frame of its own. */
struct frame {
    const char *function, *file, *module;
    int line;
    int line_before;  /* the line of the code just before this line's code, or 0 */
    uint64_t address; /* in the module's file */
    enum frame_owner owner;
    bool is_user;
    bool is_python;
    bool has_no_address; /* the recording tool gave none that means anything in the file */
    const char *source;  /* the text of the line; without a file, a description of the call */
};

/* True if the text, which may be NULL, matches one of the shell patterns. NULL ends the list. */
bool matches_any(const char *const *patterns, const char *text);

/* True for the libraries of CUDA, MPI, compilers, the system and warptrace itself. */
bool module_is_runtime(const char *path);

/* Sets `owner` if it is unknown. That is slow, so do it before a frame is copied to many stacks. */
void frame_classify(struct frame *frame);

/* Sets `is_user` in an array of frames, innermost first. Returns the index of the one to blame:
 * the first user frame with a line in a file, else with a line, else with a name, else at all,
 * else -1. */
int frames_blame(GArray *frames);

/* After frames_blame: the outermost library with kernels of its own that the user's code called, as
 * in "libcublas". It is interned, or NULL. */
const char *frames_library(const GArray *frames);

#endif
