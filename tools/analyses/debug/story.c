#include "tools/analyses/debug/story.h"

#include "tools/base/texts.h"

void story_say(struct story *story, const char *cause, const char *sentence)
{
    g_string_append_printf(story->text, story->text->len ? " %s" : "%s", wording_raised(sentence));
    story->cause = story->cause ? story->cause : cause;
}

static void tell_deadlock(struct story *story, GPtrArray *deadlocked)
{
    g_autoptr(GHashTable) on_cycles = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) behind = NULL;
    EACH_POINTER (struct standing, standing, deadlocked) {
        g_hash_table_add(on_cycles, standing);
        standings_add(&story->blamed, standing);
    }
    EACH_POINTER (const struct standing, standing, story->job->ranks)
        if (blocking_is_stuck(story->blocking, standing) &&
            !g_hash_table_contains(on_cycles, standing))
            standings_add(&behind, standing);
    story_say(story, NULL,
              interned("%s %s deadlocked%s.", wording_who(deadlocked),
                       deadlocked->len == 1 ? "is" : "are",
                       behind ? interned(", and %s %s behind that", wording_who(behind),
                                         behind->len == 1 ? "waits" : "wait")
                              : ""));
    story->cause = "deadlock";
}

/* What is left to say where no rank is to blame. */
static void tell_calm(struct story *story)
{
    const struct standing *longest = NULL;
    EACH_POINTER (const struct standing, standing, story->job->standings)
        if (standing_thread(standing) &&
            (!longest || thread_ns(standing, standing_thread(standing)) >
                             thread_ns(longest, standing_thread(longest))))
            longest = standing;
    if (!longest)
        story_say(
            story, NULL,
            "No calls were being recorded at the end, so the trace cannot say where it stood.");
    else if (thread_ns(longest, standing_thread(longest)) < BLOCKED_NS)
        story_say(story, NULL,
                  "It shows no hang: no process has been in one place for half a second.");
    else
        story_say(story, NULL, "No rank is seen to wait for another, nor for a kernel.");
}

GPtrArray *story_tell(const struct blocking *blocking, GPtrArray *deadlocked, bool stands_apart,
                      struct analysis_results *results)
{
    const struct job *job = blocking->job;
    g_autoptr(GString) text = g_string_new(NULL);
    struct story story = {blocking, job, NULL, g_ptr_array_new(), NULL, text};
    bool is_foreign = run_leader(job->run)->lacks & LACKS_ENDING;
    const char *state = is_foreign ? NULL : deaths_tell(&story);
    bool has_finished = !state || strcmp(state, "finished") == 0;
    if (!has_finished && !text->len)
        story_say(&story, NULL, "The job is still running.");
    if (deadlocked)
        tell_deadlock(&story, deadlocked);
    obstacles_tell(&story, deadlocked != NULL);
    if (story.first && !story.cause)
        story.cause = "dead-rank";
    if (!has_finished && !story.cause)
        tell_calm(&story);
    if (text->len && stands_apart)
        document_say(results->document->opening, "%s", "");
    if (text->len)
        document_say(results->document->opening, "%s", text->str);
    standings_sort(story.blamed);
    json_t *object =
        json_pack("{so so so so so}", "state", cell_text(state), "cause", cell_text(story.cause),
                  "message", cell_text(text->len ? text->str : NULL), "ranks",
                  ranks_json(story.blamed), "first_death", deaths_first_json(job, story.first));
    json_object_set_new(results->document->fields, "outcome", object);
    return story.blamed;
}
