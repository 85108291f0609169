/* The hash of the arguments shows whether two runs had the same command, so it must cover the
 * secrets too. A plain hash would let the reader of a trace test guessed passwords. So the hash is
 * keyed with a random number that stays in the user's home directory. */
#include "libtrace/core/session/command_line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/base/directories.h"
#include "libtrace/core/base/signal_masks.h"
#include "libtrace/core/recorder.h"
#include "libtrace/format/secrets.h"
#include "libtrace/format/spool.h"

#define KEY_FILE "warptrace/key"
#define UNKEYED_BITS 16 /* too few to confirm a guess, and enough to tell two runs apart */

static bool read_key(const char *path, uint64_t *key)
{
    char text[32];
    *key = read_small_file(path, text, sizeof text) > 0 ? strtoull(text, NULL, 16) : 0;
    return *key != 0;
}

/* Many ranks may try at once. Each writes a temporary file, and the first link to the final name
 * wins. */
static void create_key(char *path)
{
    static char fresh[PATH_MAX + 32];
    char text[32];
    snprintf(fresh, sizeof fresh, "%s.%016" PRIx64, path, random_id());
    const int length = snprintf(text, sizeof text, "%016" PRIx64 "\n", random_id());
    int fd = signals_allow_file_size(sizeof text) && directories_make_for(path, 0700)
                 ? open(fresh, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                 : -1;
    if (fd < 0)
        return;
    const bool is_written = write(fd, text, (size_t)length) == length;
    if (close(fd) == 0 && is_written)
        (void)!link(fresh, path);
    unlink(fresh);
}

static bool find_key(uint64_t *key)
{
    static char path[PATH_MAX];
    const char *state = getenv("XDG_STATE_HOME");
    const char *root = state && *state == '/' ? state : getenv("HOME");
    if (!root || *root != '/' ||
        snprintf(path, sizeof path, "%s/%s" KEY_FILE, root, root == state ? "" : ".local/state/") >=
            PATH_MAX)
        return false;
    if (!read_key(path, key))
        create_key(path);
    return read_key(path, key);
}

static uint64_t hash_arguments(const char *words, size_t length, uint64_t seed)
{
    const size_t program = strnlen(words, length);
    return XXH3_64bits_withSeed(words + program, length - program, seed);
}

static uint64_t fingerprint(const char *words, size_t length)
{
    uint64_t key;
    return find_key(&key) ? hash_arguments(words, length, key)
                          : 1 + (hash_arguments(words, length, 0) >> (64 - UNKEYED_BITS));
}

void command_line_emit(void)
{
    static char words[RECORD_MAX_TAIL];
    static char masked[RECORD_MAX_TAIL];
    ssize_t length = read_small_file("/proc/self/cmdline", words, sizeof words);
    if (length <= 0)
        return;
    const size_t masked_length = secrets_mask(words, (size_t)length, masked, sizeof masked);
    const bool has_secrets =
        masked_length != (size_t)length || memcmp(words, masked, masked_length) != 0;
    struct command_record record = {hash_arguments(
        masked, masked_length, has_secrets ? fingerprint(words, (size_t)length) : 0)};
    warptrace_emit(RECORD_COMMAND, &record, sizeof record, masked, masked_length);
}
