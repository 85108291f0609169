/* Answers the shell's completion, from the tables that also give the help. */
#include "tools/base/arrays.h"
#include "tools/cmd/options.h"
#include "tools/results/findings.h"

static const struct offer common_offers[] = {{"format", "text json csv"}, {0}};

/* Where the cursor stands in a command's arguments. */
struct position {
    const struct row *flag; /* whose value is being typed, or NULL */
    int operands;           /* before the cursor */
    int first_operand;      /* its index among the words */
    bool has_options_ended;
};

/* Prints a word if it goes on from what is typed, of which the first `kept` bytes are done. */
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
    if (strcmp(words, FINDING_IDS) == 0) {
        EACH_FINDING_ID (id)
            offer_word(typed, kept, finding_name(id));
        return;
    }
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
    EACH (const struct row, row, rows) {
        g_autofree char *flag = g_strconcat("--", row->option.flag, NULL);
        offer_word(typed, 0, flag);
    }
}

static const char *words_for(const struct offer *offers, const char *flag)
{
    for (const struct offer *offer = offers; offer && offer->words; offer++)
        if (g_strcmp0(offer->flag, flag) == 0)
            return offer->words;
    return NULL;
}

static void offer_values(const struct command *command, const struct row *row, const char *typed)
{
    const char *argument = row->option.argument;
    const char *words =
        row->set == TAKES_TABLE ? command->tables : words_for(command->offers, row->option.flag);
    words = words ? words : words_for(common_offers, row->option.flag);
    if (strcmp(argument, "FILE") == 0 || strcmp(argument, "TRACE") == 0)
        puts("files");
    else if (strcmp(argument, "DIR") == 0)
        puts("directories");
    else
        offer_words(typed, strcmp(argument, "LIST") == 0, words ? words : "");
}

/* NULL unless the word is a flag that takes a value. */
static const struct row *row_with_value(const GArray *rows, const char *word)
{
    EACH (const struct row, row, rows) {
        const struct setting *option = &row->option;
        char letter[] = {'-', option->letter, '\0'};
        if ((g_str_has_prefix(word, "--") && strcmp(word + 2, option->flag) == 0) ||
            strcmp(word, letter) == 0)
            return option->argument ? row : NULL;
    }
    return NULL;
}

static bool runs_a_program(const struct command *command)
{
    return strstr(command->operands, "-- ") != NULL;
}

/* Bash makes three words of --flag=value. */
static struct position cursor_after(const struct command *command, const GArray *rows, char **words,
                                    int count)
{
    struct position cursor = {.first_operand = count};
    for (int i = 1; i < count; i++) {
        if (cursor.flag) {
            cursor.flag = strcmp(words[i], "=") == 0 ? cursor.flag : NULL;
        } else if (cursor.has_options_ended || words[i][0] != '-' || !words[i][1]) {
            cursor.first_operand = cursor.operands++ ? cursor.first_operand : i;
            cursor.has_options_ended |= runs_a_program(command);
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
    const char *operands = words_for(command->offers, NULL);
    if (cursor.flag)
        offer_values(command, cursor.flag, typed);
    else if (*typed == '-' && !cursor.has_options_ended)
        offer_flags(rows, typed);
    else if (runs_a_program(command))
        printf("program %d\n", cursor.first_operand + 1);
    else if (cursor.operands >= command->most_operands)
        puts("words");
    else if (operands)
        offer_words(typed, false, operands);
    else
        puts("files");
}

static int run(const struct invocation *invocation, GError **error)
{
    (void)error;
    char **words = invocation->operands;
    int count = (int)g_strv_length(words) - 1;
    const struct command *command = command_find(words[0], NULL);
    if (count == 0 || (count == 1 && strcmp(words[0], "help") == 0))
        offer_commands(words[count]);
    else if (command)
        complete_arguments(command, words, count);
    else
        puts("words");
    return EXIT_SUCCESS;
}

const struct command complete_command = {
    .name = "complete",
    .operands = "WORD...",
    .least_operands = 1,
    .most_operands = G_MAXINT,
    .description =
        "Completes the last of the words that follow `warptrace` on a command line, for the "
        "shell's completion. The first line says what fits there: `words`, which follow, `files`, "
        "`directories`, or `program N` if a command of its own starts at the N-th word.",
    .example = "warptrace complete -- report --format j",
    .run = run,
};
