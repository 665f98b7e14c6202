// The first sentence of a trace's report: whether the program failed, and what holds it back.
#include "trace/view/parts.h"

#include "os/files.h"
#include "trace/model/thresholds.h"

#include <math.h>

// An interpreter's name says less than its script's.
static char *program_name(const json_t *summary)
{
    const json_t *command = fact(summary, "command");
    const char *program = json_string_value(json_array_get(command, 0));
    const char *script = json_string_value(json_array_get(command, 1));
    if (fact_text(summary, "file"))
        return copy_string(file_name(fact_text(summary, "file")));
    if (same_text(script, "-m") && json_is_string(json_array_get(command, 2)))
        return copy_string(json_string_value(json_array_get(command, 2)));
    if (script && (ends_with(script, ".py") || ends_with(script, ".sh")))
        return copy_string(file_name(script));
    return copy_string(program ? file_name(program) : "The program");
}

static const char *limit_in_words(const json_t *summary)
{
    static const char *const words[][2] = {{"gpu", "the GPU"},
                                           {"waits", "the cost of its waits"},
                                           {"queries", "slow queries"},
                                           {"host", "its own code on the CPU"}};
    const char *limit = fact_text_or(summary, "limited_by", "something unknown");
    const json_t *steady = fact(json_array_get(fact(summary, "threads"), 0), "steady");
    if (same_text(limit, "waits") && fact_is_true(summary, "limit.is_by_saving"))
        return "waits that keep the host and the GPU from overlapping";
    if (same_text(limit, "launches") &&

        fact_number(summary, "limit.dispatch_ns") > 0.2 * fact_number(summary, "limit.ns"))
        return "launches and the Python code between them";
    if (same_text(limit, "waits") && fact_number(summary, "limit.unexplained_wait_ns") > 0)
        return "waits that its own work on the GPU does not explain";
    if (same_text(limit, "start-up") &&
        fact_number(summary, "limit.ns") > 0.3 * fact_number(steady, "ns") &&
        fact_number(steady, "ns") > 0.1 * fact_number(summary, "wall_ns"))
        return "loading and compiling kernels";
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (same_text(limit, words[i][0]))
            return words[i][1];
    return limit;
}

static bool is_part_of_run(const json_t *summary)
{
    return fact_is_true(summary, "run.is_running") || fact(summary, "run.from_ns") ||
           fact(summary, "run.range") || fact(summary, "run.pid");
}

static void add_without_calls(Text *out, const json_t *summary)
{
    Phrase time = format_time(fact_number(summary, "wall_ns"));
    if (fact(summary, "file") && !fact(summary, "run"))
        text_printf(out, " holds no CUDA call%s.",
                    fact_is_true(summary, "complete") ? "" : " in the part that could be read");
    else if (fact_is_false(summary, "run.was_entered"))
        text_add(out, " could not be traced: the loader did not put the tracer into it, as for a "
                      "program that is linked statically or is set-uid.");
    else if (fact_is_false(summary, "complete"))
        text_printf(out, " ran for %s, and its CUDA calls could not be traced.", time.text);
    else if (fact(summary, "run.range"))
        text_printf(out, " made no CUDA call in an NVTX range named '%s'%s.",
                    fact_text_or(summary, "run.range", ""),
                    fact_is_true(summary, "run.is_running") || fact(summary, "run.from_ns")
                        ? " within the selected time"
                        : "");
    else if (is_part_of_run(summary))
        text_printf(out, " made no CUDA call in the %s that were traced.", time.text);
    else
        text_printf(out, " ran for %s and made no CUDA call.", time.text);
}

// ---- A summary of 0.2.0, which has no phases and no causes

static void add_limit(Text *out, const json_t *summary)
{
    double steady_ns = fact_number(summary, "limit.steady_ns");
    double busy_share = fact_number(summary, "limit.gpu_busy_share");
    bool by_start = same_text(limit_in_words(summary), "start-up");
    if (steady_ns < 0.7 * fact_number(summary, "wall_ns") && !by_start)
        text_printf(out, ", and in the %s after start-up it", format_time(steady_ns).text);
    else
        text_add(out, " and");
    text_printf(out, " is limited by %s", limit_in_words(summary));
    if (!isnan(busy_share) && !by_start)
        text_printf(out, ": the GPU worked %s%s of the time",
                    fact_is_true(summary, "gpu.sampled") ? "about " : "",
                    format_whole_share(busy_share).text);
    text_add(out, ".");
}

// ---- The leading phase

// The share is of the time without the tracer's own.
static double idle_ns_of(const json_t *phase)
{
    return fact_number(phase, "gpu_idle_share") *
           (fact_number(phase, "ns") - fact_number(phase, "tracing_ns"));
}

static void add_largest_causes(Text *out, const json_t *summary, const json_t *phase)
{
    double idle_ns = idle_ns_of(phase);
    const json_t *first = json_array_get(fact(phase, "idle"), 0);
    const json_t *second = json_array_get(fact(phase, "idle"), 1);
    if (!first)
        return;
    if (fact_number(first, "ns") >= MOSTLY * idle_ns || !second)
        text_printf(out, ", mostly %s", activity_of_cause(summary, first).text);
    else
        text_printf(out, ": %s of that %s, and %s %s",
                    format_whole_share(fact_number(first, "ns") / idle_ns).text,
                    activity_of_cause(summary, first).text,
                    format_whole_share(fact_number(second, "ns") / idle_ns).text,
                    activity_of_cause(summary, second).text);
}

static void add_cold_start(Text *out, const json_t *summary, const json_t *phase)
{
    text_printf(out, " and is limited by start-up, which takes %s",
                format_time(fact_number(phase, "ns")).text);
    if (fact(phase, "gpu_idle_share")) {
        text_printf(out, ". The GPU is idle for %s of that",
                    format_whole_share(fact_number(phase, "gpu_idle_share")).text);
        add_largest_causes(out, summary, phase);
    }
    if (fact_number(summary, "start_up.first_launches.ns") > MOSTLY * fact_number(phase, "ns"))
        text_printf(
            out, ": the first launches of %s take %s",
            shown_things(fact_number(summary, "start_up.first_launches.count"), "kernel").text,
            format_time(fact_number(summary, "start_up.first_launches.ns")).text);
    text_add(out, fact(summary, "profiler_share") ? ". Warm the program up before you profile it."
                                                  : ".");
}

static void add_phase_in_words(Text *out, const json_t *summary, const json_t *phase)
{
    size_t loops = 0;
    for (size_t i = 0; i < json_array_size(fact(summary, "phases")); i++) {
        const json_t *other = json_array_get(fact(summary, "phases"), i);
        loops += fact(other, "steps") && json_equal(fact(other, "pid"), fact(phase, "pid"));
    }
    if (fact(phase, "steps"))
        text_printf(out, " In its %sloop (%s of %s)", loops > 1 ? "longest " : "",
                    shown_things(fact_number(phase, "steps"), "step").text,
                    format_time(fact_number(phase, "step_ns")).text);
    else if (fact_number(phase, "ns") < 0.95 * fact_number(summary, "wall_ns"))
        text_printf(out, " In %s of work without a step that repeats,",
                    format_time(fact_number(phase, "ns")).text);
    else
        text_add(out, " No step repeats, and");
}

static void add_idle_share(Text *out, const json_t *summary, const json_t *phase)
{
    const char *limit = fact_text(phase, "limited_by");
    double share = fact_number(phase, "gpu_idle_share");
    const char *cause = fact_text(json_array_get(fact(phase, "idle"), 0), "cause");
    text_printf(out, " the GPU is idle %s%s of the time",
                fact(phase, "gpu_busy_share") ? "" : "at least ", format_whole_share(share).text);
    add_largest_causes(out, summary, phase);
    if (fact_is_true(summary, "limit.is_by_saving") ||
        (same_text(cause, "cuda-calls") &&
         matches_word("launches copies waits allocations queries", limit)))
        text_printf(out, ". It is limited by %s", limit_in_words(summary));
}

// The GPU can be the largest part of a step, and still be idle for much of it.
static void add_rest_of_time(Text *out, const json_t *summary, const json_t *phase)
{
    double share = fact_number(phase, "gpu_idle_share");
    if (!(share > 1 - BUSY_GPU))
        return;
    text_printf(out, ". It is idle %s of the time", format_whole_share(share).text);
    add_largest_causes(out, summary, phase);
}

static void add_verdict(Text *out, const json_t *summary, const json_t *phase)
{
    const char *limit = fact_text(phase, "limited_by");
    double busy_share = fact_number(phase, "gpu_busy_share");
    double unexplained_ns = fact_number(summary, "limit.unexplained_wait_ns");
    bool is_by_gpu =
        same_text(limit, "gpu") ||
        (same_text(limit, "copies") && fact_number(phase, "gpu_idle_share") < 1 - BUSY_GPU);
    if (!limit) {
        text_add(out,
                 " the kernels do not take the times that were sampled, so there is no verdict");
    } else if (unexplained_ns > MOSTLY * fact_number(phase, "ns")) {
        text_printf(out, " it waits %s of the time for work that the %s does not have",
                    format_whole_share(unexplained_ns / fact_number(phase, "ns")).text,
                    fact(summary, "profiler_share") ? "profile" : "trace");
    } else if (is_by_gpu && isnan(busy_share)) {
        text_add(out, " it is limited by the GPU, for which it mostly waits");
    } else if (is_by_gpu && busy_share + fact_number(phase, "gpu_idle_share") < BUSY_GPU) {
        text_add(out, " it is limited by the GPU: the host is ahead of it, and queues work behind "
                      "some that the profile does not have");
    } else if (is_by_gpu) {
        text_printf(out, " it is limited by %s %s%s of the time",
                    same_text(limit, "gpu") ? "the GPU, which works" : "copies, and the GPU works",
                    fact_is_true(summary, "gpu.sampled") ? "about " : "",
                    format_whole_share(busy_share).text);
        add_rest_of_time(out, summary, phase);
    } else {
        add_idle_share(out, summary, phase);
    }
    text_add(out, ".");
}

// The leading phase is one of work, and can have the smaller part of the idle time.
static void add_longer_pause(Text *out, const json_t *summary, const json_t *lead)
{
    size_t i = 0;
    const json_t *phase = NULL;
    json_array_foreach (fact(summary, "phases"), i, phase) {
        if (!matches_word("idle irregular", fact_text(phase, "kind")) ||
            fact_is_true(phase, "is_exit") || phase == lead ||
            !(fact_number(phase, "gpu_idle_share") > MOSTLY) ||
            !json_equal(fact(phase, "pid"), fact(lead, "pid")) ||
            !(fact_number(phase, "ns") > LONE_PAUSE_SHARE * fact_number(lead, "ns")) ||
            idle_ns_of(phase) < idle_ns_of(lead))
            continue;
        text_printf(out, " For %s outside its %s the GPU is idle %s of the time",
                    format_time(fact_number(phase, "ns")).text,
                    fact(lead, "steps") ? "loop" : "main work",
                    format_whole_share(fact_number(phase, "gpu_idle_share")).text);
        add_largest_causes(out, summary, phase);
        text_add(out, ".");
        return;
    }
}

static void add_length_and_verdict(Text *out, const json_t *summary)
{
    json_t *phase = leading_phase(summary);
    text_printf(out, " %s %s",
                fact(summary, "profiler_share") ? "covers"
                : is_part_of_run(summary)       ? "was traced for"
                                                : "ran for",
                format_time(fact_number(summary, "wall_ns")).text);
    if (has_dead_context(summary)) {
        text_add(out, ". Calls do no work in a dead context, so there is no verdict.");
    } else if (!fact(summary, "phases")) {
        add_limit(out, summary);
    } else if (same_text(fact_text(phase, "kind"), "start-up")) {
        add_cold_start(out, summary, phase);
    } else {
        text_add(out, ".");
        add_longer_pause(out, summary, phase);
        add_phase_in_words(out, summary, phase);
        add_verdict(out, summary, phase);
    }
    json_decref(phase);
}

// ---- A table of totals

static void add_verdict_of_table(Text *out, const json_t *summary)
{
    const char *limit = fact_text(summary, "limited_by");
    const char *largest = fact_text(summary, "table.largest_call");
    double gpu_ns =
        fact_number(summary, fact(summary, "table.gpu_ns") ? "table.gpu_ns" : "table.kernel_ns");
    Phrase calls = format_time(fact_number(summary, "table.calls_ns"));
    text_add(out, " has only totals.");
    if (!largest)
        text_add(out, " They can be set beside the floor.");
    else if (!limit)
        text_printf(out,
                    " Of the %s in CUDA calls most is in %s, which may be waiting for the GPU, so "
                    "there is no verdict.",
                    calls.text, largest);
    else if (same_text(limit, "gpu"))
        text_printf(
            out, " By them it is limited by the GPU, which works for %s, beside %s in CUDA calls.",
            format_time(gpu_ns).text, calls.text);
    else
        text_printf(out, " Its %s in CUDA calls go mostly to %s, above all in %s%s.", calls.text,
                    limit, largest,
                    isnan(gpu_ns)
                        ? ""
                        : phrase(", while the GPU works for %s", format_time(gpu_ns).text).text);
}

char *opening_of(const json_t *summary, const char *failure)
{
    Text out = {0};
    char *name = program_name(summary);
    text_add(&out, name);
    if (failure)
        text_printf(&out, " failed: it %s. It", failure);
    if (json_array_size(fact(summary, "calls")) == 0)
        add_without_calls(&out, summary);
    else if (fact_is_true(summary, "has_only_totals"))
        add_verdict_of_table(&out, summary);
    else
        add_length_and_verdict(&out, summary);
    free(name);
    return text_take(&out);
}
