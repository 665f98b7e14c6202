// The calls of a loop's steps, which budgets judge. A lane that runs the loop, or keeps step with
// it, is counted by its own steps, so that timing has no part in the counts. All other calls count
// in the steps of the loop's first lane, and the lanes' counts are added up.
//
// A budget judges the busiest step that recurs. So a wait in every tenth step counts in full.
#include "trace/explain/analysis.h"

#include "analysis/statistics.h"

#include <math.h>

static void add_counted(StepCount *count, Index *positions, const Event *call, uint64_t more)
{
    uint64_t key = call_site_key(call);
    uint64_t at = count->calls.count;
    if (!index_find(positions, key, &at)) {
        index_set(positions, key, at);
        LIST_ADD(&count->calls)->call = call;
    }
    count->calls.items[at].count += more;
}

// The lanes that are counted together, and their steps.
typedef struct {
    uint64_t lanes; // a bit for each
    uint16_t own_lane;
    uint64_t anchor;
    Intervals steps;
} Counter;

typedef struct {
    const ProcessAnalysis *process;
    Phase *phase;
    uint16_t position;
} Counting;

static uint16_t lane_of(const Counting *counting, uint32_t thread)
{
    return counting->process->analysis->accounts[thread].lane;
}

static bool is_counted(const Counting *counting, const Counter *counter, const Event *call,
                       Counted kind)
{
    return counts_as(call, kind) && counter->lanes >> lane_of(counting, call->thread) & 1;
}

// ---- The steps of each lane

static void add_own_steps(const Loop *loop, Counter *counter)
{
    FOR_EACH (const Step, step, &loop->steps)
        if (step->lane == counter->own_lane &&
            (step->is_whole || loop->steps.count < SEVERAL_STEPS))
            *LIST_ADD(&counter->steps) = step->time;
}

// The first token that the lane has about once for each step; 0 if there is none.
static uint64_t anchor_in_step(const Counting *counting, uint16_t lane)
{
    const Loop *loop = &counting->phase->loop;
    double steps = (double)loop->count / loop->lanes;
    Index counts = {0};
    uint64_t anchor = 0;
    for (int adds = 1; adds >= 0; adds--) {
        FOR_EACH_GROUP (group, counting->process) {
            const Event *call = &group->first;
            if (call->phase != counting->position || lane_of(counting, call->thread) != lane ||
                !marks_steps(call))
                continue;
            double count = (double)index_add(&counts, token_of(call), adds ? group->events : 0);
            if (!adds && !anchor && count >= SEVERAL_STEPS &&
                fabs(count - steps) <= 0.02 * steps + 1)
                anchor = token_of(call);
        }
    }
    index_free(&counts);
    return anchor;
}

// Two calls of the anchor make a step only if no other phase came between them.
static void add_steps_of_anchor(const Counting *counting, Counter *counter)
{
    const Event *last = NULL;
    FOR_EACH (Event *const, at, &counting->process->calls) {
        const Event *call = *at;
        last = last && call->phase == counting->position && call->segment == last->segment ? last
                                                                                           : NULL;
        if (call->phase != counting->position ||
            lane_of(counting, call->thread) != counter->own_lane ||
            token_of(call) != counter->anchor)
            continue;
        if (last)
            *LIST_ADD(&counter->steps) = (Interval){last->start_ns, call->start_ns};
        last = call;
    }
}

// ---- Listed steps

typedef struct {
    double most[2]; // the two largest counts
    double least, usual;
    size_t steps, busiest[2];
    bool is_exact;
} Tops;

static void add_count(Tops *tops, double count, size_t step)
{
    for (int rank = 0; rank < 2; rank++) {
        if (count <= tops->most[rank])
            continue;
        double other = tops->most[rank];
        size_t other_step = tops->busiest[rank];
        tops->most[rank] = count;
        tops->busiest[rank] = step;
        count = other;
        step = other_step;
    }
}

static double count_in(const Counting *counting, const Counter *counter, Interval step,
                       Counted kind, StepCount *named)
{
    Index positions = {0};
    double count = 0;
    Calls listed = calls_in(counting->process, step);
    FOR_EACH (Event *const, at, &listed) {
        const Event *call = *at;
        if (!is_counted(counting, counter, call, kind))
            continue;
        count++;
        if (named)
            add_counted(named, &positions, call, 1);
    }
    index_free(&positions);
    return count;
}

static Tops count_listed(const Counting *counting, const Counter *counter, Counted kind)
{
    Tops tops = {{-1, -1}, INFINITY, .is_exact = true};
    Numbers counts = {0};
    size_t first = counting->process->trace->can.has_start_up
                       ? MIN(counter->steps.count / SEVERAL_STEPS, MOST_WARM_UP_STEPS)
                       : 0;
    for (size_t i = first; i < counter->steps.count; i++) {
        numbers_add(&counts, count_in(counting, counter, counter->steps.items[i], kind, NULL));
        add_count(&tops, counts.items[counts.count - 1], i);
        tops.least = fmin(tops.least, counts.items[counts.count - 1]);
    }
    Numbers sorted = sorted_known(&counts);
    tops.steps = counts.count;
    tops.usual = sorted.count ? sorted.items[(sorted.count - 1) / 2] : 0;
    free(sorted.items);
    free(counts.items);
    return tops;
}

// ---- Totalled windows

typedef struct {
    double anchors, calls;
    double unnamed;   // calls without a site or a kernel, any of which may be an anchor
    double uncovered; // calls of threads for which no Recurrence counts them
    bool has_others;  // another phase's calls
} InWindow;

static InWindow look_into(const Counting *counting, const Counter *counter, const Window *window,
                          Counted kind)
{
    InWindow in = {0};
    Index is_covered = {0};
    Index has_recurred = {0};
    FOR_EACH (const Recurrence, recurrence, &window->recurrences) {
        index_set(&has_recurred, hash_word(token_of_recurrence(recurrence), recurrence->thread), 1);
        if (token_of_recurrence(recurrence) == counter->anchor &&
            lane_of(counting, recurrence->thread) == counter->own_lane)
            index_set(&is_covered, recurrence->thread, 1);
    }
    FOR_EACH (const Total, total, &window->totals) {
        const Event *sum = &total->sum;
        in.has_others = in.has_others || (sum->phase != counting->position && marks_steps(sum));
        if (sum->phase != counting->position)
            continue;
        if (!sum->on_gpu && token_of(sum) == counter->anchor &&
            lane_of(counting, sum->thread) == counter->own_lane)
            in.anchors += total->events;
        else if (marks_steps(sum) && !sum->stack && !sum->kernel && sum->count > 1 &&
                 !index_add(&has_recurred, hash_word(token_of(sum), sum->thread), 0))
            in.unnamed += total->events;
        double count = is_counted(counting, counter, sum, kind) ? total->events : 0;
        in.calls += count;
        in.uncovered += index_add(&is_covered, sum->thread, 0) ? 0 : count;
    }
    in.uncovered = in.unnamed > 0 ? in.calls : in.uncovered;
    index_free(&is_covered);
    index_free(&has_recurred);
    return in;
}

// An interval is long because of the loop's own work only if no other phase is near.
static bool is_among_own(const Counting *counting, size_t position)
{
    const Process *source = counting->process->process;
    const Interval window = window_interval(source, position);
    size_t after = 0;
    BISECT(after, counting->process->boundaries.count,
           counting->process->boundaries.items[after].start_ns < window.end_ns);
    const Boundary *last = &counting->process->boundaries.items[after ? after - 1 : 0];
    return last->phase == counting->position &&
           last->start_ns <= window_interval(source, position ? position - 1 : 0).start_ns;
}

static void add_recurrences(const Counting *counting, const Counter *counter, const Window *window,
                            bool with_long, Counted kind, Tops *tops)
{
    FOR_EACH (const Recurrence, recurrence, &window->recurrences) {
        if (token_of_recurrence(recurrence) != counter->anchor ||
            lane_of(counting, recurrence->thread) != counter->own_lane)
            continue;
        add_count(tops, recurrence->most[kind], SIZE_MAX);
        add_count(tops, recurrence->second_most[kind], SIZE_MAX);
        for (uint32_t i = 0; with_long && i < MIN(recurrence->long_intervals, 2); i++)
            add_count(tops, recurrence->most_in_long[kind], SIZE_MAX);
    }
}

// The mean of a window is a count that some of its steps must have. Calls that no Recurrence covers
// are as in the listed steps only if all of those have the same count, and the total agrees.
static void add_totalled(const Counting *counting, const Counter *counter, Counted kind, Tops *tops)
{
    const Process *source = counting->process->process;
    double listed_most = tops->most[1];
    for (size_t i = 0; i < source->windows.count; i++) {
        const Window *window = &source->windows.items[i];
        InWindow in =
            window->is_totalled ? look_into(counting, counter, window, kind) : (InWindow){0};
        if (in.calls == 0)
            continue;
        add_recurrences(counting, counter, window, !in.has_others && is_among_own(counting, i),
                        kind, tops);
        double mean = ceil((in.calls - fmax(tops->most[0], 0)) / (in.anchors + in.unnamed + 1));
        for (int twice = 0; twice < 2 && in.anchors >= SEVERAL_STEPS; twice++)
            add_count(tops, mean, SIZE_MAX);
        bool is_as_listed = tops->least >= listed_most && in.anchors > 0 &&
                            in.calls <= listed_most * (in.anchors + 2);
        tops->is_exact = tops->is_exact && (in.uncovered == 0 || is_as_listed);
    }
}

// The busiest step is not listed, so its calls are named by their share of the loop's.
static void name_from_totals(const Counting *counting, const Counter *counter, Counted kind,
                             StepCount *count)
{
    double steps = (double)counting->phase->loop.count / counting->phase->loop.lanes;
    Index positions = {0};
    size_t first = count->calls.count;
    FOR_EACH_GROUP (group, counting->process) {
        const Event *call = &group->first;
        if (call->phase == counting->position && is_counted(counting, counter, call, kind))
            add_counted(count, &positions, call, group->events);
    }
    for (size_t i = first; i < count->calls.count; i++)
        count->calls.items[i].count =
            (uint64_t)fmax(round((double)count->calls.items[i].count / steps), 1);
    index_free(&positions);
}

static void count_kind(const Counting *counting, const Counter *counter, Counted kind)
{
    StepCount *count = &counting->phase->loop.counts[kind];
    Tops tops = count_listed(counting, counter, kind);
    add_totalled(counting, counter, kind, &tops);
    int rank = tops.steps >= SEVERAL_STEPS;
    count->most += fmax(tops.most[rank], 0);
    count->usual += tops.usual;
    count->is_exact = count->is_exact && tops.is_exact && tops.steps > 0;
    if (tops.most[rank] > 0 && tops.busiest[rank] == SIZE_MAX)
        name_from_totals(counting, counter, kind, count);
    else if (tops.most[rank] > 0)
        count_in(counting, counter, counter->steps.items[tops.busiest[rank]], kind, count);
}

void count_calls_of_steps(ProcessAnalysis *process, Phase *phase)
{
    Counting counting = {process, phase, (uint16_t)(phase - process->analysis->phases.items)};
    uint16_t first_lane = phase->loop.steps.items[0].lane;
    uint64_t others = 0;
    uint64_t present = 0;
    for (Counted kind = 0; kind < COUNT_KINDS; kind++)
        phase->loop.counts[kind].is_exact = true;
    FOR_EACH_GROUP (group, process)
        present |= (uint64_t)(group->first.phase == counting.position)
                   << lane_of(&counting, group->first.thread);
    for (int i = 1; i <= MOST_LANES; i++) {
        uint16_t lane = (uint16_t)((first_lane + i) % MOST_LANES);
        Counter counter = {(uint64_t)1 << lane, lane, .anchor = phase->loop.anchor};
        if (present >> lane & 1 || lane == first_lane)
            add_own_steps(&phase->loop, &counter);
        if (present >> lane & 1 && lane != first_lane && counter.steps.count < LEAST_REPEATS) {
            counter.steps.count = 0;
            counter.anchor = anchor_in_step(&counting, lane);
            add_steps_of_anchor(&counting, &counter);
        }
        counter.lanes |= lane == first_lane ? others : 0;
        others |= counter.steps.count == 0 ? counter.lanes : 0;
        for (Counted kind = 0;
             kind < COUNT_KINDS && (counter.steps.count > 0 || lane == first_lane); kind++)
            count_kind(&counting, &counter, kind);
        free(counter.steps.items);
    }
}
