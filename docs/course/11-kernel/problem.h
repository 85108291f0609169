/* Eight million masses swing on springs, with a little friction. The exercise takes one substep. */
#include <vector>

#include "course.h"

const int COUNT = 1 << 23, STEPS = 10, SUBSTEPS = 400, THREADS = 256, KINDS = 101;

__device__ static void advance(float &position, float &speed);

__global__ void swing(float *positions, float *speeds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float position = positions[i], speed = speeds[i];
    for (int substep = 0; substep < SUBSTEPS; substep++)
        advance(position, speed);
    positions[i] = position;
    speeds[i] = speed;
}

/* Where a mass ends that starts at rest at 1. */
static double last_position()
{
    double position = 1, speed = 0;
    for (int substep = 0; substep < STEPS * SUBSTEPS; substep++) {
        speed -= 0.01 * (position + 0.02 * speed);
        position += 0.01 * speed;
    }
    return position;
}

static float first_position(int mass)
{
    return (float)(mass % KINDS) / KINDS;
}

int main()
{
    const size_t bytes = COUNT * sizeof(float);
    std::vector<float> host(COUNT);
    for (int mass = 0; mass < COUNT; mass++)
        host[mass] = first_position(mass);
    float *positions, *speeds;
    CHECK(cudaMalloc(&positions, bytes));
    CHECK(cudaMalloc(&speeds, bytes));
    CHECK(cudaMemcpy(positions, host.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(speeds, 0, bytes));

    for (int step = 0; step < STEPS; step++)
        swing<<<COUNT / THREADS, THREADS>>>(positions, speeds);

    CHECK(cudaMemcpy(host.data(), positions, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(positions));
    CHECK(cudaFree(speeds));
    const double scale = last_position();
    long wrong = 0;
    for (int mass = 0; mass < COUNT; mass++)
        wrong += IS_WRONG(host[mass], scale * first_position(mass));
    return verdict(wrong);
}
