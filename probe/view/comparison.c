#include "view/views.h"

#include "analysis/changes.h"
#include "analysis/comparison.h"
#include "result/file.h"
#include "result/headline.h"
#include "view/parts.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ON_SCREEN = 12 };

typedef struct {
    const Results *results;
    ResultSet set;
    Strings ids;
    size_t headline_count;
    WorkloadVerdicts workloads;
} Comparison;

static bool differs_surely(const Comparison *comparison, const char *id)
{
    for (size_t r = 1; r < comparison->results->count; r++) {
        Ratio ratio = ratio_at(comparison->results, r, id);
        const Measurement *other = result_ok(&comparison->results->items[r], id);
        if (ratio.verdict >= RATIO_SLOWER ||
            (other && other->unit == UNIT_COUNT && ratio.verdict != RATIO_SAME))
            return true;
    }
    return false;
}

// The slower side is named, so that no reader has to work out which way a ratio goes.
static Phrase shown_ratio(const Comparison *comparison, size_t r, const char *id)
{
    const Result *results = comparison->results->items;
    Ratio ratio = ratio_at(comparison->results, r, id);
    if (ratio.verdict < RATIO_SLOWER)
        return phrase("%s: %s", ratio_verdict_names[ratio.verdict], format_ratio(ratio).text);
    size_t slower = ratio.verdict == RATIO_SLOWER ? r : 0;
    ratio = ratio_of(result_ok(&results[slower], id), result_ok(&results[r - slower], id));
    return phrase("%s, by %s", comparison->set.names->items[slower], format_ratio(ratio).text);
}

static void add_figure_row(Table *table, const Comparison *comparison, const char *title,
                           const char *id)
{
    table_add_row(table, TONE_PLAIN);
    table_add(table, "%s", title);
    for (size_t r = 0; r < comparison->results->count; r++) {
        const Measurement *measurement = result_find(&comparison->results->items[r], id);
        bool judged = measurement && measurement->status == STATUS_OK;
        table_add(table, "%s", shown_figure(measurement).text);
        if (r > 0)
            table_add(table, "%s", judged ? shown_ratio(comparison, r, id).text : "");
    }
}

static Table *start_figure_table(Document *document, const Comparison *comparison,
                                 const char *summary, const char *corner)
{
    Table *table =
        document_add_folded_table(document, summary, "lrrlrlrlrlrlrlrlrlrlrlrlrlrlrl", corner);
    for (size_t r = 0; r < comparison->results->count; r++) {
        bool published = result_is_published(&comparison->results->items[r]);
        table_add_column(
            table,
            phrase("%s%s", comparison->set.names->items[r], published ? " (published)" : "").text);
        if (r > 0)
            table_add_column(table, "which is slower");
    }
    return table;
}

static void add_figures(Document *document, const Comparison *comparison, bool in_full)
{
    const Strings *ids = &comparison->ids;
    Table *table = comparison->headline_count
                       ? start_figure_table(document, comparison, "", "Through the driver API")
                       : NULL;
    for (size_t i = 0; i < comparison->headline_count; i++)
        add_figure_row(table, comparison, find_headline(ids->items[i])->title, ids->items[i]);
    in_full = in_full || ids->count <= MOST_ON_SCREEN;
    table = NULL;
    size_t shown = 0;
    for (size_t i = comparison->headline_count;
         i < ids->count && (in_full || shown < MOST_ON_SCREEN); i++) {
        // The parts of a case, and the same through another API, would only repeat its news.
        bool repeats = id_has(ids->items[i], "part") ||
                       (id_has(ids->items[i], "api") && !id_is(ids->items[i], "api", "driver"));
        if (!in_full && (repeats || !differs_surely(comparison, ids->items[i])))
            continue;
        table = table ? table : start_figure_table(document, comparison, "", "What differs most");
        add_figure_row(table, comparison, ids->items[i], ids->items[i]);
        shown++;
    }
    size_t left = ids->count - comparison->headline_count - shown;
    if (left > 0)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "%zu more figures: `--filter all` lists them.", left);
}

static Phrase conclusion(const Comparison *comparison, const WorkloadVerdict *workload)
{
    char *const *names = comparison->set.names->items;
    if (workload->ratio.verdict != RATIO_SLOWER)
        return phrase("%s", workload->ratio.verdict == RATIO_SAME ? "no gain" : "cannot tell");
    return phrase("%s is %s as fast as %s", names[workload->best],
                  format_quantity(workload->ratio.factor.median, UNIT_RATIO).text,
                  names[workload->worst]);
}

static void add_workloads(Document *document, const Comparison *comparison)
{
    if (comparison->workloads.count == 0)
        return;
    document_add(document, BLOCK_HEADING, TONE_PLAIN, "What it means");
    Table *table = document_add_table(document, "l", NULL);
    for (size_t i = 0; i < comparison->workloads.count; i++) {
        const WorkloadVerdict *workload = &comparison->workloads.items[i];
        table_add_row(table, workload->ratio.verdict == RATIO_SLOWER ? TONE_PLAIN : TONE_QUIET);
        table_add(table, "%s", workload->title);
        table_add(table, "%s", conclusion(comparison, workload).text);
    }
    document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                 "These are fixed costs: work in kernels of a millisecond or more hardly feels "
                 "them. Two healthy hosts of one type can differ by 30%% in them.");
}

static void add_nothing_in_common(Document *document, const Results *results)
{
    Block *note =
        document_add(document, BLOCK_NOTE, TONE_WARNING, "The results have no figure in common.");
    for (const Result *result = results->items; result < results->items + results->count; result++)
        for (size_t i = 0; result_is_published(result) && i < MIN(result->measurements.count, 3);
             i++)
            block_add_detail(note, "`cuprobe run %s/` measures as was published.",
                             result->measurements.items[i].id);
}

// By the headline figures, or by all if the results share none of those.
static void add_answer(Document *document, const Comparison *comparison, size_t r)
{
    char *const *names = comparison->set.names->items;
    size_t count = comparison->headline_count ? comparison->headline_count : comparison->ids.count;
    size_t verdicts[COUNT_OF(ratio_verdict_names)] = {0};
    size_t shared = 0;
    for (size_t i = 0; i < count; i++) {
        Ratio ratio = ratio_at(comparison->results, r, comparison->ids.items[i]);
        verdicts[ratio.verdict]++;
        shared += isnan(ratio.factor.median) ? 0 : 1;
    }
    Phrase of = phrase("%zu %sfigure%s", shared, comparison->headline_count ? "headline " : "",
                       shared == 1 ? "" : "s");
    size_t slower = verdicts[RATIO_SLOWER];
    size_t faster = verdicts[RATIO_FASTER];
    if (slower + faster > 0)
        document_add(document, BLOCK_NOTE, TONE_PLAIN,
                     "%s is faster than %s in %zu of %s, and slower in %s.",
                     names[faster >= slower ? r : 0], names[faster >= slower ? 0 : r],
                     MAX(slower, faster), of.text,
                     MIN(slower, faster) ? phrase("%zu", MIN(slower, faster)).text : "none");
    else if (shared > 0)
        document_add(document, BLOCK_NOTE, TONE_PLAIN, "%s and %s differ measurably in none of %s.",
                     names[0], names[r], of.text);
}

static void add_opening(Document *document, const Report *report, const Comparison *comparison)
{
    char *names = strings_join(&report->names, " against ");
    document_add(document, BLOCK_TITLE, TONE_PLAIN, "%s", names);
    free(names);
    for (size_t r = 0; r < report->result_count; r++) {
        const Result *result = &report->results[r];
        const char *name = report->names.items[r];
        if (result->origin)
            document_add(document, BLOCK_PARAGRAPH, TONE_QUIET, "%s is %s: %s; %s; %s.", name,
                         result_is_published(result) ? "published" : "a recording",
                         fact_shown(result->origin, "machine").text,
                         fact_shown(result->origin, "method").text,
                         fact_shown(result->origin, "source").text);
        if (!result->complete)
            document_add(document, BLOCK_NOTE, TONE_WARNING, "%s is incomplete.", name);
    }
    for (size_t r = 1; r < report->result_count; r++)
        add_answer(document, comparison, r);
    add_findings(document, &report->findings);
    add_changes(document, &comparison->set);
    if (comparison->ids.count == 0)
        add_nothing_in_common(document, comparison->results);
}

static void write_page(Report *report, const Comparison *comparison)
{
    Document *page = &report->page;
    const ResultSet *set = &comparison->set;
    add_opening(page, report, comparison);
    add_workloads(page, comparison);
    document_add(page, BLOCK_HEADING, TONE_PLAIN, "The figures");
    add_figures(page, comparison, false);
    Table *table = start_figure_table(page, comparison, "Every figure", "Measurement");
    for (size_t i = 0; i < comparison->ids.count; i++)
        add_figure_row(table, comparison, comparison->ids.items[i], comparison->ids.items[i]);
    document_add(page, BLOCK_HEADING, TONE_PLAIN, "On shared axes");
    add_runtime_overhead_chart(page, set);
    add_spread_chart(page, set);
    add_curve_charts(page, set, true);
    add_waterfalls(page, set);
    add_pipeline_chart(page, set);
    add_loop_chart(page, set);
    add_burst_chart(page, set);
}

static json_t *entry_to_json(const Measurement *measurement, const Ratio *ratio)
{
    if (!measurement)
        return json_null();
    json_t *entry = json_object();
    estimate_to_json(entry, measurement->figure);
    if (ratio) {
        fact_set(entry, "ratio", json_object());
        estimate_to_json(fact(entry, "ratio"), ratio->factor);
        fact_set(entry, "verdict", json_string(ratio_verdict_names[ratio->verdict]));
    }
    return entry;
}

static void add_row(Report *report, const char *id, size_t r, Ratio ratio)
{
    const Measurement *measurement = result_ok(&report->results[r], id);
    Table *rows = &report->rows;
    table_add_row(rows, TONE_PLAIN);
    table_add(rows, "%s", result_is_published(&report->results[r]) ? "published" : "measurement");
    table_add(rows, "%s", id);
    table_add(rows, "%s", r ? ratio_verdict_names[ratio.verdict] : "");
    table_add(rows, "%s", report->names.items[r]);
    table_add(rows, "%s", unit_names[measurement->unit]);
    const double numbers[] = {measurement->figure.median, measurement->figure.low,
                              measurement->figure.high,   ratio.factor.median,
                              ratio.factor.low,           ratio.factor.high};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_add_number(rows, r > 0 || i < 3 ? numbers[i] : NAN);
    table_add(rows, "%s", measurement_note(measurement));
    if (r > 0)
        report_add_outcome(report, phrase("%zu: %s", r + 1, id).text, OUTCOME_PASSED,
                           "%s: %s, %s %s", report->names.items[r], shown_figure(measurement).text,
                           format_ratio(ratio).text, ratio_verdict_names[ratio.verdict]);
}

static json_t *figures_to_json_and_rows(Report *report, const Comparison *comparison)
{
    json_t *figures = json_array();
    table_start(&report->rows, "l",
                "kind|id|verdict|result|unit|median|low|high|ratio|ratio_low|ratio_high|note");
    for (size_t i = 0; i < comparison->ids.count; i++) {
        const char *id = comparison->ids.items[i];
        json_t *entries = json_array();
        for (size_t r = 0; r < report->result_count; r++) {
            const Measurement *measurement = result_ok(&report->results[r], id);
            Ratio ratio = ratio_at(comparison->results, r, id);
            json_array_append_new(entries, entry_to_json(measurement, r ? &ratio : NULL));
            if (measurement)
                add_row(report, id, r, ratio);
        }
        json_array_append_new(figures, json_pack("{ss ss so}", "id", id, "unit",
                                                 unit_names[result_ok(report->results, id)->unit],
                                                 "results", entries));
    }
    report_add_finding_rows(report);
    return figures;
}

static void write_data(Report *report, const Comparison *comparison)
{
    json_t *results = json_array();
    json_t *workloads = json_array();
    for (size_t r = 0; r < report->result_count; r++)
        json_array_append_new(results,
                              json_pack("{so sO? sO}", "name", json_text(report->names.items[r]),
                                        "origin", report->results[r].origin, "environment",
                                        report->results[r].environment));
    for (size_t i = 0; i < comparison->workloads.count; i++) {
        const WorkloadVerdict *workload = &comparison->workloads.items[i];
        bool gains = workload->ratio.verdict == RATIO_SLOWER;
        json_array_append_new(
            workloads,
            json_pack("{ss ss so so}", "work", workload->name, "id", workload->id, "fastest",
                      json_text(gains ? report->names.items[workload->best] : NULL), "conclusion",
                      json_text(conclusion(comparison, workload).text)));
    }
    report->json =
        json_pack("{ss si so so so so}", "format", "cuprobe-comparison", "version", 1, "results",
                  results, "changes", changes_to_json(report->results, report->result_count),
                  "figures", figures_to_json_and_rows(report, comparison), "meanings", workloads);
    findings_to_json(report->json, &report->findings);
}

// Of each result's own findings only the warnings matter here: they may explain a difference.
static void examine(Report *report)
{
    examine_comparison(&report->findings, report->results, &report->names);
    for (size_t r = 0; r < report->result_count; r++)
        examine_for_warnings(&report->findings, &report->results[r], report->names.items[r]);
}

void view_comparison(Report *report, const Results *results, const Strings *files, bool in_full)
{
    report->results = results->items;
    report->result_count = results->count;
    name_results(results, files, &report->names);
    examine(report);
    Comparison comparison = {
        results, {results->items, results->count, &report->names}, .headline_count = 0};
    comparison.headline_count = order_figures(results, &comparison.ids);
    judge_workloads(results, &comparison.workloads);
    add_opening(&report->screen, report, &comparison);
    add_figures(&report->screen, &comparison, in_full);
    add_workloads(&report->screen, &comparison);
    write_page(report, &comparison);
    write_data(report, &comparison);
    strings_free(&comparison.ids);
    free(comparison.workloads.items);
}
