#include "analysis/gate.h"

#include "analysis/changes.h"
#include "analysis/statistics.h"
#include "catalog/catalog.h"
#include "result/headline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_TOLERANCE 0.05
// The chance that noise alone would pass the test for any of the figures: one tail of a 95%
// interval. On a noisy host the tolerance stops no false alarm, so this must be low by itself.
#define FALSE_ALARM_RATE 0.025
// A whole run drifts against another by about this much, however well its own processes agree.
#define DRIFT 0.02
#define MOST_HIDDEN 0.5
// The spread of fewer runs is so uncertain that allowing for it can hide any slow-down.
#define LEAST_POOLED_RUNS 5

const char *const gate_verdict_names[7] = {
    "pass", "faster", "not confirmed", "regression", "over budget", "too noisy", "missing"};

// A sum of variances, and what Welch and Satterthwaite need for its degrees of freedom.
typedef struct {
    double variance, weighted_squares;
} Noise;

static void add_noise(Noise *noise, double variance, double degrees_of_freedom)
{
    noise->variance += variance;
    noise->weighted_squares += variance * variance / degrees_of_freedom;
}

// The mean of the logarithms without the highest and the lowest tenth, and its noise, after Yuen:
// about every tenth process is far off, and would otherwise hide real regressions.
static double trimmed_log_mean(const Numbers *processes, Noise *noise)
{
    Numbers logs = sorted_known(processes);
    size_t cut = logs.count / 10;
    size_t kept = logs.count - 2 * cut;
    for (size_t i = 0; i < logs.count; i++)
        logs.items[i] = log(fmax(logs.items[i], 1e-7));
    double mean = moments_of(&(Numbers){logs.items + cut, kept}).mean;
    for (size_t i = 0; i < cut; i++) {
        logs.items[i] = logs.items[cut];
        logs.items[logs.count - 1 - i] = logs.items[logs.count - 1 - cut];
    }
    Moments clipped = moments_of(&logs);
    double freedom = (double)kept - 1;
    add_noise(noise,
              clipped.deviation * clipped.deviation * (clipped.count - 1) /
                  ((double)kept * freedom),
              freedom);
    free(logs.items);
    return mean;
}

// A pooled baseline has seen how far whole runs differ. What the noise so far lacks of that is
// added.
static void add_spread_of_runs(Noise *noise, const Numbers *runs)
{
    Moments moments = log_moments_of(runs);
    double lacking =
        moments.deviation * moments.deviation * (1 + 1 / moments.count) - noise->variance;
    if (lacking > 0)
        add_noise(noise, lacking, moments.count - 1);
}

// On logarithms, the change that noise would explain, among so many figures.
static double explained_by(Noise noise, size_t figures)
{
    double freedom = noise.variance * noise.variance / noise.weighted_squares;
    return t_critical(FALSE_ALARM_RATE / (double)MAX(figures, 4), freedom) * sqrt(noise.variance);
}

static double limit_for(const Limits *limits, unsigned kind, const char *id, double otherwise)
{
    for (size_t i = limits->count; i-- > 0;)
        if (limits->items[i].kind == kind && id_matches(id, limits->items[i].pattern))
            return limits->items[i].value;
    return otherwise;
}

static void compare(Judgement *judgement, const Measurement *before, const Measurement *now,
                    const Limits *limits, size_t figures)
{
    double tolerance =
        fmax(limit_for(limits, LIMIT_RELATIVE, before->id, DEFAULT_TOLERANCE),
             limit_for(limits, LIMIT_ABSOLUTE, before->id, 0) / before->figure.median);
    Noise noise = {.variance = DRIFT * DRIFT};
    double shift =
        trimmed_log_mean(&now->processes, &noise) - trimmed_log_mean(&before->processes, &noise);
    add_spread_of_runs(&noise, &before->runs);
    double explained = explained_by(noise, figures);
    double change = now->figure.median / before->figure.median - 1;
    judgement->detectable = isnan(explained) ? NAN : fmax(tolerance, expm1(explained));
    if (change > tolerance && shift > explained)
        judgement->verdict = GATE_REGRESSION;
    else if (change < -tolerance && -shift > explained)
        judgement->verdict = GATE_FASTER;
    else if (!(judgement->detectable <= fmax(MOST_HIDDEN, tolerance)))
        judgement->verdict = GATE_NOISY;
    judgement->is_suspect = judgement->verdict == GATE_NOISY ||
                            judgement->verdict == GATE_REGRESSION ||
                            (change > tolerance && shift > explained_by(noise, 1));
}

static void hold_to_budget(Judgement *judgement, const Measurement *now)
{
    if (now->figure.median > judgement->reference_ns)
        judgement->verdict =
            now->figure.low > judgement->reference_ns ? GATE_OVER_BUDGET : GATE_NOISY;
    judgement->is_suspect = judgement->verdict != GATE_PASS;
}

static char *why_not_usable(const Measurement *measurement, const char *where)
{
    if (!measurement)
        return format_string("it is not in the %s", where);
    if (measurement->status != STATUS_OK)
        return format_string("%s in the %s: %s", status_names[measurement->status], where,
                             measurement->reason ? measurement->reason : "no reason is given");
    return measurement->unit == UNIT_NS ? NULL : format_string("it is no time in the %s", where);
}

static void decide(Judgement *judgement, const Result *baseline, const Result *result,
                   const Limits *limits, size_t figures)
{
    const Measurement *before = judgement->is_budget ? NULL : result_find(baseline, judgement->id);
    const Measurement *now = result_find(result, judgement->id);
    free(judgement->reason);
    judgement->reason = before ? why_not_usable(before, "baseline") : NULL;
    if (!judgement->reason)
        judgement->reason = why_not_usable(now, "result");
    judgement->verdict = judgement->reason ? GATE_MISSING : GATE_PASS;
    judgement->result_ns = result_median(result, judgement->id);
    judgement->detectable = NAN;
    if (!judgement->reason && before)
        compare(judgement, before, now, limits, figures);
    else if (!judgement->reason)
        hold_to_budget(judgement, now);
}

static bool is_gated(const Measurement *measurement)
{
    return measurement->status != STATUS_SKIPPED && measurement->unit == UNIT_NS &&
           catalog_is_gated(measurement->id);
}

bool budget_selects(const Limit *budget, const char *id)
{
    if (!id_matches(id, budget->pattern) ||
        (id_has(id, "part") && !strstr(budget->pattern, "part=")))
        return false;
    for (const Headline *headline = headlines; headline->id; headline++)
        if (same_text(id_name(headline->id).text, budget->pattern))
            return is_headline(id);
    return true;
}

static void list_budget(Gate *gate, const Limit *budget, const Result *result)
{
    size_t before = gate->judgements.count;
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *measurement = &result->measurements.items[i];
        if (measurement->unit == UNIT_NS && budget_selects(budget, measurement->id))
            *LIST_ADD(&gate->judgements) = (Judgement){
                copy_string(measurement->id), .is_budget = true, .reference_ns = budget->value};
    }
    if (gate->judgements.count == before)
        *LIST_ADD(&gate->judgements) = (Judgement){valid_utf8(budget->pattern), .is_budget = true,
                                                   .reference_ns = budget->value};
}

// A pooled baseline lists all its hosts and GPUs in its settings.
static bool is_foreign(const Result *baseline, const Result *result, const char *path,
                       const char *pooled)
{
    Strings known = {0};
    strings_from_json(&known, fact(baseline->settings, pooled));
    bool foreign = fact_differs(baseline, result, path) &&
                   !strings_contain(&known, fact_text(result->environment, path));
    strings_free(&known);
    return foreign;
}

static void warn_of_baseline(Gate *gate, const Result *baseline, const Result *result)
{
    if (is_foreign(baseline, result, "host.name", "hosts") ||
        fact_differs(baseline, result, "host.cpu") || baseline->origin)
        strings_add(&gate->warnings,
                    "The baseline is from another host. Healthy hosts differ by 30%: record "
                    "one on this host, or pool several with `cuprobe pool`.");
    if (is_foreign(baseline, result, "gpu.uuid", "gpus") ||
        fact_differs(baseline, result, "gpu.name"))
        strings_add(&gate->warnings, "The baseline is from another GPU.");
    if (fact_is_true(baseline->settings, "quick"))
        strings_add(&gate->warnings,
                    "The baseline was made with --quick, so only large slow-downs can show.");
    if (fact_number(baseline->settings, "pooled_runs") < LEAST_POOLED_RUNS)
        strings_add(&gate->warnings,
                    "The baseline pools fewer than five runs, so a figure in which "
                    "they differ can seem too noisy. Pool more.");
    if (!baseline->complete)
        strings_add(&gate->warnings, "The baseline is incomplete: what it lacks is not checked.");
    if (was_disturbed(baseline))
        strings_add(&gate->obstacles,
                    "Another process used the GPU while the baseline was recorded.");
}

static void note_disturbance(Gate *gate, const Result *result)
{
    if (was_disturbed(result))
        strings_add_once(&gate->obstacles, "Another process used the GPU during the run.");
}

void judge(Gate *gate, const Result *baseline, const Result *result, const Limits *limits)
{
    *gate = (Gate){0};
    for (size_t i = 0; baseline && i < baseline->measurements.count; i++) {
        const Measurement *before = &baseline->measurements.items[i];
        if (is_gated(before))
            *LIST_ADD(&gate->judgements) =
                (Judgement){copy_string(before->id), .reference_ns = before->figure.median};
    }
    gate->figures = gate->judgements.count;
    for (size_t i = 0; i < limits->count; i++)
        if (limits->items[i].kind == LIMIT_BUDGET)
            list_budget(gate, &limits->items[i], result);
    for (size_t i = 0; i < gate->judgements.count; i++)
        decide(&gate->judgements.items[i], baseline, result, limits, gate->figures);
    if (baseline)
        warn_of_baseline(gate, baseline, result);
    note_disturbance(gate, result);
    if (gate->judgements.count == 0)
        strings_add(&gate->obstacles, "There is no figure to check.");
}

void judge_again(Gate *gate, const Result *baseline, const Result *again, const Limits *limits)
{
    for (size_t i = 0; i < gate->judgements.count; i++) {
        Judgement *judgement = &gate->judgements.items[i];
        if (!judgement->is_suspect)
            continue;
        bool had_failed = verdict_fails(judgement->verdict);
        decide(judgement, baseline, again, limits, gate->figures);
        judgement->measured_again = true;
        if (had_failed && judgement->verdict == GATE_PASS)
            judgement->verdict = GATE_NOT_CONFIRMED;
    }
    note_disturbance(gate, again);
}

bool verdict_fails(GateVerdict verdict)
{
    return verdict == GATE_REGRESSION || verdict == GATE_OVER_BUDGET;
}

bool verdict_is_open(GateVerdict verdict)
{
    return verdict == GATE_NOISY || verdict == GATE_MISSING;
}

ExitStatus gate_status(const Gate *gate)
{
    bool open = gate->obstacles.count > 0;
    for (size_t i = 0; i < gate->judgements.count && gate->obstacles.count == 0; i++) {
        if (verdict_fails(gate->judgements.items[i].verdict))
            return EXIT_REGRESSION;
        open = open || verdict_is_open(gate->judgements.items[i].verdict);
    }
    return open ? EXIT_INCOMPLETE : EXIT_DONE;
}

void gate_free(Gate *gate)
{
    for (size_t i = 0; i < gate->judgements.count; i++) {
        free(gate->judgements.items[i].id);
        free(gate->judgements.items[i].reason);
    }
    free(gate->judgements.items);
    strings_free(&gate->warnings);
    strings_free(&gate->obstacles);
}
