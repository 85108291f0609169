#include "problem.h"

/* Rank 0 writes the checkpoint, so it begins with that. */
static void step(bool has_checkpoint)
{
    if (has_checkpoint && rank == 0)
        meet_for_checkpoint();
    average();
    if (has_checkpoint && rank != 0)
        meet_for_checkpoint();
}
