/* The folder of a run's results. Only rank 0 writes, and any failure to write ends the job. */
#ifndef FDTD_MONITORS_FILES_H
#define FDTD_MONITORS_FILES_H

#include <stdio.h>

struct file {
    FILE *stream;
    char *path;
};

/* All ranks call it. Makes the folder, or refuses the job. */
void files_start(const char *folder);

/* Creates or empties the file in the results folder whose name is `name` followed by `suffix`. */
struct file file_create(const char *name, const char *suffix);
void file_flush(const struct file *file);
void file_close(struct file *file);

#endif
