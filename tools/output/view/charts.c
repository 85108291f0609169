#include "tools/output/view/charts.h"

#include "tools/analyses/memory/advice.h"
#include "tools/analyses/memory/sketch.h"
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/db/schema.h"
#include "tools/output/print.h"

#define SIZES_PER_DOUBLING 4
#define WARPS_MAX 60
#define MATRIX_SIDE_MAX 128

struct size { /* keyed by direction, size class, and whether it is pageable */
    struct group_key key;
    double copies, bytes, ns, slowest, fastest;
};

struct warp { /* keyed by kernel, file, line, and space and op */
    struct group_key key;
    struct instruction instruction;
    double weight;
};

void charts_init(struct charts *charts)
{
    *charts = (struct charts){groups_new(sizeof(struct size)), groups_new(sizeof(struct warp)), 0};
}

void charts_clear(struct charts *charts)
{
    groups_clear(&charts->sizes);
    groups_clear(&charts->warps);
}

void charts_add_copies(struct charts *charts, const struct timeline *timeline)
{
    EACH (const struct device, device, timeline->devices)
        charts->link_rate = MAX(charts->link_rate, device->link_bandwidth);
    EACH (const struct work, work, timeline->work) {
        if (work->kind != WORK_COPY || work->is_hidden || !work->copy->bytes ||
            work->end <= work->start)
            continue;
        double bytes = (double)work->copy->bytes;
        double ns = (double)(work->end - work->start);
        struct size *size =
            groups_get(&charts->sizes, (struct group_key){direction_name(work->direction), NULL,
                                                          llround(SIZES_PER_DOUBLING * log2(bytes)),
                                                          work->is_pageable});
        size->slowest = size->copies > 0 ? MIN(size->slowest, bytes / ns) : bytes / ns;
        size->fastest = MAX(size->fastest, bytes / ns);
        size->copies++;
        size->bytes += bytes;
        size->ns += ns;
    }
}

json_t *charts_bandwidth(const struct charts *charts)
{
    json_t *points = json_array();
    EACH_POINTER (const struct size, size, charts->sizes.all)
        json_array_append_new(
            points, json_pack("{ss sb sf sf sf sf sf}", "direction", size->key.first, "pageable",
                              size->key.detail != 0, "copies", size->copies, "bytes",
                              size->bytes / size->copies, "rate", 1e9 * size->bytes / size->ns,
                              "slowest", 1e9 * size->slowest, "fastest", 1e9 * size->fastest));
    return json_pack("{so so}", "points", points, "link_rate",
                     cell_quotient(charts->link_rate, charts->link_rate > 0));
}

static struct group_key warp_key(const char *kernel, const char *file, int64_t line, bool is_shared,
                                 const char *op)
{
    return (struct group_key){intern(kernel), intern(file), 2 * (file ? line : 0) + is_shared,
                              AS_NUMBER(intern(op))};
}

void charts_add_warps(struct charts *charts, struct db *db, const struct process *process)
{
    g_autoptr(GHashTable) sites = sites_read(db, process);
    g_autoptr(GHashTable) shapes = shapes_read(db, process);
    sqlite3_stmt *row = DB_QUERY(
        db,
        "SELECT m.shape, a.stack, space, op, width, excess_sectors + 1e-9 * requests, footprint "
        "FROM access a JOIN sample m ON m.id = a.sample WHERE requests > 0 AND space IN (?2, ?3) "
        "AND op BETWEEN 0 AND ?4 AND " OF_PROCESS("a.id"),
        INT(process->base), INT(SPACE_GLOBAL), INT(SPACE_SHARED), INT(ACCESS_ATOMIC));
    while (db_next(db, row)) {
        const struct shape *shape = g_hash_table_lookup(shapes, AS_POINTER(db_int(row, 0)));
        struct instruction own = {.site = site_of(sites, db_int(row, 1)),
                                  .width = CLAMP(db_int(row, 4), 1, LANE_BYTES_MAX)};
        if (!shape || sqlite3_column_bytes(row, 6) < (int)sizeof own.footprint)
            continue;
        memcpy(&own.footprint, sqlite3_column_blob(row, 6), sizeof own.footprint);
        struct warp *warp = groups_get(
            &charts->warps, warp_key(shape->name, own.site->place.file, own.site->place.line,
                                     db_int(row, 2) == SPACE_SHARED, op_name(db_int(row, 3))));
        if (!warp->instruction.site || sqlite3_column_double(row, 5) > warp->weight) {
            warp->instruction = own;
            warp->weight = sqlite3_column_double(row, 5);
        }
    }
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int64_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

json_t *charts_warps(const struct charts *charts, const struct document *document)
{
    const struct table *table = document_find(document, "accesses");
    json_t *lines = json_array();
    for (size_t i = 0;
         table && i < json_array_size(table->rows) && json_array_size(lines) < WARPS_MAX; i++) {
        json_t *line = row_as_object(table, json_array_get(table->rows, i));
        const char *space = text_at(line, "space");
        const struct warp *warp = groups_find(
            &charts->warps,
            warp_key(text_at(line, "kernel"), text_at(line, "file"), number_at(line, "line"),
                     strcmp(space, "shared") == 0, text_at(line, "op")));
        if (warp && strcmp(space, "local") != 0) {
            json_object_set_new(line, "source", cell_text(warp->instruction.site->place.source));
            json_object_set_new(line, "warp", sketch_json(&warp->instruction));
            json_array_append(lines, line);
        }
        json_decref(line);
    }
    return lines;
}

/* The columns of `matrix`. */
enum {
    FROM,
    TO,
    MESSAGES,
    BYTES
};

static int64_t cell_at(const struct table *table, size_t row, size_t column)
{
    int64_t number = json_integer_value(json_array_get(json_array_get(table->rows, row), column));
    return MAX(number, 0);
}

json_t *charts_matrix(const struct document *document)
{
    const struct table *table = document_find(document, "matrix");
    size_t pairs = table ? json_array_size(table->rows) : 0;
    int64_t ranks = 1;
    for (size_t i = 0; i < pairs; i++)
        ranks = MAX(ranks, 1 + MAX(cell_at(table, i, FROM), cell_at(table, i, TO)));
    int64_t block = (ranks + MATRIX_SIDE_MAX - 1) / MATRIX_SIDE_MAX;
    g_autofree double(*sums)[2] =
        g_malloc0_n((size_t)MATRIX_SIDE_MAX * MATRIX_SIDE_MAX, sizeof *sums);
    for (size_t i = 0; i < pairs; i++) {
        double *sum =
            sums[cell_at(table, i, FROM) / block * MATRIX_SIDE_MAX + cell_at(table, i, TO) / block];
        sum[0] += (double)cell_at(table, i, MESSAGES);
        sum[1] += (double)cell_at(table, i, BYTES);
    }
    json_t *cells = json_array();
    for (int at = 0; at < MATRIX_SIDE_MAX * MATRIX_SIDE_MAX; at++)
        if (sums[at][0] > 0)
            json_array_append_new(cells, json_pack("[iiff]", at / MATRIX_SIDE_MAX,
                                                   at % MATRIX_SIDE_MAX, sums[at][0], sums[at][1]));
    return json_pack("{sI sI so}", "ranks", (json_int_t)ranks, "block", (json_int_t)block, "cells",
                     cells);
}
