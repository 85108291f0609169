/* Parses a command's arguments. */
#include <getopt.h>
#include <stdlib.h>

#include "libtrace/format/settings.h"
#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/texts.h"
#include "tools/cmd/command.h"
#include "tools/cmd/options.h"
#include "tools/cmd/quantities.h"
#include "tools/cmd/spelling.h"
#include "tools/trace/source_search.h"

#define FIRST_ROW 256 /* what getopt returns for row 0; below it are the letters */

static bool set_format(struct invocation *invocation, const char *name, GError **error)
{
    static const char *const names[] = {"text", "json", "csv"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        invocation->format = (enum format)i;
        if (g_ascii_strcasecmp(name, names[i]) == 0)
            return true;
    }
    return fail(error, "there is no format '%s'; choose text, json or csv", name);
}

static bool map_sources(const char *value, GError **error)
{
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return fail(error, "--source-map needs two directories, as in /cluster/app=$HOME/app");
    g_autofree char *from = g_strndup(value, (gsize)(equals - value));
    g_autofree char *to = equals[1] == '~' && (!equals[2] || equals[2] == '/')
                              ? g_strconcat(g_get_home_dir(), equals + 2, NULL)
                              : absolute_path(equals + 1, NULL);
    if (!g_file_test(to, G_FILE_TEST_IS_DIR))
        return fail(error,
                    "--source-map: %s is no directory; give the old one first, then the one here",
                    to);
    for (size_t length = strlen(from); length > 0 && from[length - 1] == '/'; length--)
        from[length - 1] = '\0';
    source_search_map(intern(from), intern(to));
    return true;
}

static bool add_filter(const struct row *row, const char *value, struct invocation *invocation,
                       GError **error)
{
    static struct filter_wish wish; /* filters are never freed */
    const char *flag = row->option.flag;
    invocation->filter = &wish;
    if (row->set == TAKES_RANKS)
        return quantity_ranks(flag, value, &wish.ranks, error);
    if (strcmp(flag, "time") == 0) {
        if (wish.has_time)
            return fail(error, "--time takes one stretch, so give it once");
        wish.has_time = true;
        return quantity_stretch(flag, value, &wish.from_ns, &wish.until_ns, error);
    }
    GPtrArray **patterns = row->set == TAKES_KERNELS ? &wish.kernels : &wish.ranges;
    g_autofree char *valid = g_utf8_make_valid(value, -1); /* as names are, in a trace */
    *patterns = *patterns ? *patterns : g_ptr_array_new();
    g_ptr_array_add(*patterns, (gpointer)intern(valid));
    return true;
}

static void set_own(struct invocation *invocation, const struct setting *option, const char *value)
{
    int i = 0;
    while (invocation->command->own_options[i].flag != option->flag)
        i++;
    if (!option->argument)
        invocation->own[i] = "1";
    else if (invocation->own[i] && strcmp(option->argument, "LIST") == 0)
        invocation->own[i] = interned("%s,%s", invocation->own[i], value);
    else
        invocation->own[i] = value;
}

static bool apply(struct invocation *invocation, const struct row *row, const char *value,
                  GError **error)
{
    if (row->option.argument && !*value)
        return fail(error, "--%s needs a value", row->option.flag);
    if (row->set == TAKES_FORMAT)
        return set_format(invocation, value, error);
    if (row->set == TAKES_SOURCE_MAP)
        return map_sources(value, error);
    if (row->set & TAKES_FILTERS)
        return add_filter(row, value, invocation, error);
    if (row->set == TAKES_OWN)
        set_own(invocation, &row->option, value);
    else if (row->set == TAKES_SKIP)
        sites_skip(value);
    else if (row->set == TAKES_SETTINGS)
        setenv(row->option.variable, row->option.argument ? value : "1", 1);
    else if (row->set == TAKES_OUTPUT)
        invocation->output = value;
    else if (row->set == TAKES_TABLE)
        invocation->table = value;
    else if (row->set == TAKES_ALL)
        invocation->all = true;
    else
        invocation->run = value;
    return true;
}

static const struct row *row_for(const GArray *rows, int code)
{
    if (code >= FIRST_ROW)
        return &g_array_index(rows, struct row, code - FIRST_ROW);
    EACH (const struct row, row, rows)
        if (row->option.letter == code)
            return row;
    return NULL;
}

static void refuse(const struct command *command, const GArray *rows, const char *typed,
                   bool lacks_value, GError **error)
{
    const char *start = typed + strspn(typed, "-");
    g_autofree char *flag = g_strndup(start, strcspn(start, "="));
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    EACH (const struct row, row, rows)
        g_ptr_array_add(flags, (gpointer)row->option.flag);
    const char *meant =
        strlen(flag) > 3 ? closest_word(flag, (const char *const *)flags->pdata, flags->len) : NULL;
    if (lacks_value)
        fail(error, "%s needs a value; see `warptrace %s --help`", typed, command->name);
    else if (option_is_filter(flag))
        fail(error, "%s cannot be filtered by --%s; see `warptrace %s --help`", command->name, flag,
             command->name);
    else if (meant && strcmp(meant, flag) != 0)
        fail(error, "unknown option '%s'; did you mean --%s? `warptrace %s --help` lists them",
             typed, meant, command->name);
    else
        fail(error, "unknown option '%s'; see `warptrace %s --help`", typed, command->name);
}

static enum parse_result parse_options(struct invocation *invocation, const GArray *rows, int argc,
                                       char **argv, GError **error)
{
    const struct command *command = invocation->command;
    g_autoptr(GArray) flags = g_array_new(TRUE, TRUE, sizeof(struct option));
    /* A program's own options are not ours. */
    g_autoptr(GString) letters = g_string_new(command->options & TAKES_SETTINGS ? "+:" : ":");
    EACH (const struct row, row, rows) {
        struct option flag = {row->option.flag, row->option.argument != NULL, NULL,
                              FIRST_ROW + (int)flags->len};
        g_array_append_val(flags, flag);
        if (row->option.letter)
            g_string_append_printf(letters, flag.has_arg ? "%c:" : "%c", row->option.letter);
    }
    for (int code; (code = getopt_long(argc, argv, letters->str,
                                       &g_array_index(flags, struct option, 0), NULL)) != -1;) {
        const struct row *row = row_for(rows, code);
        if (!row) {
            char letter[] = {'-', (char)optopt, '\0'};
            refuse(command, rows, optopt && optopt < FIRST_ROW ? letter : argv[optind - 1],
                   code == ':', error);
            return PARSE_FAILED;
        }
        if (!row->set) {
            help_print(command);
            return PARSE_HELPED;
        }
        if (!apply(invocation, row, optarg, error))
            return PARSE_FAILED;
    }
    return PARSE_RUN;
}

enum parse_result arguments_parse(struct invocation *invocation, int argc, char **argv,
                                  GError **error)
{
    const struct command *command = invocation->command;
    g_autoptr(GArray) rows = options_of(command);
    enum parse_result result = parse_options(invocation, rows, argc, argv, error);
    if (result != PARSE_RUN)
        return result;
    invocation->operands = argv + optind;
    if (argc - optind < command->least_operands)
        fail(error, "%s needs %s, as in `%.*s`", command->name, command->operands,
             (int)strcspn(command->example, "\n"), command->example);
    else if (argc - optind > command->most_operands)
        fail(error, "unexpected argument '%s'; see `warptrace %s --help`",
             invocation->operands[command->most_operands], command->name);
    else if (invocation->table && invocation->format != FORMAT_CSV)
        fail(error, "--table goes with --format csv");
    else
        return PARSE_RUN;
    return PARSE_FAILED;
}
