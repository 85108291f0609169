/* Gives each name one row of `string`. */
#include "tools/import/spool/importer.h"

struct strings {
    GPtrArray *texts; /* by id - 1; NULL while a key is undefined */
    GHashTable *by_key, *by_text;
};

static void start(struct importer *importer)
{
    importer->strings = g_new(struct strings, 1);
    *importer->strings =
        (struct strings){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL),
                         g_hash_table_new(g_str_hash, g_str_equal)};
}

int64_t string_of_key(struct importer *importer, uint64_t key)
{
    struct strings *strings = importer->strings;
    int64_t id = AS_NUMBER(g_hash_table_lookup(strings->by_key, AS_POINTER(key)));
    if (key && !id) {
        g_ptr_array_add(strings->texts, NULL);
        id = strings->texts->len;
        g_hash_table_insert(strings->by_key, AS_POINTER(key), AS_POINTER(id));
    }
    return id;
}

int64_t string_of_text(struct importer *importer, const char *text)
{
    struct strings *strings = importer->strings;
    if (!text)
        return 0;
    char *valid = g_utf8_make_valid(text, -1);
    int64_t id = AS_NUMBER(g_hash_table_lookup(strings->by_text, valid));
    if (id) {
        g_free(valid);
        return id;
    }
    g_ptr_array_add(strings->texts, valid);
    g_hash_table_insert(strings->by_text, valid, AS_POINTER(strings->texts->len));
    return strings->texts->len;
}

char *text_of_key(struct importer *importer, uint64_t key)
{
    int64_t id = string_of_key(importer, key);
    return id ? importer->strings->texts->pdata[id - 1] : NULL;
}

static void on_name(struct importer *importer, const struct record *record)
{
    int64_t id = string_of_key(importer, ((const struct name_record *)record->body)->key);
    if (id && !importer->strings->texts->pdata[id - 1])
        importer->strings->texts->pdata[id - 1] = record_text(record);
}

static void finish(struct importer *importer)
{
    struct strings *strings = importer->strings;
    for (guint i = 0; i < strings->texts->len; i++) {
        const char *text = strings->texts->pdata[i];
        DB_RUN(importer->db, "INSERT INTO string VALUES (?, ?)", INT(i + 1),
               TEXT(text ? text : LOST_NAME));
    }
    g_hash_table_destroy(strings->by_key);
    g_hash_table_destroy(strings->by_text);
    g_ptr_array_unref(strings->texts);
    g_free(strings);
}

static const struct handler handlers[] = {{RECORD_NAME, sizeof(struct name_record), on_name}, {0}};

const struct part strings_part = {start, finish, handlers};
