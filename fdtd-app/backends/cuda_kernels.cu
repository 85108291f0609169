/* The CUDA kernel that updates one field with 16 bytes for each thread, and the kernels that work
 * on lists. */
#define PACK_BYTES 16
#include "fdtd-app/backends/cuda.h"
#include "fdtd-app/backends/lists.h"
#include "fdtd-app/backends/yee.h"

#define THREADS 256

/* The rows of a plane are numbered as one sequence, so that no thread is idle, whatever the row
 * length. */
template <bool electric, bool has_media>
static __global__ void __launch_bounds__(THREADS)
    update_wide(const __grid_constant__ sweep s, int first_plane)
{
    const int packs = s.pitch / LANES;
    const int item = blockIdx.x * THREADS + threadIdx.x;
    const int i = item % packs * LANES;
    const int j = item / packs;
    if (i < s.size[X] && j < s.size[Y])
        update_cells(&s, electric, has_media, i, j, first_plane + blockIdx.y);
}

static void update(const sweep *s, field field, planes planes, queue queue)
{
    if (!gpu.stage->tuned)
        return IN_PRECISION(launch_plain)(s, field, planes, queue);
    auto kernel = field == MAGNETIC  ? update_wide<false, false>
                  : s->media.numbers ? update_wide<true, true>
                                     : update_wide<true, false>;
    dim3 grid(blocks_for(s->pitch / LANES * s->size[Y], THREADS), planes.end - planes.begin);
    kernel<<<grid, THREADS, 0, gpu.streams[queue]>>>(*s, planes.begin);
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

static __global__ void drive_poles(const polarizing work)
{
    if (ITEM < work.count)
        polarize_value(&work, ITEM);
}

static __global__ void displace_at_surfaces(const coupling work)
{
    if (ITEM < work.count)
        displace_value(&work, ITEM);
}

static __global__ void filter_at_surfaces(const filtering work)
{
    if (ITEM < work.count)
        filter_value(&work, ITEM);
}

static __global__ void couple_at_surfaces(const coupling work)
{
    if (ITEM < work.count)
        couple_value(&work, ITEM);
}

template <typename Work>
static void launch_list(void (*kernel)(Work), const Work *work, queue queue = BULK)
{
    kernel<<<blocks_for(work->count, THREADS), THREADS, 0, gpu.streams[queue]>>>(*work);
    CHECK(cudaGetLastError());
}

const kernels IN_PRECISION(cuda) = {
    update,
    IN_PRECISION(launch_bricks),
    IN_PRECISION(launch_seams),
    [](const injection *work, queue queue) { launch_list(add_sources, work, queue); },
    [](const gathering *work) { launch_list(read_probes, work); },
    [](const transform *work) { launch_list(add_to_spectra, work); },
    [](const digest *work) { launch_list(digest_fields, work); },
    [](const polarizing *work) { launch_list(drive_poles, work); },
    [](const coupling *work) { launch_list(displace_at_surfaces, work); },
    [](const filtering *work) { launch_list(filter_at_surfaces, work); },
    [](const coupling *work) { launch_list(couple_at_surfaces, work); },
};
