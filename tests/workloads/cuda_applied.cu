/* Kernels as applications have them, marked as in cuda_patterns.cu. */
#include "tests/workloads/kernel_runs.h"

#define ARRAYS double *__restrict__ out, const double *__restrict__ in

static const int CELLS = 1 << 22, BANDS = 27, DIRECTIONS = 19;

KERNEL matmul_by_rows(ARRAYS, int n)
{
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[X * n + k] * in[CELLS + k * n + Y]; // slow: wrong-loop, matmul
    out[Y * n + X] = sum;
}

KERNEL matmul(ARRAYS, int n)
{
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[Y * n + k] * in[CELLS + k * n + X];
    out[Y * n + X] = sum;
}

KERNEL matmul_tiled(ARRAYS, int n)
{
    __shared__ double left[16][16], right[16][16];
    double sum = 0;
    for (int at = 0; at < n; at += 16) {
        left[threadIdx.y][threadIdx.x] = in[Y * n + at + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = in[CELLS + (at + threadIdx.y) * n + X];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    out[Y * n + X] = sum;
}

KERNEL bands_by_row(ARRAYS, int bands)
{
    double sum = 0;
    for (int band = 0; band < bands; band++)
        sum += in[X * bands + band] * out[CELLS + X + 32 * band]; // slow: wrong-loop, bands_by_band
    out[X] = sum;
}

KERNEL bands_by_band(ARRAYS, int bands)
{
    double sum = 0;
    for (int band = 0; band < bands; band++)
        sum += in[band * (CELLS / 2) + X] * out[CELLS + X + 32 * band];
    out[X] = sum;
}

#define RELAXED(c) (0.25 * (in[(c) + 1] + in[(c)-1] + in[(c) + n] + in[(c)-n]))

KERNEL jacobi_across(ARRAYS, int n)
{
    if (X > 0 && X < n - 1 && Y > 0 && Y < n - 1)
        out[X * n + Y] = RELAXED(X * n + Y); // slow: wrong-index, jacobi
}

KERNEL jacobi(ARRAYS, int n)
{
    if (X > 0 && X < n - 1 && Y > 0 && Y < n - 1)
        out[Y * n + X] = RELAXED(Y * n + X);
}

/* These two fit the L2 cache. */
KERNEL small_jacobi_across(ARRAYS, int n)
{
    if (X > 0 && X < n - 1 && Y > 0 && Y < n - 1)
        out[X * n + Y] = RELAXED(X * n + Y); // slow: wrong-index, small_jacobi
}

KERNEL small_jacobi(ARRAYS, int n)
{
    if (X > 0 && X < n - 1 && Y > 0 && Y < n - 1)
        out[Y * n + X] = RELAXED(Y * n + X);
}

struct cell {
    double f[DIRECTIONS];
};

KERNEL collide_cells(ARRAYS)
{
    cell *cells = reinterpret_cast<cell *>(out);
    const cell own = reinterpret_cast<const cell *>(in)[X];
    double density = 0;
    for (double f : own.f)
        density += f;
    for (int d = 0; d < DIRECTIONS; d++)
        cells[X].f[d] = own.f[d] + density; // slow: array-of-structs, collide
}

KERNEL collide(ARRAYS)
{
    double own[DIRECTIONS], density = 0;
    for (int d = 0; d < DIRECTIONS; d++)
        density += own[d] = in[d * (CELLS / 2) + X];
    for (int d = 0; d < DIRECTIONS; d++)
        out[d * (CELLS / 2) + X] = own[d] + density;
}

KERNEL boundary_face(ARRAYS, int n)
{
    out[X] = in[X * n]; // slow: strided, packed_face
}

KERNEL packed_face(ARRAYS)
{
    out[X] = in[X];
}

#define REDUCTION_START          \
    __shared__ double sums[512]; \
    const int t = threadIdx.x;   \
    sums[t] = in[X];             \
    __syncthreads()

KERNEL reduce_interleaved(ARRAYS)
{
    REDUCTION_START;
    for (int step = 1; step < 512; step *= 2, __syncthreads())
        if (2 * step * t < 512)
            sums[2 * step * t] += sums[2 * step * t + step]; // slow: strided, reduce
    if (t == 0)
        out[blockIdx.x] = sums[0];
}

KERNEL reduce(ARRAYS)
{
    REDUCTION_START;
    for (int step = 256; step > 0; step /= 2, __syncthreads())
        if (t < step)
            sums[t] += sums[t + step];
    if (t == 0)
        out[blockIdx.x] = sums[0];
}

static __device__ double iterate(double value)
{
    for (int i = 0; i < 2000; i++)
        value = 0.5 * value + 1;
    return value;
}

/* Bound by arithmetic, so its waste costs nothing. */
KERNEL orbits_apart(ARRAYS)
{
    out[X] = iterate(in[4 * X]); // slow: strided, orbits
}

KERNEL orbits(ARRAYS)
{
    out[X] = iterate(in[X]);
}

KERNEL smooth_with_halo(ARRAYS)
{
    __shared__ double row[256 + 2];
    const int t = threadIdx.x;
    row[t + 1] = in[X + 32];
    if (t == 0 || t == 255)
        row[t ? 257 : 0] = in[t ? X + 33 : X + 31];
    __syncthreads();
    out[X] = row[t] + row[t + 1] + row[t + 2];
}

KERNEL axpy(ARRAYS, int n)
{
    for (int i = X; i < n; i += gridDim.x * blockDim.x)
        out[i] += 2 * in[i];
}

int main(int argc, char **argv)
{
    double *out, *in;
    launches = argc > 1 ? atoi(argv[1]) : launches;
    OK(cudaMalloc(&out, 16 * sizeof(double) * CELLS));
    OK(cudaMalloc(&in, 16 * sizeof(double) * CELLS));
    OK(cudaMemset(out, 0, 16 * sizeof(double) * CELLS));
    OK(cudaMemset(in, 0, 16 * sizeof(double) * CELLS));
    RUN(matmul_by_rows, dim3(768, 768), dim3(32, 8), 768);
    RUN(matmul, dim3(768, 768), dim3(32, 8), 768);
    RUN(matmul_tiled, dim3(768, 768), dim3(16, 16), 768);
    RUN(bands_by_row, CELLS / 2, 128, BANDS);
    RUN(bands_by_band, CELLS / 2, 128, BANDS);
    RUN(jacobi_across, dim3(6000, 6000), dim3(16, 16), 6000);
    RUN(jacobi, dim3(6000, 6000), dim3(16, 16), 6000);
    RUN(small_jacobi_across, dim3(1024, 1024), dim3(64, 4), 1024);
    RUN(small_jacobi, dim3(1024, 1024), dim3(64, 4), 1024);
    RUN(collide_cells, CELLS / 2, 128);
    RUN(collide, CELLS / 2, 128);
    RUN(boundary_face, CELLS / 4, 256, 64);
    RUN(packed_face, CELLS / 4, 256);
    RUN(reduce_interleaved, 4 * CELLS, 512);
    RUN(reduce, 4 * CELLS, 512);
    RUN(orbits_apart, CELLS, 256);
    RUN(orbits, CELLS, 256);
    RUN(smooth_with_halo, 4 * CELLS, 256);
    RUN(axpy, 1024 * 256, 256, 10000001);
    OK(cudaDeviceSynchronize());
    return 0;
}
