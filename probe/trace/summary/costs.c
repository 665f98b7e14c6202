// What each class of calls costs, and what the runtime and the tracer add.
#include "trace/summary/parts.h"

#include <math.h>

enum { MOST_COSTS = 100, TYPICAL_WITHOUT_CUPTI = 16 };

static const char *variant_of(const CallClass *calls)
{
    static const char *const copies[][2] = {{"pinned to the GPU", "pageable to the GPU"},
                                            {"pinned to the host", "pageable to the host"}};
    if (calls->sort.is_captured || calls->sort.has_failed)
        return calls->sort.is_captured ? "captured" : "failed";
    if (crosses_link(calls->sort.kind))
        return copies[calls->sort.kind == CALL_COPY_TO_HOST][calls->sort.is_pageable];
    return calls->sort.kind == CALL_COPY_ON_DEVICE ? "on the GPU"
           : calls->is_slow_query                  ? "slow"
                                                   : NULL;
}

static json_t *cost_to_json(const Analysis *analysis, const CallClass *calls)
{
    const double *waited = calls->waited_ns;
    double waited_ns = waited[WAITED_FOR_GPU] + waited[WAITED_FOR_QUEUE] + waited[WAITED_FOR_LOAD];
    uint64_t without_cupti = calls->free_running[0].seen;
    uint64_t with_cupti = calls->free_running[1].seen;
    CallKind kind = calls->sort.kind;
    bool always_waits = is_wait(kind) || (waited[WAITED_FOR_GPU] > 0 &&
                                          (kind == CALL_LAUNCH || kind == CALL_ALLOCATE));
    // Where most calls may have waited, the few others do not stand for them.
    bool is_typical =
        2 * calls->free_count >= calls->count && !always_waits && !isnan(calls->cost_ns);
    double each_ns =
        is_typical ? calls->cost_ns : ((double)calls->total_ns - waited_ns) / (double)calls->count;
    // Where the waiting was told from the cost by the floor, the cost is no measurement.
    if (waited_ns > 0 && (without_cupti + with_cupti < ENOUGH_CALLS || always_waits))
        each_ns = NAN;
    return json_pack(
        "{ss so so sI sI sI so so sb so so so}", "name",
        analysis->trace->functions.items[calls->function].name, "variant",
        json_text(variant_of(calls)), "bytes",
        json_figure(calls->bytes ? round((double)calls->bytes / (double)calls->count) : NAN),
        "count", (json_int_t)calls->count, "total_ns", (json_int_t)calls->total_ns, "steady_ns",
        (json_int_t)calls->steady_ns, "each_ns", json_figure(each_ns), "floor_ns",
        json_figure(calls->floor_ns), "under_cupti",
        is_typical && !analysis->trace->can.times_runtime && gives_work(kind) &&
            with_cupti > without_cupti && without_cupti < TYPICAL_WITHOUT_CUPTI,
        "for_gpu_ns", json_figure(waited[WAITED_FOR_GPU]), "for_queue_ns",
        json_figure(waited[WAITED_FOR_QUEUE]), "for_load_ns", json_figure(waited[WAITED_FOR_LOAD]));
}

static json_t *costs_to_json(const Analysis *analysis)
{
    json_t *rows = json_array();
    FOR_EACH (const CallClass, calls, &analysis->classes)
        if (calls->sort.kind != CALL_TRACER)
            json_array_append_new(rows, cost_to_json(analysis, calls));
    keep_largest(rows, "total_ns", SIZE_MAX);
    keep_largest(rows, "steady_ns", MOST_COSTS);
    return rows;
}

// The calls after start-up that found work queued, and that wait for all of it on this machine.
static json_t *hidden_waits_to_json(const Analysis *analysis)
{
    Rows rows = {0};
    FOR_EACH (const CallGroup, group, &analysis->groups) {
        const Event *call = &group->first;
        const CallClass *calls = class_of(analysis, call);
        if (calls->waits != BUSY_YES || !(call->flags & FLAG_GPU_HAD_WORK) ||
            !is_steady(analysis, call))
            continue;
        json_t *row = row_for(&rows, call->function);
        fact_set(row, "name", json_string(analysis->trace->functions.items[call->function].name));
        add_to_row(row, "count", (double)group->count);
        fact_set(row, "holds_up_threads", json_boolean(calls->holds_up_threads == BUSY_YES));
    }
    return finish_rows(&rows, "count", MOST_COSTS);
}

// ---- The runtime's own time

static json_t *measured_runtime(const Trace *trace, double *total_ns)
{
    json_t *rows = json_array();
    FOR_EACH (const RuntimeFunction, function, &trace->runtime) {
        double ns = measured_runtime_ns(function);
        if (isnan(ns))
            continue;
        *total_ns += ns;
        json_array_append_new(rows, json_pack("{ss sI so so}", "name", function->name, "count",
                                              (json_int_t)function->calls, "each_ns",
                                              json_figure(ns / (double)function->calls), "total_ns",
                                              json_figure(ns)));
    }
    keep_largest(rows, "total_ns", SIZE_MAX);
    return rows;
}

static json_t *runtime_to_json(const Analysis *analysis)
{
    struct {
        double measured_ns, estimated_ns, driver_ns, shared, linked_in, estimated;
    } sums = {0};
    RuntimeCosts costs = runtime_costs_of(analysis);
    json_t *functions = measured_runtime(analysis->trace, &sums.measured_ns);
    bool is_measured = json_array_size(functions) > 0;
    FOR_EACH (const CallGroup, group, &analysis->groups) {
        bool is_shared = group->first.flags & FLAG_SHARED_RUNTIME;
        if (!gives_work(group->first.kind) ||
            !(is_shared || group->first.flags & FLAG_STATIC_RUNTIME))
            continue;
        *(is_shared ? &sums.shared : &sums.linked_in) += (double)group->count;
        sums.driver_ns += (double)group->total_ns;
        if (!is_shared || !is_measured) {
            sums.estimated += (double)group->count;
            sums.estimated_ns += (double)group->count * runtime_ns_of(&costs, &group->first);
        }
    }
    return json_pack("{sb so so so so so so so}", "has_static_floor", costs.has_static_floor,
                     "shared_calls", json_figure(sums.shared), "static_calls",
                     json_figure(sums.linked_in), "measured_ns",
                     json_figure(is_measured ? sums.measured_ns : NAN), "estimated_calls",
                     json_figure(sums.estimated), "estimated_ns",
                     json_figure(sums.estimated > 0 ? sums.estimated_ns : NAN), "driver_ns",
                     json_figure(sums.driver_ns), "functions", functions);
}

// While the GPU is the limit, the host's time is not the run's.
static json_t *overhead_to_json(const ProcessAnalysis *process)
{
    Overhead overhead = overhead_of(process);
    double untraced_ns = (double)process->steady_ns - overhead.steady_ns;
    if (fact_number(process->trace->run, "sampling.samples") > 0) {
        double sampling_ns = fmax(untraced_ns, 0) * SAMPLING_SHARE / (1 + SAMPLING_SHARE);
        overhead.ns += sampling_ns;
        overhead.steady_ns += sampling_ns;
        untraced_ns -= sampling_ns;
    }
    bool adds_to_run = untraced_ns > 0 && !(process->busy_share >= BUSY_GPU);
    return json_pack("{so so so sb}", "ns", json_figure(overhead.ns), "gpu_times_share",
                     json_figure(adds_to_run ? overhead.gpu_times_ns / untraced_ns : NAN), "share",
                     json_figure(adds_to_run ? overhead.steady_ns / untraced_ns : NAN),
                     "is_measured", overhead.is_measured);
}

static double untimed_launches(const Analysis *analysis)
{
    double count = 0;
    FOR_EACH (const CallGroup, group, &analysis->groups)
        count += group->first.flags & FLAG_UNTIMED ? (double)group->count : 0;
    return count;
}

void add_costs(const Analysis *analysis, json_t *summary)
{
    fact_set(summary, "overhead", overhead_to_json(analysis->lead));
    fact_set(summary, "untimed_launches", json_figure(untimed_launches(analysis)));
    fact_set(summary, "runtime", runtime_to_json(analysis));
    fact_set(summary, "costs", costs_to_json(analysis));
    fact_set(summary, "hidden_waits", hidden_waits_to_json(analysis));
}
