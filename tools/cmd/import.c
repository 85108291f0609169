#include "tools/import/spool/import.h"

#include "tools/cmd/command.h"

static bool run(struct invocation *invocation, GError **error)
{
    const char *spool = invocation->operands[0];
    if (import_spool_state(spool) == SPOOL_MAY_GROW)
        return fail(error, "%s has no end mark and may still grow; other commands read it as it is",
                    spool);
    return import_in_place(spool, error);
}

const struct command import_command = {
    .name = "import",
    .operands = "SPOOL",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Turns one finished spool into its database. The preload runs this at exit, and "
                   "every command does it for leftover spools, so you should not need to.",
    .example = "warptrace import run/run-0123456789ab/node1-4711-89abcdef.spool",
    .run = run,
};
