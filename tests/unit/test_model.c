/* Made-up runs whose times follow a known law, which the model must find again. */
#include <math.h>

#include "tests/unit/unit.h"
#include "tools/analyses/model/model.h"
#include "tools/base/arrays.h"

#define assert_near(found, wanted) assert_within((found) / (wanted), 1, 0.01)

struct program {
    double power;  /* of the elements, in the kernel's time */
    double hidden; /* of the halo */
    bool is_in_blocks;
};

static double kernel_ns(const struct program *program, double elements, int ranks)
{
    return 5000 + 0.02 * pow(elements, program->power) / ranks;
}

static double halo_bytes(const struct program *program, double elements, int ranks)
{
    return 8 * pow(elements / (program->is_in_blocks ? ranks : 1), 2.0 / 3);
}

static double halo_ns(const struct program *program, double elements, int ranks)
{
    return ranks > 1 ? 3000 + halo_bytes(program, elements, ranks) / 10 : 0;
}

static double true_ns(const struct program *program, double side, int ranks)
{
    double kernel = kernel_ns(program, pow(side, 3), ranks);
    double halo = halo_ns(program, pow(side, 3), ranks);
    return program->hidden ? fmax(kernel, halo) : kernel + halo;
}

static void add_part(struct step *step, struct part part)
{
    *(struct part *)groups_get(&step->parts, part.key) = part;
}

static struct sample run_of(const struct program *program, double side, int ranks)
{
    const double elements = pow(side, 3);
    struct sample sample = {{elements, 3},
                            {.ranks = ranks,
                             .ns = true_ns(program, side, ranks),
                             .parts = groups_new(sizeof(struct part)),
                             .copy_rate = 3e12}};
    add_part(&sample.step, (struct part){{.kind = PART_KERNEL},
                                         NULL,
                                         1,
                                         kernel_ns(program, elements, ranks),
                                         elements / ranks,
                                         0});
    if (ranks > 1)
        add_part(&sample.step, (struct part){{.kind = PART_MESSAGE},
                                             NULL,
                                             1,
                                             halo_ns(program, elements, ranks),
                                             halo_bytes(program, elements, ranks),
                                             program->hidden});
    return sample;
}

static struct prediction predict(const struct program *program, struct scenario scenario)
{
    struct sample samples[] = {run_of(program, 128, 1), run_of(program, 128, 2),
                               run_of(program, 192, 2), run_of(program, 256, 2),
                               run_of(program, 256, 8)};
    struct model model = model_fit(samples, G_N_ELEMENTS(samples), SPLIT_UNKNOWN);
    struct prediction prediction = model_predict(&model, &scenario);
    g_array_unref(prediction.shares);
    model_clear(&model);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        groups_clear(&samples[i].step.parts);
    return prediction;
}

TEST(sizes_and_ranks_far_beyond_the_runs)
{
    static const struct program programs[] = {
        {1, 0, false}, {1, 1, false}, {1, 0, true}, {1, 1, true}, {4.0 / 3, 0, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        for (int ranks = 1; ranks <= 1024; ranks *= 4)
            assert_near(
                predict(&programs[i], (struct scenario){{pow(1024, 3), 3}, .ranks = ranks}).ns,
                true_ns(&programs[i], 1024, ranks));
}

TEST(the_bottleneck_moves_to_the_halo)
{
    const struct program program = {1, 1, false};
    assert_int_equal(predict(&program, (struct scenario){{pow(512, 3), 3}, .ranks = 4}).bound,
                     PART_KERNEL);
    assert_int_equal(predict(&program, (struct scenario){{pow(512, 3), 3}, .ranks = 64}).bound,
                     PART_MESSAGE);
}

TEST(other_hardware_changes_rates_and_keeps_latencies)
{
    const struct program program = {1, 0, false};
    const double elements = pow(128, 3);
    struct prediction other = predict(
        &program, (struct scenario){{elements, 3}, 4, .memory_rate = 6e12, .network_rate = 1e9});
    assert_near(other.of[PART_KERNEL], 5000 + 0.01 * elements / 4);
    assert_near(other.of[PART_MESSAGE], 3000 + halo_bytes(&program, elements, 4));
}

TEST(a_fit_takes_no_negative_and_no_needless_basis)
{
    const struct point falling[] = {{{1, 1}, 9, 9}, {{2, 1}, 21, 21}, {{3, 1}, 33, 33}};
    const struct point alike[] = {{{2, 1, 4}, 10, 10}, {{2, 1, 4}, 10, 10}};
    assert_true(fit_points(falling, 3).coefficients[1] == 0);
    assert_true(fit_points(falling, 3).error > 0.05);
    assert_near(fit_points(alike, 2).coefficients[0], 5);
    assert_true(fit_points(alike, 0).error == 0);
}

SUITE(model, CASE(sizes_and_ranks_far_beyond_the_runs), CASE(the_bottleneck_moves_to_the_halo),
      CASE(other_hardware_changes_rates_and_keeps_latencies),
      CASE(a_fit_takes_no_negative_and_no_needless_basis));
