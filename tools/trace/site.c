#include "tools/trace/site.h"

#include <fnmatch.h>

#include "tools/base/arrays.h"
#include "tools/base/groups.h"
#include "tools/base/texts.h"
#include "tools/db/schema.h"
#include "tools/import/symbols/demangle.h"
#include "tools/trace/source_search.h"
#include "tools/trace/trace.h"

G_LOCK_DEFINE_STATIC(sites);
static GSList *skipped;

static guint hash_site(gconstpointer data)
{
    const struct site *site = data;
    guint hash = g_direct_hash(site->place.function) ^ (guint)site->place.line;
    hash ^= g_direct_hash(site->place.file ? NULL : site->place.source);
    for (int i = 0; i < site->caller_count; i++)
        hash = hash * 31 + (guint)site->callers[i].line;
    return hash;
}

static bool same_place(const struct place *a, const struct place *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           (a->file || a->source == b->source);
}

static gboolean same_site(gconstpointer a, gconstpointer b)
{
    const struct site *left = a;
    const struct site *right = b;
    bool same = same_place(&left->place, &right->place) &&
                left->caller_count == right->caller_count && left->library == right->library;
    for (int i = 0; same && i < left->caller_count; i++)
        same = same_place(&left->callers[i], &right->callers[i]);
    return same;
}

/* Some processes may lack the text of a line, and it must not matter which is read first. */
static void add_source(struct place *shared, const struct place *place)
{
    if (!shared->source && place->source)
        shared->source = place->source;
}

const struct site *site_share(const struct site *site)
{
    static GHashTable *all;
    G_LOCK(sites);
    if (!all)
        all = g_hash_table_new(hash_site, same_site);
    struct site *shared = (struct site *)intern_value(all, site, sizeof *site);
    add_source(&shared->place, &site->place);
    for (int i = 0; i < site->caller_count; i++)
        add_source(&shared->callers[i], &site->callers[i]);
    G_UNLOCK(sites);
    return shared;
}

void sites_skip(const char *pattern)
{
    skipped = g_slist_append(skipped, (gpointer)pattern);
}

static bool is_skipped(const struct place *place)
{
    const char *slash = place->file ? strrchr(place->file, '/') : NULL;
    const char *const names[] = {place->function, place->file, slash ? slash + 1 : NULL};
    for (const GSList *pattern = skipped; pattern; pattern = pattern->next)
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            if (names[i] && fnmatch(pattern->data, names[i], 0) == 0)
                return true;
    return false;
}

/* GCC makes the body of a directive in f into a function such as f$1$_omp_fn$0. */
static const char *as_written(const char *function)
{
    return function && strstr(function, GCC_KERNEL_MARK)
               ? interned("%.*s", (int)strcspn(function, "$"), function)
               : function;
}

static struct place read_place(sqlite3_stmt *row, const struct process *process)
{
    struct place place = source_search(
        (struct place){db_text(row, 1), db_text(row, 2), (int)db_int(row, 3), db_text(row, 4)},
        process_start_date(process));
    place.function = as_written(place.function);
    if (place.function && strchr(place.function, '<')) {
        g_autofree char *brief = name_in_brief(place.function);
        place.function = intern(brief);
    }
    if (!place.function && !db_is_null(row, 6)) {
        g_autofree char *module = g_path_get_basename(db_text(row, 6));
        place.function = interned("%s+0x%" G_GINT64_MODIFIER "x", module, db_int(row, 5));
    }
    return place;
}

GHashTable *sites_read(struct db *db, const struct process *process)
{
    GHashTable *sites = g_hash_table_new(NULL, NULL);
    static const char query[] =
        "SELECT s.id, n.text, p.text, f.line, t.text, f.address, m.text, s.library "
        "FROM stack s CROSS JOIN frame f ON f.id BETWEEN s.blamed_frame AND s.last_frame "
        "LEFT JOIN string n ON n.id = f.function LEFT JOIN string p ON p.id = f.file "
        "LEFT JOIN string t ON t.id = f.source LEFT JOIN string m ON m.id = f.module "
        "WHERE f.is_user AND " OF_PROCESS("s.id") " ORDER BY s.id, f.id";
    sqlite3_stmt *row = DB_QUERY(db, query, INT(process->base));
    struct site site = {0};
    int64_t stack = 0;
    bool follows_skipped = false;
    bool follows_program = false;
    while (db_next(db, row)) {
        struct place place = read_place(row, process);
        bool is_innermost = db_int(row, 0) != stack;
        if (!is_innermost && follows_program) /* the `main` that gfortran wraps around it */
            continue;
        follows_program = g_strcmp0(place.function, "MAIN__") == 0;
        if (is_innermost) {
            g_hash_table_insert(sites, AS_POINTER(stack), (gpointer)site_share(&site));
            stack = db_int(row, 0);
            site = (struct site){.place = place, .library = db_text(row, 7)};
        } else if (place.file && follows_skipped) {
            site = (struct site){.place = place, .library = site.library};
        } else if (place.file && site.caller_count < SITE_CALLERS) {
            site.callers[site.caller_count++] = place;
        }
        follows_skipped = is_skipped(&place) || (follows_skipped && !is_innermost && !place.file);
    }
    g_hash_table_insert(sites, AS_POINTER(stack), (gpointer)site_share(&site));
    return sites;
}

const struct site *site_of(GHashTable *sites, int64_t stack)
{
    const struct site *site = sites ? g_hash_table_lookup(sites, AS_POINTER(stack)) : NULL;
    return site ? site : site_share(&(struct site){0});
}

const struct site *site_alone(const struct site *site)
{
    return site->caller_count ? site_share(&(struct site){.place = site->place}) : site;
}

const struct site *site_moved(const struct site *site, struct place place, int64_t recorded)
{
    struct site moved = *site;
    place.function = place.function ? as_written(place.function) : site->place.function;
    moved.place = source_search(place, recorded);
    return is_skipped(&moved.place) ? site : site_share(&moved);
}

static struct site outer(const struct site *site, int levels)
{
    struct site result = {
        levels ? site->callers[levels - 1] : site->place, site->caller_count - levels, {{0}}, NULL};
    memcpy(result.callers, site->callers + levels, result.caller_count * sizeof(struct place));
    return result;
}

const struct site *site_outer(const struct site *site, int levels)
{
    struct site result = outer(site, levels);
    return levels ? site_share(&result) : site;
}

static bool in_one_call(const struct site *a, const struct site *b)
{
    bool same = a->place.function == b->place.function && a->place.file == b->place.file;
    for (int i = 0; same && i < MIN(a->caller_count, b->caller_count); i++)
        same = same_place(&a->callers[i], &b->callers[i]);
    return same;
}

void sites_meet(const struct site **first, const struct site **second)
{
    for (int i = 0; i <= (*first)->caller_count; i++) {
        struct site left = outer(*first, i);
        for (int j = 0; j <= (*second)->caller_count; j++) {
            struct site right = outer(*second, j);
            if (in_one_call(&left, &right)) {
                *first = site_share(&left);
                *second = site_share(&right);
                return;
            }
        }
    }
}

const char *site_label(const struct site *site)
{
    if (!site->place.file && site->place.source)
        return site->place.source;
    if (!site->place.file)
        return site->place.function ? site->place.function : "an unknown place";
    g_autofree char *name = g_path_get_basename(site->place.file);
    return interned("%s:%d", name, site->place.line);
}

const char *site_caller_label(const struct site *site)
{
    return site->caller_count ? site_label(&(struct site){.place = site->callers[0]}) : NULL;
}
