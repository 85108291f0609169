#include "fdtd-app/app/results.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

struct results results_measure(const struct slab *slab)
{
    const struct sweep *sweep = &slab->sweep;
    const size_t count = (size_t)sweep->size[X] * (size_t)slab->planes;
    static const struct array *array; /* a process has one slab */
    if (!array)
        array = device_new(count * sizeof(struct column_digest));
    g_autofree struct column_digest *columns = g_new(struct column_digest, count);
    machine.kernels->digest(&(struct digest){.xy = {sweep->xy[MAGNETIC], sweep->xy[ELECTRIC]},
                                             .z = {sweep->z[MAGNETIC], sweep->z[ELECTRIC]},
                                             .columns = (struct column_digest *)array->device,
                                             .count = (int64_t)count,
                                             .size = {sweep->size[X], sweep->size[Y]},
                                             .pitch = sweep->pitch,
                                             .z_offset = slab->z_offset});
    device_read(array, 0, columns, count * sizeof *columns);
    struct results results = {.device_bytes = (double)machine.used_bytes};
    for (size_t i = 0; i < count; i++) {
        results.checksum += columns[i].checksum;
        results.energy += columns[i].squares / 2;
    }
    results.checksum = job_wrapping_sum(results.checksum);
    job_sum(&results.energy, 1);
    job_sum(&results.device_bytes, 1);
    if (slab->scene->starts_in_cavity_mode)
        results.cavity = cavity_measure(slab);
    return results;
}

static double cells_of(const struct scene *scene)
{
    return (double)scene->size[X] * scene->size[Y] * scene->size[Z];
}

static double gcells_per_second(const struct results *results, const struct scene *scene)
{
    return cells_of(scene) * (double)scene->steps / results->seconds * 1e-9;
}

static void print_json(const struct results *results, const struct scene *scene,
                       const struct options *options)
{
    g_autofree char *checksum = g_strdup_printf("%016" PRIx64, results->checksum);
    const int *size = scene->size;
    json_t *object = json_pack(
        "{ss ss ss ss si s[iii] sI si ss sf sf sf sf ss}", "backend", machine.backend->name,
        "device", machine.device.name, "stage", machine.stage->name, "precision",
        scene->is_fp64 ? "fp64" : "fp32", "size", MAX(MAX(size[X], size[Y]), size[Z]), "cells",
        size[X], size[Y], size[Z], "steps", (json_int_t)scene->steps, "ranks", job.size, "halos",
        results->halos, "seconds", results->seconds, "gcells_per_second",
        gcells_per_second(results, scene), "bytes_per_cell",
        results->device_bytes / cells_of(scene), "energy", results->energy, "checksum", checksum);
    if (scene_writes_files(scene)) {
        g_autofree char *folder = g_utf8_make_valid(options->output, -1);
        json_object_set_new(object, "output", json_string(folder));
    }
    if (scene->starts_in_cavity_mode) {
        json_object_set_new(object, "mode_amplitude", json_real(results->cavity.amplitude));
        json_object_set_new(object, "mode_error", json_real(results->cavity.error));
    }
    if (results->copy_rate > 0)
        json_object_set_new(object, "copy_gb_per_second", json_real(results->copy_rate * 1e-9));
    json_dumpf(object, stdout, JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(object);
}

static void print_text(const struct results *results, const struct scene *scene,
                       const struct options *options)
{
    printf("%d x %d x %d cells in %s, %ld steps, %d rank%s, %s on %s, stage %s\n", scene->size[X],
           scene->size[Y], scene->size[Z], scene->is_fp64 ? "fp64" : "fp32", scene->steps, job.size,
           job.size == 1 ? "" : "s", machine.backend->name, machine.device.name,
           machine.stage->name);
    printf("%.3f s, %.3g Gcells/s, %.1f bytes a cell, energy %.6g, checksum %016" PRIx64 "\n",
           results->seconds, gcells_per_second(results, scene),
           results->device_bytes / cells_of(scene), results->energy, results->checksum);
    if (scene->starts_in_cavity_mode)
        printf("mode amplitude %.6f, largest difference from the exact solution %.2g\n",
               results->cavity.amplitude, results->cavity.error);
    if (results->copy_rate > 0)
        printf("a copy within the device moves %.0f GB/s, read plus written\n",
               results->copy_rate * 1e-9);
    if (scene_writes_files(scene))
        printf("the results are in %s\n", options->output);
}

void results_print(const struct results *results, const struct scene *scene,
                   const struct options *options)
{
    (options->json ? print_json : print_text)(results, scene, options);
    if (fflush(stdout) != 0 || ferror(stdout))
        job_fail("cannot write the summary: %s", g_strerror(errno));
}
