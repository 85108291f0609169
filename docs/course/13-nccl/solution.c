#include "problem.h"

static void step(bool has_checkpoint)
{
    average();
    if (has_checkpoint)
        meet_for_checkpoint();
}
