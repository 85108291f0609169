/* Where CPython keeps what a stack needs, as offsets in bytes. They hold for all releases of a
 * minor version on a 64-bit processor. `tests/python/test_frames.py` runs each version. */
#ifndef WARPTRACE_CORE_STACKS_PYTHON_LAYOUTS_H
#define WARPTRACE_CORE_STACKS_PYTHON_LAYOUTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYTHON_VERSIONS "3.9 to 3.14"

/* These are the same in all versions. */
#define OBJECT_TYPE 8      /* ob_type */
#define OBJECT_SIZE 16     /* ob_size, or the length of a string */
#define TYPE_BASIC_SIZE 32 /* tp_basicsize */
#define BYTES_DATA 32      /* ob_sval */
#define STRING_HASH 24     /* or -1 */
#define STRING_STATE 32
#define THREAD_INTERPRETER 16 /* in PyThreadState */

#define OWNED_BY_INTERPRETER 3 /* a frame with this owner, or a higher one, runs no user code */
#define CODE_TAG_BITS ((uintptr_t)3) /* in a frame's pointer to its code, from 3.14 on */

union string_state {
    unsigned all;
    struct {
        unsigned : 2, width : 3, is_compact : 1, is_ascii : 1;
    };
};

struct python_layout {
    int minor;
    /* In PyThreadState. With `has_c_frame`, `thread_frame` leads to a _PyCFrame, which has
     * `current_frame`. */
    uint8_t thread_id, thread_frame;
    bool has_c_frame;
    uint8_t current_frame;
    /* In a frame. Without `bytecode`, `instruction` is an index, and with it a pointer. */
    uint8_t previous, code, instruction, instruction_bytes;
    uint8_t owner; /* 0 if the interpreter makes no frames for itself */
    /* In a code object. `name` is the qualified one where there is one. */
    uint8_t first_line, file, name, line_table, bytecode, code_size;
    /* Where the characters of a string begin. */
    uint8_t ascii_text, wide_text;
};

/* Returns NULL for an unknown version. */
static inline const struct python_layout *python_layout_of(int minor)
{
    /* clang-format off */
    static const struct python_layout layouts[] = {
        /*   thread              frame                code                         string */
        {9,  176, 24, false, 0,  24, 32, 104, 1, 0,   40, 104, 112, 120, 0,   176, 48, 72},
        {10, 176, 24, false, 0,  24, 32, 96,  2, 0,   40, 104, 112, 120, 0,   176, 48, 72},
        {11, 152, 56, true,  8,  48, 32, 56,  2, 0,   72, 112, 128, 136, 184, 184, 48, 72},
        {12, 136, 56, true,  0,  8,  0,  56,  2, 70,  68, 112, 128, 136, 192, 192, 40, 56},
        {13, 152, 72, false, 0,  8,  0,  56,  2, 70,  68, 112, 128, 136, 200, 200, 40, 56},
        {14, 152, 72, false, 0,  8,  0,  56,  2, 74,  68, 112, 128, 136, 208, 208, 40, 56}};
    /* clang-format on */
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}

#endif
