/* Writes VTK's XML image files, NAME_0001.vti and so on, and NAME.pvd, which lists them by time.
 * The list is whole after every frame, so a run that is killed leaves one that opens. */
#ifndef FDTD_MONITORS_VTK_H
#define FDTD_MONITORS_VTK_H

#include <stdint.h>

#include "fdtd-app/monitors/files.h"

struct vtk_image {
    int size[3];
    double origin[3], spacing;
};

struct vtk_series {
    const char *name; /* holds nothing that XML would need to escape */
    struct vtk_image image;
    int frames;
    struct file list, frame;
    long data_offset; /* in the frame */
};

struct vtk_series vtk_open_series(const char *name, struct vtk_image image);
void vtk_close_series(struct vtk_series *series);

void vtk_begin_frame(struct vtk_series *series);

/* `e` and `h` have three values for each point. */
void vtk_write_plane(const struct vtk_series *series, int k, const float *e, const float *h,
                     const uint16_t *materials);

void vtk_end_frame(struct vtk_series *series, double time);

#endif
