/* Tries each probe on the bundled solver, so that an "ok" is something that was seen to work. */
#include "config.h"

#include <dlfcn.h>
#include <unistd.h>

#include "libtrace/format/libraries.h"
#include "libtrace/format/settings.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/cmd/command.h"
#include "tools/cmd/launch.h"
#include "tools/cmd/trial.h"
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
#ifdef __powerpc64__
    const char *otherwise = "with libc's unwinder, as always on POWER";
#else
    const char *otherwise = "with libc's slower unwinder; install libunwind";
#endif
    verdict(doctor, "call stacks", true, "%s", libunwind_open() ? "with libunwind" : otherwise);
    const char *spool = setting_text(SETTING_SPOOL_DIR);
    bool is_writable = g_file_test(spool, G_FILE_TEST_IS_DIR) && access(spool, W_OK) == 0;
    verdict(doctor, "spool", is_writable,
            is_writable ? "in %s" : "cannot write to %s; set WARPTRACE_SPOOL_DIR", spool);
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

static void tell_events(struct doctor *doctor, const char *check, struct trial *trial, int kind)
{
    if (trial->counts[kind] > 0)
        verdict(doctor, check, true, "recorded %" G_GINT64_FORMAT " events of the solver",
                trial->counts[kind]);
    else
        verdict(doctor, check, false, "%s",
                trial->problem ? trial->problem : "the solver ran, but without such events");
    g_free(trial->problem);
}

static void check_probe(struct doctor *doctor, const struct probe_check *check, bool has_gpu)
{
    if (!check->is_built) {
        verdict(doctor, check->name, false, "not built; `configure --with-%s` says what is missing",
                check->option);
    } else if (check->needs_gpu && !has_gpu) {
        verdict(doctor, check->name, false, "built, but needs a GPU");
    } else {
        struct trial trial = {.backend = check->backend,
                              .is_memory_pass = check->count == COUNT_SAMPLES};
        trial_run(&trial);
        tell_events(doctor, check->name, &trial, check->count);
    }
}

/* NULL if the launch was recorded as one run with all its ranks. */
static char *launch_fault(const struct trial *trial)
{
    const char *remedy = trial->records_inside
                             ? "all hosts must see this directory and the installed tree"
                             : "the launcher does not pass the preload to all ranks; put "
                               "`warptrace record` after the launcher";
    if (trial->runs == 0 && trial->problem)
        return g_strdup(trial->problem);
    if (trial->runs > 1)
        return g_strdup_printf("the ranks made %d runs; give the launch a name with --run",
                               trial->runs);
    bool has_preload = trial->runs && (!HAVE_MPI || trial->counts[COUNT_MPI_CALLS]);
    if (!has_preload || trial->processes < trial->world_size)
        return g_strdup_printf("%s recorded: %s",
                               has_preload ? "only some ranks were" : "no rank was", remedy);
    if (trial->processes > MAX(trial->world_size, 1))
        return g_strdup("each task was an MPI job of its own: the launcher does not belong to the "
                        "MPI that warptrace was built with, or needs an option such as --mpi=pmix");
    return NULL;
}

static void check_launch(struct doctor *doctor, char **launcher, bool records_inside)
{
    const char *name = records_inside ? "record inside" : "record outside";
    struct trial trial = {.backend = "cpu", .launcher = launcher, .records_inside = records_inside};
    trial_run(&trial);
    g_autofree char *fault = launch_fault(&trial);
    g_autofree char *clocks =
        trial.clock_error < 0 ? g_strdup("clocks not aligned")
        : trial.clock_error
            ? g_strdup_printf("clocks within %s", words_ns((double)trial.clock_error).text)
            : g_strdup("one clock");
    if (fault)
        verdict(doctor, name, false, "%s", fault);
    else
        verdict(doctor, name, true, "%s on %s, one run, %s",
                words_of(trial.processes, "rank", "ranks").text,
                words_of(trial.hosts, "host", "hosts").text, clocks);
    g_free(trial.problem);
}

static void check_launcher(struct doctor *doctor, char **launcher)
{
    check_launch(doctor, launcher, true);
    check_launch(doctor, launcher, false);
    if (!HAVE_CUPTI)
        return;
    struct trial trial = {.backend = "cuda", .launcher = launcher, .records_inside = true};
    trial_run(&trial);
    tell_events(doctor, "CUDA timeline", &trial, COUNT_KERNELS);
}

static void check_machine(struct doctor *doctor)
{
    check_host(doctor);
    bool has_gpu = check_gpu(doctor);
    for (size_t i = 0; i < G_N_ELEMENTS(probe_checks); i++)
        check_probe(doctor, &probe_checks[i], has_gpu);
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
    EACH (const struct warning, warning, doctor->document.warnings)
        terminal_paragraph(stdout, "Warning: ", warning->text);
}

static int run(const struct invocation *invocation, GError **error)
{
    static const struct column columns[] = {{.key = "check"}, {.key = "works"}, {.key = "detail"}};
    struct doctor doctor;
    document_init(&doctor.document);
    json_object_set_new(doctor.document.fields, "version", json_string(PACKAGE_VERSION));
    doctor.rows = DOCUMENT_TABLE(&doctor.document, "checks", NULL, columns);
    launch_check_variables(doctor.document.warnings);
    if (invocation->operands[0])
        check_launcher(&doctor, invocation->operands);
    else
        check_machine(&doctor);
    if (invocation->format == FORMAT_TEXT)
        print_verdicts(&doctor);
    else
        reading_print(invocation, &doctor.document, error);
    document_clear(&doctor.document);
    return EXIT_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[-- LAUNCHER...]",
    .most_operands = G_MAXINT,
    .options = TAKES_FORMAT,
    .summary = "what works on this machine",
    .description = "Records a tiny run of the bundled solver with each probe, and says what worked "
                   "and what to do about the rest. On a cluster, run it on a compute node. With a "
                   "launcher it tests that way to start a job instead, for up to 64 ranks, with a "
                   "trace under the present directory.",
    .example = "warptrace doctor\nwarptrace doctor -- srun -N 2 --gpus-per-node 1",
    .csv_table = "checks",
    .run = run,
};
