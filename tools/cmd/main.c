/* warptrace: finds the command and runs it. */
#include "config.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>

#include "tools/base/errors.h"
#include "tools/cmd/command.h"
#include "tools/output/terminal.h"

/* argv[0] is the command's name. */
static int dispatch(int argc, char **argv, GError **error)
{
    static const char *const help_words[] = {"help", "--help", "-h", NULL};
    char *help_on_command[] = {argv[1], "--help", NULL};
    if (g_strv_contains(help_words, argv[0])) {
        if (argc == 1 || g_strv_contains(help_words, argv[1])) {
            help_overview(stdout);
            return EXIT_SUCCESS;
        }
        argc = 2;
        argv = help_on_command;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("warptrace " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    struct invocation invocation = {.command = command_find(argv[0], error)};
    enum parse_result parsed =
        invocation.command ? arguments_parse(&invocation, argc, argv, error) : PARSE_FAILED;
    if (parsed == PARSE_RUN)
        return invocation.command->run(&invocation, error);
    return parsed == PARSE_HELPED ? EXIT_SUCCESS : EXIT_USAGE;
}

static void do_nothing(int number)
{
    (void)number;
}

/* A write beyond `ulimit -f` then fails as on a full disk. Unlike ignoring the signal, a handler
 * does not pass on to the programs that we start. */
static void survive_file_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

static void print_remark(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                         const char *text, gpointer data G_GNUC_UNUSED)
{
    terminal_remark("%s", text);
}

int main(int argc, char **argv)
{
    mallopt(M_MMAP_THRESHOLD, 1 << 20); /* so that large arrays go back to the system when freed */
    survive_file_size_limit();
    g_log_set_handler(REMARK_DOMAIN, G_LOG_LEVEL_MESSAGE, print_remark, NULL);
    if (argc < 2) {
        help_overview(stderr);
        return EXIT_USAGE;
    }
    g_autoptr(GError) error = NULL;
    int status = dispatch(argc - 1, argv + 1, &error);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(&error, "cannot write the output: %s", g_strerror(errno));
    if (error)
        terminal_remark("%s", error->message);
    return error ? EXIT_USAGE : status;
}
