#include "problem.h"

__device__ static void advance(float &position, float &speed)
{
    speed -= 0.01F * (position + 0.02F * speed);
    position += 0.01F * speed;
}
