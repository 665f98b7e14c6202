// The report of a trace. The screen has the cause, the change and the evidence, in that order.
#include "trace/view/views.h"

#include "trace/view/parts.h"

// From this share of the time after start-up, a Python program's screen shows what the calls cost.
#define COSTLY_CALLS 0.25

static void add_heading(Document *document, const char *title)
{
    document_add(document, BLOCK_HEADING, TONE_PLAIN, "%s", title);
}

static bool has_calls(const json_t *summary)
{
    return json_array_size(fact(summary, "calls")) > 0;
}

static bool calls_matter(const json_t *summary)
{
    size_t i = 0;
    const json_t *cause = NULL;
    json_array_foreach (fact(summary, "idle"), i, cause)
        if (same_text(fact_text(cause, "cause"), "cuda-calls") &&
            fact_number(cause, "ns") >= COSTLY_CALLS * fact_number(summary, "limit.steady_ns"))
            return true;
    return !is_python_api(summary) || same_text(fact_text(summary, "limited_by"), "copies");
}

// A summary of 0.2.0 has no causes, and the threads' time stands in for them.
static void write_evidence(Document *document, const json_t *summary)
{
    bool has_causes = fact(summary, "phases") && !has_dead_context(summary);
    if (!has_causes)
        add_account(document, summary, false);
    add_step(document, summary);
    add_phase_table(document, summary, false);
    add_start_up(document, summary, false);
    add_exit(document, summary);
    if (calls_matter(summary))
        add_cost_table(document, summary, false);
    if (!is_python_api(summary) && !fact_is_true(summary, "is_amd"))
        add_runtime_share(document, summary, false);
    if (!has_causes)
        add_site_table(document, summary, false);
    if (!is_python_api(summary) || fact_number(summary, "limit.gpu_busy_share") >= 0.5 ||
        same_text(fact_text(summary, "limited_by"), "gpu"))
        add_kernel_table(document, summary, false);
}

static void write_screen(Document *document, const json_t *summary)
{
    add_prediction_elsewhere(document, summary);
    add_idle_table(document, summary, false);
    if (fact(summary, "remedies"))
        add_remedies_of_trace(document, summary, false);
    if (fact_is_true(summary, "has_only_totals"))
        add_table_of_totals(document, summary, false);
    else if (has_calls(summary))
        write_evidence(document, summary);
    add_warnings(document, summary, false);
    add_closing(document, summary);
}

static void write_details(Document *document, const json_t *summary)
{
    add_heading(document, "Steps and phases");
    add_step(document, summary);
    add_phase_table(document, summary, true);
    add_small_stalls(document, summary);
    add_step_timeline(document, summary);
    add_start_up(document, summary, true);
    add_heading(document, "Where the host's time goes");
    add_account(document, summary, true);
    add_heading(document, "What the calls cost");
    add_cost_table(document, summary, true);
    if (!fact_is_true(summary, "is_amd"))
        add_runtime_share(document, summary, true);
    add_heading(document, "Call sites");
    add_site_table(document, summary, true);
    add_heading(document, "On the GPU");
    add_kernel_table(document, summary, true);
}

static void write_page(Document *document, const json_t *summary)
{
    add_picture_of_run(document, summary);
    add_prediction_elsewhere(document, summary);
    add_warnings(document, summary, true);
    add_idle_table(document, summary, true);
    add_flame_graph(document, summary);
    if (fact(summary, "remedies")) {
        add_heading(document, "What to change");
        add_remedies_of_trace(document, summary, true);
    }
    if (fact_is_true(summary, "has_only_totals"))
        add_table_of_totals(document, summary, true);
    else if (has_calls(summary))
        write_details(document, summary);
    add_closing(document, summary);
}

OutcomeKind outcome_of_trace(const json_t *summary)
{
    return has_failed(summary)                 ? OUTCOME_FAILED
           : fact_is_true(summary, "complete") ? OUTCOME_PASSED
                                               : OUTCOME_OPEN;
}

void view_trace(Report *report, json_t *summary)
{
    report->json = json_incref(summary);
    char *failure = describe_failure(summary);
    char *opening = opening_of(summary, failure);
    document_add(&report->screen, BLOCK_TITLE, TONE_PLAIN, "%s", opening);
    document_add(&report->page, BLOCK_TITLE, TONE_PLAIN, "%s", opening);
    report_add_outcome(report, "the program was traced", outcome_of_trace(summary), "%s", opening);
    add_budgets(report, summary, NULL);
    write_screen(&report->screen, summary);
    write_page(&report->page, summary);
    add_csv_rows(&report->rows, summary, failure);
    free(opening);
    free(failure);
}
