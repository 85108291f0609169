#include "tools/output/export/export.h"

#include "tools/base/errors.h"
#include "tools/base/units.h"
#include "tools/cmd/command.h"
#include "tools/output/output_file.h"
#include "tools/output/terminal.h"

enum option {
    KIND,
    STACKS,
    OPTION_COUNT
};

static const struct setting options[OPTION_COUNT + 1] = {
    [KIND] = {"kind", .argument = "KIND",
              .help = "json (Trace Event) or folded; by default folded for a FILE that ends with "
                      ".folded, .collapsed, .stacks or .txt, and else json"},
    [STACKS] = {"stacks", .argument = "LIST",
                .help = "the folded stacks to write, of gpu, host and mpi; all by default"},
};

static const char *const json_suffixes[] = {".json", NULL};
static const char *const folded_suffixes[] = {".folded", ".collapsed", ".stacks", ".txt", NULL};

/* Sets the parts of the folded stacks, or 0 for JSON. */
static bool read_options(const struct invocation *invocation, unsigned *parts, GError **error)
{
    static const char *const names[] = {"gpu", "host", "mpi"};
    const char *kind = invocation->own[KIND];
    const char *stacks = invocation->own[STACKS];
    if (!invocation->output)
        return fail(error, "export needs -o FILE, as in `warptrace export -o run.json run`");
    if (kind && strcmp(kind, "json") != 0 && strcmp(kind, "folded") != 0)
        return fail(error, "--kind takes json or folded, not '%s'", kind);
    bool folds = stacks && !g_str_has_suffix(invocation->output, json_suffixes[0]);
    for (const char *const *suffix = folded_suffixes; *suffix; suffix++)
        folds |= g_str_has_suffix(invocation->output, *suffix);
    folds = kind ? strcmp(kind, "folded") == 0 : folds;
    if (!folds)
        return !stacks || fail(error, "--stacks goes with --kind folded");
    g_auto(GStrv) words = g_strsplit(stacks ? stacks : "gpu,host,mpi", ",", -1);
    for (char **word = words; *word; word++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(names) && g_ascii_strcasecmp(*word, names[i]) != 0)
            i++;
        if (i == G_N_ELEMENTS(names))
            return fail(error, "--stacks takes gpu, host and mpi, not '%s'", *word);
        *parts |= 1U << i;
    }
    return *parts || fail(error, "--stacks takes gpu, host and mpi, with commas between them");
}

static bool write_events(const struct selection *selection, struct draft *draft, GError **error)
{
    const char *path = draft->path;
    struct event_counts counts = {0};
    g_autoptr(GArray) warnings = warnings_new();
    if (!selection_warnings(selection_whole(selection), warnings, error) ||
        !export_events(selection, warnings, draft->out, &counts, error) ||
        !draft_publish(draft, error))
        return false;
    if (counts.shortened)
        terminal_remark("warning: %s overlapped others without nesting, and had to be shortened",
                        words_of(counts.shortened, "event", "events").text);
    terminal_remark("wrote %s and %s to %s; open it in Perfetto, at ui.perfetto.dev",
                    words_of(counts.events, "event", "events").text,
                    words_of(counts.flows, "flow", "flows").text, path);
    return true;
}

static bool write_folded(const struct selection *selection, unsigned parts, struct draft *draft,
                         GError **error)
{
    const char *path = draft->path;
    int64_t lines;
    if (!export_folded(selection, parts, draft->out, &lines, error))
        return false;
    if (!lines)
        return fail(error, "%s has no time for these stacks; `warptrace summary` shows what it has",
                    selection->trace->path);
    if (!draft_publish(draft, error))
        return false;
    terminal_remark("wrote %s to %s; draw them with `flamegraph.pl --countname ns`",
                    words_of(lines, "stack", "stacks").text, path);
    return true;
}

static int run(const struct invocation *invocation, GError **error)
{
    unsigned parts = 0;
    struct selection selection;
    struct draft draft = {0};
    if (!read_options(invocation, &parts, error) ||
        !draft_check(invocation->output, parts ? folded_suffixes : json_suffixes, error))
        return EXIT_USAGE;
    struct trace *trace = reading_open(invocation, &selection, error);
    if (!trace)
        return EXIT_USAGE;
    const bool ok =
        (selection.timeline ||
         fail(error, "%s has only a memory pass, which has no times; record without --memory",
              trace->path)) &&
        reading_remark(&selection, error) && draft_open(&draft, invocation->output, error) &&
        (parts ? write_folded(&selection, parts, &draft, error)
               : write_events(&selection, &draft, error));
    draft_abandon(&draft);
    trace_close(trace);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command export_command = {
    .name = "export",
    .operands = "-o FILE TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES_OUTPUT | TAKES_RUN | TAKES_FILTERS,
    .own_options = options,
    .summary = "Trace Event JSON for Perfetto, or folded stacks for flame graphs",
    .description =
        "The JSON has all ranks on one clock, with a track for each thread and stream, and flows "
        "from launch to kernel and from send to receive. The folded stacks count nanoseconds, "
        "summed over ranks, under three roots: GPU time by the call path that launched it, host "
        "samples, and time in MPI. A FILE of - is standard output.",
    .example = "warptrace export -o run.json run\nwarptrace export --stacks gpu -o - run | "
               "flamegraph.pl > gpu.svg",
    .offers = (const struct offer[]){{"kind", "json folded"}, {"stacks", "gpu host mpi"}, {0}},
    .run = run,
};
