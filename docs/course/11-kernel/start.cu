#include "problem.h"

__device__ static void advance(float &position, float &speed)
{
    speed -= 0.01 * (position + 0.02 * speed);
    position += 0.01 * speed;
}
