/* Finds the record of a kernel, names it, and places a finding in it. */
#include "tools/analyses/memory/kernels.h"

#include "tools/results/framework_fixes.h"

struct kernel *kernel_of(struct kernels *kernels, const struct shape *shape,
                         const struct site *site)
{
    struct kernel *kernel = GROUP(struct kernel, &kernels->kernels, shape->name);
    if (!kernel->shape) {
        kernel->shape = shape;
        /* GCC and NVHPC each mark the names of the kernels that they make of directives. */
        kernel->is_openacc = strstr(shape->name, GCC_KERNEL_MARK) ||
                             g_regex_match_simple("_[0-9]+_gpu(__red)?$", shape->name, 0, 0);
    }
    if (site && site->library)
        kernel->library = site->library;
    if (site && site->framework)
        kernel->framework = site->framework;
    return kernel;
}

struct site site_in_kernel(const struct kernel *kernel, const struct site *line,
                           const struct site *launch)
{
    if (kernel->library && !line->place.file)
        return *launch;
    struct site site =
        line->place.file ? *line : (struct site){.place.function = kernel->shape->short_name};
    site.framework =
        framework_is_kernel_language(launch->framework) ? launch->framework : FRAMEWORK_NONE;
    for (int i = -1; i < launch->caller_count && site.caller_count < SITE_CALLERS; i++)
        if (i >= 0 || launch->place.file)
            site.callers[site.caller_count++] = i < 0 ? launch->place : launch->callers[i];
    return site;
}

const char *kernel_words(const struct kernel *kernel, int64_t count)
{
    return interned(
        "%s%s kernel %s%s", kernel->library ? kernel->library : "the", kernel->library ? "'s" : "",
        kernel->shape->short_name,
        count > 1 ? interned(" and %s like it", words_of(count - 1, "other", "others").text) : "");
}

const char *kernel_line_hint(const struct kernel *kernel, const struct site *line)
{
    if (line->place.file || kernel->library)
        return "";
    const char *way = framework_way_to_lines(kernel->framework);
    if (way)
        return interned(" To see the line, %s.", way);
    return kernel->is_openacc ? " To see the line, compile with -g (GCC) or -gpu=lineinfo (NVHPC)."
                              : " To see the line, compile with nvcc -lineinfo.";
}
