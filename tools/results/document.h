/* What a command has to say, apart from how it is printed. A document owns all that is in it. */
#ifndef WARPTRACE_RESULTS_DOCUMENT_H
#define WARPTRACE_RESULTS_DOCUMENT_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "tools/base/warnings.h"
#include "tools/graph/critical_path.h"
#include "tools/results/findings.h"
#include "tools/results/strip_chart.h"
#include "tools/trace/site.h"

#define SAVING_UNKNOWN (-1)
#define LARGE_SHARE 0.02        /* of steady state */
#define LARGE_ONE_OFF_SHARE 0.1 /* of the run; a longer run would shrink it */

/* How the terminal shows a value. JSON and CSV always have the plain number. */
enum unit {
    UNIT_TEXT,
    UNIT_PLAIN, /* a number as it is */
    UNIT_COUNT,
    UNIT_NS,
    UNIT_BYTES,
    UNIT_BYTES_PER_S,
    UNIT_SHARE, /* of 1 */
    UNIT_RATIO,
    UNIT_CHANGE, /* a share, with its sign */
    UNIT_NOTE,   /* a text that needs no heading: it goes below its row */
    UNIT_WORDS,  /* a quantity that is a text already */
    UNIT_PASSED, /* true or false; it makes a checklist of the table, from its two headed texts */
    UNIT_PLACE   /* the first of PLACE_COLUMNS */
};

struct column {
    const char *key;
    const char *heading; /* NULL keeps the column off the terminal */
    enum unit unit;
};

/* A paragraph that the terminal wraps, or a line of source code. The texts are interned. */
struct outline_item {
    const char *lead; /* starts a paragraph and sets its indent; NULL for source code */
    const char *text;
    int line; /* of source code */
};

struct table {
    const char *key;   /* NULL keeps the table out of JSON and CSV */
    const char *title; /* NULL keeps it off the terminal */
    const struct column *columns;
    size_t column_count;
    json_t *rows;               /* an array of arrays */
    char *sketch;               /* lines that the terminal shows in their place, or NULL */
    GArray *outline;            /* likewise: struct outline_item, or NULL */
    struct strip_chart *strips; /* likewise, or NULL */
};

struct rival {    /* another finding that would save the same time */
    guint number; /* from 1 */
    int64_t together_ns;
};

struct process;

/* A stretch of one process's recorded time, in nanoseconds since the run began. */
struct episode {
    const struct process *process; /* NULL for none */
    int64_t start, end;
    int device, stream;  /* -1 on the host */
    uint32_t thread;     /* there */
    enum path_kind kind; /* only on the critical path */
};

enum severity {
    SEVERITY_TIME, /* a waste of time, which has a saving */
    SEVERITY_FAULT /* the program is wrong; these lead */
};

static inline const char *severity_name(enum severity severity)
{
    return severity == SEVERITY_FAULT ? "fault" : "time";
}

struct mention { /* a sentence about a further place, whose source follows it */
    char *words;
    struct place place;
};

struct finding {
    enum finding_id id;
    enum severity severity;
    GArray *ranks; /* int; empty outside MPI */
    char *who;     /* the ranks in words, or NULL if there is only one process */
    int64_t saving_ns;
    bool is_one_off; /* at start-up or shutdown, not in steady state */
    struct site site;
    struct place until;      /* where a stretch of code that starts at the site ends, or empty */
    bool is_minor;           /* shown only with --all, whatever it saves */
    bool is_measured;        /* shown with --all even if it saves nothing */
    bool is_suspicion;       /* so its saving goes into the evidence */
    double attainable_share; /* of what its remedy saves; 0 for all */
    GArray *rivals;          /* or NULL */
    char *message, *fix;
    GArray *mentions; /* or NULL */
    char *sketch;     /* lines for the terminal, or NULL */
    json_t *evidence;
    struct episode example; /* a typical occurrence */
};

struct document {
    GPtrArray *opening; /* paragraphs before everything else, for the terminal */
    GArray *warnings;   /* struct warning */
    json_t *fields;     /* more members of the JSON object */
    GArray *tables;
    GArray *findings;   /* NULL if the command makes none */
    GPtrArray *closing; /* paragraphs after everything else, for the terminal */
    GArray *path;       /* the critical path as episodes, by time, if the context wants it */
    int64_t wall_ns;
    int64_t steady_ns; /* once savings are known, without our overhead */
    int64_t unweighed; /* findings that are left out, since the trace is too large to replay all */
};

void document_init(struct document *document);
void document_clear(struct document *document);

void document_say(GPtrArray *paragraphs, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a table and returns its rows. `columns` must outlive the document. */
json_t *document_table(struct document *document, const char *key, const char *title,
                       const struct column *columns, size_t column_count);
#define DOCUMENT_TABLE(document, key, title, columns) \
    document_table(document, key, title, columns, G_N_ELEMENTS(columns))

/* Appends a row, taking over its cells. */
void table_add(json_t *rows, json_t *const *cells, size_t count);
#define TABLE_ADD(rows, ...) \
    table_add(rows, (json_t *[]){__VA_ARGS__}, sizeof((json_t *[]){__VA_ARGS__}) / sizeof(json_t *))

/* Each gives NULL if there is none with that key. */
struct table *document_find(const struct document *document, const char *key);
json_t *table_cell(const struct table *table, size_t row, const char *key);

/* Puts the rows with the largest number in that column first. */
void table_sort(json_t *rows, size_t column);

void finding_mention(struct finding *finding, struct place place, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* True if it saves enough to be shown, or if that is unknown. */
bool finding_is_large(const struct finding *finding, const struct document *document);

void finding_clear(struct finding *finding);

/* Values that are null where there is nothing to say. */
json_t *cell_text(const char *text); /* bytes that are not UTF-8 are replaced */
json_t *cell_if(bool known, int64_t number);
json_t *cell_quotient(double dividend, double divisor);

/* The members `function`, `file` and `line`: in a new object, or added to one that is returned. */
json_t *place_json(const struct place *place);
json_t *with_place(json_t *object, const struct place *place);

/* A place with no file may have a `source` that describes it. */
static inline const char *place_name(const struct place *place)
{
    return place->function || place->file ? place->function : place->source;
}

/* The three columns that name a place, and their cells. */
#define PLACE_COLUMNS                                         \
    {"file", "line", UNIT_PLACE}, {"line", NULL, UNIT_PLAIN}, \
    {                                                         \
        "function", NULL, UNIT_TEXT                           \
    }
#define PLACE_CELLS(place) \
    cell_text((place).file), cell_if((place).file, (place).line), cell_text(place_name(&(place)))

#endif
