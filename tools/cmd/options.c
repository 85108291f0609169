#include "tools/cmd/options.h"

#include "tools/base/arrays.h"

static const struct row common_rows[] = {
    {TAKES_OUTPUT, {"output", 'o', NULL, "FILE", NULL, "the file to write"}},
    {TAKES_FORMAT, {"format", 0, NULL, "FORMAT", "text", "text, json or csv"}},
    {TAKES_TABLE, {"table", 0, NULL, "NAME", NULL, "with --format csv: the table to print"}},
    {TAKES_RUN, {"run", 0, NULL, "RUN", NULL, "read this run, by number or name, not the latest"}},
    {TAKES_ANY_RUN, {"run", 0, NULL, "RUN", NULL, "read this run, by number or name, or `all`"}},
    {TAKES_ALL, {"all", 0, NULL, NULL, NULL, "show small findings, and every row of a long table"}},
    {TAKES_RANKS, {"rank", 0, NULL, "LIST", NULL, "only these ranks, as in 0,4-7"}},
    {TAKES_TIMES,
     {"time", 0, NULL, "FROM-TO", NULL,
      "only this time since the run began, as in 200ms-1.5s or 2s-"}},
    {TAKES_TIMES,
     {"range", 0, NULL, "NAME", NULL,
      "only NVTX ranges of this name, where * is any text; may be repeated"}},
    {TAKES_KERNELS,
     {"kernel", 0, NULL, "NAME", NULL,
      "only kernels with this name, or else with this in their name; may be repeated"}},
    {TAKES_SKIP,
     {"skip", 0, NULL, "PATTERN", NULL,
      "blame the caller of functions or files like this, as in 'gpu_*'; may be repeated"}},
    {TAKES_SOURCE_MAP,
     {"source-map", 0, NULL, "A=B", NULL,
      "the sources that were built in directory A are in B; may be repeated"}},
};

GArray *options_of(const struct command *command)
{
    GArray *rows = ARRAY_OF(struct row);
    for (int i = 0; command->options & TAKES_SETTINGS && i < SETTING_COUNT; i++)
        g_array_append_val(rows, ((struct row){TAKES_SETTINGS, settings[i]}));
    for (const struct setting *own = command->own_options; own && own->flag; own++)
        g_array_append_val(rows, ((struct row){TAKES_OWN, *own}));
    for (size_t i = 0; i < G_N_ELEMENTS(common_rows); i++)
        if (command->options & common_rows[i].set)
            g_array_append_val(rows, common_rows[i]);
    g_array_append_val(rows, ((struct row){0, {"help", 'h', .help = "show this help"}}));
    return rows;
}

bool option_is_filter(const char *flag)
{
    for (size_t i = 0; i < G_N_ELEMENTS(common_rows); i++)
        if (common_rows[i].set & TAKES_FILTERS && strcmp(common_rows[i].option.flag, flag) == 0)
            return true;
    return false;
}
