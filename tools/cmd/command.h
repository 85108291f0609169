/* A command is one file in this folder and one row in commands.c. */
#ifndef WARPTRACE_CMD_COMMAND_H
#define WARPTRACE_CMD_COMMAND_H

#include "libtrace/format/settings.h"
#include "tools/analyses/analysis.h"
#include "tools/output/print.h"
#include "tools/trace/filter.h"

#define EXIT_USAGE 2 /* also for input that cannot be read */
#define OWN_OPTIONS_MAX 16

enum option_set {
    TAKES_FORMAT = 1 << 0,
    TAKES_TABLE = 1 << 1,
    TAKES_RUN = 1 << 2,
    TAKES_ANY_RUN = 1 << 3, /* --run, which may be "all" */
    TAKES_ALL = 1 << 4,
    TAKES_OUTPUT = 1 << 5,
    TAKES_SKIP = 1 << 6,
    TAKES_SOURCE_MAP = 1 << 7,
    TAKES_OWN = 1 << 8,      /* marks the rows of own_options; no command need set it */
    TAKES_SETTINGS = 1 << 9, /* the recording flags, which set their variables; then a program */
    TAKES_RANKS = 1 << 10,   /* this and the next two are filters, which reading_open applies */
    TAKES_TIMES = 1 << 11,   /* --time and --range */
    TAKES_KERNELS = 1 << 12,
    TAKES_FILTERS = TAKES_RANKS | TAKES_TIMES | TAKES_KERNELS
};

#define ANALYSIS_OPTIONS                                                                  \
    (TAKES_FORMAT | TAKES_TABLE | TAKES_RUN | TAKES_ALL | TAKES_SKIP | TAKES_SOURCE_MAP | \
     TAKES_FILTERS)

struct invocation {
    const struct command *command;
    enum format format;
    const char *table, *run, *output;
    bool all;
    const struct filter_wish *filter;
    const char *own[OWN_OPTIONS_MAX]; /* the values of the command's own options, or NULL */
    char **operands;                  /* ends with NULL */
};

/* The words that completion offers for a flag's value or, without a flag, for the operands. */
struct offer {
    const char *flag;
    const char *words; /* with spaces between them, or FINDING_IDS */
};

#define FINDING_IDS "ID"

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    int least_operands, most_operands;
    unsigned options;
    const struct setting
        *own_options; /* that no other command has; the last has no flag. A LIST may be repeated. */
    const char *summary; /* NULL hides the command from the list */
    const char *description, *example;
    const char *tables;         /* that --table takes, with ", " between them */
    const char *csv_table;      /* printed by default; NULL for all tables as one */
    const struct offer *offers; /* the last has no words */
    enum subject subject;       /* for reading_analyse */

    /* Returns the exit status. An error is printed, and makes that EXIT_USAGE. */
    int (*run)(const struct invocation *invocation, GError **error);
};

extern const struct command record_command, report_command, summary_command, coalescing_command,
    gaps_command, transfers_command, mpi_command, model_command, sql_command, merge_command,
    doctor_command, import_command, view_command, diff_command, check_command, export_command,
    debug_command, explain_command, complete_command;

/* commands.c */

extern const struct command *const commands[]; /* ends with NULL */

const struct command *command_find(const char *name, GError **error);

/* help.c */

void help_overview(FILE *out);
void help_print(const struct command *command);

/* arguments.c */

enum parse_result {
    PARSE_RUN,
    PARSE_HELPED,
    PARSE_FAILED
};

/* argv[0] is the command's name. */
enum parse_result arguments_parse(struct invocation *invocation, int argc, char **argv,
                                  GError **error);

/* reading.c: what the commands that read a trace share */

/* Opens the first operand and selects its runs. The caller closes the trace. */
struct trace *reading_open(const struct invocation *invocation, struct selection *selection,
                           GError **error);

/* For output that has no room for them: says on stderr which runs are read, and what they lack. */
bool reading_remark(const struct selection *selection, GError **error);

/* "run 1 of 2 (slow) and memory run 2". To be freed. */
char *reading_runs_in_words(const struct selection *selection);

/* Says in a document which filter is in force. */
void reading_tell_filter(const struct filter *filter, struct document *document);

/* Says how to see a finding's line that is on this machine but was not read, or is NULL. To be
 * freed. */
char *reading_source_advice(const struct document *document);

/* Prints in the format asked for. */
bool reading_print(const struct invocation *invocation, const struct document *document,
                   GError **error);

/* CSV has no room for it, so this says on stderr which of several runs was read. */
void reading_remark_runs(const struct invocation *invocation, const char *label,
                         const struct selection *selection);

/* Fills a document that the caller has initialised, and prints nothing: its opening, its warnings,
 * and what the analyses find. `extra` is as for engine_run. */
bool reading_run(const struct analysis_context *context, const struct analysis_instance *extra,
                 struct document *document, GError **error);

/* Runs the analyses of the command's subject, and prints their document. */
int reading_analyse(const struct invocation *invocation, GError **error);

#endif
