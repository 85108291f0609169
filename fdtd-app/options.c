#include "config.h"

#include "fdtd-app/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_LEAST 8
#define SIZE_MOST 16384
#define STEPS_MOST 1000000000
#define EXIT_USAGE 2

static const struct stage stages[] = {
    {.name = "naive"},
    {"tuned", .resident = true, .coalesced = true, .pinned = true, .queued = true, .overlap = true},
};

static const struct backend *const backends[] = {
    &cpu_backend,
#if HAVE_OPENACC
    &openacc_backend,
#endif
#if HAVE_CUDA
    &cuda_backend,
#endif
};

static const char help[] =
    "Usage: warptrace-fdtd [OPTION]...\n"
    "Solves Maxwell's equations for a point source in a vacuum box with absorbing walls.\n"
    "Under mpirun each rank takes a slab of the box and, on its host, a GPU.\n"
    "\n"
    "  --size N        cells along each side, from 8 to 16384 (default 256)\n"
    "  --steps S       time steps (default 100)\n"
    "  --backend NAME  cpu (the default), openacc or cuda\n"
    "  --stage NAME    naive, which has problems planted in it, or tuned (the default)\n"
    "  --cavity        run a mode of a conducting box instead, against its exact solution\n"
    "  --json          print the results as JSON\n"
    "  --help, --version\n"
    "\n"
    "Example:\n"
    "  mpirun -np 2 warptrace-fdtd --backend cuda --stage naive\n";

static bool is_speaker;

__attribute__((format(printf, 1, 2))) static int refuse(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (is_speaker)
        fprintf(stderr, "warptrace-fdtd: %s\n", text);
    return EXIT_USAGE;
}

static int answer(const char *text)
{
    if (is_speaker)
        fputs(text, stdout);
    return EXIT_SUCCESS;
}

static int parse_number(const char *flag, const char *text, long least, long most, long *number)
{
    char *end;
    errno = 0;
    *number = strtol(text, &end, 10);
    if (errno || end == text || *end || *number < least || *number > most)
        return refuse("%s takes a whole number from %ld to %ld, not '%s'", flag, least, most, text);
    return OPTIONS_RUN;
}

static int choose_backend(struct options *options, const char *name)
{
    char known[64] = "";
    for (size_t i = 0; i < sizeof backends / sizeof(void *); i++) {
        options->backend = backends[i];
        if (strcmp(name, backends[i]->name) == 0)
            return OPTIONS_RUN;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 backends[i]->name);
    }
    return refuse("this build has no back end '%s'; it has: %s", name, known);
}

static int choose_stage(struct options *options, const char *name)
{
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        options->stage = &stages[i];
        if (strcmp(name, stages[i].name) == 0)
            return OPTIONS_RUN;
    }
    return refuse("there is no stage '%s'; choose naive or tuned", name);
}

static int apply(struct options *options, int flag, const char *word)
{
    long size = options->size;
    int status = OPTIONS_RUN;
    switch (flag) {
    case 'n':
        status = parse_number("--size", optarg, SIZE_LEAST, SIZE_MOST, &size);
        options->size = (int)size;
        return status;
    case 's':
        return parse_number("--steps", optarg, 1, STEPS_MOST, &options->steps);
    case 'b':
        return choose_backend(options, optarg);
    case 'g':
        return choose_stage(options, optarg);
    case 'c':
        options->cavity = true;
        return status;
    case 'j':
        options->json = true;
        return status;
    case 'h':
        return answer(help);
    case 'v':
        return answer("warptrace-fdtd " PACKAGE_VERSION "\n");
    case ':':
        return refuse("%s needs a value; see --help", word);
    default:
        return refuse("unknown option '%s'; see --help", word);
    }
}

int options_parse(struct options *options, int argc, char **argv, const struct job *job)
{
    static const struct option flags[] = {
        {"size", required_argument, NULL, 'n'},
        {"steps", required_argument, NULL, 's'},
        {"backend", required_argument, NULL, 'b'},
        {"stage", required_argument, NULL, 'g'},
        {"cavity", no_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    is_speaker = job->rank == 0;
    *options = (struct options){.size = 256, .steps = 100, .backend = &cpu_backend};
    int status = choose_stage(options, "tuned");
    for (int flag;
         status == OPTIONS_RUN && (flag = getopt_long(argc, argv, ":h", flags, NULL)) > 0;)
        status = apply(options, flag, argv[optind - 1]);
    if (status == OPTIONS_RUN && optind < argc)
        return refuse("unexpected argument '%s'; see --help", argv[optind]);
    if (status == OPTIONS_RUN && job->size > options->size)
        return refuse("%d ranks cannot share %d planes; raise --size or use fewer ranks", job->size,
                      options->size);
    return status;
}
