/* Says whose code the Python frames of a process are, and joins them with native frames. All arrays
 * have struct frame, innermost first. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_PYTHON_H
#define WARPTRACE_IMPORT_SYMBOLS_PYTHON_H

#include "tools/import/symbols/frames.h"

/* The texts must be interned. The file is empty for a frame that stands for others. */
struct frame python_frame(const char *function, const char *file, int line);

static inline bool is_python_file(const char *path) /* which may be NULL */
{
    return path && g_str_has_suffix(path, ".py");
}

/* Says whose code the frames of an instruction are, in a kernel that was compiled from Python.
 * Returns the library that has the kernel, interned; or NULL if it is the user's, or no such
 * kernel. */
const char *python_classify_kernel(GArray *frames);

/* A program may be installed as a whole, and run as a command or with `python -m`. Then no frame is
 * the user's, and the program's package stands in. A zeroed struct knows of no such package. */
struct python_program {
    const char *package; /* its path, interned, with the final slash of a folder */
    const char *script;  /* the command that has started it, or NULL */
    guint launchers;     /* how many modules have run each other to start it */
};

/* Call it with the Python frames of each stack. */
void python_program_note(struct python_program *program, const GArray *stack);

/* After that, corrects the owners of all the process's frames (struct frame). */
void python_program_adopt(const struct python_program *program, const GPtrArray *frames);

/* Puts `python` into `native`, in place of the native frames that run them. Call it before
 * frames_blame. */
void python_join(GArray *native, const GArray *python);

#endif
