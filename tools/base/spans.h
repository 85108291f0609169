/* A union of time intervals that can say quickly how much of any other interval it covers. */
#ifndef WARPTRACE_BASE_SPANS_H
#define WARPTRACE_BASE_SPANS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct spans {
    GArray *items; /* NULL while empty */
    guint sealed;  /* how many of them */
};

/* In any order, and they may overlap. */
void spans_add(struct spans *spans, int64_t start, int64_t end);

/* Adds each of `more`, moved by `shift`. */
void spans_add_all(struct spans *spans, const struct spans *more, int64_t shift);

/* In order of start. Also covers the time since the last one, if that is at most `bridge`. */
void spans_extend(struct spans *spans, int64_t start, int64_t end, int64_t bridge);

/* Must be called between an add and a query. */
void spans_seal(struct spans *spans);

/* Moves all of `more` into `spans`, and seals that. */
void spans_take(struct spans *spans, struct spans *more);

/* Both must be sealed. */
void spans_remove(struct spans *spans, const struct spans *less);

int64_t spans_within(const struct spans *spans, int64_t start, int64_t end);
int64_t spans_common(const struct spans *first, const struct spans *second);

/* Finds the first stretch from `*start` to `until` that no span covers. False if there is none. */
bool spans_next_free(const struct spans *spans, int64_t *start, int64_t *end, int64_t until);

void spans_clear(struct spans *spans);

#endif
