/* Launches kernels through the host code that nvcc generates. shapes.h explains the comments. */
#include "shapes.h"

namespace solver
{
__global__ void fill(float *field)
{
    field[threadIdx.x] = 1;
}

template <typename Body> __global__ void for_all(Body body)
{
    body(threadIdx.x);
}

static INLINED void launch(float *field)
{
    fill<<<1, 32>>>(field); /* in solver::launch */
}

NOT_INLINED void step()
{
    float *field = nullptr;
    cudaMalloc(&field, 128); /* in solver::step */
    launch(field);           /* in solver::step */
    auto clear = [=] __device__(int i) { field[i] = 0; };
    auto called = [=]() NOT_INLINED {
        for_all<<<1, 32>>>(clear); /* in solver::step*::operator() */
    };
    called(); /* in solver::step */
}
} // namespace solver

int main()
{
    solver::step(); /* in main */
    return 0;
}
