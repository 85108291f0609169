/* Writes VTK's XML image files NAME_0001.vti and so on, and NAME.pvd, which lists them by time. The
 * list is complete after every frame, so it also opens after a killed run.
 *
 * The arrays are inline, in base64. Appended data would be a quarter smaller. But an older ParaView
 * cannot read appended data if it is linked to expat 2.6 or later, as distributions build it. */
#ifndef FDTD_MONITORS_VTK_H
#define FDTD_MONITORS_VTK_H

#include <stdint.h>

#include "fdtd-app/monitors/files.h"

struct vtk_image {
    int size[3];
    double origin[3], spacing;
};

enum {
    VTK_ARRAYS = 3
};

/* The file offset at which an array continues, and the state of its base64 encoder. */
struct vtk_cursor {
    long offset;
    int state, save;
};

struct vtk_series {
    const char *name; /* holds nothing that XML would need to escape */
    struct vtk_image image;
    int frames;
    struct file list, frame;
    struct vtk_cursor cursors[VTK_ARRAYS];
};

struct vtk_series vtk_open_series(const char *name, struct vtk_image image);
void vtk_close_series(struct vtk_series *series);

void vtk_begin_frame(struct vtk_series *series);

/* Adds the next plane along z. `e` and `h` have three values for each point. */
void vtk_write_plane(struct vtk_series *series, const float *e, const float *h,
                     const uint16_t *materials);

void vtk_end_frame(struct vtk_series *series, double time);

#endif
