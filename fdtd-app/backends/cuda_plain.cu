/* The CUDA updates of the stages before `tuned`: one thread for each cell. */
#include "fdtd-app/backends/cuda.h"
#include "fdtd-app/backends/yee.h"

#define TILE_X 64
#define TILE_Y 4

/* A warp is 32 threads along x. It reads whole sectors only if x walks i, the fastest index. */
template <bool electric>
static __global__ void update_strided(const __grid_constant__ sweep s, const planes planes)
{
    int i = blockIdx.z;
    int j = blockIdx.y * TILE_Y + threadIdx.y;
    int k = planes.begin + blockIdx.x * TILE_X + threadIdx.x;
    if (j < s.size[Y] && k < planes.end)
        update_cells(&s, electric, true, i, j, k);
}

template <bool electric>
static __global__ void update_coalesced(const __grid_constant__ sweep s, const planes planes)
{
    int i = blockIdx.x * TILE_X + threadIdx.x;
    int j = blockIdx.y * TILE_Y + threadIdx.y;
    int k = planes.begin + blockIdx.z;
    if (i < s.size[X] && j < s.size[Y])
        update_cells(&s, electric, true, i, j, k);
}

/* Each value of the other field is read once into a tile, and neighbours in x and y come from
 * there. Threads on the tile's rim fetch theirs from global memory. */
template <bool electric>
static __global__ void update_tiled(const __grid_constant__ sweep s, const planes planes)
{
    __shared__ real tile[3][TILE_Y][TILE_X];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int i = blockIdx.x * TILE_X + tx;
    const int j = blockIdx.y * TILE_Y + ty;
    const int k = planes.begin + blockIdx.z;
    const bool is_inside = i < s.size[X] && j < s.size[Y];
    const pointers from = pointers_to(&s, !electric, i, j, k);
    real x = 0, y = 0, z = 0;
    slopes d = {};
    if (is_inside) {
        tile[X][ty][tx] = x = *from.x;
        tile[Y][ty][tx] = y = *from.y;
        tile[Z][ty][tx] = z = *from.z;
        d.dx_dz.at[0] = from.x[z_step(&s, electric, k)] - x;
        d.dy_dz.at[0] = from.y[z_step(&s, electric, k)] - y;
    }
    __syncthreads();
    if (!is_inside)
        return;
    const int dx = step_from(electric, i, s.size[X]);
    const int dy = step_from(electric, j, s.size[Y]);
    const bool has_x = (unsigned)(tx + dx) < TILE_X;
    const bool has_y = (unsigned)(ty + dy) < TILE_Y;
    d.dy_dx.at[0] = (has_x ? tile[Y][ty][tx + dx] : from.y[dx]) - y;
    d.dz_dx.at[0] = (has_x ? tile[Z][ty][tx + dx] : from.z[dx]) - z;
    d.dx_dy.at[0] = (has_y ? tile[X][ty + dy][tx] : from.x[dy * s.pitch]) - x;
    d.dz_dy.at[0] = (has_y ? tile[Z][ty + dy][tx] : from.z[dy * s.pitch]) - z;
    advance(&s, electric, true, i, j, k, d);
}

template <bool electric> static void launch(const sweep *s, planes planes, cudaStream_t stream)
{
    const unsigned depth = planes.end - planes.begin;
    const dim3 block(TILE_X, TILE_Y);
    const dim3 across(blocks_for(depth, TILE_X), blocks_for(s->size[Y], TILE_Y), s->size[X]);
    const dim3 along(blocks_for(s->size[X], TILE_X), across.y, depth);
    if (!gpu.stage->coalesced)
        update_strided<electric><<<across, block, 0, stream>>>(*s, planes);
    else if (!gpu.stage->tiled)
        update_coalesced<electric><<<along, block, 0, stream>>>(*s, planes);
    else
        update_tiled<electric><<<along, block, 0, stream>>>(*s, planes);
    CHECK(cudaGetLastError());
}

void IN_PRECISION(launch_plain)(const sweep *s, field field, planes planes, queue queue)
{
    if (field == ELECTRIC)
        launch<true>(s, planes, gpu.streams[queue]);
    else
        launch<false>(s, planes, gpu.streams[queue]);
}
