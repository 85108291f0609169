/* What the link between host and GPU can do, and what it costs to pin memory for it. */
#include <math.h>

#include "tools/analyses/transfers/problems.h"

#define NEAR_LINK_SHARE 0.8 /* of the pinned rate */

/* Pinning fresh pages takes them from the system all at once. That costs only this share of what
 * their page faults cost in a pageable copy. */
static const struct estimate touch_share = {0.35, 0.5, 0.7};

struct link_rate link_rate_of(const struct timeline *timeline, const struct device *device,
                              enum copy_direction direction)
{
    const struct calibration *host = &device->calibration;
    const double known =
        direction == COPY_DTOH ? host->pinned_download_rate : host->pinned_upload_rate;
    double best = 0;
    EACH (const struct work, work, timeline->work)
        if (copy_crosses_link(work) && work->device == device->ordinal && !work->is_pageable &&
            work->copy->bytes >= RATE_SAMPLE_BYTES &&
            (work->direction == direction || !host->is_measured))
            best = MAX(best, 1e9 * (double)work->copy->bytes / (double)(work->end - work->start));
    if (best > 0)
        return (struct link_rate){best, RATE_OF_RUN};
    return (struct link_rate){known, host->is_measured            ? RATE_OF_HOST
                                     : device->link_bandwidth > 0 ? RATE_OF_LINK
                                                                  : RATE_ASSUMED};
}

const char *rate_source_name(enum rate_source source)
{
    static const char *const names[] = {[RATE_ASSUMED] = "assumed",
                                        [RATE_OF_LINK] = "from this PCIe link",
                                        [RATE_OF_HOST] = "measured on this host",
                                        [RATE_OF_RUN] = "measured in this run"};
    return names[source];
}

double pageable_ns(const struct transfer *transfer)
{
    const struct calibration *host = &transfer->device->calibration;
    return 1e9 * (double)transfer->work->copy->bytes /
           (transfer->work->direction == COPY_DTOH ? host->pageable_download_rate
                                                   : host->pageable_upload_rate);
}

struct estimate pinning_cost(const struct transfer *transfer, int64_t new_bytes)
{
    const struct work *work = transfer->work;
    const struct calibration *host = &transfer->device->calibration;
    const double doubt = host->is_measured ? 1.3 : 1.6;
    const double registering = host->register_ns_per_byte * (double)new_bytes;
    /* If the first download into a buffer is slow, then its pages were fresh. */
    const double touching = transfer->is_first_download
                                ? fmax(0, (double)(work->end - work->start) - pageable_ns(transfer))
                                : 0;
    const double allocating =
        host->host_alloc_ns_per_byte * (double)(touching > 0 ? work->copy->bytes : new_bytes);
    const double likely = fmin(registering + touch_share.likely * touching, allocating);
    return (struct estimate){
        fmin(registering / doubt + touch_share.low * touching, likely), likely,
        fmax(fmin(registering * doubt + touch_share.high * touching, allocating * sqrt(doubt)),
             likely)};
}

bool copy_reaches_link(const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    const struct calibration *host = &transfer->device->calibration;
    const double rate =
        fmax(transfer->rate.bytes_per_second,
             work->direction == COPY_DTOH ? host->pinned_download_rate : host->pinned_upload_rate);
    return copy_crosses_link(work) && (host->is_measured || transfer->device->link_bandwidth > 0) &&
           1e9 * (double)work->copy->bytes >=
               NEAR_LINK_SHARE * rate * (double)(work->end - work->start);
}
