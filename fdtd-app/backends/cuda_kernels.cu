/* The tuned CUDA updates, in which a thread takes 16 bytes of a row, and the kernels on lists. */
#define WIDE
#include "fdtd-app/backends/cuda.h"
#include "fdtd-app/backends/lists.h"
#include "fdtd-app/backends/yee.h"
#include <stdlib.h>
static int knob(const char *n, int d)
{
    const char *v = getenv(n);
    return v ? atoi(v) : d;
} // XXX

#define THREADS 256
#define FUSED_THREADS 1024

/* A plane's rows are laid end to end, so that no thread idles whatever their length. */
CELL_FUNCTION int packs_of(const sweep &s)
{
    return s.pitch / LANES;
}

/* Updates every `row_step`-th row of every `plane_step`-th plane. */
template <bool electric, bool has_media>
static __global__ void __launch_bounds__(THREADS)
    update_wide(const __grid_constant__ sweep s, int first_plane)
{
    const int item = blockIdx.x * THREADS + threadIdx.x;
    const int i = item % packs_of(s) * LANES;
    const int j = item / packs_of(s);
    if (i < s.size[X] && j < s.size[Y])
        update_cells(&s, electric, has_media, i, j, first_plane + blockIdx.y);
}

/* Fusing H and E in place.
 *
 * A block owns a brick of whole rows, and walks it plane by plane: H, then E while H is still in
 * the cache. H needs the old E from the next brick, and E the new H from the one before. So a brick
 * leaves E alone on its first row and plane, its seams, and a second kernel finishes those. */
struct bricks {
    int rows, depth;
    int pf;
};

static bricks bricks_for(const sweep *s, planes planes)
{
    static int r = knob("ROWS", 8), d = knob("DEPTH", 16), pf = knob("PF", 0);
    (void)s, (void)planes;
    return {r, d, pf};
}

CELL_FUNCTION void prefetch(const real *value)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(value));
}

template <bool has_media, int T, int B>
static __global__ void __launch_bounds__(T, B)
    update_bricks(const __grid_constant__ sweep s, const planes planes, const bricks bricks)
{
    const int first_row = blockIdx.x * bricks.rows;
    const int end_row = min(first_row + bricks.rows, s.size[Y]);
    const int first = planes.begin + blockIdx.y * bricks.depth;
    const int end = min(first + bricks.depth, planes.end);
    const int items = (end_row - first_row) * packs_of(s);
    for (int k = first; k < end; k++) {
        for (int item = threadIdx.x; item < items; item += blockDim.x) {
            const int i = item % packs_of(s) * LANES;
            if (i < s.size[X])
                update_cells(&s, false, false, i, first_row + item / packs_of(s), k);
        }
        __syncthreads();
        if (bricks.pf && k + 2 < s.size[Z] && k + 1 < end)
            for (int item = threadIdx.x; item < items; item += blockDim.x) {
                pointers h = pointers_to(&s, false, item * LANES, first_row, k + 1);
                pointers e = pointers_to(&s, true, item * LANES, first_row, k + 1);
                prefetch(h.x), prefetch(h.y), prefetch(h.z), prefetch(e.z);
                prefetch(e.x + 2 * plane_of(&s)), prefetch(e.y + 2 * plane_of(&s));
            }
        for (int item = threadIdx.x; k > first && item < items; item += blockDim.x) {
            const int i = item % packs_of(s) * LANES;
            if (i < s.size[X] && item >= packs_of(s))
                update_cells(&s, true, has_media, i, first_row + item / packs_of(s), k);
        }
    }
}

/* For each layer of bricks: all rows of its first plane, then the first rows of the others. */
template <bool has_media>
static __global__ void __launch_bounds__(THREADS)
    update_seams(const __grid_constant__ sweep s, const planes planes, const bricks bricks)
{
    const int item = blockIdx.x * THREADS + threadIdx.x;
    const int i = item % packs_of(s) * LANES;
    const int across = (s.size[Y] + bricks.rows - 1) / bricks.rows;
    int j = item / packs_of(s);
    int k = 0;
    if (j >= s.size[Y]) {
        k = 1 + (j - s.size[Y]) / across;
        j = (j - s.size[Y]) % across * bricks.rows;
    }
    const int first = planes.begin + blockIdx.y * bricks.depth;
    if (i < s.size[X] && k < bricks.depth && first + k < planes.end)
        update_cells(&s, true, has_media, i, j, first + k);
}

static void update(const sweep *s, field field, planes planes, queue queue)
{
    if (!gpu.stage->tuned)
        return IN_PRECISION(update_plain)(s, field, planes, queue);
    auto kernel = field == MAGNETIC  ? update_wide<false, false>
                  : s->media.numbers ? update_wide<true, true>
                                     : update_wide<true, false>;
    dim3 grid(blocks_for(s->pitch / LANES * s->size[Y], THREADS), planes.end - planes.begin);
    kernel<<<grid, THREADS, 0, gpu.streams[queue]>>>(*s, planes.begin);
    CHECK(cudaGetLastError());
}

static void launch_bricks(const sweep *s, planes planes)
{
    const bricks bricks = bricks_for(s, planes);
    static int t = knob("THREADS", 512);
    static int b = knob("BLOCKS", 1);
    auto kernel = s->media.numbers     ? update_bricks<true, 512, 1>
                  : t == 1024          ? update_bricks<false, 1024, 1>
                  : t == 768           ? update_bricks<false, 768, 1>
                  : t == 512 && b == 2 ? update_bricks<false, 512, 2>
                  : t == 512           ? update_bricks<false, 512, 1>
                  : b == 3             ? update_bricks<false, 256, 3>
                                       : update_bricks<false, 256, 2>;
    dim3 grid(blocks_for(s->size[Y], bricks.rows),
              blocks_for(planes.end - planes.begin, bricks.depth));
    kernel<<<grid, t, 0, gpu.streams[BULK]>>>(*s, planes, bricks);
    CHECK(cudaGetLastError());
}

static void launch_seams(const sweep *s, planes planes)
{
    const bricks bricks = bricks_for(s, planes);
    auto kernel = s->media.numbers ? update_seams<true> : update_seams<false>;
    int64_t rows = s->size[Y] + (bricks.depth - 1) * blocks_for(s->size[Y], bricks.rows);
    dim3 grid(blocks_for(rows * (s->pitch / LANES), THREADS),
              blocks_for(planes.end - planes.begin, bricks.depth));
    kernel<<<grid, THREADS, 0, gpu.streams[BULK]>>>(*s, planes, bricks);
    CHECK(cudaGetLastError());
}

#define ITEM ((int64_t)blockIdx.x * THREADS + threadIdx.x)

static __global__ void add_sources(const injection work)
{
    if (ITEM < work.count)
        inject_term(&work, ITEM);
}

static __global__ void read_probes(const gathering work)
{
    if (ITEM < work.count)
        gather_value(&work, ITEM);
}

static __global__ void add_to_spectra(const transform work)
{
    if (ITEM < work.count)
        transform_value(&work, ITEM);
}

static __global__ void digest_fields(const digest work)
{
    if (ITEM < work.count)
        digest_column(&work, ITEM);
}

template <typename Work>
static void launch_list(void (*kernel)(Work), const Work *work, queue queue = BULK)
{
    kernel<<<blocks_for(work->count, THREADS), THREADS, 0, gpu.streams[queue]>>>(*work);
    CHECK(cudaGetLastError());
}

const kernels IN_PRECISION(cuda) = {
    update,
    launch_bricks,
    launch_seams,
    [](const injection *work, queue queue) { launch_list(add_sources, work, queue); },
    [](const gathering *work) { launch_list(read_probes, work); },
    [](const transform *work) { launch_list(add_to_spectra, work); },
    [](const digest *work) { launch_list(digest_fields, work); },
};
