/* Finds the rate of a GPU's PCIe link in sysfs. */
#ifndef WARPTRACE_PROBES_CUDA_PCI_H
#define WARPTRACE_PROBES_CUDA_PCI_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/format/identity.h"

static inline double pci_number(const char *folder, const char *file)
{
    char path[1024];
    char text[64];
    const bool fits = snprintf(path, sizeof path, "%s/%s", folder, file) < (int)sizeof path;
    return fits && read_small_file(path, text, sizeof text) > 0 ? (double)strtol(text, NULL, 10)
                                                                : 0;
}

/* Multiplies the port's maximum speed by the lanes in use. The current speed is of no use, since an
 * idle link slows down. */
static inline double pci_port_bandwidth(const char *folder)
{
    const double gigatransfers = pci_number(folder, "max_link_speed");
    const double lanes = pci_number(folder, "current_link_width");
    const double coding = gigatransfers >= 8 ? 128.0 / 130 : 8.0 / 10;
    return lanes <= 32 ? gigatransfers * 1e9 * coding * lanes / 8 : 0;
}

/* Returns the raw bytes per second of the slowest port between a device and the host, or 0. The
 * slot or a switch may be slower than the card. Their folders contain the card's. */
static inline uint64_t pci_link_bandwidth(const char *device_folder)
{
    char *folder = realpath(device_folder, NULL);
    if (!folder)
        return 0;
    double slowest = pci_port_bandwidth(folder);
    for (char *slash; slowest > 0 && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        const double rate = pci_port_bandwidth(folder);
        slowest = rate > 0 && rate < slowest ? rate : slowest;
    }
    free(folder);
    return (uint64_t)slowest;
}

#endif
