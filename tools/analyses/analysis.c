#include "tools/analyses/analysis.h"

void analysis_add(struct analysis_results *results, struct finding finding, struct remedy *remedy)
{
    struct candidate candidate = {.finding = finding};
    remedy_take(&candidate.remedy, remedy);
    g_array_append_val(results->candidates, candidate);
}

void analysis_add_fault(struct analysis_results *results, struct finding finding)
{
    finding.saving_ns = SAVING_UNKNOWN;
    g_array_append_val(results->document->findings, finding);
}
