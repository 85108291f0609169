#include "tools/trace/merge.h"

#include <sys/stat.h>

#include "tools/base/errors.h"
#include "tools/base/units.h"
#include "tools/cmd/command.h"
#include "tools/output/terminal.h"

static bool merge(const struct selection *selection, const char *output, GError **error)
{
    struct db *db = db_create(output);
    int count = merge_selection(db, selection, error);
    if (count < 0) {
        db_abandon(db);
        return false;
    }
    if (!db_close(db, error))
        return false;
    terminal_remark("wrote %s to %s", words_of(count, "process", "processes").text, output);
    return true;
}

static int run(const struct invocation *invocation, GError **error)
{
    struct stat existing;
    if (!invocation->output) {
        fail(error, "merge needs -o FILE, as in `warptrace merge -o run.db run`");
        return EXIT_USAGE;
    }
    /* An empty file, as mktemp leaves, holds nothing to lose. */
    if (lstat(invocation->output, &existing) == 0 &&
        !(S_ISREG(existing.st_mode) && existing.st_size == 0)) {
        fail(error, "%s exists already; delete it or choose another name", invocation->output);
        return EXIT_USAGE;
    }
    struct selection selection;
    struct trace *trace = reading_open(invocation, &selection, error);
    bool ok =
        trace && reading_remark(&selection, error) && merge(&selection, invocation->output, error);
    g_clear_pointer(&trace, trace_close);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "-o FILE TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES_OUTPUT | TAKES_ANY_RUN | TAKES_RANKS,
    .summary = "one SQLite file for all processes of a run",
    .description = "Copies the latest run and its memory pass into one new file. Every command "
                   "takes that file as a TRACE, and the sqlite3 shell reads its views.",
    .example = "warptrace merge -o run.db run",
    .run = run,
};
