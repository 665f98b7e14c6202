// Start-up is the one-off work before a loop settles: imports, the context, the upload of a model,
// warming up, and the first steps as long as those still load or compile kernels.
#include "trace/explain/steps.h"

#include <math.h>
#include <string.h>

static Interval extent_of(const Loop *loop)
{
    return (Interval){loop->steps.items[0].time.start_ns,
                      loop->steps.items[loop->steps.count - 1].time.end_ns};
}

static double warm_ns_of(const Loop *loop)
{
    double ns = 0;
    FOR_EACH (const Step, step, &loop->steps)
        ns += step->is_cold ? 0 : (double)step->net_ns;
    return ns;
}

static bool never_settles(const Loop *loop)
{
    size_t cold = 0;
    FOR_EACH (const Step, step, &loop->steps)
        cold += step->is_cold;
    return 2 * cold > loop->steps.count;
}

// As the loop that uploads and converts a model's tensors: short steps, and memory that only grows.
static bool only_fills_memory(const ProcessAnalysis *process, const Loop *loop)
{
    Interval extent = extent_of(loop);
    size_t allocations = 0;
    size_t frees = 0;
    Calls listed = calls_in(process, extent);
    FOR_EACH (Event *const, at, &listed) {
        const Event *call = *at;
        allocations += call->kind == CALL_ALLOCATE && call->bytes;
        frees += call->kind == CALL_FREE && call->bytes;
    }
    return frees == 0 && allocations >= MAX(loop->count / FEW_STEPS, 2) &&
           loop->steps.items[loop->steps.count / 2].launches <= TINY_STEP_LAUNCHES;
}

static bool only_sets_up(const ProcessAnalysis *process, const Loop *loop, const Loops *loops)
{
    bool is_slight = !loop->is_complete || loop->count < FEW_STEPS;
    FOR_EACH (const Loop, later, loops)
        if (later != loop && extent_of(later).start_ns >= extent_of(loop).end_ns &&
            ((is_slight && warm_ns_of(loop) < warm_ns_of(later)) ||
             (later->count >= FEW_STEPS &&
              (never_settles(loop) || only_fills_memory(process, loop)))))
            return true;
    return false;
}

static int by_start(const void *a, const void *b)
{
    return compare_intervals(((const Loop *)a)->steps.items, ((const Loop *)b)->steps.items);
}

// The first ones, as long as each of them only sets up. Gives the end of the last.
static int64_t drop_set_up_loops(const ProcessAnalysis *process, Loops *loops)
{
    int64_t end_ns = INT64_MIN;
    while (loops->count > 1 && only_sets_up(process, loops->items, loops)) {
        end_ns = extent_of(loops->items).end_ns;
        free(loops->items[0].steps.items);
        memmove(loops->items, loops->items + 1, --loops->count * sizeof(Loop));
    }
    return end_ns;
}

static size_t unsettled_steps(const Loop *loop)
{
    const Step *steps = loop->steps.items;
    size_t count = 0;
    for (size_t i = 0; i < loop->steps.count && i < count + SETTLED_STEPS * loop->lanes; i++)
        count = steps[i].is_cold ? i + 1 : count;
    if (2 * count > loop->steps.count)
        return steps[0].is_cold;
    bool is_first_slow =
        loop->steps.count > 2 &&
        (double)steps[0].net_ns > SLOW_STEP_FACTOR * (double)MAX(steps[1].net_ns, steps[2].net_ns);
    return MAX(count, is_first_slow);
}

// Drops the steps that start before `end_ns`, and gives the end of the last of those.
static int64_t drop_steps_before(Loops *loops, int64_t end_ns)
{
    size_t kept = 0;
    int64_t dropped_until_ns = end_ns;
    FOR_EACH (Loop, loop, loops) {
        size_t count = 0;
        while (count < loop->steps.count && loop->steps.items[count].time.start_ns < end_ns)
            count++;
        if (count > 0 && loop->lanes == 1)
            dropped_until_ns = MAX(dropped_until_ns, loop->steps.items[count - 1].time.end_ns);
        loop->warm_up_count = count;
        loop->count = loop->steps.count -= count;
        memmove(loop->steps.items, loop->steps.items + count, loop->steps.count * sizeof(Step));
        if (loop->count > 0)
            loops->items[kept++] = *loop;
        else
            free(loop->steps.items);
    }
    loops->count = kept;
    return dropped_until_ns;
}

// The end of the cold call up to which cold calls have the greatest lead over all other time, from
// `from_ns` on and before `until_ns`; `from_ns` if they never lead.
static int64_t end_of_cold_calls(const ProcessAnalysis *process, int64_t from_ns, int64_t until_ns)
{
    int64_t end_ns = from_ns;
    int64_t cold_ns = 0;
    int64_t best_lead_ns = 0;
    Calls listed = calls_in(process, (Interval){from_ns, until_ns});
    FOR_EACH (Event *const, at, &listed) {
        const Event *call = *at;
        cold_ns += is_cold_call(process->trace, call) ? call->ns : 0;
        if (is_cold_call(process->trace, call) &&
            2 * cold_ns - (call->end_ns - from_ns) > best_lead_ns) {
            best_lead_ns = 2 * cold_ns - (call->end_ns - from_ns);
            end_ns = call->end_ns;
        }
    }
    return end_ns;
}

// A program often uploads its data long before its first kernel.
static int64_t end_of_first_work(const ProcessAnalysis *process)
{
    const Event *first = NULL;
    FOR_EACH (Event *const, call, &process->calls) {
        if (is_launch((*call)->kind) && reaches_gpu(*call))
            return (*call)->end_ns;
        first = !first && reaches_gpu(*call) ? *call : first;
    }
    return first ? first->end_ns : process->steady.end_ns;
}

// If much of the GPU's work comes between the last cold call before `end_ns` and that, it is no
// part of start-up. Gives `end_ns` if there is no such work.
static int64_t start_of_irregular_work(const ProcessAnalysis *process, int64_t from_ns,
                                       int64_t end_ns)
{
    uint64_t launches = 0;
    uint64_t all = 0;
    FOR_EACH (Event *const, call, &process->calls) {
        bool is_before = (*call)->start_ns >= from_ns && (*call)->start_ns < end_ns;
        all += counts_as(*call, COUNT_LAUNCHES);
        launches = is_before && is_cold_call(process->trace, *call)
                       ? 0
                       : launches + (is_before && counts_as(*call, COUNT_LAUNCHES));
        from_ns = is_before && is_cold_call(process->trace, *call) ? (*call)->start_ns : from_ns;
    }
    return launches > MOST_LAYERS && (double)launches > IRREGULAR_SHARE * (double)all ? from_ns + 1
                                                                                      : end_ns;
}

int64_t find_start_up(const ProcessAnalysis *process, Loops *loops)
{
    bool has_start_up = process->trace->can.has_start_up;
    int64_t from_ns = has_start_up ? end_of_first_work(process) : process->process->start_ns;
    SORT_BY(loops, by_start);
    int64_t set_up_until_ns = has_start_up ? drop_set_up_loops(process, loops) : INT64_MIN;
    from_ns = MAX(from_ns, set_up_until_ns);
    const Loop *first = loops->count ? loops->items : NULL;
    bool is_long = first && first->count >= FEW_STEPS;
    int64_t end_ns =
        end_of_cold_calls(process, from_ns, is_long ? extent_of(first).start_ns : INT64_MAX);
    if (first && has_start_up) {
        int64_t irregular_ns = start_of_irregular_work(process, from_ns, extent_of(first).start_ns);
        size_t unsettled = irregular_ns < extent_of(first).start_ns ? 0 : unsettled_steps(first);
        end_ns =
            MAX(end_ns, unsettled ? first->steps.items[unsettled - 1].time.end_ns : irregular_ns);
    } else if (first && first->steps.items[0].is_cold && is_long) {
        end_ns = MAX(end_ns, first->steps.items[MAX(unsettled_steps(first), 1) - 1].time.end_ns);
    }
    end_ns = drop_steps_before(loops, end_ns);
    return MIN(end_ns, process->steady.end_ns);
}
