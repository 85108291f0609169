#include "fdtd-app/app/growth.h"

#include <math.h>
#include <stdlib.h>

#include "fdtd-app/physics/damping.h"
#include "fdtd-app/scene/waveform.h"

#define FIELD_LIMIT 1e25
#define SAMPLE_SPACING 1.189 /* the fourth root of 2 */
#define NOISE_SHARE 1e-6     /* of the highest energy; what stays below it spoils no result */

/* The energy moves between the fields and the poles, and only that of the fields is measured. So
 * one sample may be very low by chance. Four samples allow a factor of 1,000, and fewer more. */
#define SAMPLES_COMPARED 4
#define ONE_SAMPLE_FACTOR 1e12

static char *cause_text(const struct scene *scene)
{
    const struct material *material = damping_material_at_risk(scene);
    if (!material)
        return g_strdup(
            "an absorbing layer can amplify the waves of a structure that runs into it; "
            "end the objects before the layers, or raise 'layers' in [boundary]");
    return g_strdup_printf(
        "an absorbing layer amplifies the waves on a surface of '%s' (line %d); %s, or end that "
        "material before the layers",
        material->name, material->line,
        scene->is_damped ? "raise 'layers' in [boundary], give the material more loss"
                         : "set 'damping = yes' in [boundary]");
}

static char *failure_text(const struct scene *scene, long step)
{
    g_autofree char *cause = cause_text(scene);
    return g_strdup_printf(
        "the fields grew without bound by step %ld, so the results are wrong: %s", step, cause);
}

void growth_check_value(const struct scene *scene, double value, long step)
{
    if (!(fabs(value) < FIELD_LIMIT))
        job_fail("%s", failure_text(scene, step));
}

bool growth_wants_sample(const struct growth *growth, long step)
{
    const struct scene *scene = growth->scene;
    const long last = growth->count ? growth->samples[growth->count - 1].step : 0;
    return (scene->objects->len || !material_is_plain(scene_material(scene, scene->background))) &&
           step < scene->steps && (double)step >= SAMPLE_SPACING * (double)last;
}

static bool have_sources_risen(const struct scene *scene, long step)
{
    EACH (const struct source, source, scene->sources)
        if ((double)step < waveform_rise_steps(scene, source))
            return false;
    return true;
}

static bool has_grown(const struct growth *growth, long step, double energy)
{
    double highest = 0;
    double earlier = 0;
    int compared = 0;
    for (int i = growth->count; i-- > 0;) {
        const struct growth_sample *sample = &growth->samples[i];
        highest = fmax(highest, sample->energy);
        if (compared < SAMPLES_COMPARED && sample->step <= step / 2 &&
            (compared || have_sources_risen(growth->scene, sample->step))) {
            earlier = fmax(earlier, sample->energy);
            compared++;
        }
    }
    return compared && energy > NOISE_SHARE * highest &&
           energy > earlier * pow(ONE_SAMPLE_FACTOR, 1.0 / compared);
}

void growth_add_sample(struct growth *growth, long step, double energy)
{
    if (!(sqrt(energy) < FIELD_LIMIT) || has_grown(growth, step, energy))
        job_stop(EXIT_FAILURE, "%s", failure_text(growth->scene, step));
    if (growth->count < GROWTH_SAMPLES_MAX)
        growth->samples[growth->count++] = (struct growth_sample){step, energy};
}
