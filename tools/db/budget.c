#include "tools/db/budget.h"

#include "tools/base/arrays.h"

#define STEPS_PER_TICK 10000
#define STEPS_PER_BYTE_MAX 64
#define FREE_TICKS 100

void budget_set(struct budget *budget, sqlite3 *handle, int64_t file_bytes, int (*is_over)(void *),
                void *context)
{
    budget->ticks_max = FREE_TICKS + file_bytes / STEPS_PER_TICK * STEPS_PER_BYTE_MAX;
    if (!budget->ticks)
        budget->ticks = g_hash_table_new(NULL, NULL);
    sqlite3_progress_handler(handle, STEPS_PER_TICK, is_over, context);
}

bool budget_charge(struct budget *budget)
{
    int64_t ticks = AS_NUMBER(g_hash_table_lookup(budget->ticks, budget->running)) + 1;
    g_hash_table_insert(budget->ticks, budget->running, AS_POINTER(ticks));
    return ticks > budget->ticks_max;
}

void budget_restart(struct budget *budget, sqlite3_stmt *statement)
{
    if (budget->ticks)
        g_hash_table_remove(budget->ticks, statement);
}

/* A function that the statement calls may run another statement. */
int budget_step(struct budget *budget, sqlite3_stmt *statement)
{
    sqlite3_stmt *outer = budget->running;
    budget->running = statement;
    int status = sqlite3_step(statement);
    budget->running = outer;
    return status;
}

void budget_clear(struct budget *budget)
{
    g_clear_pointer(&budget->ticks, g_hash_table_destroy);
}
