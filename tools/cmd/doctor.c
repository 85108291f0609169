/* Tries each probe on the bundled solver, so that an "ok" is something that was seen to work. */
#include "config.h"

#include <dlfcn.h>
#include <ftw.h>
#include <unistd.h>

#include "libtrace/format/libraries.h"
#include "libtrace/format/settings.h"
#include "tools/cmd/command.h"
#include "tools/cmd/launch.h"
#include "tools/output/terminal.h"

struct doctor {
    struct document document;
    json_t *rows;
};

G_GNUC_PRINTF(4, 5)
static void verdict(struct doctor *doctor, const char *check, bool works, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    TABLE_ADD(doctor->rows, cell_text(check), json_boolean(works), cell_text(detail));
}

static bool check_gpu(struct doctor *doctor)
{
    int (*init)(unsigned);
    int (*count_devices)(int *);
    int (*get_name)(char *, int, int);
    int (*get_version)(int *);
    const struct symbol symbols[] = {{"cuInit", &init},
                                     {"cuDeviceGetCount", &count_devices},
                                     {"cuDeviceGetName", &get_name},
                                     {"cuDriverGetVersion", &get_version}};
    void *driver = dlopen(CUDA_DRIVER_SONAME, RTLD_LAZY);
    if (!driver || symbols_load(driver, symbols, G_N_ELEMENTS(symbols))) {
        verdict(doctor, "GPU", false, "no NVIDIA driver here; traces can still be analysed");
        return false;
    }
    int devices = 0;
    int version = 0;
    char name[256] = "";
    int status = init(0);
    if (status == 0 && count_devices(&devices) == 0 && devices > 0 &&
        get_name(name, sizeof name - 1, 0) == 0 && get_version(&version) == 0)
        verdict(doctor, "GPU", true, "%d x %s, driver for CUDA %d.%d", devices, name,
                version / 1000, version % 1000 / 10);
    else
        verdict(doctor, "GPU", false, "the driver finds no GPU (error %d); see nvidia-smi", status);
    return *name;
}

static void check_host(struct doctor *doctor)
{
    bool has_libunwind = dlopen(LIBUNWIND_SONAME, RTLD_LAZY) != NULL;
    verdict(doctor, "call stacks", true, "%s",
            has_libunwind ? "with libunwind" : "with libc's slower unwinder; install libunwind");
    const char *spool = setting_text(SETTING_SPOOL_DIR);
    bool is_writable = g_file_test(spool, G_FILE_TEST_IS_DIR) && access(spool, W_OK) == 0;
    verdict(doctor, "spool", is_writable,
            is_writable ? "in %s" : "cannot write to %s; set WARPTRACE_SPOOL_DIR", spool);
}

struct trial {
    int64_t counts[COUNT_KINDS];
    char *problem; /* what the solver or the preload printed first, or NULL */
};

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static void count_recorded(const char *directory, struct trial *trial)
{
    struct trace *trace = trace_open(directory, NULL);
    if (trace) {
        g_free(launch_count_events(trace->runs->pdata[0], trial->counts));
        trace_close(trace);
    }
}

static struct trial try_solver(const char *backend, bool memory)
{
    struct trial trial = {0};
    g_autoptr(GError) error = NULL;
    g_autofree char *errors = NULL;
    g_autofree char *solver = installed_program("warptrace-fdtd");
    g_auto(GStrv) environment = launch_environment(&error);
    g_autofree char *directory = environment ? g_dir_make_tmp("warptrace-XXXXXX", &error) : NULL;
    if (directory) {
        const char *arguments[] = {solver, "--size",    "16",    "--steps",
                                   "2",    "--backend", backend, NULL};
        environment =
            g_environ_setenv(environment, settings[SETTING_OUTPUT].variable, directory, TRUE);
        environment = g_environ_setenv(environment, settings[SETTING_MEMORY].variable,
                                       memory ? "1" : "0", TRUE);
        g_spawn_sync(NULL, (char **)arguments, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                     NULL, &errors, NULL, &error);
        count_recorded(directory, &trial);
        nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
    const char *said = error ? error->message : errors;
    if (said && *said)
        trial.problem = g_strndup(said, strcspn(said, "\n"));
    return trial;
}

static const struct probe_check {
    const char *name;
    const char *option; /* of configure */
    const char *backend;
    int count;
    bool is_built, needs_gpu;
} probe_checks[] = {
    {"MPI", "mpi", "cpu", COUNT_MPI_CALLS, HAVE_MPI, false},
    {"NVTX", "nvtx", "cpu", COUNT_NVTX_EVENTS, HAVE_NVTX, false},
    {"OpenACC", "openacc", "openacc", COUNT_ACC_EVENTS, HAVE_OPENACC, false},
    {"OpenACC on the GPU", "openacc-offload", "openacc", COUNT_KERNELS, HAVE_OPENACC_OFFLOAD, true},
    {"CUDA timeline", "cupti", "cuda", COUNT_KERNELS, HAVE_CUPTI, true},
    {"memory pass", "sanitizer", "cuda", COUNT_SAMPLES, HAVE_SANITIZER, true},
};

static void check_probe(struct doctor *doctor, const struct probe_check *check, bool has_gpu)
{
    if (!check->is_built) {
        verdict(doctor, check->name, false, "not built; `configure --with-%s` says what is missing",
                check->option);
    } else if (check->needs_gpu && !has_gpu) {
        verdict(doctor, check->name, false, "built, but needs a GPU");
    } else {
        struct trial trial = try_solver(check->backend, check->count == COUNT_SAMPLES);
        int64_t count = trial.counts[check->count];
        if (count > 0)
            verdict(doctor, check->name, true, "recorded %" G_GINT64_FORMAT " events of the solver",
                    count);
        else
            verdict(doctor, check->name, false, "%s",
                    trial.problem ? trial.problem : "the solver ran, but without such events");
        g_free(trial.problem);
    }
}

/* A table would cut the remedies short. */
static void print_verdicts(const struct doctor *doctor)
{
    puts("warptrace " PACKAGE_VERSION);
    for (size_t i = 0; i < json_array_size(doctor->rows); i++) {
        const json_t *row = json_array_get(doctor->rows, i);
        g_autofree char *lead =
            g_strdup_printf("  %-4s%-20s", json_is_true(json_array_get(row, 1)) ? "ok" : "no",
                            json_string_value(json_array_get(row, 0)));
        terminal_paragraph(stdout, lead, json_string_value(json_array_get(row, 2)));
    }
    for (guint i = 0; i < doctor->document.warnings->len; i++)
        terminal_paragraph(stdout, "Warning: ", doctor->document.warnings->pdata[i]);
}

static int run(const struct invocation *invocation, GError **error)
{
    static const struct column columns[] = {{.key = "check"}, {.key = "works"}, {.key = "detail"}};
    struct doctor doctor;
    document_init(&doctor.document);
    json_object_set_new(doctor.document.fields, "version", json_string(PACKAGE_VERSION));
    doctor.rows = DOCUMENT_TABLE(&doctor.document, "checks", NULL, columns);
    launch_check_variables(doctor.document.warnings);
    check_host(&doctor);
    bool has_gpu = check_gpu(&doctor);
    for (size_t i = 0; i < G_N_ELEMENTS(probe_checks); i++)
        check_probe(&doctor, &probe_checks[i], has_gpu);
    if (invocation->format == FORMAT_TEXT)
        print_verdicts(&doctor);
    else
        reading_print(invocation, &doctor.document, error);
    document_clear(&doctor.document);
    return EXIT_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .options = TAKES_FORMAT,
    .summary = "what works on this machine",
    .description = "Records a tiny run of the bundled solver with each probe, and says what worked "
                   "and what to do about the rest. On a cluster, run it on a compute node.",
    .example = "warptrace doctor",
    .csv_table = "checks",
    .run = run,
};
