/* Chooses which launches the memory pass measures. Needs no GPU. The caller serialises calls.
 *
 * A kernel's launches fall into variants by their *place*, which is the shape and the call stack,
 * and by their integer arguments. The first launch at each place is always measured. Other
 * variants, and each one's 8th, 64th, ... launch, are measured while that costs little. */
#ifndef WARPTRACE_PROBES_MEMORY_SAMPLING_H
#define WARPTRACE_PROBES_MEMORY_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

#define PLACES_OWED 16 /* per kernel; later ones are measured while that costs little too */
#define OWED_COST_MAX_NS 1000000000 /* so are those of a kernel whose measurement took longer */
#define REPEAT_GROWTH 8
#define ALLOWANCE_NS 30000000
#define ALLOWED_SHARE 0.03 /* of the time since the first launch, beyond the allowance */

struct variant;

void sampling_configure(bool takes_all);

/* Counts a kernel's launch, and returns its number, from 1. */
uint64_t sampling_count(uint64_t kernel);

/* The launch's variant if it should be measured, else NULL. A wish stands until it is met. */
struct variant *sampling_ask(uint64_t kernel, uint64_t place, uint64_t arguments, int64_t now);

/* Tells that a wish was met, and how long that took. */
void sampling_met(struct variant *variant, int64_t cost_ns);

/* Tells that it took this much longer. */
void sampling_prolong(struct variant *variant, int64_t cost_ns);

/* True if a repeat that takes this long would be measured. */
bool sampling_affords(int64_t cost_ns, int64_t now);
void sampling_spend(int64_t cost_ns);

/* How many first launches at a place were never measured. */
uint64_t sampling_unmet(void);

#endif
