#include "view/views.h"

#include "analysis/changes.h"
#include "view/parts.h"

#include <math.h>

// A longer list shows on the screen only what did not simply pass.
enum { MOST_ON_SCREEN = 60 };

static size_t count_where(const Gate *gate, bool (*holds)(GateVerdict))
{
    size_t count = 0;
    for (size_t i = 0; i < gate->judgements.count; i++)
        count += holds(gate->judgements.items[i].verdict);
    return count;
}

static void add_conclusion(Document *document, const Gate *gate)
{
    size_t all = gate->judgements.count;
    ExitStatus status = gate_status(gate);
    if (status == EXIT_DONE)
        document_add(document, BLOCK_NOTE, TONE_GOOD, "Passed: no regression in %zu figure%s.", all,
                     all == 1 ? "" : "s");
    else if (status == EXIT_REGRESSION)
        document_add(document, BLOCK_NOTE, TONE_WARNING, "Failed: %zu of %zu figures are too slow.",
                     count_where(gate, verdict_fails), all);
    else if (gate->obstacles.count > 0)
        document_add(document, BLOCK_NOTE, TONE_WARNING, "Inconclusive. %s",
                     gate->obstacles.items[0]);
    else
        block_add_detail(document_add(document, BLOCK_NOTE, TONE_WARNING,
                                      "Inconclusive: %zu of %zu figures are missing or too noisy.",
                                      count_where(gate, verdict_is_open), all),
                         "More --processes narrow the noise; --tolerance or --filter accepts it. "
                         "Figures of a file need its --module.");
}

static Phrase shown_change(const Judgement *judgement)
{
    double change = judgement->result_ns / judgement->reference_ns - 1;
    return isfinite(change)
               ? phrase("%s%s", change >= 0 ? "+" : "", format_quantity(change, UNIT_SHARE).text)
               : phrase("%s", "");
}

static void add_judgements(Document *document, const Gate *gate, bool in_full)
{
    Table *table = NULL;
    size_t hidden = 0;
    for (size_t i = 0; i < gate->judgements.count; i++) {
        const Judgement *judgement = &gate->judgements.items[i];
        bool bad = verdict_fails(judgement->verdict) || verdict_is_open(judgement->verdict);
        if (!in_full && judgement->verdict == GATE_PASS) {
            hidden++;
            continue;
        }
        table = table ? table
                      : document_add_table(document, "lrrrrl",
                                           "Measurement|Baseline|Now|Change|Detectable|Verdict");
        table_add_row(table, bad ? TONE_WARNING : TONE_PLAIN);
        table_add(table, "%s", judgement->id);
        table_add(table, "%s%s", judgement->is_budget ? "under " : "",
                  format_time(judgement->reference_ns).text);
        table_add(table, "%s", format_time(judgement->result_ns).text);
        table_add(table, "%s", shown_change(judgement).text);
        table_add(table, "%s", format_quantity(judgement->detectable, UNIT_SHARE).text);
        table_add(table, "%s%s%s%s", gate_verdict_names[judgement->verdict],
                  judgement->measured_again ? ", measured twice" : "",
                  judgement->reason ? ": " : "", judgement->reason ? judgement->reason : "");
    }
    if (hidden)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "%zu more passed. The HTML, CSV and JSON forms list each with the slow-down "
                     "that could have been detected.",
                     hidden);
}

static void write_document(Document *document, const Report *report, const Gate *gate,
                           const ResultSet *both, bool in_full)
{
    add_machine_title(document, report->results);
    add_provenance(document, report->results);
    if (document == &report->page)
        add_conclusion(document, gate);
    if (both->count == 2)
        add_changes(document, both);
    add_judgements(document, gate, in_full);
    for (size_t i = 0; i < gate->warnings.count; i++)
        document_add(document, BLOCK_NOTE, TONE_WARNING, "%s", gate->warnings.items[i]);
    Findings warnings = {{report->findings.found.items, 0}, {0}};
    while (warnings.found.count < report->findings.found.count &&
           warnings.found.items[warnings.found.count].severity == SEVERITY_WARNING)
        warnings.found.count++;
    add_findings(document, &warnings);
    if (document == &report->screen)
        add_conclusion(document, gate);
}

static json_t *add_judgement(Report *report, const Judgement *judgement, size_t position)
{
    const char *verdict = gate_verdict_names[judgement->verdict];
    Table *rows = &report->rows;
    table_add_row(rows, TONE_PLAIN);
    table_add(rows, "%s", judgement->is_budget ? "budget" : "baseline");
    table_add(rows, "%s", judgement->id);
    table_add(rows, "%s", verdict);
    table_add_number(rows, judgement->reference_ns);
    table_add_number(rows, judgement->result_ns);
    table_add_number(rows, judgement->detectable);
    table_add(rows, "%s", judgement->reason ? judgement->reason : "");
    // Two budgets can name one figure, and a test's name must be unique.
    Phrase name = judgement->is_budget ? phrase("%s, budget %zu", judgement->id, position)
                                       : phrase("%s", judgement->id);
    OutcomeKind kind = verdict_fails(judgement->verdict)     ? OUTCOME_FAILED
                       : verdict_is_open(judgement->verdict) ? OUTCOME_OPEN
                                                             : OUTCOME_PASSED;
    Phrase detectable =
        isnan(judgement->detectable)
            ? phrase("%s", "")
            : phrase("; detectable: %s", format_quantity(judgement->detectable, UNIT_SHARE).text);
    if (judgement->reason)
        report_add_outcome(report, name.text, kind, "%s: %s", verdict, judgement->reason);
    else
        report_add_outcome(report, name.text, kind, "%s: %s against %s, %s%s", verdict,
                           format_time(judgement->result_ns).text,
                           format_time(judgement->reference_ns).text, shown_change(judgement).text,
                           detectable.text);
    return json_pack("{so ss ss so so so sb so}", "id", json_text(judgement->id), "against",
                     judgement->is_budget ? "budget" : "baseline", "verdict", verdict, "reference",
                     json_figure(judgement->reference_ns), "median",
                     json_figure(judgement->result_ns), "detectable",
                     json_figure(judgement->detectable), "measured_again",
                     judgement->measured_again, "reason", json_text(judgement->reason));
}

// The JSON is the result with the check added, so it can be the next baseline.
static void write_data(Report *report, const Gate *gate, const ResultSet *both)
{
    json_t *judgements = json_array();
    table_start(&report->rows, "l", "kind|id|verdict|reference_ns|median_ns|detectable|note");
    for (size_t i = 0; i < gate->judgements.count; i++)
        json_array_append_new(judgements, add_judgement(report, &gate->judgements.items[i],
                                                        i + 1 - MIN(i, gate->figures)));
    report_add_finding_rows(report);
    for (size_t i = 0; i < gate->obstacles.count; i++)
        report_add_outcome(report, phrase("the check is conclusive, %zu", i + 1).text, OUTCOME_OPEN,
                           "%s", gate->obstacles.items[i]);
    fact_set(report->json, "check",
             json_pack("{si so so so}", "exit_status", (int)gate_status(gate), "warnings",
                       json_texts(&gate->warnings), "obstacles", json_texts(&gate->obstacles),
                       "changes", changes_to_json(both->results, both->count)));
    fact_set(report->json, "judgements", judgements);
}

void view_check(Report *report, const Gate *gate, const Result *baseline, const Result *result,
                const Results *references)
{
    const Result pair[] = {baseline ? *baseline : *result, *result};
    Strings names = {0};
    strings_split(&names, "baseline,now", ',');
    ResultSet both = {pair, baseline ? 2 : 1, &names};
    describe_result(report, result, references);
    write_document(&report->screen, report, gate, &both, gate->judgements.count <= MOST_ON_SCREEN);
    write_document(&report->page, report, gate, &both, true);
    write_data(report, gate, &both);
    strings_free(&names);
}
