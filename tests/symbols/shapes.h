/* A comment "in NAME" says which function must be named for the calls on its line. A `*` in it
 * stands for any text, where compilers differ. */
#ifndef TESTS_SYMBOLS_SHAPES_H
#define TESTS_SYMBOLS_SHAPES_H

#define INLINED inline __attribute__((always_inline))
#define NOT_INLINED __attribute__((noinline))

extern "C" void mark(void);

namespace grid
{
INLINED void from_header()
{
    mark(); /* in grid::from_header */
}

void from_other_unit();
} // namespace grid

#endif
