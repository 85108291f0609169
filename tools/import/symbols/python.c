#include "tools/import/symbols/python.h"

#include <string.h>

#include "tools/base/arrays.h"
#include "tools/import/symbols/source_lines.h"

#define PACKAGES "-packages/" /* as in site-packages and dist-packages */

/* The standard library, installed packages, and code that a compiler has generated. */
static const char *const installed_files[] = {"*/lib/python3*/*",    "*/lib64/python3*/*",
                                              "*-packages/*",        "<frozen *",
                                              "*/torchinductor_*/*", NULL};

/* The script with which a package installs a command. */
static bool is_entry_script(const char *file)
{
    const char *name = strrchr(file, '/');
    return name && name - file >= (ptrdiff_t)strlen("/bin") &&
           g_str_has_prefix(name - strlen("/bin"), "/bin/") && !strchr(name, '.');
}

struct frame python_frame(const char *function, const char *file, int line)
{
    const bool is_installed = !*file || matches_any(installed_files, file) || is_entry_script(file);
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

/* The length of the path up to the end of the package's name, or 0 if the file is in no package. */
static size_t package_length(const char *file)
{
    const char *packages = file ? strstr(file, PACKAGES) : NULL;
    const char *name = packages ? packages + strlen(PACKAGES) : NULL;
    return name ? (size_t)(name - file) + strcspn(name, "/") + 1 : 0;
}

/* A program may be installed as a whole, and run as a command or with `python -m`. Then no frame is
 * the user's, and the outermost package stands in. */
static void adopt_outermost_package(struct frame *first, const struct frame *end)
{
    const char *outermost = NULL;
    for (const struct frame *frame = first; frame < end; frame++) {
        if (frame->owner == OWNER_USER && frame->file[0] != '<')
            return;
        outermost = package_length(frame->file) ? frame->file : outermost;
    }
    for (struct frame *frame = first; outermost && frame < end; frame++)
        if (frame->file && strncmp(frame->file, outermost, package_length(outermost)) == 0)
            frame->owner = OWNER_USER;
}

/* An installed extension is the user's only if its sources are at hand. */
static void disown_extensions(GArray *native)
{
    EACH (struct frame, frame, native) {
        frame_classify(frame);
        if (frame->owner == OWNER_USER && matches_any(installed_files, frame->module) &&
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
    disown_extensions(native);
    g_array_insert_vals(native, first, python->data, python->len);
    struct frame *joined = &g_array_index(native, struct frame, first);
    adopt_outermost_package(joined, joined + python->len);
}
