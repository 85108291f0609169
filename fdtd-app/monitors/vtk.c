#include "fdtd-app/monitors/vtk.h"

#include <glib.h>
#include <string.h>

#define FRAME_SUFFIX "_%04d.vti"
#define LIST_END "</Collection>\n</VTKFile>\n"

static const struct {
    const char *name, *type;
    int components;
    size_t point_bytes;
} arrays[] = {{"E", "Float32", 3, 3 * sizeof(float)},
              {"H", "Float32", 3, 3 * sizeof(float)},
              {"material", "UInt16", 1, sizeof(uint16_t)}};

static void begin_file(FILE *stream, const char *type)
{
    fprintf(stream,
            "<?xml version=\"1.0\"?>\n<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"%s\" "
            "header_type=\"UInt64\">\n",
            type, G_BYTE_ORDER == G_LITTLE_ENDIAN ? "LittleEndian" : "BigEndian");
}

static void end_list(const struct file *list)
{
    fputs(LIST_END, list->stream);
    file_flush(list);
    fseek(list->stream, -(long)strlen(LIST_END), SEEK_CUR);
}

struct vtk_series vtk_open_series(const char *name, struct vtk_image image)
{
    struct vtk_series series = {name, image, .list = file_create(name, ".pvd")};
    begin_file(series.list.stream, "Collection");
    fputs("<Collection>\n", series.list.stream);
    end_list(&series.list);
    return series;
}

void vtk_close_series(struct vtk_series *series)
{
    file_close(&series->list);
}

static size_t plane_bytes(const struct vtk_image *image, size_t array)
{
    return arrays[array].point_bytes * (size_t)image->size[0] * (size_t)image->size[1];
}

/* Each array begins with its length. */
static long array_offset(const struct vtk_image *image, size_t array)
{
    size_t offset = 0;
    while (array-- > 0)
        offset += sizeof(uint64_t) + plane_bytes(image, array) * (size_t)image->size[2];
    return (long)offset;
}

void vtk_begin_frame(struct vtk_series *series)
{
    const struct vtk_image *image = &series->image;
    g_autofree char *suffix = g_strdup_printf(FRAME_SUFFIX, ++series->frames);
    g_autofree char *extent = g_strdup_printf("0 %d 0 %d 0 %d", image->size[0] - 1,
                                              image->size[1] - 1, image->size[2] - 1);
    series->frame = file_create(series->name, suffix);
    FILE *stream = series->frame.stream;
    begin_file(stream, "ImageData");
    fprintf(stream,
            "<ImageData WholeExtent=\"%s\" Origin=\"%.12g %.12g %.12g\" Spacing=\"%.12g %.12g "
            "%.12g\">\n",
            extent, image->origin[0], image->origin[1], image->origin[2], image->spacing,
            image->spacing, image->spacing);
    fprintf(stream, "<Piece Extent=\"%s\">\n<PointData Vectors=\"E\">\n", extent);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        fprintf(stream,
                "<DataArray Name=\"%s\" type=\"%s\" NumberOfComponents=\"%d\" format=\"appended\" "
                "offset=\"%ld\"/>\n",
                arrays[i].name, arrays[i].type, arrays[i].components, array_offset(image, i));
    fputs("</PointData>\n</Piece>\n</ImageData>\n<AppendedData encoding=\"raw\">\n_", stream);
    series->data_offset = ftell(stream);
}

void vtk_write_plane(const struct vtk_series *series, int k, const float *e, const float *h,
                     const uint16_t *materials)
{
    const void *data[] = {e, h, materials};
    FILE *stream = series->frame.stream;
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        const size_t bytes = plane_bytes(&series->image, i);
        const uint64_t length = bytes * (size_t)series->image.size[2];
        fseek(stream,
              series->data_offset + array_offset(&series->image, i) +
                  (k ? (long)(sizeof length + k * bytes) : 0),
              SEEK_SET);
        if (k == 0)
            fwrite(&length, sizeof length, 1, stream);
        fwrite(data[i], 1, bytes, stream);
        file_flush(&series->frame);
    }
}

void vtk_end_frame(struct vtk_series *series, double time)
{
    fputs("\n</AppendedData>\n</VTKFile>\n", series->frame.stream);
    file_close(&series->frame);
    fprintf(series->list.stream, "<DataSet timestep=\"%.9g\" file=\"%s" FRAME_SUFFIX "\"/>\n", time,
            series->name, series->frames);
    end_list(&series->list);
}
