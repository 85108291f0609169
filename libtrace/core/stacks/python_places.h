/* Keeps the places in Python code that stacks have passed through. A *place* is a copy of a
 * function's name, file and line, so it outlives the interpreter's objects. It never changes and is
 * never freed. In a stack, the address of a place stands for the frame.
 *
 * There is no lock. Any thread and any signal handler may find and add places. If two threads add
 * the same place at once, it merely exists twice. */
#ifndef WARPTRACE_CORE_STACKS_PYTHON_PLACES_H
#define WARPTRACE_CORE_STACKS_PYTHON_PLACES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The characters of a Python string. */
struct python_text {
    const void *characters;
    size_t length;
    unsigned width; /* of a character: 1, 2 or 4 bytes */
};

/* Notes the current directory, which relative file names are then taken to start from. */
void python_places_note_directory(void);

/* Reserves the memory. Call it once, before any function below. */
bool python_places_start(void);

/* A fingerprint identifies an instruction of a code object. Returns NULL if it has no place yet. */
void *python_places_find(uint64_t fingerprint);

/* Returns NULL if the memory for places is used up. */
void *python_places_add(uint64_t fingerprint, struct python_text function, struct python_text file,
                        int line);

/* Defines the places at the end of a stack in the spool, and returns the number of the addresses
 * before them. Not for a signal handler. */
size_t python_places_emit_for(void *const *addresses, size_t count);

#endif
