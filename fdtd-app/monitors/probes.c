#include "fdtd-app/monitors/probes.h"

#include "fdtd-app/monitors/files.h"

#define COLUMNS 6

struct tap {       /* one grid value that contributes to a probe */
    size_t column; /* an index into the columns of all probes */
    double weight;
};

struct probes {
    const struct slab *slab;
    GArray *taps, *files;
    const struct array *places, *values; /* [step][tap] */
};

struct probes *probes_new(const struct slab *slab, int batch_steps)
{
    struct probes *probes = g_new(struct probes, 1);
    *probes = (struct probes){slab, g_array_new(FALSE, FALSE, sizeof(struct tap)),
                              g_array_new(FALSE, FALSE, sizeof(struct file)), NULL, NULL};
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int64_t));
    size_t column = 0;
    EACH (const struct monitor, probe, slab->scene->probes) {
        for (int part = 0; part < COLUMNS; part++, column++) {
            struct component component = {part < 3 ? ELECTRIC : MAGNETIC, part % 3};
            struct share shares[8];
            for (int n = slab_spread(slab, component, probe->region.center, shares); n-- > 0;) {
                const int *cell = shares[n].cell;
                int64_t place =
                    slab_place(slab, component, cell[X], cell[Y], cell[Z] - slab->z_offset);
                struct tap tap = {column, shares[n].weight};
                g_array_append_val(places, place);
                g_array_append_val(probes->taps, tap);
            }
        }
        if (job.rank == 0) {
            struct file file = file_create(probe->name, ".csv");
            fputs("time_fs,ex,ey,ez,hx,hy,hz\n", file.stream);
            g_array_append_val(probes->files, file);
        }
    }
    if (places->len) {
        probes->places = device_copy_of(places->data, places->len * sizeof(int64_t));
        probes->values = device_new((size_t)batch_steps * places->len * machine.real_bytes);
    }
    return probes;
}

void probes_free(struct probes *probes)
{
    EACH (struct file, file, probes->files)
        file_close(file);
    g_array_unref(probes->files);
    g_array_unref(probes->taps);
    g_free(probes);
}

void probes_sample(const struct probes *probes, int index)
{
    const size_t count = probes->taps->len;
    if (count)
        machine.kernels->gather(&(struct gathering){
            probes->slab->fields->device, (const int64_t *)probes->places->device,
            real_address(probes->values, (size_t)index * count), (int64_t)count});
}

void probes_end_batch(const struct probes *probes, long first_step, int steps)
{
    const struct scene *scene = probes->slab->scene;
    const size_t columns = COLUMNS * (size_t)scene->probes->len;
    if (!columns)
        return;
    g_autofree double *table = job_allocate((size_t)steps * columns, sizeof(double));
    if (probes->taps->len) {
        g_autofree double *values = job_allocate((size_t)steps * probes->taps->len, sizeof(double));
        device_read_reals(probes->values, 0, values, (size_t)steps * probes->taps->len);
        const double *value = values;
        for (int step = 0; step < steps; step++)
            EACH (const struct tap, tap, probes->taps)
                table[step * columns + tap->column] += tap->weight * *value++;
    }
    job_sum(table, (size_t)steps * columns);
    const int digits = scene->is_fp64 ? 15 : 8;
    const double *first = table;
    EACH (const struct file, file, probes->files) {
        for (int step = 0; step < steps; step++) {
            fprintf(file->stream, "%.12g", (double)(first_step + step + 1) * scene_step_fs(scene));
            for (int part = 0; part < COLUMNS; part++)
                fprintf(file->stream, ",%.*g", digits, first[step * columns + part]);
            fputc('\n', file->stream);
        }
        file_flush(file);
        first += COLUMNS;
    }
}
