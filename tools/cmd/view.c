#include "tools/base/errors.h"
#include "tools/base/units.h"
#include "tools/cmd/command.h"
#include "tools/output/output_file.h"
#include "tools/output/terminal.h"
#include "tools/output/view/page.h"
#include "tools/trace/source_search.h"

static bool write_page(struct gathering *gathering, const char *path, GError **error)
{
    const struct document *document = gathering->document;
    const struct page page = page_make(gathering);
    struct draft draft;
    g_autoptr(GString) html = page.html;
    if (!draft_open(&draft, path, error))
        return false;
    fwrite(html->str, 1, html->len, draft.out);
    if (!draft_publish(&draft, error))
        return false;
    terminal_warnings(document->warnings);
    g_autofree char *advice = reading_source_advice(document);
    if (advice)
        terminal_remark("%s", advice);
    if (page.grain_ns)
        terminal_remark("events shorter than %s are aggregated, except around the findings' "
                        "examples; --time and --rank keep more of them",
                        words_ns((double)page.grain_ns).text);
    terminal_remark("wrote %s (%s, %s); open it in a browser", path,
                    words_of(document->findings->len, "finding", "findings").text,
                    words_bytes((double)html->len).text);
    return true;
}

static int run(const struct invocation *invocation, GError **error)
{
    static const char *const suffixes[] = {".html", ".htm", NULL};
    if (!invocation->output) {
        fail(error, "view needs -o FILE, as in `warptrace view -o run.html run`");
        return EXIT_USAGE;
    }
    source_search_skip_project(); /* a page is made to be passed on */
    struct selection selection;
    struct trace *trace = draft_check(invocation->output, suffixes, error)
                              ? reading_open(invocation, &selection, error)
                              : NULL;
    if (!trace)
        return EXIT_USAGE;
    struct document document;
    struct gathering gathering;
    document_init(&document);
    const struct analysis_context context = {&selection, SUBJECT_ALL, DETAIL_TABLES,
                                             invocation->all, .has_episodes = true};
    const struct analysis_instance extra = gathering_analysis(&gathering);
    gathering_init(&gathering, &selection, &document);
    bool ok = reading_run(&context, &extra, &document, error) &&
              write_page(&gathering, invocation->output, error);
    gathering_clear(&gathering);
    document_clear(&document);
    trace_close(trace);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command view_command = {
    .name = "view",
    .operands = "-o FILE TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES_OUTPUT | (ANALYSIS_OPTIONS & ~(TAKES_FORMAT | TAKES_TABLE)),
    .summary = "one HTML page with the findings, the timeline and charts",
    .description =
        "Writes a page that works offline and can be mailed. It opens on the findings of `report`, "
        "and a click on one shows an example in the timeline. The page holds the program's command "
        "line, its names and the source lines that it quotes. These come from the trace or from "
        "--source-map. A large trace is aggregated to keep "
        "the page near 9 MB, and the page says where.",
    .example = "warptrace view -o run.html run\nwarptrace view -o part.html --rank 0-3 run",
    .run = run,
};
