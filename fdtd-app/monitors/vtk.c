#include "fdtd-app/monitors/vtk.h"

#include <glib.h>
#include <string.h>

#define FRAME_SUFFIX "_%04d.vti"
#define LIST_END "</Collection>\n</VTKFile>\n"

static const struct {
    const char *name, *type;
    int components;
    size_t point_bytes;
} arrays[VTK_ARRAYS] = {{"E", "Float32", 3, 3 * sizeof(float)},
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

static void put_text(FILE *stream, struct vtk_cursor *cursor, const char *text, size_t length)
{
    fseek(stream, cursor->offset, SEEK_SET);
    fwrite(text, 1, length, stream);
    cursor->offset += (long)length;
}

static void encode(struct vtk_series *series, size_t array, const void *data, size_t bytes)
{
    struct vtk_cursor *cursor = &series->cursors[array];
    char *text = g_malloc((bytes / 3 + 2) * 4);
    put_text(series->frame.stream, cursor, text,
             g_base64_encode_step(data, bytes, FALSE, text, &cursor->state, &cursor->save));
    file_flush(&series->frame);
    g_free(text);
}

/* Writes the array's XML tags with a gap between them. The array's length and its planes fill the
 * gap. */
static void reserve_array(struct vtk_series *series, size_t array)
{
    FILE *stream = series->frame.stream;
    const uint64_t length = plane_bytes(&series->image, array) * (size_t)series->image.size[2];
    fprintf(stream,
            "<DataArray Name=\"%s\" type=\"%s\" NumberOfComponents=\"%d\" format=\"binary\">\n",
            arrays[array].name, arrays[array].type, arrays[array].components);
    const long start = ftell(stream);
    series->cursors[array] = (struct vtk_cursor){.offset = start};
    encode(series, array, &length, sizeof length);
    fseek(stream, start + (long)((sizeof length + length + 2) / 3 * 4), SEEK_SET);
    fputs("\n</DataArray>\n", stream);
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
    for (size_t i = 0; i < VTK_ARRAYS; i++)
        reserve_array(series, i);
    fputs("</PointData>\n</Piece>\n</ImageData>\n</VTKFile>\n", stream);
}

void vtk_write_plane(struct vtk_series *series, const float *e, const float *h,
                     const uint16_t *materials)
{
    const void *data[] = {e, h, materials};
    for (size_t i = 0; i < VTK_ARRAYS; i++)
        encode(series, i, data[i], plane_bytes(&series->image, i));
}

void vtk_end_frame(struct vtk_series *series, double time)
{
    for (size_t i = 0; i < VTK_ARRAYS; i++) {
        struct vtk_cursor *cursor = &series->cursors[i];
        char rest[5];
        put_text(series->frame.stream, cursor, rest,
                 g_base64_encode_close(FALSE, rest, &cursor->state, &cursor->save));
    }
    file_close(&series->frame);
    fprintf(series->list.stream, "<DataSet timestep=\"%.9g\" file=\"%s" FRAME_SUFFIX "\"/>\n", time,
            series->name, series->frames);
    end_list(&series->list);
}
