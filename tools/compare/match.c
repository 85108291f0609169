#include "tools/compare/match.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"

#define POINTS_MIN 2
#define RIVALS_MAX 1000   /* on each side, of those without a twin; the rest stay single */
#define NAME_COMPARED 200 /* bytes */

struct rules {
    /* Equal for two that belong together beyond doubt. */
    const void *(*identity)(const void *thing);
    double (*points)(const void *a, const void *b, const struct rules *rules);
    bool (*may_be_last)(const void *a,
                        const void *b); /* a pair, as nothing else is left for them */
    GHashTable *kernel_names;           /* in B, by that in A */
};

struct offer {
    guint a, b;
    double points;
};

static int by_points(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct offer *)b)->points, ((const struct offer *)a)->points);
}

struct pairing {
    GArray *matches;   /* one for each of A */
    GPtrArray *single; /* each of B, or NULL once it is taken */
};

static void take(struct pairing *pairing, guint a, guint b)
{
    struct match *match = &g_array_index(pairing->matches, struct match, a);
    if (!match->b && pairing->single->pdata[b]) {
        match->b = pairing->single->pdata[b];
        pairing->single->pdata[b] = NULL;
    }
}

static void take_twins(struct pairing *pairing, const struct rules *rules)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint b = 0; b < pairing->single->len; b++)
        g_hash_table_insert(places, (gpointer)rules->identity(pairing->single->pdata[b]),
                            AS_POINTER(b + 1));
    for (guint a = 0; a < pairing->matches->len; a++) {
        const void *identity = rules->identity(g_array_index(pairing->matches, struct match, a).a);
        guint place = (guint)AS_NUMBER(g_hash_table_lookup(places, identity));
        if (place)
            take(pairing, a, place - 1);
    }
}

/* With `are_last`, of the pairs whose two have no other partner that they could have. */
static void take_best(struct pairing *pairing, const struct rules *rules, bool are_last)
{
    g_autoptr(GArray) offers = ARRAY_OF(struct offer);
    guint *of_a = g_new0(guint, pairing->matches->len + 1);
    guint *of_b = g_new0(guint, pairing->single->len + 1);
    for (guint a = 0, tried_a = 0; a < pairing->matches->len; a++) {
        const struct match *match = &g_array_index(pairing->matches, struct match, a);
        if (match->b || tried_a++ >= RIVALS_MAX)
            continue;
        for (guint b = 0, tried_b = 0; b < pairing->single->len && tried_b < RIVALS_MAX; b++) {
            const void *other = pairing->single->pdata[b];
            double points = !other     ? 0
                            : are_last ? POINTS_MIN * rules->may_be_last(match->a, other)
                                       : rules->points(match->a, other, rules);
            tried_b += other != NULL;
            if (points >= POINTS_MIN) {
                g_array_append_val(offers, ((struct offer){a, b, points}));
                of_a[a]++;
                of_b[b]++;
            }
        }
    }
    g_array_sort(offers, by_points);
    EACH (const struct offer, offer, offers)
        if (!are_last || (of_a[offer->a] == 1 && of_b[offer->b] == 1))
            take(pairing, offer->a, offer->b);
    g_free(of_a);
    g_free(of_b);
}

/* Frees both lists. */
static GArray *pair_up(GPtrArray *a, GPtrArray *b, const struct rules *rules)
{
    struct pairing pairing = {ARRAY_OF(struct match), b};
    EACH_POINTER (const void, thing, a)
        g_array_append_val(pairing.matches, ((struct match){thing, NULL}));
    if (rules->identity)
        take_twins(&pairing, rules);
    take_best(&pairing, rules, false);
    if (rules->may_be_last)
        take_best(&pairing, rules, true);
    for (guint i = 0; i < b->len; i++)
        if (b->pdata[i])
            g_array_append_val(pairing.matches, ((struct match){NULL, b->pdata[i]}));
    g_ptr_array_unref(a);
    g_ptr_array_unref(b);
    return pairing.matches;
}

/* From 0 to 1: the share of neighbouring letters that both have. */
static double likeness(const char *a, const char *b)
{
    if (!a || !b || a == b)
        return a && b;
    size_t length_a = strnlen(a, NAME_COMPARED);
    size_t length_b = strnlen(b, NAME_COMPARED);
    uint8_t seen[1024] = {0};
    int common = 0;
    for (size_t i = 1; i < length_a; i++)
        seen[((unsigned char)a[i - 1] * 37U + (unsigned char)a[i]) % sizeof seen]++;
    for (size_t i = 1; i < length_b; i++) {
        uint8_t *left = &seen[((unsigned char)b[i - 1] * 37U + (unsigned char)b[i]) % sizeof seen];
        common += *left > 0;
        *left -= *left > 0;
    }
    return common ? 2.0 * common / (double)(length_a + length_b - 2) : 0;
}

/* GCC's OpenACC kernels are f$_omp_fn$3, and NVHPC's f_42_gpu, where 42 is the line. */
static size_t stem_length(const char *name)
{
    size_t length = strcspn(name, "<($");
    const char *mark = g_strrstr_len(name, (gssize)length, "_gpu");
    const char *digits = mark;
    while (digits && digits > name && g_ascii_isdigit(digits[-1]))
        digits--;
    return digits != mark ? (size_t)(digits - name) : length;
}

bool match_is_same_stem(const char *a, const char *b)
{
    size_t length = a && b ? stem_length(a) : 0;
    return length && length == stem_length(b) && memcmp(a, b, length) == 0;
}

static const char *file_name(const struct place *place)
{
    const char *slash = strrchr(place->file, '/');
    return slash ? slash + 1 : place->file;
}

/* Up to 6. Lines move, so the text of one counts for more than its number. */
static double place_points(const struct place *a, const struct place *b)
{
    bool is_same_file = a->file && b->file && strcmp(file_name(a), file_name(b)) == 0;
    double points = 2.0 * match_is_same_stem(a->function, b->function);
    if (a->source && b->source)
        points += a->source == b->source ? 3 : 2.5 * pow(likeness(a->source, b->source), 3);
    else
        points += 1.0 * (is_same_file && a->line == b->line);
    return points + (is_same_file ? 0.5 + 0.5 / (1 + fabs((double)a->line - b->line) / 10) : 0);
}

/* Up to 8. The callers tell the uses of one wrapper apart. */
static double site_points(const struct site *a, const struct site *b)
{
    double callers = 0;
    int count = MIN(a->caller_count, b->caller_count);
    for (int i = 0; i < count; i++)
        callers += place_points(&a->callers[i], &b->callers[i]) / 6 / count;
    double own = place_points(&a->place, &b->place);
    return own + callers * own / 3;
}

static const void *name_of(const void *item)
{
    return ((const struct item *)item)->name;
}

static double kernel_points(const void *first, const void *second, const struct rules *rules)
{
    const struct item *a = first;
    const struct item *b = second;
    (void)rules;
    return 2.0 * match_is_same_stem(a->short_name, b->short_name) +
           2 * likeness(a->short_name, b->short_name) + site_points(a->site, b->site) / 3 +
           0.75 * (a->ns.count == b->ns.count);
}

static bool are_both_timed(const void *a, const void *b)
{
    return !((const struct item *)a)->ns.count == !((const struct item *)b)->ns.count;
}

static GPtrArray *kernels_of(const struct side *side)
{
    GPtrArray *kernels = g_ptr_array_new();
    EACH_POINTER (struct item, kernel, side->facts.kernels.all)
        if (side_has_kernel(side, kernel))
            g_ptr_array_add(kernels, kernel);
    return kernels;
}

GArray *match_kernels(const struct side *a, const struct side *b)
{
    return pair_up(kernels_of(a), kernels_of(b),
                   &(struct rules){name_of, kernel_points, are_both_timed, NULL});
}

/* What an OpenACC runtime copies as a kernel's arguments does not take the place of an array. */
static bool are_of_a_kind(const void *a, const void *b)
{
    return name_of(a) == name_of(b) &&
           ((const struct item *)a)->key.detail == ((const struct item *)b)->key.detail;
}

static double copy_points(const void *first, const void *second, const struct rules *rules)
{
    const struct item *a = first;
    const struct item *b = second;
    (void)rules;
    if (!are_of_a_kind(a, b))
        return 0;
    return site_points(a->site, b->site) / 2 + 2.0 * (a->bytes == b->bytes) +
           1.0 * (a->bytes / a->ns.count == b->bytes / b->ns.count) +
           0.5 * (a->ns.count == b->ns.count);
}

static GPtrArray *copies_of(const struct side *side)
{
    GPtrArray *copies = g_ptr_array_new();
    EACH_POINTER (struct item, copy, side->facts.copies.all)
        g_ptr_array_add(copies, copy);
    return copies;
}

GArray *match_copies(const struct side *a, const struct side *b)
{
    return pair_up(copies_of(a), copies_of(b),
                   &(struct rules){NULL, copy_points, are_of_a_kind, NULL});
}

static const char *evidence_text(const struct finding *finding, const char *key)
{
    return intern(json_string_value(json_object_get(finding->evidence, key)));
}

/* Another tool's recording has no lines, and a program without -g perhaps no names either. */
static bool cannot_be_told_apart(const struct place *a, const struct place *b)
{
    return !a->file != !b->file || !place_name(a) || !place_name(b);
}

static double finding_points(const void *first, const void *second, const struct rules *rules)
{
    const struct finding *a = first;
    const struct finding *b = second;
    if (a->id != b->id)
        return 0;
    const char *kernel = evidence_text(a, "kernel");
    double points = site_points(&a->site, &b->site);
    /* Host work stands in the function that samples show, and without them in its caller. */
    if (a->id == FINDING_IDLE_HOST_WORK)
        points =
            fmax(points, fmax(site_points(site_outer(&a->site, !!a->site.caller_count), &b->site),
                              site_points(&a->site, site_outer(&b->site, !!b->site.caller_count))) -
                             1);
    if (kernel)
        points +=
            2.0 * (g_hash_table_lookup(rules->kernel_names, kernel) == evidence_text(b, "kernel"));
    if (cannot_be_told_apart(&a->site.place, &b->site.place))
        points = fmax(points, POINTS_MIN);
    if (points < POINTS_MIN)
        return 0;
    double saving_a = (double)MAX(side_saving_ns(a), 1);
    double saving_b = (double)MAX(side_saving_ns(b), 1);
    return points + (evidence_text(a, "pattern") == evidence_text(b, "pattern")) +
           (evidence_text(a, "direction") == evidence_text(b, "direction")) +
           (a->is_one_off == b->is_one_off) + fmin(saving_a, saving_b) / fmax(saving_a, saving_b);
}

static GPtrArray *findings_of(const struct side *side)
{
    GPtrArray *findings = g_ptr_array_new();
    EACH (struct finding, finding, side->report.findings)
        g_ptr_array_add(findings, finding);
    return findings;
}

GArray *match_findings(const struct side *a, const struct side *b, const GArray *kernels)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    EACH (const struct match, match, kernels)
        if (match->a && match->b)
            g_hash_table_insert(names, (gpointer)name_of(match->a), (gpointer)name_of(match->b));
    return pair_up(findings_of(a), findings_of(b),
                   &(struct rules){NULL, finding_points, NULL, names});
}
