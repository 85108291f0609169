#include "tools/output/view/page.h"

#include "tools/base/arrays.h"
#include "tools/output/view/content.h"

#define PAGE_BYTES 9000000         /* what a large trace's page aims at */
#define TIMELINE_BYTES_MIN 1000000 /* whatever the rest takes */
#define PAGE_REAL_DIGITS 9

#define FILE_OF_PAGE(name) ".incbin \"tools/output/view/page/" name "\"\n"
#define EMBED(symbol, files)                                                              \
    extern const char symbol[];                                                           \
    __asm__(".pushsection .rodata\n.hidden " #symbol "\n" #symbol ":\n" files ".byte 0\n" \
            ".popsection")

/* clang-format off */
EMBED(page_frame, FILE_OF_PAGE("frame.html"));
EMBED(page_style,
      FILE_OF_PAGE("theme.css") FILE_OF_PAGE("layout.css") FILE_OF_PAGE("findings.css")
      FILE_OF_PAGE("timeline.css") FILE_OF_PAGE("charts.css"));
/* Each comes after those that it imports. */
EMBED(page_modules,
      FILE_OF_PAGE("words.js") FILE_OF_PAGE("dom.js") FILE_OF_PAGE("palette.js")
      FILE_OF_PAGE("marks.js") FILE_OF_PAGE("trace.js") FILE_OF_PAGE("source.js")
      FILE_OF_PAGE("lanes.js") FILE_OF_PAGE("view.js") FILE_OF_PAGE("bars.js")
      FILE_OF_PAGE("arrows.js") FILE_OF_PAGE("paint.js") FILE_OF_PAGE("overview.js")
      FILE_OF_PAGE("details.js") FILE_OF_PAGE("search.js") FILE_OF_PAGE("pointer.js")
      FILE_OF_PAGE("keys.js") FILE_OF_PAGE("timeline.js") FILE_OF_PAGE("tables.js")
      FILE_OF_PAGE("idle.js") FILE_OF_PAGE("bandwidth.js") FILE_OF_PAGE("matrix.js")
      FILE_OF_PAGE("warp.js") FILE_OF_PAGE("findings.js") FILE_OF_PAGE("main.js"));
/* clang-format on */

/* A page without files cannot import, so the modules become one, and share their names. */
static char *join_modules(void)
{
    g_autoptr(GRegex) links = g_regex_new("^(import [^;]*;\n|export )", G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(links, page_modules, -1, 0, "", 0, NULL);
}

/* By which the page's policy lets this text run, and nothing else. */
static char *hash_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Without any "<", no name in a trace can end the element or open a comment. Takes the value. */
static char *json_for_html(json_t *value)
{
    char *json = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(PAGE_REAL_DIGITS));
    GString *safe = g_string_new(NULL);
    for (const char *at = json; *at; at++) {
        if (*at == '<')
            g_string_append(safe, "\\u003c");
        else
            g_string_append_c(safe, *at);
    }
    free(json);
    json_decref(value);
    return g_string_free(safe, FALSE);
}

static char *base64_of(const GByteArray *bytes)
{
    return bytes->len ? g_base64_encode(bytes->data, bytes->len) : g_strdup("");
}

struct blank {
    const char *name; /* as it stands in the frame */
    char *text;
};

/* Frees the texts. */
static GString *fill_frame(struct blank *blanks, size_t count)
{
    GString *html = g_string_new(NULL);
    for (const char *at = page_frame; *at;) {
        size_t i = 0;
        while (i < count && !g_str_has_prefix(at, blanks[i].name))
            i++;
        g_string_append_len(html, i < count ? blanks[i].text : at, i < count ? -1 : 1);
        at += i < count ? strlen(blanks[i].name) : 1;
    }
    for (size_t i = 0; i < count; i++)
        g_free(blanks[i].text);
    return html;
}

struct page page_make(struct gathering *gathering)
{
    struct scene *scene = &gathering->scene;
    g_autoptr(GArray) examples = ARRAY_OF(struct episode);
    struct fit fit;
    gathering_add_path(gathering);
    char *study = json_for_html(content_of_study(gathering, examples));
    size_t room = PAGE_BYTES - MIN(strlen(study), PAGE_BYTES - TIMELINE_BYTES_MIN);
    fit_scene(&fit, scene, examples, room / 4 * 3);
    char *script = join_modules();
    struct blank blanks[] = {{"@STYLE_HASH@", hash_of(page_style)},
                             {"@STYLE@", g_strdup(page_style)},
                             {"@SCRIPT_HASH@", hash_of(script)},
                             {"@SCRIPT@", script},
                             {"@STUDY@", study},
                             {"@TIMELINE@", json_for_html(content_of_timeline(scene, &fit))},
                             {"@TEXTS@", base64_of(fit.texts)},
                             {"@LABELS@", base64_of(fit.labels)},
                             {"@MARKS@", base64_of(fit.marks)}};
    struct page page = {fill_frame(blanks, G_N_ELEMENTS(blanks)), fit.bundled ? fit.grain_ns : 0};
    fit_clear(&fit);
    return page;
}
