/* The list of commands. */
#include "tools/base/errors.h"
#include "tools/cmd/command.h"
#include "tools/cmd/spelling.h"

const struct command *const commands[] = {
    &record_command,     &report_command, &explain_command,   &debug_command,    &summary_command,
    &coalescing_command, &gaps_command,   &transfers_command, &mpi_command,      &model_command,
    &view_command,       &diff_command,   &check_command,     &export_command,   &sql_command,
    &merge_command,      &doctor_command, &import_command,    &complete_command, NULL,
};

const struct command *command_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return *command;
        if ((*command)->summary)
            g_ptr_array_add(listed, (gpointer)(*command)->name);
    }
    const char *meant = closest_word(name, (const char *const *)listed->pdata, listed->len);
    if (meant)
        fail(error, "there is no command '%s'; did you mean %s?", name, meant);
    else
        fail(error, "there is no command '%s'; `warptrace --help` lists them", name);
    return NULL;
}
