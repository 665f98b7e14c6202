// The three programs of the workload family, as written and with each remedy.
#include "view/parts.h"

#include "analysis/derived.h"

#include <math.h>

#define MILLION 1e6

static const char *const stages[] = {"narrow", "upload", "kernel", "download", "widen"};
static const char *const pipeline_ways[][2] = {
    {"cpu", "one CPU core"},   {"plain", "as written"},
    {"pinned", "pinned"},      {"gpu_casts", "casts on the GPU"},
    {"overlap", "overlapped"}, {"resident", "data stays on the GPU"}};

static void add_gather(Document *document, const Result *result)
{
    static const char *const ways[][2] = {{"each", "a copy each"},
                                          {"async", "pinned and asynchronous"},
                                          {"batch", "cuMemcpyBatchAsync"},
                                          {"mapped", "written to mapped memory"},
                                          {"single", "one copy"}};
    Table *table = NULL;
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *gather = &result->measurements.items[i];
        double values = (double)id_number(gather->id, "values", 0);
        for (size_t way = 0; way < COUNT_OF(ways); way++) {
            if (gather->status != STATUS_OK || !id_is_of(gather->id, "workload.gather") ||
                !id_is(gather->id, "way", ways[way][0]))
                continue;
            table = table ? table
                          : document_add_table(document, "llrrrl",
                                               "A million values to the host|API|Each|95%|All|");
            table_add_row(table, TONE_PLAIN);
            table_add(table, "%s", ways[way][1]);
            table_add(table, "%s", id_get(gather->id, "api").text);
            table_add(table, "%s", shown_figure(gather).text);
            table_add(table, "%s", shown_margin(gather).text);
            table_add(table, "%s", format_time(gather->figure.median * MILLION).text);
            table_add(table, "%s", values < MILLION ? phrase("scaled from %.0f", values).text : "");
        }
    }
}

static Phrase pipeline_id(int power, const char *way)
{
    return phrase("workload.pipeline/elements=%d/way=%s", 1 << power, way);
}

static Phrase shown_break_even(const Result *result, const char *way)
{
    double elements = pipeline_break_even(result, way);
    return isnan(elements)   ? phrase("%s", "")
           : isinf(elements) ? phrase("never")
                             : phrase("%.0f", elements);
}

static void add_pipeline_table(Document *document, const Result *result)
{
    Table *table = document_add_table(document, "lr", "The pipeline, by elements");
    for (int power = 6; power <= 22; power += 4)
        table_add_column(table, phrase("%d", 1 << power).text);
    table_add_column(table, "Beats the CPU from");
    for (size_t way = 0; way < COUNT_OF(pipeline_ways); way++) {
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", pipeline_ways[way][1]);
        for (int power = 6; power <= 22; power += 4)
            table_add(
                table, "%s",
                shown_figure(result_find(result, pipeline_id(power, pipeline_ways[way][0]).text))
                    .text);
        table_add(table, "%s", way ? shown_break_even(result, pipeline_ways[way][0]).text : "");
        for (size_t stage = 0;
             stage < COUNT_OF(stages) && same_text(pipeline_ways[way][0], "plain"); stage++) {
            table_add_row(table, TONE_QUIET);
            table_add(table, "  %s", stages[stage]);
            for (int power = 6; power <= 22; power += 4) {
                Phrase id = pipeline_id(power, "plain");
                double ns = result_median(result, id_with(id.text, "part", stages[stage]).text);
                table_add(table, "%s",
                          ns >= 0
                              ? phrase("%s %4s", format_time(ns).text,
                                       format_whole_share(ns / result_median(result, id.text)).text)
                                    .text
                              : "-");
            }
        }
    }
}

void add_pipeline_chart(Document *document, const ResultSet *set)
{
    if (!has_measured(set, "workload.pipeline"))
        return;
    Chart *chart = document_add_chart(document, CHART_LINES, "The pipeline against the CPU",
                                      "The GPU pays where a line is below the CPU's.");
    chart->x = (Axis){"Elements", UNIT_COUNT, true};
    chart->y = (Axis){"Time", UNIT_NS, true};
    for (size_t r = 0; r < set->count; r++)
        for (size_t way = 0; way < (set->count > 1 ? 2 : COUNT_OF(pipeline_ways)); way++)
            add_line_by(chart, &set->results[r], pipeline_id(1, pipeline_ways[way][0]).text,
                        "elements", series_name(set, r, pipeline_ways[way][1]).text);
    double elements = pipeline_break_even(set->results, "plain");
    if (set->count == 1 && isfinite(elements))
        chart_add_mark(chart, true, elements, "break-even as written");
}

static void add_stage_chart(Document *document, const Result *result)
{
    Chart *chart = document_add_chart(
        document, CHART_SHARES, "The stages of the pipeline as written",
        "The stage with the largest share at your size is the one to remove first.");
    chart->y = (Axis){"Share of the time", UNIT_NS, false};
    for (size_t stage = 0; stage < COUNT_OF(stages); stage++) {
        chart_add_series(chart, stages[stage], false);
        for (int power = 2; power <= 22; power += 2) {
            double ns = result_median(
                result, id_with(pipeline_id(power, "plain").text, "part", stages[stage]).text);
            if (ns >= 0)
                chart_add_point(chart, phrase("%d elements", 1 << power).text, 0, ns);
        }
    }
}

void add_workload_summary(Document *document, const ResultSet *set, bool page)
{
    const Result *result = set->results;
    add_gather(document, result);
    if (has_measured(set, "workload.pipeline"))
        add_pipeline_table(document, result);
    if (page)
        add_pipeline_chart(document, set);
    if (page && has_measured(set, "workload.pipeline/way=plain"))
        add_stage_chart(document, result);
    double factor = result_median(result, "workload.serial/on=gpu") /
                    result_median(result, "workload.serial/on=cpu");
    if (factor > 0)
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "Serial work takes one GPU thread %s as long as a CPU core. Moving such steps "
                     "to the GPU can cost more than the copies that it saves.",
                     format_quantity(factor, UNIT_RATIO).text);
}
