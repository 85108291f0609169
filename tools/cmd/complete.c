/* Answers the shell's completion, from the tables that also give the help. */
#include "tools/cmd/command.h"

/* Where the cursor stands in a command's arguments. */
struct position {
    const struct option_row *flag; /* the flag whose value is being typed, or NULL */
    int operands;                  /* before the cursor */
    int first_operand;             /* its index among the words */
    bool has_options_ended;
};

/* Prints a word if it continues the typed text. The first `kept` bytes are earlier list items. */
static void offer_word(const char *typed, int kept, const char *word)
{
    if (g_str_has_prefix(word, typed + kept))
        printf("%.*s%s\n", kept, typed, word);
}

static void offer_words(const char *typed, bool is_list, const char *words)
{
    const char *comma = is_list ? strrchr(typed, ',') : NULL;
    int kept = comma ? (int)(comma + 1 - typed) : 0;
    puts("words");
    g_auto(GStrv) all = g_strsplit_set(words, ", ", -1);
    for (char **word = all; *word; word++)
        if (**word)
            offer_word(typed, kept, *word);
}

static void offer_commands(const char *typed)
{
    offer_words(typed, false, *typed == '-' ? "--help --version" : "");
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            offer_word(typed, 0, (*command)->name);
}

static void offer_flags(const GArray *rows, const char *typed)
{
    puts("words");
    EACH (const struct option_row, row, rows)
        offer_word(typed, 0, interned("--%s", row->option.flag));
}

static const char *words_for(const struct command *command, const char *flag)
{
    const struct completion *own = completion_of(command, flag);
    return !own ? NULL : own->words ? own->words : own->make_words();
}

static void offer_values(const struct command *command, const struct option_row *row,
                         const char *typed)
{
    const char *argument = row->option.argument;
    const char *words = row->set == TAKES_TABLE    ? command->tables
                        : row->set == TAKES_FORMAT ? "text json csv"
                                                   : words_for(command, row->option.flag);
    if (strcmp(argument, "FILE") == 0 || strcmp(argument, "TRACE") == 0)
        puts("files");
    else if (strcmp(argument, "DIR") == 0)
        puts("directories");
    else
        offer_words(typed, strcmp(argument, "LIST") == 0, words ? words : "");
}

/* NULL unless the word is a flag that takes a value. */
static const struct option_row *row_with_value(const GArray *rows, const char *word)
{
    EACH (const struct option_row, row, rows) {
        const struct setting *option = &row->option;
        char letter[] = {'-', option->letter, '\0'};
        if ((g_str_has_prefix(word, "--") && strcmp(word + 2, option->flag) == 0) ||
            strcmp(word, letter) == 0)
            return option->argument ? row : NULL;
    }
    return NULL;
}

/* Bash splits --flag=value into three words. */
static struct position cursor_after(const struct command *command, const GArray *rows, char **words,
                                    int count)
{
    struct position cursor = {.first_operand = count};
    for (int i = 1; i < count; i++) {
        if (cursor.flag) {
            cursor.flag = strcmp(words[i], "=") == 0 ? cursor.flag : NULL;
        } else if (cursor.has_options_ended || words[i][0] != '-' || !words[i][1]) {
            cursor.first_operand = cursor.operands++ ? cursor.first_operand : i;
            cursor.has_options_ended |= command->runs_program;
        } else {
            cursor.has_options_ended = strcmp(words[i], "--") == 0;
            cursor.flag = row_with_value(rows, words[i]);
        }
    }
    return cursor;
}

static void complete_arguments(const struct command *command, char **words, int count)
{
    g_autoptr(GArray) rows = options_of(command);
    struct position cursor = cursor_after(command, rows, words, count);
    const char *typed = words[count];
    const char *operands = words_for(command, NULL);
    if (cursor.flag)
        offer_values(command, cursor.flag, typed);
    else if (*typed == '-' && !cursor.has_options_ended)
        offer_flags(rows, typed);
    else if (command->runs_program)
        printf("program %d\n", cursor.first_operand + 1);
    else if (cursor.operands >= command->max_operands)
        puts("words");
    else if (operands)
        offer_words(typed, false, operands);
    else
        puts("files");
}

static bool run(struct invocation *invocation, GError **error G_GNUC_UNUSED)
{
    char **words = invocation->operands;
    int count = (int)g_strv_length(words) - 1;
    const struct command *command = command_find(words[0], NULL);
    if (count == 0 || (count == 1 && strcmp(words[0], "help") == 0))
        offer_commands(words[count]);
    else if (command)
        complete_arguments(command, words, count);
    else
        puts("words");
    return true;
}

const struct command complete_command = {
    .name = "complete",
    .operands = "WORD...",
    .min_operands = 1,
    .max_operands = G_MAXINT,
    .description =
        "Completes the last of the words that follow `warptrace` on a command line, for the "
        "shell's completion. The first line says what fits there: `words`, which follow, `files`, "
        "`directories`, or `program N` if a command of its own starts at the N-th word.",
    .example = "warptrace complete -- report --format j",
    .run = run,
};
