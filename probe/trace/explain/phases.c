// Gives every moment of a process to one phase. Steps and totalled windows are placed first. What
// lies between two steps of one loop belongs to that loop, and the rest is irregular work or idle.
#include "trace/explain/steps.h"

#include "analysis/statistics.h"

#include <math.h>

// ---- What other files use too

size_t first_call_from(const Calls *calls, int64_t ns)
{
    size_t at = 0;
    BISECT(at, calls->count, calls->items[at]->start_ns < ns);
    return at;
}

Calls calls_in(const ProcessAnalysis *process, Interval time)
{
    size_t first = first_call_from(&process->calls, time.start_ns);
    size_t end = first_call_from(&process->calls, time.end_ns);
    return first < end ? (Calls){process->calls.items + first, end - first} : (Calls){0};
}

bool is_cold_call(const Trace *trace, const Event *call)
{
    bool usually_finds = call->kind == CALL_LOOKUP || has_trait(trace, call, LOADS_ONCE);
    return call->flags & (FLAG_FIRST_USE | FLAG_COMPILED) ||
           (part_of(call->kind) <= PART_JIT &&
            (double)call->ns >= (usually_finds ? LEAST_STALL_NS : LEAST_LOAD_NS) * call->count);
}

int64_t covered_ns(const Intervals *merged, Interval interval)
{
    int64_t ns = 0;
    size_t at = 0;
    BISECT(at, merged->count, merged->items[at].end_ns <= interval.start_ns);
    for (; at < merged->count && merged->items[at].start_ns < interval.end_ns; at++)
        ns += overlap_ns(merged->items[at], interval);
    return ns;
}

uint16_t phase_at(const ProcessAnalysis *process, int64_t ns)
{
    size_t after = 0;
    BISECT(after, process->boundaries.count, process->boundaries.items[after].start_ns <= ns);
    return process->boundaries.items[after ? after - 1 : 0].phase;
}

// ---- Placing

typedef struct {
    Interval time;
    Step *step; // NULL for a totalled window
    uint16_t phase;
} Mark;

typedef struct {
    ProcessAnalysis *process;
    LIST(Mark) marks;
    uint16_t irregular, idle; // their phases
    Index owners;             // by token: the phase of the loop that has it, or SHARED
} Placer;

enum { SHARED = UINT16_MAX };

static Phase *phases_of(const ProcessAnalysis *process)
{
    return process->analysis->phases.items;
}

static uint16_t add_phase(ProcessAnalysis *process, PhaseKind kind, Loop loop)
{
    Analysis *analysis = process->analysis;
    *LIST_ADD(&analysis->phases) =
        (Phase){kind, .process = (uint32_t)(process - analysis->processes.items),
                .start_ns = INT64_MAX, .loop = loop};
    process->end_phase = analysis->phases.count;
    return (uint16_t)(analysis->phases.count - 1);
}

static double median_step_ns(const Loop *loop, bool is_active)
{
    Numbers times[2] = {{0}, {0}};
    FOR_EACH (const Step, step, &loop->steps)
        if (step->is_whole || loop->steps.count < LEAST_REPEATS)
            numbers_add(&times[step->has_gpu_times],
                        (double)(is_active ? step->active_ns : step->net_ns));
    // CUPTI slows the steps that it is attached to.
    double ns =
        median_of(&times[times[0].count < LEAST_REPEATS && times[1].count > times[0].count]);
    free(times[0].items);
    free(times[1].items);
    return ns;
}

static void learn_loop(Placer *placer, uint16_t phase)
{
    const Calls *calls = &placer->process->calls;
    Loop *loop = &phases_of(placer->process)[phase].loop;
    size_t at = 0;
    FOR_EACH (Step, step, &loop->steps) {
        *LIST_ADD(&placer->marks) = (Mark){step->time, step, phase};
        at = MAX(at, first_call_from(calls, step->time.start_ns));
        for (; at < calls->count && calls->items[at]->start_ns < step->time.end_ns; at++) {
            uint64_t owner = phase;
            index_find(&placer->owners, token_of(calls->items[at]), &owner);
            index_set(&placer->owners, token_of(calls->items[at]), owner == phase ? phase : SHARED);
            loop->calls_per_step += marks_steps(calls->items[at]);
        }
    }
    loop->calls_per_step = fmax(loop->calls_per_step / (double)loop->steps.count, 1);
    loop->usual_ns = median_step_ns(loop, false);
}

// ---- Totalled windows

typedef struct {
    double calls, unnamed; // that mark steps; those among them that overflowed a ring
} WindowCalls;

static WindowCalls calls_in_window(const Window *window)
{
    WindowCalls in = {0};
    FOR_EACH (const Total, total, &window->totals) {
        in.calls += marks_steps(&total->sum) ? total->events : 0;
        in.unnamed +=
            marks_steps(&total->sum) && window->recurrences.count == 0 && !total->sum.stack
                ? total->events
                : 0;
    }
    return in;
}

static double anchors_in(const Window *window, uint64_t anchor)
{
    double count = 0;
    FOR_EACH (const Total, total, &window->totals)
        if (!total->sum.on_gpu && !(total->sum.flags & FLAG_IN_GRAPH) &&
            token_of(&total->sum) == anchor)
            count += total->events;
    return count;
}

// How well a loop's steps account for a window. Of loops with one anchor, the likest does best.
static double fit_of(const Window *window, double ns, const Loop *loop)
{
    double steps = anchors_in(window, loop->anchor);
    double share = steps * loop->calls_per_step / fmax(calls_in_window(window).calls, 1);
    double unlikeness =
        fabs(log(share)) + fabs(log(ns * loop->lanes / steps / fmax(loop->usual_ns, 1)));
    return share * LONG_STEP_FACTOR >= 1 ? 1 + 1 / (1 + unlikeness) : share;
}

static void place_window(Placer *placer, const Window *window, Interval time)
{
    const Phase *best = NULL;
    double best_fit = 0;
    bool has_steps_worth = false;
    WindowCalls in = calls_in_window(window);
    FOR_EACH_PHASE (phase, placer->process) {
        if (phase->kind != PHASE_LOOP)
            continue;
        double fit = fit_of(window, (double)(time.end_ns - time.start_ns + 1), &phase->loop);
        best = fit > best_fit ? phase : best;
        best_fit = fmax(best_fit, fit);
        has_steps_worth =
            has_steps_worth || in.calls - in.unnamed > LEAST_REPEATS * phase->loop.calls_per_step;
    }
    if (best_fit * LONG_STEP_FACTOR * LONG_STEP_FACTOR >= 1)
        *LIST_ADD(&placer->marks) =
            (Mark){time, NULL, (uint16_t)(best - phases_of(placer->process))};
    else if (has_steps_worth)
        *LIST_ADD(&placer->marks) = (Mark){time, NULL, placer->irregular};
}

// A window may also hold some steps of other loops. They get their calls, and their usual time.
static void share_window(const Placer *placer, Window *window, Interval time)
{
    Phase *phases = phases_of(placer->process);
    uint16_t main = phase_at(placer->process, time.start_ns + (time.end_ns - time.start_ns) / 2);
    int64_t left_ns = time.end_ns - time.start_ns;
    FOR_EACH_PHASE (phase, placer->process) {
        bool is_main = phase == &phases[main];
        if (phase->kind != PHASE_LOOP || !is_steady_phase(&phases[main]) ||
            (!is_main && phase->loop.anchor == phases[main].loop.anchor))
            continue;
        double steps = anchors_in(window, phase->loop.anchor);
        if (is_main && steps == 0)
            steps = round(calls_in_window(window).unnamed / phase->loop.calls_per_step);
        int64_t ns = is_main ? 0 : (int64_t)fmin(steps * phase->loop.usual_ns, (double)left_ns / 2);
        phase->loop.count += (uint64_t)steps;
        phase->ns += ns;
        phases[main].ns -= ns;
        left_ns -= ns;
    }
    FOR_EACH (Total, total, &window->totals) {
        uint64_t owner = SHARED;
        index_find(&placer->owners, token_of(&total->sum), &owner);
        bool is_others = owner != SHARED && is_call(&total->sum) &&
                         is_steady_phase(&phases[main]) &&
                         phases[owner].loop.anchor != phases[main].loop.anchor;
        total->sum.phase = is_others ? (uint16_t)owner : main;
    }
}

// ---- Filling the time between the marks

static void set_boundary(ProcessAnalysis *process, int64_t start_ns, uint16_t phase)
{
    Boundary *last = process->boundaries.count
                         ? &process->boundaries.items[process->boundaries.count - 1]
                         : NULL;
    if (last && last->start_ns >= start_ns)
        last->phase = phase;
    else if (!last || last->phase != phase)
        *LIST_ADD(&process->boundaries) = (Boundary){start_ns, phase};
}

static size_t count_calls_in(const ProcessAnalysis *process, Interval time,
                             bool (*counts)(const Event *))
{
    size_t count = 0;
    Calls calls = calls_in(process, time);
    FOR_EACH (Event *const, call, &calls)
        count += counts(*call);
    const Process *source = process->process;
    size_t at = 0;
    BISECT(at, source->windows.count, source->windows.items[at].start_ns < time.start_ns);
    for (; at < source->windows.count && source->windows.items[at].start_ns < time.end_ns; at++)
        FOR_EACH (const Total, total, &source->windows.items[at].totals)
            count += counts(&total->sum) ? total->events : 0;
    return count;
}

// A loop's last step is often followed by a wait for all that the loop has queued.
static int64_t end_of_draining(const Placer *placer, const Mark *last, int64_t until_ns)
{
    const Loop *loop = &phases_of(placer->process)[last->phase].loop;
    int64_t end_ns = last->time.end_ns;
    bool has_waited = false;
    Calls listed = calls_in(placer->process, (Interval){end_ns, until_ns});
    FOR_EACH (Event *const, at, &listed) {
        const Event *call = *at;
        uint64_t owner = SHARED;
        bool is_own = index_find(&placer->owners, token_of(call), &owner);
        double gap_ns = (double)(call->start_ns - end_ns);
        if (!is_own && (has_waited || is_launch(call->kind) ||
                        gap_ns > fmax(loop->usual_ns, LONG_DISPATCH_NS)))
            break;
        has_waited = has_waited || (!is_own && call->flags & FLAG_COUNTS_AS_WAIT);
        end_ns = MAX(end_ns, call->end_ns);
    }
    return MIN(end_ns, until_ns);
}

// A recording that starts or ends in mid-run has part of a step there.
static bool is_part_of_step(const Placer *placer, const Mark *mark, Interval gap)
{
    const Phase *phase = mark ? &phases_of(placer->process)[mark->phase] : NULL;
    return phase && phase->kind == PHASE_LOOP &&
           (double)count_calls_in(placer->process, gap, marks_steps) <=
               phase->loop.calls_per_step &&
           (double)(gap.end_ns - gap.start_ns) <=
               SLOW_STEP_FACTOR * phase->loop.usual_ns + LEAST_PAUSE_NS;
}

// Across calls that are not listed, the rest of one step would join a part of another.
static bool is_wholly_listed(const Calls *calls, Interval gap)
{
    size_t first = first_call_from(calls, gap.start_ns);
    size_t after = first_call_from(calls, gap.end_ns);
    return first == 0 || after == calls->count ||
           calls->items[first - 1]->segment == calls->items[after]->segment;
}

static void fill_gap(Placer *placer, const Mark *before, const Mark *after, Interval gap)
{
    ProcessAnalysis *process = placer->process;
    if (before && after && before->phase == after->phase) {
        if (before->step && after->step && before->step->lane == after->step->lane &&
            phases_of(process)[before->phase].loop.lanes == 1 && gap.end_ns > gap.start_ns &&
            is_wholly_listed(&process->calls, gap)) {
            before->step->time.end_ns = gap.end_ns;
            describe_step(process, before->step);
        }
        return;
    }
    if (before && phases_of(process)[before->phase].kind == PHASE_LOOP)
        gap.start_ns = MAX(gap.start_ns, end_of_draining(placer, before, gap.end_ns));
    bool has_work = count_calls_in(process, gap, reaches_gpu) > 0;
    bool is_gpu_finishing = before && !after && !has_work && process->trace->can.has_all_work;
    if (gap.end_ns <= gap.start_ns || is_gpu_finishing)
        return;
    if (is_part_of_step(placer, after, gap))
        set_boundary(process, gap.start_ns, after->phase);
    else if (!is_part_of_step(placer, before, gap))
        set_boundary(process, gap.start_ns,
                     has_work || (!before && !after) ? placer->irregular : placer->idle);
}

static void place_marks(Placer *placer)
{
    ProcessAnalysis *process = placer->process;
    const Mark *before = NULL;
    int64_t until_ns = process->steady.start_ns;
    SORT_BY(&placer->marks, compare_intervals);
    FOR_EACH (const Mark, mark, &placer->marks) {
        if (mark->time.end_ns <= until_ns && before)
            continue;
        int64_t start_ns = MIN(MAX(mark->time.start_ns, until_ns), process->steady.end_ns);
        if (start_ns > until_ns)
            fill_gap(placer, before, mark, (Interval){until_ns, start_ns});
        set_boundary(process, start_ns, mark->phase);
        until_ns = MAX(mark->time.end_ns, start_ns);
        before = mark;
    }
    if (until_ns < process->steady.end_ns)
        fill_gap(placer, before, NULL, (Interval){until_ns, process->steady.end_ns});
}

// ---- A pause that does not recur

static Interval lone_pause_of(const ProcessAnalysis *process, uint16_t phase)
{
    Interval longest = {0};
    int64_t second_ns = 0;
    int64_t until_ns = INT64_MIN;
    for (size_t i = 0; i < process->calls.count; i++) {
        const Event *call = process->calls.items[i];
        Interval gap = {until_ns, call->start_ns};
        bool is_within = i > 0 && call->segment == process->calls.items[i - 1]->segment &&
                         gap.end_ns > gap.start_ns + (int64_t)LEAST_PAUSE_NS &&
                         phase_at(process, gap.start_ns - 1) == phase &&
                         phase_at(process, gap.end_ns) == phase;
        int64_t ns =
            is_within ? gap.end_ns - gap.start_ns - covered_ns(&process->excluded, gap) : 0;
        second_ns = MAX(second_ns, MIN(ns, longest.end_ns - longest.start_ns));
        longest = ns > longest.end_ns - longest.start_ns && ns == gap.end_ns - gap.start_ns
                      ? gap
                      : longest;
        until_ns = MAX(until_ns, call->end_ns);
    }
    const Loop *loop = &phases_of(process)[phase].loop;
    double ns = (double)(longest.end_ns - longest.start_ns);
    bool is_lone = ns >= LEAST_LONE_PAUSE_NS &&
                   ns >= FEW_STEPS * fmax((double)second_ns, loop->usual_ns) &&
                   ns >= LONE_PAUSE_SHARE * (ns + loop->usual_ns * (double)loop->count);
    return is_lone ? longest : (Interval){0};
}

static int by_start(const void *a, const void *b)
{
    return compare_numbers((double)((const Boundary *)a)->start_ns,
                           (double)((const Boundary *)b)->start_ns);
}

static void cut_out_lone_pause(const Placer *placer, uint16_t phase)
{
    ProcessAnalysis *process = placer->process;
    Interval pause = lone_pause_of(process, phase);
    if (pause.end_ns == pause.start_ns)
        return;
    *LIST_ADD(&process->boundaries) = (Boundary){pause.start_ns, placer->idle};
    *LIST_ADD(&process->boundaries) = (Boundary){pause.end_ns, phase};
    SORT_BY(&process->boundaries, by_start);
    FOR_EACH (Step, step, &phases_of(process)[phase].loop.steps)
        step->net_ns -= overlap_ns(step->time, pause);
}

// ---- Each phase's figures

static void add_to_phase(Event *event, void *analysis)
{
    Phase *phase = phase_of(analysis, event);
    phase->launches += counts_as(event, COUNT_LAUNCHES) ? event->count : 0;
    phase->work_calls += reaches_gpu(event) ? event->count : 0;
    phase->sampled_calls +=
        reaches_gpu(event) && event->flags & FLAG_UNDER_CUPTI ? event->count : 0;
}

static void measure_phases(const Placer *placer)
{
    ProcessAnalysis *process = placer->process;
    const Process *source = process->process;
    for (size_t i = 0; i < process->boundaries.count; i++) {
        Phase *phase = &phases_of(process)[process->boundaries.items[i].phase];
        Interval time = {process->boundaries.items[i].start_ns,
                         i + 1 < process->boundaries.count
                             ? process->boundaries.items[i + 1].start_ns
                             : source->end_ns};
        phase->start_ns = MIN(phase->start_ns, time.start_ns);
        phase->ns += MAX(time.end_ns - time.start_ns, 0) - covered_ns(&process->excluded, time);
        phase->tracing_ns += covered_ns(&process->tracing, time);
    }
    for (size_t i = 0; i < source->windows.count; i++) {
        Window *window = &source->windows.items[i];
        FOR_EACH (Event, event, &window->events)
            event->phase = phase_at(process, event->start_ns);
        if (window->is_totalled)
            share_window(placer, window, window_interval(source, i));
        FOR_EACH (const Total, total, &window->totals) {
            Phase *phase = phase_of(process->analysis, &total->sum);
            phase->ns -= total->sum.kind == CALL_EXCLUDED ? MIN(total->sum.ns, phase->ns) : 0;
            phase->tracing_ns += total->sum.kind == CALL_TRACER ? total->sum.ns : 0;
        }
    }
    visit_events(source, add_to_phase, process->analysis);
}

// Steps of threads that run side by side wait for each other, so none of them is a pause.
static void time_steps(const ProcessAnalysis *process, Loop *loop)
{
    loop->usual_ns = median_step_ns(loop, false);
    loop->usual_active_ns = median_step_ns(loop, true);
    FOR_EACH (const Step, step, &loop->steps) {
        double ns = (double)step->net_ns;
        loop->slowest_ns = fmax(loop->slowest_ns, ns);
        if (loop->lanes == 1 && ns > SLOW_STEP_FACTOR * loop->usual_ns &&
            ns > loop->usual_ns + LEAST_PAUSE_NS) {
            *LIST_ADD(&loop->slow_steps) = step->time;
            loop->pauses =
                (Amount){loop->pauses.count + 1, loop->pauses.ns + (int64_t)(ns - loop->usual_ns)};
        }
    }
    merge_intervals(&loop->slow_steps);
    for (size_t i = 0; i < process->process->windows.count; i++) {
        const Window *window = &process->process->windows.items[i];
        const Phase *phase = &phases_of(process)[phase_at(process, window->start_ns)];
        FOR_EACH (const Recurrence, recurrence, &window->recurrences)
            if (&phase->loop == loop && token_of_recurrence(recurrence) == loop->anchor)
                loop->slowest_ns = fmax(loop->slowest_ns, (double)recurrence->longest_ns);
    }
}

static void note_work(Event *event, void *end_ns)
{
    bool waits = waits_or_polls(event->kind);
    if (event->on_gpu || reaches_gpu(event) ||
        (waits && (double)event->ns > SHORT_WAIT_NS * event->count))
        *(int64_t *)end_ns = MAX(*(int64_t *)end_ns, event->end_ns);
}

// A framework also waits when it shuts down, long after its work.
static int64_t with_prompt_waits(const Calls *calls, int64_t end_ns)
{
    for (size_t i = first_call_from(calls, end_ns);
         i < calls->count && (double)(calls->items[i]->start_ns - end_ns) < LEAST_PAUSE_NS; i++)
        end_ns =
            waits_or_polls(calls->items[i]->kind) ? MAX(calls->items[i]->end_ns, end_ns) : end_ns;
    return end_ns;
}

static void note_call(Event *event, void *end_ns)
{
    if (is_call(event) && !only_cleans_up(event->kind))
        *(int64_t *)end_ns = MAX(*(int64_t *)end_ns, event->end_ns);
}

static int64_t end_of_work(const ProcessAnalysis *process)
{
    const Process *source = process->process;
    int64_t end_ns = source->start_ns;
    visit_events(source, note_work, &end_ns);
    if (end_ns == source->start_ns)
        visit_events(source, note_call, &end_ns);
    end_ns = with_prompt_waits(&process->calls, end_ns);
    return process->trace->can.has_end ? MIN(end_ns, source->end_ns) : source->end_ns;
}

static void place_loops(Placer *placer, const Loops *loops)
{
    ProcessAnalysis *process = placer->process;
    const Process *source = process->process;
    size_t first_loop = process->end_phase;
    FOR_EACH (const Loop, loop, loops)
        add_phase(process, PHASE_LOOP, *loop);
    for (size_t i = first_loop; i < process->end_phase; i++)
        learn_loop(placer, (uint16_t)i);
    for (size_t i = 0; i < source->windows.count; i++)
        if (source->windows.items[i].is_totalled &&
            window_interval(source, i).end_ns > process->steady.start_ns)
            place_window(placer, &source->windows.items[i], window_interval(source, i));
    place_marks(placer);
}

bool find_phases(ProcessAnalysis *process, const char *step)
{
    const Process *source = process->process;
    Placer placer = {.process = process};
    Loops loops = find_loops(process, step);
    bool has_step = loops.count > 0;
    process->steady.end_ns = end_of_work(process);
    int64_t settled_ns = find_start_up(process, &loops);
    process->steady.start_ns = MAX(settled_ns, source->start_ns);
    process->first_phase = add_phase(process, PHASE_START_UP, (Loop){0});
    placer.irregular = add_phase(process, PHASE_IRREGULAR, (Loop){0});
    placer.idle = add_phase(process, PHASE_IDLE, (Loop){0});
    uint16_t tail = add_phase(process, PHASE_IDLE, (Loop){0});
    phases_of(process)[tail].is_tail = true;
    set_boundary(process, source->start_ns, (uint16_t)process->first_phase);
    place_loops(&placer, &loops);
    if (process->steady.end_ns < source->end_ns)
        set_boundary(process, process->steady.end_ns, tail);
    for (size_t i = tail + 1U; i < process->end_phase; i++)
        cut_out_lone_pause(&placer, (uint16_t)i);
    measure_phases(&placer);
    FOR_EACH_PHASE (phase, process) {
        process->steady_ns += is_steady_phase(phase) ? phase->ns : 0;
        if (phase->kind == PHASE_LOOP)
            time_steps(process, &phase->loop);
    }
    free(loops.items);
    free(placer.marks.items);
    index_free(&placer.owners);
    return has_step || !step;
}
