// A file for node_exporter's textfile collector.
#include "report/format.h"

#include <math.h>
#include <stdlib.h>

static void add_label(Text *out, const char *opening, const char *name, const char *value)
{
    char *clean = printable(value);
    text_printf(out, "%s%s=\"", opening, name);
    for (const char *at = clean; *at; at++)
        text_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    text_add(out, "\"");
    free(clean);
}

// The GPU's index keeps the files of one host apart, and the name the results of a comparison.
static void start_sample(Text *out, const char *metric, const Report *report, size_t index)
{
    text_add(out, metric);
    add_label(out, "{", "gpu", fact_shown(report->results[index].environment, "gpu.index").text);
    if (report->result_count > 1 && report->names.count > 0)
        add_label(out, ",", "result", report->names.items[index]);
}

static void start_metric(Text *out, const char *metric, const char *help)
{
    text_printf(out, "# HELP %s %s\n# TYPE %s gauge\n", metric, help, metric);
}

typedef struct {
    const char *name, *help;
    Unit unit;
    enum { MEDIAN, LOW, HIGH } which;
} Metric;

static void add_figures(Text *out, const Report *report, const Metric *metric)
{
    start_metric(out, metric->name, metric->help);
    for (size_t r = 0; r < report->result_count; r++) {
        for (size_t i = 0; i < report->results[r].measurements.count; i++) {
            const Measurement *measurement = &report->results[r].measurements.items[i];
            const Estimate *figure = &measurement->figure;
            double value = metric->which == LOW    ? figure->low
                           : metric->which == HIGH ? figure->high
                                                   : figure->median;
            if (measurement->status != STATUS_OK || measurement->unit != metric->unit ||
                isnan(value))
                continue;
            start_sample(out, metric->name, report, r);
            add_label(out, ",", "id", measurement->id);
            text_printf(out, "} %.12g\n", metric->unit == UNIT_NS ? value / SECOND : value);
        }
    }
}

static void add_information(Text *out, const Report *report)
{
    static const char *const labels[][2] = {{"name", "gpu.name"},
                                            {"platform", "platform"},
                                            {"driver", "driver.version"},
                                            {"cuda", "driver.cuda"}};
    start_metric(out, "cuprobe_complete", "Whether every probe of the run gave its figures.");
    for (size_t r = 0; r < report->result_count; r++) {
        start_sample(out, "cuprobe_complete", report, r);
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            add_label(out, ",", labels[i][0],
                      fact_shown(report->results[r].environment, labels[i][1]).text);
        text_printf(out, "} %d\n", report->results[r].complete);
    }
}

static void add_findings(Text *out, const Report *report)
{
    start_metric(out, "cuprobe_finding", "A finding about the machine.");
    for (size_t i = 0; i < report->findings.found.count; i++) {
        const Finding *finding = &report->findings.found.items[i];
        start_sample(out, "cuprobe_finding", report, (size_t)(finding->result - report->results));
        text_printf(out, ",id=\"%s\",severity=\"%s\"} 1\n", finding->rule->id,
                    severity_names[finding->severity]);
    }
}

static void add_outcomes(Text *out, const Report *report, OutcomeKind kind, const char *metric,
                         const char *help)
{
    start_metric(out, metric, help);
    // The outcomes of a comparison belong to no one result.
    for (size_t r = 0; r < (report->names.count ? 1 : report->result_count); r++) {
        size_t count = 0;
        for (size_t i = 0; i < report->outcomes.count; i++)
            count +=
                report->outcomes.items[i].kind == kind && report->outcomes.items[i].result == r;
        start_sample(out, metric, report, r);
        text_printf(out, "} %zu\n", count);
    }
}

static bool write_prometheus(Text *out, const Report *report, const Terminal *terminal)
{
    static const Metric metrics[] = {
        {"cuprobe_cost_seconds", "The time of one operation.", UNIT_NS, MEDIAN},
        {"cuprobe_cost_low_seconds", "The low end of its 95% interval.", UNIT_NS, LOW},
        {"cuprobe_cost_high_seconds", "The high end of its 95% interval.", UNIT_NS, HIGH},
        {"cuprobe_size_bytes", "A size that was found by experiment.", UNIT_BYTES, MEDIAN},
        {"cuprobe_launches", "A number of launches that was found by experiment.", UNIT_COUNT,
         MEDIAN},
        {"cuprobe_latency_cycles", "A time in the GPU's cycles.", UNIT_CYCLES, MEDIAN},
    };
    (void)terminal;
    add_information(out, report);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        add_figures(out, report, &metrics[i]);
    add_findings(out, report);
    add_outcomes(out, report, OUTCOME_FAILED, "cuprobe_regressions",
                 "The figures that failed a check.");
    add_outcomes(out, report, OUTCOME_OPEN, "cuprobe_inconclusive",
                 "The figures that are missing or too noisy, and other obstacles to a verdict.");
    return true;
}

const Format prometheus_format = {"prometheus",          {".prom"},
                                  HAS_RESULTS,           .is_one_document = true,
                                  .tells_failure = true, .write = write_prometheus};
