// What calls cost, apart from the waiting inside them; and what the runtime adds.
#include "trace/explain/analysis.h"

#include <math.h>

// ---- Classes

static uint64_t free_calls_of(const CallClass *call_class)
{
    return call_class->free_running[0].seen + call_class->free_running[1].seen;
}

static double slow_down_by_cupti(const CallClass *call_class)
{
    const Reservoir none = {{0}, 0};
    double with_ns = typical_of((Reservoir[]){call_class->free_running[1], none});
    double without_ns = call_class->free_running[0].seen >= ENOUGH_CALLS
                            ? typical_of((Reservoir[]){call_class->free_running[0], none})
                            : call_class->floor_ns;
    return with_ns > without_ns ? fmin(with_ns - without_ns, MOST_CUPTI_NS) : 0;
}

static double pinned_byte_ns_of(const Result *floor, const CallClass *call_class)
{
    bool to_host = call_class->sort.kind == CALL_COPY_TO_HOST;
    double bytes = (double)call_class->bytes / (double)call_class->count;
    if (!crosses_link(call_class->sort.kind))
        return NAN;
    return (floor_of_copy(floor, to_host, false, bytes) - floor_of_copy(floor, false, false, 4)) /
           bytes;
}

void price_classes(Analysis *analysis)
{
    FOR_EACH (CallClass, calls, &analysis->classes) {
        const char *function = analysis->trace->functions.items[calls->function].name;
        Phrase busy = busy_case_of(function);
        calls->floor_ns = floor_of(analysis->floor, function, calls->sort,
                                   calls->bytes ? MAX(calls->bytes / calls->count, 1) : 0);
        calls->cost_ns = typical_of(calls->free_running);
        calls->cupti_ns = slow_down_by_cupti(calls);
        calls->pinned_byte_ns = pinned_byte_ns_of(analysis->floor, calls);
        calls->waits = waits_for_busy_gpu(analysis->floor, busy.text);
        calls->holds_up_threads = holds_up_other_threads(analysis->floor, busy.text);
    }
}

// ---- Waiting

// What a call would have cost with nothing to wait for: by the program's own calls, else by the
// floor.
static double cost_without_waiting(const Analysis *analysis, const Event *call)
{
    const CallClass *calls = class_of(analysis, call);
    if (waits_or_polls(call->kind))
        return isnan(floor_of_wait(analysis->floor)) ? USUAL_WAIT_NS
                                                     : floor_of_wait(analysis->floor);
    if (launches_block(analysis->trace, call))
        return calls->floor_ns;
    if (call->kind == CALL_ALLOCATE)
        return 2 * calls->floor_ns;
    if (free_calls_of(calls) >= ENOUGH_CALLS)
        return calls->cost_ns;
    if (call->kind == CALL_FREE)
        return fmax(2 * calls->floor_ns, SHORT_WAIT_NS);
    if (is_copy(call->kind) && isnan(calls->floor_ns) && calls->bytes)
        return USUAL_WAIT_NS + SLOWEST_BYTE_NS * (double)calls->bytes / (double)calls->count;
    return isnan(calls->floor_ns) && call->flags & FLAG_FIRST_USE ? calls->cost_ns
                                                                  : calls->floor_ns;
}

static Waited waited_for(const Event *call, bool blocks)
{
    Part part = part_of(call->kind);
    if (call->flags & FLAG_FIRST_USE && !blocks)
        return WAITED_FOR_LOAD;
    return !blocks && call->flags & FLAG_DEEP_QUEUE &&
                   (part == PART_LAUNCHING || part == PART_OTHER)
               ? WAITED_FOR_QUEUE
               : WAITED_FOR_GPU;
}

static void separate_in_group(const Analysis *analysis, CallGroup *group)
{
    const Event *call = &group->first;
    CallClass *calls = class_of(analysis, call);
    Phase *phase = phase_of(analysis, call);
    bool was_asked = waits_or_polls(call->kind);
    bool blocks = launches_block(analysis->trace, call);
    bool waited = call->kind == CALL_ALLOCATE && !(call->flags & FLAG_FIRST_USE)
                      ? calls->waits == BUSY_YES && call->flags & FLAG_GPU_HAD_WORK
                      : (calls->waits != BUSY_NO || call->flags & FLAG_FIRST_USE) &&
                            may_have_waited(analysis->trace, call);
    double cost_ns = waited || blocks || was_asked
                         ? (double)group->events * cost_without_waiting(analysis, call)
                         : NAN;
    double busy_ns =
        phase->gpu.is_known ? phase->gpu.occupied_ns + phase->gpu.collective_ns : INFINITY;
    if (!((double)group->total_ns > (was_asked ? 1 : WAITING_FACTOR) * cost_ns))
        return;
    group->waited_for = waited_for(call, blocks);
    group->waited_ns = (double)group->total_ns - cost_ns;
    if (group->waited_for == WAITED_FOR_QUEUE && busy_ns < QUEUE_FILLING_GPU * net_ns_of(phase)) {
        phase->gpu.blocked_ns += group->waited_ns;
        group->waited_ns = 0;
    }
    // A copy that takes longer than the floor has not waited for longer than the GPU worked.
    if (is_copy(call->kind) && group->waited_for == WAITED_FOR_GPU)
        group->waited_ns = fmin(group->waited_ns, busy_ns + phase->gpu.unexplained_ns);
    phase->gpu.timed_wait_ns +=
        call->flags & FLAG_UNDER_CUPTI && group->waited_for == WAITED_FOR_GPU ? group->waited_ns
                                                                              : 0;
    calls->waited_ns[group->waited_for] += group->waited_ns;
}

void separate_waiting(ProcessAnalysis *process)
{
    FOR_EACH_GROUP (group, process)
        separate_in_group(process->analysis, group);
}

// ---- The runtime's own time

// A few calls are first calls, in which the runtime sets itself up.
double measured_runtime_ns(const RuntimeFunction *function)
{
    return function->calls < ENOUGH_CALLS ? NAN
                                          : typical_of(function->own) * (double)function->calls;
}

RuntimeCosts runtime_costs_of(const Analysis *analysis)
{
    double ns = 0;
    double calls = 0;
    FOR_EACH (const RuntimeFunction, function, &analysis->trace->runtime)
        ns += fmax(measured_runtime_ns(function), 0);
    FOR_EACH (const CallGroup, group, &analysis->groups)
        calls += gives_work(group->first.kind) && group->first.flags & FLAG_SHARED_RUNTIME
                     ? (double)group->count
                     : 0;
    RuntimeCosts costs = {ns > 0 ? ns / calls : NAN,
                          .has_static_floor =
                              !isnan(runtime_overhead_of(analysis->floor, CALL_LAUNCH, true))};
    for (int i = 0; i < 4; i++)
        costs.floor_ns[i / 2][i % 2] =
            runtime_overhead_of(analysis->floor, i % 2 ? CALL_LAUNCH : CALL_COPY_TO_DEVICE,
                                i / 2 && costs.has_static_floor);
    return costs;
}

double runtime_ns_of(const RuntimeCosts *costs, const Event *call)
{
    if (call->flags & FLAG_SHARED_RUNTIME && !isnan(costs->measured_ns))
        return costs->measured_ns;
    if (!(call->flags & (FLAG_SHARED_RUNTIME | FLAG_STATIC_RUNTIME)))
        return 0;
    return costs->floor_ns[(call->flags & FLAG_STATIC_RUNTIME) != 0][is_launch(call->kind)];
}
