/* The types that kernels compute with. A file of kernels is compiled once for each precision, with
 * or without -DFP64. A thread updates one *pack* of cells. A pack is one cell, or PACK_BYTES of a
 * row if the file defines that macro. */
#ifndef FDTD_BACKENDS_REAL_H
#define FDTD_BACKENDS_REAL_H

#include "fdtd-app/backends/work.h"

#ifdef FP64
typedef double real;
#define IN_PRECISION(name) name##_fp64
#else
typedef float real;
#define IN_PRECISION(name) name##_fp32
#endif

#ifdef PACK_BYTES
#define LANES (PACK_BYTES / (int)sizeof(real))
#else
#define LANES 1
#endif

#ifdef __CUDACC__
#define CELL_FUNCTION static __device__ __forceinline__
#define EACH_LANE(l) _Pragma("unroll") for (int l = 0; l < LANES; l++)
#else
#define CELL_FUNCTION static inline __attribute__((always_inline))
#define EACH_LANE(l) _Pragma("GCC unroll 4") for (int l = 0; l < LANES; l++)
#endif

/* On the host, GCC makes SIMD instructions of a pack only if it is a vector type. */
#ifdef SIMD
typedef struct {
    real at __attribute__((vector_size(PACK_BYTES)));
} pack;
#define BY_LANE(a, operation, b) a.at operation b.at
#else
typedef struct __attribute__((aligned(LANES * sizeof(real)))) {
    real at[LANES];
} pack;
#define BY_LANE(a, operation, b) \
    EACH_LANE (l)                \
    a.at[l] operation b.at[l]
#endif

/* These are macros, so that a profile shows the line that makes the access. */
#define LOAD(pointer) (*(const pack *)(pointer))
#define STORE(pointer, value) (*(pack *)(pointer) = (value))

CELL_FUNCTION pack plus(pack a, pack b)
{
    BY_LANE(a, +=, b);
    return a;
}

CELL_FUNCTION pack minus(pack a, pack b)
{
    BY_LANE(a, -=, b);
    return a;
}

CELL_FUNCTION pack times(pack a, pack b)
{
    BY_LANE(a, *=, b);
    return a;
}

CELL_FUNCTION pack pack_of(real value)
{
    pack same = {{0}};
    EACH_LANE (l)
        same.at[l] = value;
    return same;
}

/* The update of H takes forward differences, and that of E backward differences. Both are written
 * as the neighbour minus the cell itself, which gives Maxwell's two curl equations the same
 * sign. */
struct slopes {
    pack dy_dx, dz_dx, dx_dy, dz_dy, dx_dz, dy_dz;
};

#endif
