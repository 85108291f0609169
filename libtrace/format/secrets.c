#include "libtrace/format/secrets.h"

#include <stdbool.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define NAME_CHARACTERS LETTERS DIGITS "-_."
#define SPACES " \t\n"
#define QUOTES "'\""

#define NAME_MAX_BYTES 64   /* only this many bytes at the end of a name are examined */
#define TOKEN_MIN_BYTES 20  /* the shortest token that is recognised without a name */
#define NUMBER_MAX_DIGITS 6 /* a number this short is a count or an index */

/* A name with one of these endings names a secret. */
static const char *const secret_endings[] = {
    "password",  "passwd",     "passphrase",  "secret",        "apikey", "accesskey",
    "secretkey", "credential", "credentials", "authorization", "cookie", NULL};

/* A name with one of these last words also names a secret. The exceptions are a value that is a
 * small number, and a name that has one of `plain_words` before its last word. */
static const char *const secret_words[] = {"token", "key", "pass",      "pwd",    "pw", "auth",
                                           "pat",   "sig", "signature", "bearer", NULL};
static const char *const plain_words[] = {
    "no",     "max",     "min",      "num",    "per",     "first",     "last",
    "start",  "end",     "stop",     "pad",    "eos",     "bos",       "unk",
    "sep",    "cls",     "mask",     "sort",   "primary", "partition", "cache",
    "public", "forward", "backward", "render", "low",     "high",      NULL};

/* How the tokens of well-known services begin. */
static const char *const token_prefixes[] = {
    "hf_",   "ghp_",  "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-", "sk_live_",
    "xoxb-", "xoxp-", "AKIA", "ASIA", "AIza", "nvapi-",      "pypi-",  "eyJ", NULL};

struct span {
    const char *start, *end;
};

enum secrecy {
    PLAIN,
    SECRET_UNLESS_NUMBER,
    SECRET
};

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool is_listed(const char *const *list, const char *word)
{
    while (*list && strcmp(*list, word) != 0)
        list++;
    return *list;
}

/* Stores the name's words in lower case, with a NUL between them. So apiKey and API_KEY both become
 * "api", "key". Returns the length. */
static size_t split_name(struct span name, char words[2 * NAME_MAX_BYTES + 1])
{
    size_t length = 0;
    const char *at =
        name.end - name.start > NAME_MAX_BYTES ? name.end - NAME_MAX_BYTES : name.start;
    for (; at < name.end; at++) {
        const bool is_upper = *at >= 'A' && *at <= 'Z';
        if (is_upper && at > name.start && at[-1] >= 'a' && at[-1] <= 'z')
            words[length++] = '\0';
        words[length++] = (char)(is_upper ? *at - 'A' + 'a' : is_one_of(*at, "-_.") ? '\0' : *at);
    }
    words[length] = '\0';
    return length;
}

static const char *word_ending_at(const char *words, const char *end)
{
    while (end > words && end[-1])
        end--;
    return end;
}

static enum secrecy secrecy_of(struct span name)
{
    char words[2 * NAME_MAX_BYTES + 1];
    const char *end = words + split_name(name, words);
    const char *last = word_ending_at(words, end);
    if (last > words && is_listed(plain_words, word_ending_at(words, last - 1)))
        return PLAIN;
    for (const char *suffix = last; suffix < end; suffix++)
        if (is_listed(secret_endings, suffix))
            return SECRET;
    return is_listed(secret_words, last) ? SECRET_UNLESS_NUMBER : PLAIN;
}

/* A value inside a longer argument, such as a shell's command or a URL's query. */
static struct span inner_value(const char *start, const char *ends)
{
    if (!is_one_of(*start, QUOTES))
        return (struct span){start, start + strcspn(start, ends)};
    const char *end = start + 1;
    while (*end && *end != *start)
        end += 1 + (end[0] == '\\' && end[1]);
    return (struct span){start + 1, end};
}

/* Finds the value of a name, as in `name=value`, `"name": value` and `--name value`. */
static struct span value_of(struct span name, bool starts_argument, const char *limit)
{
    const char *at = name.end + is_one_of(*name.end, QUOTES);
    const bool is_option = *name.start == '-' && at == name.end;
    const char *next = at + strspn(at, SPACES);
    if (*at == '=' && starts_argument)
        return (struct span){at + 1, at + strlen(at)};
    if (*next == '=' && next[1] != '=')
        return inner_value(next + 1 + (next > at ? strspn(next + 1, SPACES) : 0),
                           SPACES QUOTES "&;");
    if (*at == ':' && !is_one_of(at[1], ":/"))
        return inner_value(at + 1 + strspn(at + 1, SPACES), QUOTES "\n");
    if (is_option && next > at && strncmp(next, "--", 2) != 0)
        return inner_value(next, SPACES);
    if (is_option && starts_argument && !*at && at + 1 < limit && strncmp(at + 1, "--", 2) != 0)
        return (struct span){at + 1, at + 1 + strlen(at + 1)};
    return (struct span){0};
}

static bool is_small_number(struct span value)
{
    const size_t length = (size_t)(value.end - value.start);
    return length <= NUMBER_MAX_DIGITS && strspn(value.start, DIGITS) >= length;
}

static bool is_token(struct span word)
{
    for (const char *const *prefix = token_prefixes; *prefix; prefix++) {
        const size_t length = strlen(*prefix);
        if (word.end - word.start < TOKEN_MIN_BYTES || strncmp(word.start, *prefix, length) != 0)
            continue;
        for (const char *at = word.start + length; at < word.end;
             at += 1 + strspn(at, LETTERS DIGITS))
            if (strspn(at, LETTERS DIGITS) >= TOKEN_MIN_BYTES - length)
                return true;
    }
    return false;
}

/* Finds the password in user:password. Returns the whole account if the user's name is long enough
 * to be a token. */
static struct span password_in(struct span account, bool may_be_token)
{
    const char *colon = memchr(account.start, ':', (size_t)(account.end - account.start));
    const char *user_end = colon ? colon : account.end;
    if (may_be_token && user_end - account.start >= TOKEN_MIN_BYTES)
        return account;
    return colon ? (struct span){colon + 1, account.end} : (struct span){0};
}

/* `authority` follows the "://" of a URL. */
static struct span credentials_in(const char *authority)
{
    const char *end = memrchr(authority, '@', strcspn(authority, "/" SPACES));
    return end ? password_in((struct span){authority, end}, true) : (struct span){0};
}

static bool is_named(struct span name, const char *text)
{
    return (size_t)(name.end - name.start) == strlen(text) &&
           memcmp(name.start, text, strlen(text)) == 0;
}

/* Returns the word if it is a secret, or the value that it names as a secret. Otherwise the span is
 * empty. */
static struct span secret_at(struct span word, bool starts_argument, const char *limit)
{
    if (is_token(word))
        return word;
    if (strncmp(word.end, "://", 3) == 0)
        return credentials_in(word.end + 3);
    const bool is_account = is_named(word, "--user") || is_named(word, "--proxy-user");
    const enum secrecy secrecy = secrecy_of(word);
    const struct span value =
        secrecy != PLAIN || is_account ? value_of(word, starts_argument, limit) : (struct span){0};
    if (value.start && is_account)
        return password_in(value, false);
    return value.start && (secrecy == SECRET || !is_small_number(value)) ? value : (struct span){0};
}

static size_t append(char *masked, size_t used, size_t room, const char *text, size_t length)
{
    length = length < room - used ? length : room - used;
    memcpy(masked + used, text, length);
    return used + length;
}

size_t secrets_mask(const char *words, size_t length, char *masked, size_t room)
{
    const char *limit = words + length;
    const char *copied = words;
    size_t used = 0;
    for (const char *at = words; at < limit;) {
        const struct span word = {at, at + strspn(at, NAME_CHARACTERS)};
        const struct span secret =
            word.end > at ? secret_at(word, at == words || !at[-1], limit) : (struct span){0};
        at = word.end > at ? word.end : at + 1;
        if (secret.end > secret.start) {
            used = append(masked, used, room, copied, (size_t)(secret.start - copied));
            used = append(masked, used, room, SECRET_MASK, strlen(SECRET_MASK));
            at = copied = secret.end;
        }
    }
    return append(masked, used, room, copied, (size_t)(limit - copied));
}
