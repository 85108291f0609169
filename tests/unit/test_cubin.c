/* Reads a cubin that nvcc made of cuda_accesses.cu, whose kernel `count` inlines atomicAdd. */
#include "config.h"

#include "libtrace/format/records/kernels.h"
#include "tests/unit/unit.h"
#include "tools/base/arrays.h"
#include "tools/import/symbols/cubin.h"
#include "tools/import/symbols/python.h"
#include "tools/import/symbols/source_lines.h"

static char *read_image(const char *name, size_t *size)
{
    char *image = NULL;
    if (!HAVE_CUDA) {
        print_message("# the next test needs nvcc\n");
        skip();
    }
    g_autofree char *path = g_build_filename(g_getenv("TEST_WORKLOADS"), name, NULL);
    assert_true(g_file_get_contents(path, &image, size, NULL));
    return image;
}

TEST(an_inlined_instruction_leads_back_to_the_kernel_s_line)
{
    size_t size;
    g_autofree char *image = read_image("cuda_accesses.cubin", &size);
    struct cubin *cubin = cubin_open(image, size);
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    for (uint64_t offset = 0; offset < 512 && frames->len < 2; offset += INSTRUCTION_BYTES)
        cubin_resolve(cubin, "_Z5countPi", offset, g_array_set_size(frames, 0));
    assert_true(frames->len >= 2);
    const struct frame *outermost = &g_array_index(frames, struct frame, frames->len - 1);
    assert_string_equal(g_array_index(frames, struct frame, frames->len - 2).function, "atomicAdd");
    assert_string_equal(outermost->function, "count");
    assert_non_null(strstr(source_line(outermost->file, outermost->line, INT64_MAX), "atomicAdd("));
    assert_null(source_line(outermost->file, outermost->line, 0)); /* edited since */
    assert_int_equal(frames_blame(frames), frames->len - 1);       /* a cubin's have no module */

    cubin_resolve(cubin, "_Z5countPi", 1 << 20, g_array_set_size(frames, 0));
    cubin_resolve(cubin, "absent", 0, frames);
    assert_int_equal(frames->len, 0);
    cubin_close(cubin);
}

/* Finds the kernel's instruction in Triton's own library. Returns the kernel's library. */
static const char *find_inlined(const char *kernel, GArray *frames)
{
    size_t size;
    g_autofree char *image = read_image("script_kernels.cubin", &size);
    struct cubin *cubin = cubin_open(image, size);
    for (uint64_t offset = 0; offset < 512 && frames->len < 2; offset += INSTRUCTION_BYTES)
        cubin_resolve(cubin, kernel, offset, g_array_set_size(frames, 0));
    cubin_close(cubin);
    assert_int_equal(frames->len, 2);
    assert_int_equal(g_array_index(frames, struct frame, 0).line, 290);
    return python_classify_kernel(frames);
}

TEST(a_line_of_triton_s_library_is_blamed_on_the_user_s_kernel)
{
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    assert_null(find_inlined("own", frames));
    assert_int_equal(frames_blame(frames), 1);
    assert_string_equal(g_array_index(frames, struct frame, 1).file, "/project/train.py");
    assert_int_equal(g_array_index(frames, struct frame, 1).line, 10);
}

TEST(the_kernel_of_an_installed_package_is_a_library_s)
{
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    assert_string_equal(find_inlined("installed", frames), "fast_ops");
    assert_int_equal(frames_blame(frames), -1);
}

TEST(what_is_no_elf_file_is_refused)
{
    char text[] = "// PTX, perhaps";
    assert_null(cubin_open(text, sizeof text));
}

SUITE(cubin, CASE(an_inlined_instruction_leads_back_to_the_kernel_s_line),
      CASE(a_line_of_triton_s_library_is_blamed_on_the_user_s_kernel),
      CASE(the_kernel_of_an_installed_package_is_a_library_s),
      CASE(what_is_no_elf_file_is_refused));
