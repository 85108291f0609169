/* Where a user's calibration is kept between runs. `warptrace record` and `doctor` write the files,
 * and the recorder copies them into the spool.
 *
 * Each host, driver and release of ours has a folder. In it each GPU has a file that is named by
 * its UUID, with the lines of a calibration record. */
#ifndef WARPTRACE_FORMAT_CALIBRATION_CACHE_H
#define WARPTRACE_FORMAT_CALIBRATION_CACHE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define CALIBRATION_HOST_FILE "host" /* has the values that do not depend on the GPU */
#define CALIBRATION_FILE_MAX 4096
#define GPU_UUID_SIZE 41

/* Gives the path of a file in the folder. `driver` is the handle of the CUDA driver's library.
 * False if the user has no cache directory. */
bool calibration_path(void *driver, const char *name, char path[PATH_MAX]);

/* Writes a UUID as nvidia-smi prints it, and returns `text`. */
const char *gpu_uuid_text(const uint8_t uuid[16], char text[GPU_UUID_SIZE]);

#endif
