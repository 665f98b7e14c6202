// The remedies that answer a cause of idle time. No replay can say how much of that time a change
// gains, so each has the time itself as its bound.
#include "trace/predict/prediction.h"

#include <math.h>

// A cause that has no remedy of its own gets "host-work": its line, and the bound.
static const RemedyId answers[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = REMEDY_HOST_WORK,
    [CAUSE_OWN_CODE] = REMEDY_HOST_WORK,
    [CAUSE_FRAMEWORK] = REMEDY_FEWER_LAUNCHES,
    [CAUSE_CUDA_CALLS] = REMEDY_COUNT,
    [CAUSE_DATA_LOADING] = REMEDY_PARALLEL_LOADING,
    [CAUSE_COMPILING] = REMEDY_AVOID_RECOMPILING,
    [CAUSE_GARBAGE_COLLECTION] = REMEDY_AVOID_GC,
    [CAUSE_GIL] = REMEDY_FREE_GIL,
    [CAUSE_NO_CPU] = REMEDY_MORE_CPU,
    [CAUSE_IO] = REMEDY_HOST_WORK,
    [CAUSE_COMMUNICATION] = REMEDY_LESS_COMMUNICATION,
    [CAUSE_SLEEPING] = REMEDY_HOST_WORK,
};

static Remedy *find_remedy(const Prediction *prediction, RemedyId id)
{
    FOR_EACH (Remedy, remedy, &prediction->remedies)
        if (remedy->id == id)
            return remedy;
    return NULL;
}

// After start-up, and between calls only.
static double idle_between_calls_ns(const ProcessAnalysis *process, Cause cause)
{
    double ns = 0;
    FOR_EACH (const Blame, blame, &process->blames)
        ns += blame->cause == cause && !blame->is_in_call &&
                      is_explained(&process->analysis->phases.items[blame->phase])
                  ? blame->ns
                  : 0;
    return ns;
}

// The framework's work on the CPU, which is no dispatch.
static double idle_in_long_gaps_ns(const ProcessAnalysis *process)
{
    double ns = 0;
    FOR_EACH (const Blame, blame, &process->blames)
        ns += blame->cause == CAUSE_FRAMEWORK && blame->is_in_long_gap &&
                      is_explained(&process->analysis->phases.items[blame->phase])
                  ? blame->ns
                  : 0;
    return ns;
}

static uint64_t line_of_blame(const Trace *trace, const Blame *blame)
{
    return line_key(&trace->frames.items[site_of(trace, blame->stack).frame]);
}

// One line can have several causes that no other remedy answers, and a change there spares them
// all.
static double other_host_work_ns(const ProcessAnalysis *process, Cause cause)
{
    Index lines = {0};
    double ns = 0;
    FOR_EACH (const Blame, blame, &process->blames)
        if (blame->cause == cause && blame->stack)
            index_set(&lines, line_of_blame(process->trace, blame), 1);
    FOR_EACH (const Blame, blame, &process->blames)
        ns += blame->cause != cause && !blame->is_in_call &&
                      (answers[blame->cause] == REMEDY_HOST_WORK ||
                       (blame->cause == CAUSE_FRAMEWORK && blame->is_in_long_gap)) &&
                      is_explained(&process->analysis->phases.items[blame->phase]) &&
                      index_add(&lines, line_of_blame(process->trace, blame), 0)
                  ? blame->ns
                  : 0;
    index_free(&lines);
    return ns;
}

// How often the busiest place loads or compiles, in start-up or after it.
static uint64_t most_compiles(const ProcessAnalysis *process, bool in_start_up)
{
    Index counts = {0};
    uint64_t most = 0;
    FOR_EACH_GROUP (group, process) {
        const Event *call = &group->first;
        bool compiles = call->kind == CALL_JIT || (!in_start_up && call->kind == CALL_LOAD &&
                                                   is_cold_call(process->trace, call));
        if (compiles &&
            (phase_of(process->analysis, call)->kind == PHASE_START_UP) == in_start_up) {
            uint64_t count = index_add(
                &counts, hash_word(call->function, in_start_up ? call->stack : 0), group->count);
            most = MAX(most, count);
        }
    }
    index_free(&counts);
    return most;
}

// Compiled code that compiles in its calls can do that ahead, which "precompile" predicts.
static RemedyId answer_to_compiling(const ProcessAnalysis *process, double ns)
{
    bool recurs =
        most_compiles(process, false) >= 2 || lead_phase_of(process)->loop.pauses.count >= 2;
    if (idle_between_calls_ns(process, CAUSE_COMPILING) < ns / 2 &&
        !(recurs && process->process->is_python))
        return REMEDY_COUNT;
    return recurs ? REMEDY_AVOID_RECOMPILING : REMEDY_HOST_WORK;
}

// A graph that can hold most of the step answers the framework's time, as does a remedy that takes
// away the calls which that time is spent on.
static bool is_dispatch_answered(const Prediction *prediction, double bound_ns)
{
    FOR_EACH (const Remedy, remedy, &prediction->remedies) {
        bool has_code = remedy->change && remedy->change->file;
        double ns = isnan(remedy->saving.ns) ? remedy->saving.high_ns
                                             : remedy->saving.ns - remedy->saving.start_up_ns;
        if (remedy->id == REMEDY_GRAPH ? has_code || (!isnan(remedy->saving.ns) &&
                                                      !has_obstacles(&prediction->obstacles) &&
                                                      same_text(remedy->api, "python"))
                                       : remedy->id != REMEDY_DROP_WAIT && ns > bound_ns / 2)
            return true;
    }
    return false;
}

// The host's work then runs while the GPU works, which is all that "host-work" would advise.
static bool is_hidden_by_not_waiting(const Prediction *prediction, double ns)
{
    const Remedy *remedy = find_remedy(prediction, REMEDY_DROP_WAIT);
    return remedy && !remedy->reads_results && remedy->saving.ns >= NEARLY_AS_GOOD * ns;
}

// As the report's idle share has it, which leaves the tracer's own time out.
static double all_idle_ns(const ProcessAnalysis *process)
{
    double ns = 0;
    FOR_EACH_PHASE (phase, process)
        for (Cause cause = 0; cause < CAUSE_COUNT && is_explained(phase); cause++)
            ns += phase->idle_ns[cause] * (double)phase->ns / net_ns_of(phase);
    return fmin(ns, (double)process->steady_ns);
}

static double short_kernels_ns(const ProcessAnalysis *process)
{
    double ns = 0;
    FOR_EACH_GROUP (group, process)
        ns += group->first.kind == CALL_LAUNCH && is_steady(process->analysis, &group->first) &&
                      group->work_ns < SHORT_KERNEL_NS * (double)group->count
                  ? group->work_ns
                  : 0;
    return ns;
}

static void add_bound(const ProcessAnalysis *process, Prediction *prediction, RemedyId id,
                      Cause cause, double ns)
{
    Remedy *remedy = find_remedy(prediction, id);
    double more_ns = id == REMEDY_HOST_WORK ? other_host_work_ns(process, cause) : 0;
    double bound_ns = fmin((1 + SAVING_MARGIN) * (ns + more_ns), all_idle_ns(process));
    if (id == REMEDY_FEWER_LAUNCHES)
        bound_ns = fmin(bound_ns + short_kernels_ns(process),
                        fmin((double)process->steady_ns, gain_that_workers_allow_ns(process)));
    const Phase *lead = lead_phase_of(process);
    double whole_ns = (double)(process->steady_ns + (lead->kind == PHASE_START_UP ? lead->ns : 0));
    if (fmin(ns, bound_ns) < LEAST_BOUND * whole_ns || !(ns > 0) ||
        (cause == CAUSE_UNKNOWN && lead->verdict.unexplained_wait_ns > ns) ||
        (remedy && steady_idle_ns(process, remedy->cause) >= ns))
        return;
    remedy = remedy ? remedy : LIST_ADD(&prediction->remedies);
    *remedy = (Remedy){id, {NAN, NAN, bound_ns, 0}, .cause = cause, .merges = NAN};
    choose_change(process, &prediction->obstacles, remedy);
}

// As cuDNN's attention does for each new length while a model warms up.
static void add_compiling_in_start_up(const ProcessAnalysis *process, Prediction *prediction)
{
    const Phase *start_up = &process->analysis->phases.items[process->first_phase];
    double ns = start_up->idle_ns[CAUSE_COMPILING] + start_up->idle_ns[CAUSE_LOADING];
    if (find_remedy(prediction, REMEDY_AVOID_RECOMPILING) ||
        most_compiles(process, true) < 2 * FEW_STEPS ||
        ns < LEAST_BOUND * (double)(start_up->ns + process->steady_ns))
        return;
    Remedy *remedy = LIST_ADD(&prediction->remedies);
    ns = fmin((1 + SAVING_MARGIN) * ns, (double)start_up->ns);
    *remedy = (Remedy){
        REMEDY_AVOID_RECOMPILING, {NAN, NAN, ns, ns}, .cause = CAUSE_COMPILING, .merges = NAN};
    choose_change(process, &prediction->obstacles, remedy);
}

// A batch spreads every cost that a graph would take away, and no obstacle stops it.
static void cover_obstructed_graph(const Prediction *prediction)
{
    const Remedy *graph = find_remedy(prediction, REMEDY_GRAPH);
    Remedy *fewer = find_remedy(prediction, REMEDY_FEWER_LAUNCHES);
    if (graph && fewer && isnan(graph->saving.ns))
        fewer->saving.high_ns =
            fmax(fewer->saving.high_ns, graph->saving.high_ns - graph->saving.start_up_ns);
}

void add_bounded_remedies(const ProcessAnalysis *process, Prediction *prediction)
{
    for (Cause cause = 0; cause < CAUSE_IMPORTS; cause++) {
        double ns = cause == CAUSE_UNKNOWN ? idle_between_calls_ns(process, cause)
                                           : steady_idle_ns(process, cause);
        RemedyId id = cause == CAUSE_COMPILING ? answer_to_compiling(process, ns) : answers[cause];
        if (cause == CAUSE_FRAMEWORK && idle_in_long_gaps_ns(process) > MOSTLY * ns)
            id = REMEDY_HOST_WORK;
        // Fewer launches also spare the time in them.
        if (id == REMEDY_FEWER_LAUNCHES && ns >= LEAST_BOUND * (double)process->steady_ns)
            ns += steady_idle_ns(process, CAUSE_CUDA_CALLS);
        bool is_answered = id == REMEDY_FEWER_LAUNCHES ? is_dispatch_answered(prediction, ns)
                           : id == REMEDY_HOST_WORK    ? is_hidden_by_not_waiting(prediction, ns)
                                                       : id == REMEDY_COUNT;
        if (!is_answered)
            add_bound(process, prediction, id, cause, ns);
    }
    add_compiling_in_start_up(process, prediction);
    cover_obstructed_graph(prediction);
}
