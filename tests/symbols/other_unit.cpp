/* Only link-time optimisation can inline this into shapes.cpp. */
#include "shapes.h"

void grid::from_other_unit()
{
    mark();        /* in grid::from_other_unit */
    from_header(); /* in grid::from_other_unit */
}
