/* Chooses which launches the memory pass measures. Needs no GPU. The caller must hold a lock around
 * all calls.
 *
 * A *site* is a launch shape together with a call stack. A *variant* of a kernel is a site together
 * with the values of the integer arguments. The first launch at each site is *required*, and is
 * always measured. Other variants, and the 8th, 64th, ... launch of each variant, are measured only
 * within a time budget. */
#ifndef WARPTRACE_PROBES_MEMORY_SAMPLING_H
#define WARPTRACE_PROBES_MEMORY_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

#define REQUIRED_SITES 16 /* for each kernel; later sites must fit into the budget */
/* The sites of a kernel whose last measurement took longer than this must fit into the budget
 * too. */
#define REQUIRED_COST_MAX_NS 1000000000
#define REPEAT_GROWTH 8
#define BUDGET_NS 30000000
#define BUDGET_SHARE 0.03 /* the budget grows by this share of the time since the first launch */

struct variant;

void sampling_configure(bool takes_all);

/* Counts a kernel's launch, and returns its number, from 1. */
uint64_t sampling_count(uint64_t kernel);

/* Returns the launch's variant if the launch should be measured, and otherwise NULL. A variant
 * stays due until sampling_measured is called for it. */
struct variant *sampling_ask(uint64_t kernel, uint64_t site, uint64_t arguments, int64_t now);

/* Reports that the variant was measured, and how long that took. */
void sampling_measured(struct variant *variant, int64_t cost_ns);

/* Adds time to the cost of the variant's last measurement. */
void sampling_prolong(struct variant *variant, int64_t cost_ns);

/* True if the budget has room for a measurement that takes this long. */
bool sampling_affords(int64_t cost_ns, int64_t now);
void sampling_spend(int64_t cost_ns);

/* How many required launches were never measured. */
uint64_t sampling_missed(void);

#endif
