#include "tools/trace/merge.h"

#include <sys/stat.h>

#include "tools/cmd/command.h"

static bool run(struct invocation *invocation, GError **error)
{
    const char *output = invocation->output;
    struct stat existing;
    /* An empty file, as mktemp leaves, may be replaced. */
    if (lstat(output, &existing) == 0 && !(S_ISREG(existing.st_mode) && existing.st_size == 0))
        return fail(error, "%s exists already; delete it or choose another name", output);
    if (!reading_select(invocation, error) || !reading_remark(&invocation->selection, error))
        return false;
    struct db *db = db_create(output);
    int count = merge_selection(db, &invocation->selection, error);
    if (count < 0)
        db_abandon(db);
    if (count < 0 || !db_close(db, error))
        return false;
    terminal_remark("wrote %s to %s", words_of(count, "process", "processes").text, output);
    return true;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "-o FILE TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = TAKES_OUTPUT | TAKES_ANY_RUN | TAKES_RANKS,
    .summary = "one SQLite file for all processes of a run",
    .description = "Copies the latest run and its memory pass into one new file. Every command "
                   "takes that file as a TRACE, and the sqlite3 shell reads its views.",
    .example = "warptrace merge -o run.db run",
    .run = run,
};
