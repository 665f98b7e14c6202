// What a terminal shows of a run of several families: the answers, and one figure of each family.
#include "view/views.h"

#include "analysis/curves.h"
#include "report/render.h"
#include "view/parts.h"

enum { MOST_LINES = 80, MOST_FAMILIES = 20 };

// What is left out, in this order, until the summary fits.
typedef enum { WHOLE, NO_REMEDIES_OF_ADVICE, NO_FAMILIES, NO_OVERVIEW, NO_REMEDIES } Brevity;

// A family that has none of these is shown by its first figure.
static const char *const typical_ids[] = {
    "context.total",
    "module.load/cache=cold/image=ptx",
    "launch.gap/api=driver",
    "submit.flush/pending=1",
    "wait.call/api=driver/on=stream",
    "graph.launch/api=driver/nodes=64",
    "copy.d2d/api=driver/bytes=268435456",
    "memory.read/bytes=268435456/memory=device",
    "memory.read/bytes=2147483648/memory=device",
    "alloc.device/api=driver/bytes=16777216",
    "query.attribute/api=driver/of=clock_rate",
    "stream.wait/api=driver",
    "busy.call/api=driver/call=free/part=idle",
    "managed.gpu/api=driver/bytes=2097152/way=fault",
};

static const Measurement *typical_of(const Result *result, const char *family, size_t *count)
{
    const Measurement *typical = NULL;
    *count = 0;
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *measurement = &result->measurements.items[i];
        if (measurement->status != STATUS_OK || !same_text(id_family(measurement->id).text, family))
            continue;
        ++*count;
        if (!typical || strings_contain(&(Strings){(char **)typical_ids, COUNT_OF(typical_ids)},
                                        measurement->id))
            typical = measurement;
    }
    return typical;
}

static void add_families(Document *document, const Result *result, const Strings *families)
{
    Table *table = document_add_table(document, "lrlr", "|figures|for example|");
    for (size_t i = 0; i < families->count; i++) {
        size_t count = 0;
        const Measurement *typical = typical_of(result, families->items[i], &count);
        double bandwidth = typical ? bandwidth_of(typical) : 0;
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", families->items[i]);
        table_add(table, "%zu", count);
        table_add(table, "%s", typical ? typical->id : "");
        table_add(table, "%s",
                  bandwidth > 1 ? format_quantity(bandwidth, UNIT_BANDWIDTH).text
                                : shown_figure(typical).text);
    }
}

static void write_summary(Document *document, const Report *report, const Strings *families,
                          Brevity brevity)
{
    const Result *result = report->results;
    const Findings *findings = &report->findings;
    add_machine_title(document, result);
    add_provenance(document, result);
    add_verdict(document, result, findings);
    if (brevity == WHOLE)
        add_findings(document, findings);
    else
        add_some_findings(document, findings, findings->found.count,
                          brevity < NO_REMEDIES ? count_warnings(findings) : 0);
    if (brevity < NO_OVERVIEW)
        add_overview(document, result);
    if (brevity < NO_FAMILIES)
        add_families(document, result, families);
    document_add(
        document, BLOCK_PARAGRAPH, TONE_QUIET,
        "This is a summary. `--full` prints every %stable, and `-o report.html` saves them.",
        brevity == WHOLE ? "" : "remedy and ");
}

static bool fits(const Document *document, const Terminal *terminal)
{
    Text text = {0};
    size_t lines = 0;
    render_text(&text, document, terminal);
    for (size_t i = 0; i < text.length; i++)
        lines += text.data[i] == '\n';
    text_free(&text);
    return lines <= MOST_LINES;
}

void fit_to_terminal(Report *report, const Terminal *terminal)
{
    const Result *result = report->results;
    Strings families = {0};
    for (size_t i = 0; i < result->measurements.count && families.count < MOST_FAMILIES; i++)
        strings_add_once(&families, id_family(result->measurements.items[i].id).text);
    bool is_done =
        families.count < 2 || result_is_published(result) || fits(&report->screen, terminal);
    for (int brevity = WHOLE; brevity <= NO_REMEDIES && !is_done; brevity++) {
        document_free(&report->summary);
        write_summary(&report->summary, report, &families, (Brevity)brevity);
        is_done = fits(&report->summary, terminal);
    }
    strings_free(&families);
}
