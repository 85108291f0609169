/* Kernels with known ways to use memory, for comparing the memory pass with Nsight Compute and its
 * predicted savings with real ones. */
#include <cuda_pipeline.h>

#include "tests/workloads/kernel_runs.h"

#define ARRAYS float *__restrict__ out, const float *__restrict__ in

static const int SIDE = 4096, N = SIDE * SIDE, CUBE = 256, TILE = 32;

struct particle {
    float x, y, z, vx, vy, vz, mass, charge;
};

/* Strides and structs */

KERNEL copy(ARRAYS)
{
    out[X] = in[X];
}

KERNEL every_second(ARRAYS)
{
    out[X] = in[2 * X]; // slow: strided, copy
}

KERNEL every_sixteenth(ARRAYS)
{
    out[16 * X] = in[X]; // slow: strided, copy
}

KERNEL one_member(ARRAYS)
{
    out[X] = reinterpret_cast<const particle *>(in)[X].mass; // slow: array-of-structs, copy
}

KERNEL move_structs(float *out, const float *)
{
    particle *p = reinterpret_cast<particle *>(out) + X;
    p->x += p->vx, p->y += p->vy, p->z += p->vz; // slow: array-of-structs, move_arrays
}

KERNEL move_arrays(ARRAYS)
{
    for (int axis = 0; axis < 3; axis++)
        out[axis * N + X] += in[axis * N + X];
}

/* The wrong index innermost */

KERNEL rows_by_x(ARRAYS)
{
    out[X * SIDE + Y] = 2 * in[X * SIDE + Y]; // slow: wrong-index, rows_by_y
}

KERNEL rows_by_y(ARRAYS)
{
    out[Y * SIDE + X] = 2 * in[Y * SIDE + X];
}

#define AROUND(c) (in[c - 1] + in[c + 1] + in[c - CUBE] + in[c + CUBE] - 4 * in[c])

KERNEL planes_by_x(ARRAYS)
{
    int c = ((X + 1) * CUBE + Y) * CUBE + Z;
    out[c] = AROUND(c); // slow: wrong-index, planes_by_z
}

KERNEL planes_by_z(ARRAYS)
{
    int c = ((Z + 1) * CUBE + Y) * CUBE + X;
    out[c] = AROUND(c);
}

KERNEL own_chunk(ARRAYS, int length)
{
    for (int i = 0; i < length; i++)
        out[X * length + i] = 2 * in[X * length + i]; // slow: wrong-loop, shared_chunks
}

KERNEL shared_chunks(ARRAYS, int length)
{
    for (int i = 0; i < length; i++)
        out[i * (N / length) + X] = 2 * in[i * (N / length) + X];
}

KERNEL row_sums(ARRAYS, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += in[X * length + i]; // slow: wrong-loop, column_sums
    out[X] = sum;
}

KERNEL column_sums(ARRAYS, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += in[i * (N / length) + X];
    out[X] = sum;
}

KERNEL transpose(ARRAYS)
{
    out[X * SIDE + Y] = in[Y * SIDE + X]; // slow: transpose, padded_tile
}

KERNEL narrow_blocks(ARRAYS)
{
    out[Y * SIDE + X] = 2 * in[Y * SIDE + X]; // slow: narrow-block, rows_by_y
}

/* Alignment, idle lanes and data-dependent addresses */

KERNEL shifted(ARRAYS)
{
    out[X + 1] = in[X + 1]; // slow: misaligned-start, copy
}

KERNEL odd_pitch(ARRAYS)
{
    out[Y * (SIDE + 1) + X] = 2 * in[Y * (SIDE + 1) + X]; // slow: row-pitch, rows_by_y
}

KERNEL red_cells(ARRAYS)
{
    if (X % 2 == 0)
        out[X] = in[X]; // slow: idle-lanes, copy
}

KERNEL number(int *shuffled, int *sorted)
{
    unsigned hash = X * 2654435761U;
    hash = (hash ^ hash >> 15) * 2246822519U;
    shuffled[X] = (hash ^ hash >> 13) % N;
    sorted[X] = X;
}

KERNEL gather(ARRAYS, const int *index)
{
    out[X] = in[index[X]]; // slow: scattered, gather_sorted
}

KERNEL gather_sorted(ARRAYS, const int *index)
{
    out[X] = in[index[X]];
}

KERNEL deposit(ARRAYS, const int *index)
{
    atomicAdd(&out[index[X]], in[X]); // slow: scattered, deposit_sorted
}

KERNEL deposit_sorted(ARRAYS, const int *index)
{
    atomicAdd(&out[index[X]], in[X]);
}

/* Shared memory */

#define THROUGH_TILE(pitch)                                                             \
    __shared__ float tile[TILE][pitch];                                                 \
    const int x = threadIdx.x, from = blockIdx.y * TILE * SIDE + blockIdx.x * TILE + x; \
    const int to = blockIdx.x * TILE * SIDE + blockIdx.y * TILE + x;                    \
    for (int y = threadIdx.y; y < TILE; y += 8)                                         \
        tile[y][x] = in[from + y * SIDE];                                               \
    __syncthreads();                                                                    \
    for (int y = threadIdx.y; y < TILE; y += 8)

KERNEL square_tile(ARRAYS)
{
    THROUGH_TILE(TILE)
    out[to + y * SIDE] = tile[x][y]; // slow: tile-column, padded_tile
}

KERNEL padded_tile(ARRAYS)
{
    THROUGH_TILE(TILE + 1)
    out[to + y * SIDE] = tile[x][y];
}

#define LANE (threadIdx.x % 32)
#define FROM_TABLE(type)                                  \
    __shared__ type table[2048];                          \
    for (int i = threadIdx.x; i < 2048; i += blockDim.x)  \
        table[i] = reinterpret_cast<const type *>(in)[i]; \
    __syncthreads();                                      \
    _Pragma("unroll 4") for (int i = 0; i < 256; i++)

#define SUM_OF(type, ...) \
    float sum = 0;        \
    FROM_TABLE(type)      \
    __VA_ARGS__;          \
    out[X] = sum

KERNEL table_by_four(ARRAYS)
{
    SUM_OF(float, sum += table[4 * LANE + 5 * i]); // slow: strided, table_by_one
}

KERNEL table_by_one(ARRAYS)
{
    SUM_OF(float, sum += table[LANE + 5 * i]);
}

static __device__ int low(double value)
{
    return __double2loint(value + 1);
}

KERNEL doubles_by_two(ARRAYS)
{
    SUM_OF(double, sum += low(table[2 * LANE + 5 * i])); // slow: strided, doubles_by_one
}

KERNEL doubles_by_one(ARRAYS)
{
    SUM_OF(double, sum += low(table[LANE + 5 * i]));
}

static __device__ float total(float4 v)
{
    return v.x + v.y + v.z + v.w;
}

KERNEL vectors_by_four(ARRAYS)
{
    SUM_OF(float4, sum += total(table[4 * LANE + 5 * i])); // slow: strided, vectors_by_one
}

KERNEL vectors_by_one(ARRAYS)
{
    SUM_OF(float4, sum += total(table[LANE + 5 * i]));
}

KERNEL vectors_in_pairs(ARRAYS)
{
    SUM_OF(float4, sum += total(table[LANE / 2 + 5 * i]));
}

KERNEL table_broadcast(ARRAYS)
{
    SUM_OF(float4, sum += LANE * total(table[5 * i]));
}

KERNEL table_lookups(ARRAYS, const int *index)
{
    const int own = index[X];
    SUM_OF(float, sum += table[(own + 5 * i) % 2048U]); // slow: scattered, table_by_one
}

KERNEL histogram(float *out, const float *, const int *index)
{
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    const int own = index[X];
    for (int i = 0; i < 64; i++)
        atomicAdd(&bins[(own + i) % 256U], own); // slow: scattered, histogram_sorted
    __syncthreads();
    out[X] = bins[threadIdx.x];
}

KERNEL histogram_sorted(float *out, const float *, const int *index)
{
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    const int own = index[X];
    for (int i = 0; i < 64; i++)
        atomicAdd(&bins[(own + i) % 256U], own);
    __syncthreads();
    out[X] = bins[threadIdx.x];
}

/* More clean ones */

#define COPY_OF(name, type)                                                       \
    KERNEL name(ARRAYS)                                                           \
    {                                                                             \
        reinterpret_cast<type *>(out)[X] = reinterpret_cast<const type *>(in)[X]; \
    }
COPY_OF(copy_bytes, char)
COPY_OF(copy_shorts, short)
COPY_OF(copy_doubles, double)
COPY_OF(copy_vectors, float4)

KERNEL broadcast(ARRAYS)
{
    out[X] = in[blockIdx.x];
}

KERNEL permuted(ARRAYS)
{
    out[N - 1 - X] = in[X ^ 21];
}

KERNEL divergent(ARRAYS)
{
    if (threadIdx.x % 32 < 8)
        out[X] = sqrtf(in[X]);
    else if (threadIdx.x % 32 < 24)
        atomicAdd(&out[X], in[N + X]);
}

KERNEL bricks(ARRAYS)
{
    out[(Z * CUBE + Y) * CUBE + X] = in[(Z * CUBE + Y) * CUBE + X];
}

KERNEL product(ARRAYS, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += in[Y * length + i] * in[N + i * length + X];
    out[Y * length + X] = sum;
}

KERNEL staged(ARRAYS)
{
    __shared__ float4 stage[256];
    __pipeline_memcpy_async(&stage[threadIdx.x], reinterpret_cast<const float4 *>(in) + X, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    reinterpret_cast<float4 *>(out)[X] = stage[255 - threadIdx.x];
}

KERNEL arithmetic(ARRAYS, int length)
{
    float value = in[X];
    for (int i = 0; i < length; i++)
        value = 0.5F * value + 1;
    out[X] = value;
}

KERNEL own_array(ARRAYS, int length)
{
    float own[64];
    for (int i = 0; i < 64; i++)
        own[i * length % 64U] = i * in[X];
    out[X] = own[length % 64U];
}

/* Occupancy */

KERNEL few_blocks(ARRAYS) // crowded: grid size, copy
{
    for (int i = X; i < N; i += gridDim.x * blockDim.x)
        out[i] = in[i];
}

KERNEL small_blocks(ARRAYS) // crowded: block size, copy
{
    out[X] = in[X];
}

KERNEL much_shared(ARRAYS) // crowded: shared memory, copy
{
    out[X] = in[X];
}

/* The branch is never taken, but its registers are set aside. */
KERNEL many_registers(ARRAYS, int length) // crowded: registers, copy
{
    float value = in[X];
    if (length < 0) {
        float kept[200];
#pragma unroll
        for (int i = 0; i < 200; i++)
            kept[i] = in[i * N + X];
        for (; length < 0; length++)
#pragma unroll
            for (int i = 0; i < 200; i++)
                value += kept[i] *= value;
    }
    out[X] = value;
}

int main(int argc, char **argv)
{
    const dim3 square(SIDE, SIDE), rows(32, 8), cube(CUBE, CUBE, CUBE), tiles(SIDE, SIDE / 4);
    const int FEW = N / 64;
    float *out, *in;
    int *shuffled, *sorted;
    launches = argc > 1 ? atoi(argv[1]) : launches;
    OK(cudaMalloc(&out, 16 * sizeof(float) * N));
    OK(cudaMalloc(&in, 8 * sizeof(float) * N));
    OK(cudaMalloc(&shuffled, sizeof(int) * N));
    OK(cudaMalloc(&sorted, sizeof(int) * N));
    OK(cudaMemset(in, 0, 8 * sizeof(float) * N));
    number<<<N / 256, 256>>>(shuffled, sorted);

    RUN(copy, N, 256);
    RUN(every_second, N, 256);
    RUN(every_sixteenth, N, 256);
    RUN(one_member, N, 256);
    RUN(move_structs, N, 256);
    RUN(move_arrays, N, 256);
    RUN(rows_by_x, square, rows);
    RUN(rows_by_y, square, rows);
    RUN(planes_by_x, cube, dim3(32, 4, 2));
    RUN(planes_by_z, cube, dim3(32, 4, 2));
    RUN(own_chunk, FEW, 256, 64);
    RUN(shared_chunks, FEW, 256, 64);
    RUN(row_sums, FEW, 256, 64);
    RUN(column_sums, FEW, 256, 64);
    RUN(transpose, square, rows);
    RUN(narrow_blocks, square, dim3(2, 128));
    RUN(shifted, N, 256);
    RUN(odd_pitch, square, rows);
    RUN(red_cells, 2 * N, 256);
    RUN(gather, N, 256, shuffled);
    RUN(gather_sorted, N, 256, sorted);
    RUN(deposit, N, 256, shuffled);
    RUN(deposit_sorted, N, 256, sorted);
    RUN(square_tile, tiles, rows);
    RUN(padded_tile, tiles, rows);
    RUN(table_by_four, FEW, 256);
    RUN(table_by_one, FEW, 256);
    RUN(doubles_by_two, FEW, 256);
    RUN(doubles_by_one, FEW, 256);
    RUN(vectors_by_four, FEW, 256);
    RUN(vectors_by_one, FEW, 256);
    RUN(vectors_in_pairs, FEW, 256);
    RUN(table_broadcast, FEW, 256);
    RUN(table_lookups, FEW, 256, shuffled);
    RUN(histogram, 4 * FEW, 256, shuffled);
    RUN(histogram_sorted, 4 * FEW, 256, sorted);
    RUN(copy_bytes, N, 256);
    RUN(copy_shorts, N, 256);
    RUN(copy_doubles, N, 256);
    RUN(copy_vectors, N, 256);
    RUN(broadcast, N, 256);
    RUN(permuted, N, 256);
    RUN(divergent, N, 256);
    RUN(bricks, cube, dim3(8, 8, 4));
    RUN(product, dim3(512, 512), dim3(16, 16), 512);
    RUN(staged, N, 256);
    RUN(arithmetic, N, 256, 500);
    RUN(own_array, N / 16, 256, 5);
    RUN(few_blocks, 32 * 256, 256);
    RUN(small_blocks, N, 16);
    run("much_shared", much_shared, N, 128, 60000, out, in);
    RUN(many_registers, N, 128, 0);
    OK(cudaDeviceSynchronize());
    return 0;
}
