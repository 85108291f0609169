/* Reads lines of "IS_DRIVER ID NAME", and prints the traits that the CUDA probe gives each. Fails
 * if the cached answer differs from the first one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/probes/cuda/functions.h"

int main(void)
{
    static const struct {
        enum cuda_trait trait;
        const char *word;
    } traits[] = {{TRAIT_IGNORED, "ignored"},
                  {TRAIT_QUERY, "query"},
                  {TRAIT_ASYNC, "async"},
                  {TRAIT_PER_THREAD_STREAM, "per-thread"},
                  {TRAIT_FREES_HOST_MEMORY, "frees"}};
    for (char line[256]; fgets(line, sizeof line, stdin); putchar('\n')) {
        char *name;
        const bool is_driver = strtol(line, &name, 10);
        const uint32_t id = (uint32_t)strtol(name, &name, 10);
        name = strtok(name, " \n");
        for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
            const bool has = cuda_function_has(traits[i].trait, is_driver, id, name);
            const char *unread = id < CALLBACK_ID_LIMIT ? "" : name;
            if (has != cuda_function_has(traits[i].trait, is_driver, id, unread))
                return 1;
            if (has)
                printf("%s ", traits[i].word);
        }
    }
    return 0;
}
