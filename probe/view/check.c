#include "view/views.h"

#include "analysis/changes.h"
#include "view/check_parts.h"
#include "view/parts.h"

#include <math.h>

// A longer list shows on the screen only what did not simply pass.
enum { MOST_ON_SCREEN = 60 };

static Phrase signed_share(double change)
{
    return isfinite(change)
               ? phrase("%s%s", change >= 0 ? "+" : "", format_quantity(change, UNIT_SHARE).text)
               : phrase("%s", "");
}

static Phrase shown_change(const Judgement *judgement)
{
    return signed_share(judgement->result_ns / judgement->reference_ns - 1);
}

static bool any_is_adjusted(const Gate *gate)
{
    for (size_t i = 0; i < gate->judgements.count; i++)
        if (!isnan(gate->judgements.items[i].cpu_factor))
            return true;
    return false;
}

static void add_judgement_row(Table *table, const Judgement *judgement, bool shows_net)
{
    bool bad = verdict_fails(judgement->verdict) || verdict_is_open(judgement->verdict);
    table_add_row(table, bad ? TONE_WARNING : TONE_PLAIN);
    table_add(table, "%s", judgement->id);
    table_add(table, "%s%s", judgement->is_budget ? "under " : "",
              format_time(judgement->reference_ns).text);
    table_add(table, "%s", format_time(judgement->result_ns).text);
    table_add(table, "%s", shown_change(judgement).text);
    if (shows_net)
        table_add(table, "%s", signed_share(judgement->net_change).text);
    table_add(table, "%s", format_quantity(judgement->detectable, UNIT_SHARE).text);
    table_add(table, "%s%s%s%s", gate_verdict_names[judgement->verdict],
              judgement->measured_again ? ", measured again" : "", judgement->reason ? ": " : "",
              judgement->reason ? judgement->reason : "");
}

static void add_judgements(Document *document, const Gate *gate, bool in_full)
{
    size_t hidden = 0;
    for (size_t i = 0; i < gate->judgements.count; i++)
        hidden += !in_full && gate->judgements.items[i].verdict == GATE_PASS;
    bool shows_net = any_is_adjusted(gate);
    Table *table =
        hidden == gate->judgements.count
            ? NULL
            : document_add_table(
                  document, shows_net ? "lrrrrrl" : "lrrrrl",
                  shows_net ? "Measurement|Baseline|Now|Change|Net of CPU|Detectable|Verdict"
                            : "Measurement|Baseline|Now|Change|Detectable|Verdict");
    // What failed comes first, as hundreds of rows may follow.
    for (int failed = 1; failed >= 0; failed--) {
        for (size_t i = 0; i < gate->judgements.count; i++) {
            const Judgement *judgement = &gate->judgements.items[i];
            if (verdict_fails(judgement->verdict) == failed &&
                (in_full || judgement->verdict != GATE_PASS))
                add_judgement_row(table, judgement, shows_net);
        }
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
    add_conclusion(document, gate);
    for (size_t i = 0; i < report->warnings.count; i++)
        document_add(document, BLOCK_NOTE, TONE_WARNING, "%s", report->warnings.items[i]);
    size_t warnings = count_warnings(&report->findings);
    add_some_findings(document, &report->findings, warnings, warnings);
    if (both->count == 2)
        add_changes(document, both);
    add_judgements(document, gate, in_full);
}

static void add_outcome(Report *report, const Judgement *judgement, size_t position)
{
    Text message = {0};
    // Two budgets can name one figure, and a test's name must be unique.
    Phrase name = judgement->is_budget ? phrase("%s, budget %zu", judgement->id, position)
                                       : phrase("%s", judgement->id);
    OutcomeKind kind = verdict_fails(judgement->verdict)     ? OUTCOME_FAILED
                       : verdict_is_open(judgement->verdict) ? OUTCOME_OPEN
                                                             : OUTCOME_PASSED;
    text_printf(&message, "%s: ", gate_verdict_names[judgement->verdict]);
    if (judgement->reason)
        text_add(&message, judgement->reason);
    else
        text_printf(&message, "%s against %s, %s", format_time(judgement->result_ns).text,
                    format_time(judgement->reference_ns).text, shown_change(judgement).text);
    if (!judgement->reason && !isnan(judgement->cpu_factor))
        text_printf(&message, "; net of the CPU: %s", signed_share(judgement->net_change).text);
    if (!judgement->reason && !isnan(judgement->detectable))
        text_printf(&message, "; detectable: %s",
                    format_quantity(judgement->detectable, UNIT_SHARE).text);
    if (kind == OUTCOME_OPEN && *flag_for(judgement).text)
        text_printf(&message, ". To go on: %s", flag_for(judgement).text);
    report_add_outcome(report, name.text, kind, "%s", message.data);
    text_free(&message);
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
    add_outcome(report, judgement, position);
    return json_pack(
        "{so ss ss so so so so so sb so so}", "id", json_text(judgement->id), "against",
        judgement->is_budget ? "budget" : "baseline", "verdict", verdict, "reference",
        json_figure(judgement->reference_ns), "median", json_figure(judgement->result_ns),
        "cpu_factor", json_figure(judgement->cpu_factor), "net_change",
        json_figure(judgement->net_change), "detectable", json_figure(judgement->detectable),
        "measured_again", judgement->measured_again, "reason", json_text(judgement->reason), "flag",
        json_text(verdict_is_open(judgement->verdict) ? flag_for(judgement).text : NULL));
}

// The JSON is the result with the check added. It has the measurements that decided, so it can be
// the next baseline.
static void write_data(Report *report, const Gate *gate, const ResultSet *both)
{
    json_t *judgements = json_array();
    table_start(&report->rows, "l", "kind|id|verdict|reference_ns|median_ns|detectable|note");
    for (size_t i = 0; i < gate->judgements.count; i++)
        json_array_append_new(judgements, add_judgement(report, &gate->judgements.items[i],
                                                        i + 1 - MIN(i, gate->figures)));
    report_add_finding_rows(report);
    for (size_t i = 0; i < gate->obstacles.count; i++)
        report_add_outcome(
            report, phrase("an obstacle to a verdict%s", i ? phrase(", %zu", i + 1).text : "").text,
            OUTCOME_OPEN, "%s", gate->obstacles.items[i]);
    fact_set(report->json, "check",
             json_pack("{si so so so}", "exit_status", (int)gate_status(gate), "warnings",
                       json_texts(&report->warnings), "obstacles", json_texts(&gate->obstacles),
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
    list_warnings(gate, &report->warnings);
    write_document(&report->screen, report, gate, &both, gate->judgements.count <= MOST_ON_SCREEN);
    write_document(&report->page, report, gate, &both, true);
    write_data(report, gate, &both);
    strings_free(&names);
}
