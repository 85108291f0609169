/* Imports what describes the GPUs and their streams. */
#include "libtrace/format/calibration_cache.h"
#include "tools/import/spool/importer.h"

static void on_stream(struct importer *importer, const struct record *record)
{
    const struct stream_record *stream = record->body;
    WRITE(importer->writer, stream, .stream = stream_or_null(stream->stream),
          .handle = stream->handle, .non_blocking = stream->non_blocking,
          .device = device_or_null(MEMBER_OR(record, stream, device, NO_DEVICE)),
          .green_context = MEMBER_OR(record, stream, green_context, 0));
}

static void on_device(struct importer *importer, const struct record *record)
{
    const struct device_record *device = record->body;
    const uint64_t sharing = MEMBER_OR(record, device, sharing, SHARING_UNKNOWN);
    g_autofree char *name = record_text(record);
    char uuid[GPU_UUID_SIZE];
    WRITE(importer->writer, device, .device = device->device, .name = name,
          .uuid = gpu_uuid_text(device->uuid, uuid), .major = device->major, .minor = device->minor,
          .memory_bytes = device->memory_bytes, .memory_bandwidth = device->memory_bandwidth,
          .link_bandwidth = device->link_bandwidth, .multiprocessors = device->multiprocessors,
          .threads_per_multiprocessor = device->threads_per_multiprocessor,
          .blocks_per_multiprocessor = device->blocks_per_multiprocessor,
          .registers_per_multiprocessor = device->registers_per_multiprocessor,
          .shared_bytes_per_multiprocessor = device->shared_bytes_per_multiprocessor,
          .l2_bytes = device->l2_bytes, .copy_engines = device->copy_engines,
          .clock_hz = device->clock_hz, .visible_devices = device->visible_devices,
          .uses_mps = db_if(sharing != SHARING_UNKNOWN, sharing == SHARING_MPS));
}

static void on_calibration(struct importer *importer, const struct record *record)
{
    const struct calibration_record *calibration = record->body;
    g_autofree char *text = record_text(record);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 2);
        char *end = NULL;
        const double value = words[0] && words[1] ? g_ascii_strtod(words[1], &end) : 0;
        if (end && end != words[1] && !*end)
            WRITE(importer->writer, calibration, .key = words[0],
                  .device = device_or_null(calibration->device), .value = value);
    }
}

static const struct handler handlers[] = {
    HANDLER_UNTIL(RECORD_STREAM, device, on_stream),
    HANDLER_UNTIL(RECORD_DEVICE, sharing, on_device),
    HANDLER(RECORD_CALIBRATION, on_calibration),
    {0},
};

const struct part devices_part = {.handlers = handlers};
