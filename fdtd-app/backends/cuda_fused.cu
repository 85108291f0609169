/* Updates H and E in one pass over memory, in place.
 *
 * A block owns a *brick* of whole rows, and goes through it plane by plane. It updates H, and then
 * E while both are still in the cache. H needs the old E of the next brick, and E needs the new H
 * of the previous brick. So a block does not update E on its brick's first row and first plane, the
 * *seams*. A second kernel updates those. */
#define PACK_BYTES 16
#include "fdtd-app/backends/cuda.h"
#include "fdtd-app/backends/yee.h"

#define BRICK_THREADS 768 /* this leaves each thread the 80 registers that it needs */
#define SEAM_THREADS 256
#define ROWS_MIN 4
#define ROWS_MAX 6     /* short rows gain as much from several small blocks as from fewer seams */
#define PACKS_MAX 1024 /* packs in one plane of a brick; more would overflow the cache */
#define DEPTH_MIN 6
#define DEPTH_MAX 24
#define WAVES 8 /* waves of blocks; they even out the slow blocks in the absorbing layers */

struct bricks {
    int rows, depth, threads;
};

/* If possible, a block has one thread for each pack of a brick's plane. */
static bricks bricks_for(const sweep *s, planes planes)
{
    const int packs = s->pitch / LANES;
    const int rows = min(min(max(BRICK_THREADS / packs, ROWS_MIN), ROWS_MAX), s->size[Y]);
    const int rounds = blocks_for(rows * packs, BRICK_THREADS);
    const int threads = WARP_LANES * blocks_for(rows * packs, WARP_LANES * rounds);
    const int at_once = gpu.multiprocessors * (BRICK_THREADS / threads);
    const int depth =
        (int)blocks_for(s->size[Y], rows) * (planes.end - planes.begin) / (WAVES * at_once);
    return {rows, min(max(depth, DEPTH_MIN), DEPTH_MAX), threads};
}

CELL_FUNCTION void prefetch(const void *array, ptrdiff_t place)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"((const real *)array + place));
}

/* The array has a value for each axis and each cell of the box. */
template <typename T>
CELL_FUNCTION void prefetch_box(const T *array, const cells *box, int i, int j, int k)
{
    const ptrdiff_t place = place_in(box, i, j, k);
#pragma unroll
    for (int axis = X; axis <= Z; axis++)
        if (place >= 0)
            prefetch(array + axis * volume_of(box) + place, 0);
}

/* Prefetches the data that both updates of these cells need, and that the previous plane has not
 * loaded. */
CELL_FUNCTION void prefetch_cells(const sweep *s, bool has_media, int i, int j, int k)
{
    const pointers h = pointers_to(s, false, i, j, k);
    const pointers e = pointers_to(s, true, i, j, k);
    prefetch(h.x, 0);
    prefetch(h.y, 0);
    prefetch(h.z, 0);
    prefetch(e.x, z_step(s, false, k));
    prefetch(e.y, z_step(s, false, k));
    prefetch(e.z, 0);
    if (has_media) {
        prefetch_box(s->media.numbers, &s->media.box, i, j, k);
        prefetch_box((const real *)s->media.currents, &s->media.pole_box, i, j, k);
    }
#pragma unroll
    for (int axis = X; axis <= Z; axis++) {
        if (layer_of(&s->layers[axis], axis == X ? i : axis == Y ? j : k) < 0)
            continue;
#pragma unroll
        for (int part = 0; part < 4; part++)
            prefetch(s->layers[axis].memory[part / 2][part % 2],
                     memory_place(s, (enum axis)axis, i, j, k));
    }
}

/* One barrier for each plane is enough. The update of H on the next plane does not read what the
 * update of E writes on this plane, and does not write what it reads. E is updated from the cache,
 * so the next plane is prefetched meanwhile. */
CELL_FUNCTION void update_brick(const sweep &s, bool has_media, int first_row, int rows, int first,
                                int end)
{
    const int packs = s.pitch / LANES;
    const int items = rows * packs;
    for (int k = first; k < end; k++) {
        for (int item = threadIdx.x; item < items; item += blockDim.x) {
            const int i = item % packs * LANES;
            if (i < s.size[X])
                update_cells(&s, false, false, i, first_row + item / packs, k);
        }
        __syncthreads();
        for (int item = threadIdx.x; item < items; item += blockDim.x) {
            const int i = item % packs * LANES;
            const int j = first_row + item / packs;
            if (i < s.size[X] && k + 1 < end)
                prefetch_cells(&s, has_media, i, j, k + 1);
            if (i < s.size[X] && j > first_row && k > first)
                update_cells(&s, true, has_media, i, j, k);
        }
    }
}

CELL_FUNCTION bool overlaps(const cells *box, enum axis axis, int begin, int end)
{
    return begin < box->low[axis] + box->size[axis] && box->low[axis] < end;
}

/* Most bricks lie outside the media, and run the leaner code. */
template <bool has_media>
static __global__ void __launch_bounds__(BRICK_THREADS, 1)
    update_bricks(const __grid_constant__ sweep s, const planes planes, const bricks bricks)
{
    const int first_row = blockIdx.x * bricks.rows;
    const int rows = min(bricks.rows, s.size[Y] - first_row);
    const int first = planes.begin + blockIdx.y * bricks.depth;
    const int end = min(first + bricks.depth, planes.end);
    if (has_media && overlaps(&s.media.box, Y, first_row, first_row + rows) &&
        overlaps(&s.media.box, Z, first, end))
        update_brick(s, true, first_row, rows, first, end);
    else
        update_brick(s, false, first_row, rows, first, end);
}

/* For each layer of bricks, the threads cover all rows of the first plane, and then the first row
 * of each brick on the other planes. */
template <bool has_media>
static __global__ void __launch_bounds__(SEAM_THREADS)
    update_seams(const __grid_constant__ sweep s, const planes planes, const bricks bricks)
{
    const int packs = s.pitch / LANES;
    const int item = blockIdx.x * SEAM_THREADS + threadIdx.x;
    const int i = item % packs * LANES;
    const int across = (s.size[Y] + bricks.rows - 1) / bricks.rows;
    int j = item / packs;
    int k = 0;
    if (j >= s.size[Y]) {
        k = 1 + (j - s.size[Y]) / across;
        j = (j - s.size[Y]) % across * bricks.rows;
    }
    const int first = planes.begin + blockIdx.y * bricks.depth;
    if (i >= s.size[X] || k >= bricks.depth || first + k >= planes.end)
        return;
    if (has_media && overlaps(&s.media.box, Y, j, j + 1) &&
        overlaps(&s.media.box, Z, first + k, first + k + 1))
        update_cells(&s, true, true, i, j, first + k);
    else
        update_cells(&s, true, false, i, j, first + k);
}

bool IN_PRECISION(launch_bricks)(const sweep *s, planes planes)
{
    const bricks bricks = bricks_for(s, planes);
    if (bricks.rows < ROWS_MIN || bricks.rows * (s->pitch / LANES) > PACKS_MAX)
        return false;
    auto kernel = s->media.numbers ? update_bricks<true> : update_bricks<false>;
    dim3 grid(blocks_for(s->size[Y], bricks.rows),
              blocks_for(planes.end - planes.begin, bricks.depth));
    kernel<<<grid, bricks.threads, 0, gpu.streams[BULK]>>>(*s, planes, bricks);
    CHECK(cudaGetLastError());
    return true;
}

void IN_PRECISION(launch_seams)(const sweep *s, planes planes)
{
    const bricks bricks = bricks_for(s, planes);
    auto kernel = s->media.numbers ? update_seams<true> : update_seams<false>;
    int64_t rows = s->size[Y] + (bricks.depth - 1) * blocks_for(s->size[Y], bricks.rows);
    dim3 grid(blocks_for(rows * (s->pitch / LANES), SEAM_THREADS),
              blocks_for(planes.end - planes.begin, bricks.depth));
    kernel<<<grid, SEAM_THREADS, 0, gpu.streams[BULK]>>>(*s, planes, bricks);
    CHECK(cudaGetLastError());
}
