/* What --help prints. docs/man/from-help.awk makes the man pages of it, and states the layout on
 * which it relies. */
#include "tools/base/arrays.h"
#include "tools/cmd/options.h"
#include "tools/output/terminal.h"

#define FLAG_WIDTH_MIN 18
#define FLAG_MARGINS 5 /* two dashes, a space before the value, and two after it */

void help_overview(FILE *out)
{
    fputs("Usage: warptrace COMMAND [OPTION]... [TRACE]\n\n", out);
    terminal_paragraph(out, "",
                       "Finds the lines that waste time in MPI, CUDA and OpenACC programs.");
    terminal_paragraph(out, "", "`warptrace COMMAND --help` says more.");
    fputs("\nCommands:\n", out);
    for (const struct command *const *command = commands; *command; command++) {
        g_autofree char *lead = g_strdup_printf("  %-12s", (*command)->name);
        if ((*command)->summary)
            terminal_paragraph(out, lead, (*command)->summary);
    }
    fputs("\nExample:\n"
          "  warptrace record -o run -- mpirun -np 4 ./app\n"
          "  warptrace report run\n",
          out);
}

static void print_option(const struct command *command, const struct row *row, int width)
{
    const struct setting *option = &row->option;
    char letter[] = {'-', option->letter, ',', '\0'};
    g_autofree char *flag =
        g_strdup_printf("--%s %s", option->flag, option->argument ? option->argument : "");
    g_autofree char *lead =
        g_strdup_printf("  %3s %-*s", option->letter ? letter : "", width, flag);
    g_autoptr(GString) help = g_string_new(option->help);
    if (row->set == TAKES_TABLE)
        g_string_append_printf(help, ", of %s (default: %s)", command->tables,
                               command->csv_table ? command->csv_table : "all as one");
    if (option->fallback)
        g_string_append_printf(help, " (default: %s)", option->fallback);
    if (option->variable)
        g_string_append_printf(help, " [%s]", option->variable);
    terminal_paragraph(stdout, lead, help->str);
}

void help_print(const struct command *command)
{
    g_autoptr(GArray) rows = options_of(command);
    g_autofree char *usage =
        g_strdup_printf("warptrace %s [OPTION]... %s", command->name, command->operands);
    terminal_paragraph(stdout, "Usage: ", usage);
    putchar('\n');
    terminal_paragraph(stdout, "", command->description);
    printf("\nOptions:\n");
    size_t width = FLAG_WIDTH_MIN;
    EACH (const struct row, row, rows) {
        const char *argument = row->option.argument ? row->option.argument : "";
        width = MAX(width, strlen(row->option.flag) + strlen(argument) + FLAG_MARGINS);
    }
    EACH (const struct row, row, rows)
        print_option(command, row, (int)width);
    g_auto(GStrv) examples = g_strsplit(command->example, "\n", -1);
    printf("\nExample%s:\n", examples[1] ? "s" : "");
    for (char **example = examples; *example; example++)
        terminal_command(stdout, "  ", *example);
}
