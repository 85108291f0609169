/* Finds the likeliest reason why a recording is empty. */
#include "config.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/format/libraries.h"
#include "libtrace/format/recording_options.h"
#include "tools/cmd/recording.h"

#define INSIDE "put `warptrace record` inside it, right before the program"

static bool is_static(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    bool lacks_loader = elf && elf_kind(elf) == ELF_K_ELF;
    GElf_Phdr segment;
    for (int i = 0; lacks_loader && gelf_getphdr(elf, i, &segment); i++)
        lacks_loader = segment.p_type != PT_INTERP;
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return lacks_loader;
}

static const char *reason_in_word(const char *word, bool is_last)
{
    static const struct {
        const char *name, *reason;
    } barriers[] = {
        {"sbatch", "only submits the job; put `warptrace record` into the job script"},
        {"qsub", "only submits the job; put `warptrace record` into the job script"},
        {"bsub", "only submits the job; put `warptrace record` into the job script"},
        {"ssh", "does not pass the preload on; " INSIDE},
        {"sudo", "does not pass the preload on; " INSIDE},
        {"docker", "does not pass the preload on; mount the installed tree and " INSIDE},
        {"podman", "does not pass the preload on; mount the installed tree and " INSIDE},
        {"apptainer", "does not pass the preload on; bind the installed tree and " INSIDE},
        {"singularity", "does not pass the preload on; bind the installed tree and " INSIDE},
    };
    g_autofree char *name = g_path_get_basename(word);
    for (size_t i = 0; i < G_N_ELEMENTS(barriers); i++)
        if (!is_last && strcmp(name, barriers[i].name) == 0)
            return interned("%s %s", name, barriers[i].reason);
    if (g_ascii_strcasecmp(word, "--export=NONE") == 0)
        return interned("%s keeps the launcher from passing the preload on; " INSIDE, word);
    g_autofree char *path = g_find_program_in_path(word);
    struct stat file;
    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    if (file.st_mode & (S_ISUID | S_ISGID))
        return interned("%s is set-user-ID or set-group-ID, so it ignores a preload; record "
                        "a plain copy",
                        word);
    if (is_static(path))
        return interned("%s is linked statically, so nothing can be preloaded into it; link "
                        "it without -static",
                        word);
    return NULL;
}

static const char *reason_in_settings(void)
{
    static const struct {
        enum setting_id id;
        const char *reason;
    } limits[] = {
        {SETTING_KERNELS, "no kernel may have that in its name"},
        {SETTING_RANGE, "no NVTX range of exactly that name and instance may have been open"},
        {SETTING_START_PAUSED, "the program may never call cudaProfilerStart or MPI_Pcontrol(1)"},
        {SETTING_DELAY, "the program may have ended before that"},
        {SETTING_DURATION, "that may have been over before the first event"},
        {SETTING_RANKS, "the job may have none of those ranks"},
        {SETTING_PROBES, "the program may use none of those"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const struct setting *setting = &settings[limits[i].id];
        if (setting->argument ? setting_text(limits[i].id) != NULL : setting_is_on(limits[i].id))
            return interned("with --%s%s%s, %s; change that or leave it out", setting->flag,
                            setting->argument ? " " : "",
                            setting->argument ? setting_text(limits[i].id) : "", limits[i].reason);
    }
    return NULL;
}

const char *empty_reason(char **command)
{
    const char *reason = NULL;
    for (char **word = command; *word && !reason; word++)
        reason = reason_in_word(*word, !word[1]);
    reason = reason ? reason : reason_in_settings();
    if (reason)
        return reason;
    const bool is_timed = pass_is_timed(pass_from_settings());
    const char *other_tool = g_getenv("CUDA_INJECTION64_PATH");
    const char *cuda =
        other_tool && *other_tool ? ", and CUDA_INJECTION64_PATH gives CUDA to another tool"
        : is_timed && !HAVE_CUPTI ? ", and this warptrace was built without CUDA"
        : !dlopen(CUDA_DRIVER_SONAME, RTLD_LAZY) ? ", and this host has no NVIDIA driver"
                                                 : "";
    return interned("no process that had the preload %s%s; `warptrace doctor` tests this "
                    "machine, and `warptrace doctor -- LAUNCHER...` a launch",
                    is_timed ? "used CUDA, OpenACC, MPI or NVTX" : "launched a kernel", cuda);
}
