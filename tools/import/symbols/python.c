#include "tools/import/symbols/python.h"

#include <string.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/source_lines.h"

/* The standard library, installed packages, and code that a compiler has generated. */
static const char *const installed_files[] = {
    "*/lib/python3*/*", "*/lib64/python3*/*", "*/site-packages/*",   "*/dist-packages/*",
    "<frozen *",        "<eval_with_key>*",   "*/torchinductor_*/*", NULL};

struct frame python_frame(const char *function, const char *file, int line)
{
    const bool is_installed = !*file || matches_any(installed_files, file);
    return (struct frame){.function = function,
                          .file = *file ? file : NULL,
                          .line = line,
                          .owner = is_installed ? OWNER_RUNTIME : OWNER_USER,
                          .is_python = true,
                          .has_no_address = true};
}

static bool runs_python(const struct frame *frame)
{
    return frame->function && g_str_has_prefix(frame->function, "_PyEval_EvalFrame");
}

/* Returns the path of the installed package or module that has the file, or NULL. */
static const char *package_of(const char *file)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/"};
    for (size_t i = 0; file && i < G_N_ELEMENTS(folders); i++) {
        const char *found = strstr(file, folders[i]);
        const char *name = found ? found + strlen(folders[i]) : NULL;
        if (name)
            return interned("%.*s", (int)(name - file + strcspn(name, "/") + 1), file);
    }
    return NULL;
}

const char *python_classify_kernel(GArray *frames)
{
    const char *installed = NULL; /* the file of the outermost frame */
    EACH (struct frame, frame, frames) {
        const char *file = is_python_file(frame->file) ? frame->file : NULL;
        if (file)
            *frame = python_frame(frame->function, file, frame->line);
        installed = frame->owner == OWNER_USER ? NULL : file;
    }
    if (!installed)
        return NULL;
    if (strstr(installed, "/torchinductor_"))
        return intern("libtorch");
    const char *package = package_of(installed);
    g_autofree char *name = g_path_get_basename(package ? package : installed);
    return intern(name);
}

/* True for PREFIX/bin/NAME, if the package is installed below PREFIX/lib. */
static bool is_command_of(const char *file, const char *package)
{
    const char *folder = file && package ? g_strrstr(file, "/bin/") : NULL;
    return folder && !strchr(folder + strlen("/bin/"), '/') &&
           g_str_has_prefix(package, interned("%.*s/lib", (int)(folder - file), file));
}

static bool is_runpy(const struct frame *frame)
{
    static const char *const files[] = {"*/runpy.py", "<frozen runpy>", NULL};
    return matches_any(files, frame->file);
}

/* A launcher, such as `python -m mpi4py`, runs the program with runpy in its turn. */
void python_program_note(struct python_program *program, const GArray *stack)
{
    struct python_program found = {0};
    const struct frame *frames = &g_array_index(stack, struct frame, 0);
    const struct frame *root = stack->len ? &frames[stack->len - 1] : NULL;
    if (!root || (!is_runpy(root) && !(root->file && strstr(root->file, "/bin/"))))
        return;
    for (guint i = stack->len - 1; i-- > 0;) {
        const bool is_run = is_runpy(&frames[i + 1]) && strcmp(frames[i].function, "<module>") == 0;
        const bool starts = !found.launchers && !is_runpy(root) &&
                            is_command_of(root->file, package_of(frames[i].file));
        found.script = starts ? root->file : found.script;
        if (is_run || starts)
            found = (struct python_program){package_of(frames[i].file), found.script,
                                            found.launchers + 1};
    }
    if (found.launchers > program->launchers)
        *program = found;
}

static bool is_from_string(const struct frame *frame)
{
    return g_strcmp0(frame->file, "<string>") == 0;
}

/* Libraries run code from strings too, such as the launchers of torch.compile. So such code is the
 * user's only if the program has no other. */
void python_program_adopt(const struct python_program *program, const GPtrArray *frames)
{
    bool has_own_code = false;
    EACH_POINTER (struct frame, frame, frames) {
        if (program->script && frame->file == program->script)
            frame->owner = OWNER_RUNTIME;
        has_own_code |= frame->owner == OWNER_USER && !is_from_string(frame);
    }
    EACH_POINTER (struct frame, frame, frames) {
        if (!has_own_code && program->package && frame->file &&
            g_str_has_prefix(frame->file, program->package))
            frame->owner = OWNER_USER;
        if ((has_own_code || program->package) && is_from_string(frame))
            frame->owner = OWNER_RUNTIME;
    }
}

/* Many libraries, and the interpreter itself, come with debug data. So beside a line of the user's
 * Python, or in a package, native code is the user's only if its sources are at hand. */
static void disown_libraries(GArray *native, const GArray *python)
{
    bool has_own_line = false;
    EACH (const struct frame, frame, python)
        has_own_line |= frame->owner == OWNER_USER;
    EACH (struct frame, frame, native) {
        frame_classify(frame);
        if (frame->owner == OWNER_USER &&
            ((has_own_line && frame->file) || matches_any(installed_files, frame->module)) &&
            !source_real_path(frame->file))
            frame->owner = OWNER_RUNTIME;
    }
}

/* One native frame may run many Python frames. So the native frames between the first and the last
 * that run Python have no known place among them, and are left out. */
void python_join(GArray *native, const GArray *python)
{
    if (!python->len)
        return;
    guint first = native->len;
    guint end = native->len;
    for (guint i = 0; i < native->len; i++) {
        if (runs_python(&g_array_index(native, struct frame, i))) {
            first = MIN(first, i);
            end = i + 1;
        }
    }
    if (first < end)
        g_array_remove_range(native, first, end - first);
    disown_libraries(native, python);
    g_array_insert_vals(native, first, python->data, python->len);
}
