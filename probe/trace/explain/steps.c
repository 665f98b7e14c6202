// Finds one loop after the other, each in the calls that the earlier ones have left.
#include "trace/explain/steps.h"

#include "os/files.h"

#include <string.h>

enum { MOST_LOOPS = 6, MOST_SEARCHES = 16 };
// The steps that PyTorch's profiler marks are the user's own.
#define PROFILER_STEP "ProfilerStep"

void describe_step(const ProcessAnalysis *process, Step *step)
{
    const Account *accounts = process->analysis->accounts;
    Interval active = {0};
    step->net_ns = step->time.end_ns - step->time.start_ns -
                   covered_ns(&process->tracing, step->time) -
                   covered_ns(&process->excluded, step->time);
    step->launches = step->waits = step->untimed_launches = 0;
    Calls listed = calls_in(process, step->time);
    FOR_EACH (Event *const, at, &listed) {
        const Event *call = *at;
        step->is_cold = step->is_cold || is_cold_call(process->trace, call);
        if (accounts[call->thread].lane != step->lane || !marks_steps(call))
            continue;
        bool is_first = active.end_ns == 0;
        step->has_gpu_times = (is_first || step->has_gpu_times) && call->flags & FLAG_UNDER_CUPTI;
        step->launches += counts_as(call, COUNT_LAUNCHES);
        step->untimed_launches += (call->flags & FLAG_UNTIMED) != 0;
        step->waits += counts_as(call, COUNT_WAITS);
        active = (Interval){is_first ? call->start_ns : active.start_ns, call->end_ns};
    }
    step->active_ns = active.end_ns - active.start_ns;
}

// ---- From an anchor to steps

typedef struct {
    const ProcessAnalysis *process;
    const Item *items;
    Candidate anchor;
    uint32_t lead_in;   // the calls of a step before its anchor
    uint32_t *in_steps; // by token: how often the ordinary intervals have it
} Cutter;

static uint32_t interval_after(const Cutter *cutter, size_t at)
{
    const uint32_t *pair = &cutter->anchor.positions[at];
    return at + 1 < cutter->anchor.count &&
                   cutter->items[pair[0]].runs == cutter->items[pair[1]].runs
               ? pair[1] - pair[0]
               : 0;
}

// Where a loop begins, the calls before its first anchor are those before any other.
static uint32_t find_lead_in(const Cutter *cutter)
{
    size_t at = 0;
    while (at + 2 < cutter->anchor.count && interval_after(cutter, at) == 0)
        at++;
    const Item *first = &cutter->items[cutter->anchor.positions[at]];
    const Item *second = first + interval_after(cutter, at);
    uint32_t count = 0;
    while (first + count + 1 < second && !(first - count)->starts_run &&
           first - count > cutter->items &&
           (first - count - 1)->token == (second - count - 1)->token)
        count++;
    return MIN(count, cutter->anchor.length - 1);
}

// Steps differ in length, so the start is counted from the nearer anchor.
static size_t start_of_step(const Cutter *cutter, size_t at)
{
    size_t position = cutter->anchor.positions[at];
    uint32_t before = at > 0 ? interval_after(cutter, at - 1) : 0;
    bool follows_step = before > 0 && before <= LONG_STEP_FACTOR * cutter->anchor.length;
    if (follows_step && 2 * cutter->lead_in > cutter->anchor.length)
        return MIN(position - before + cutter->anchor.length - cutter->lead_in, position);
    size_t start = position;
    while (position - start < cutter->lead_in && start > 0 && !cutter->items[start].starts_run &&
           cutter->in_steps[cutter->items[start - 1].token] &&
           cutter->items[start - 1].token != cutter->items[position].token)
        start--;
    return start;
}

// For a step after which the loop stops.
static size_t end_of_last_step(const Cutter *cutter, size_t at)
{
    size_t position = cutter->anchor.positions[at];
    size_t end = position + 1;
    while (end - position < cutter->anchor.length - cutter->lead_in &&
           !cutter->items[end].starts_run && cutter->in_steps[cutter->items[end].token])
        end++;
    return end;
}

// Without a line, an anchor may be a kernel that some steps launch once more.
static bool is_spurious(const Cutter *cutter, size_t at)
{
    const Event *call = cutter->items[cutter->anchor.positions[at]].call;
    uint32_t before = at > 0 ? interval_after(cutter, at - 1) : 0;
    uint32_t after = interval_after(cutter, at);
    bool has_line =
        call->stack && cutter->process->trace->frames.items[call->stack].kind <= FRAME_PYTHON;
    bool is_among_short = after && interval_after(cutter, at + 1) && at > 1 &&
                          interval_after(cutter, at + 1) + interval_after(cutter, at - 2) <
                              cutter->anchor.length * 3 / 2;
    return is_launch(call->kind) && !has_line && before && after &&
           before + after < cutter->anchor.length * 3 / 2 && before < cutter->anchor.length &&
           after < cutter->anchor.length && !is_among_short;
}

static void cut_into_steps(const Cutter *cutter, Loop *loop)
{
    const Item *items = cutter->items;
    for (size_t at = 0, last_end = SIZE_MAX; at < cutter->anchor.count; at++) {
        size_t start = start_of_step(cutter, at);
        start = last_end != SIZE_MAX && start < last_end ? last_end : start;
        at += at + 1 < cutter->anchor.count && is_spurious(cutter, at + 1);
        uint32_t length = interval_after(cutter, at);
        bool goes_on = length > 0 && length <= LONG_STEP_FACTOR * cutter->anchor.length;
        size_t end =
            MAX(goes_on ? start_of_step(cutter, at + 1) : end_of_last_step(cutter, at), start + 1);
        bool follows_step = start == last_end && !items[start].starts_run;
        bool is_cut = (items[start].starts_run && items[start].call->segment > 0) ||
                      (items[end].starts_run && end - start < cutter->anchor.length);
        Step *step = LIST_ADD(&loop->steps);
        *step = (Step){{follows_step ? items[start - 1].call->end_ns : items[start].call->start_ns,
                        items[end - 1].call->end_ns},
                       .thread = items[start].call->thread,
                       .lane = items[start].lane,
                       .is_whole = !is_cut};
        step->time.end_ns = MAX(step->time.end_ns, step->time.start_ns);
        last_end = end;
    }
}

static void finish_loop(const ProcessAnalysis *process, Loop *loop)
{
    Index lanes = {0};
    SORT_BY(&loop->steps, compare_intervals);
    FOR_EACH (Step, step, &loop->steps) {
        describe_step(process, step);
        loop->lanes += index_add(&lanes, step->lane, 1) == LEAST_REPEATS;
    }
    loop->lanes = MAX(loop->lanes, 1);
    loop->count = loop->steps.count;
    index_free(&lanes);
}

// It bars the tokens of the loop's inner loops, which a step that is too long has too.
static Loop loop_of(const ProcessAnalysis *process, const Sequence *sequence, Candidate anchor,
                    bool *barred)
{
    Cutter cutter = {process, sequence->items.items, anchor,
                     .in_steps = allocate(sequence->token_count, sizeof(uint32_t))};
    const Item *first = &cutter.items[anchor.positions[0]];
    Loop loop = {token_of(first->call), .is_complete = is_complete(&anchor)};
    for (size_t at = 0; at < anchor.count; at++) {
        uint32_t length = interval_after(&cutter, at);
        for (uint32_t i = 0; i < length && length <= LONG_STEP_FACTOR * anchor.length; i++)
            cutter.in_steps[cutter.items[anchor.positions[at] + i].token]++;
    }
    for (uint32_t token = 0; token < sequence->token_count; token++)
        barred[token] = barred[token] || cutter.in_steps[token] > anchor.count * 3 / 2;
    barred[first->token] = true;
    cutter.lead_in = find_lead_in(&cutter);
    cut_into_steps(&cutter, &loop);
    finish_loop(process, &loop);
    free(cutter.in_steps);
    return loop;
}

// ---- The steps that the user names

static bool is_at_line(const Trace *trace, uint32_t stack, const char *file, long line)
{
    for (; stack; stack = trace->frames.items[stack].parent) {
        const Frame *frame = &trace->frames.items[stack];
        if (frame->line == line && frame->file &&
            same_text(file_name(frame->file), file_name(file)))
            return true;
    }
    return false;
}

// False if `step` is no FILE:LINE.
static bool bar_other_lines(const Sequence *sequence, const char *step, bool *barred)
{
    const char *colon = strrchr(step, ':');
    char *end = NULL;
    long line = colon ? strtol(colon + 1, &end, 10) : 0;
    if (line <= 0 || *end)
        return false;
    char *file = format_string("%.*s", (int)(colon - step), step);
    bool *is_seen = allocate(sequence->token_count, sizeof *is_seen);
    FOR_EACH (const Item, item, &sequence->items) {
        if (!is_seen[item->token])
            barred[item->token] = !is_at_line(sequence->trace, item->call->stack, file, line);
        is_seen[item->token] = true;
    }
    free(is_seen);
    free(file);
    return true;
}

static void add_range(const ProcessAnalysis *process, const Event *range, Loop *loop)
{
    Step step = {{range->start_ns, range->end_ns},
                 .thread = range->thread,
                 .lane = process->analysis->accounts[range->thread].lane};
    size_t first = first_call_from(&process->calls, range->start_ns);
    step.is_whole =
        clip_interval(&step.time, (Interval){process->process->start_ns, process->process->end_ns});
    if (!step.is_whole || first == process->calls.count ||
        process->calls.items[first]->start_ns >= step.time.end_ns)
        return;
    loop->anchor = token_of(range);
    *LIST_ADD(&loop->steps) = step;
}

// A range within another of the same name is no further step.
static Loop loop_of_ranges(const ProcessAnalysis *process, const char *name)
{
    Loop loop = {.is_complete = true};
    FOR_EACH (const Window, window, &process->process->windows)
        FOR_EACH (const Event, event, &window->events)
            if (event->kind == CALL_RANGE && !event->on_gpu &&
                is_range_named(process->trace->frames.items[event->stack].function, name))
                add_range(process, event, &loop);
    SORT_BY(&loop.steps, compare_intervals);
    size_t kept = 0;
    FOR_EACH (const Step, step, &loop.steps) {
        const Step *before = kept ? &loop.steps.items[kept - 1] : NULL;
        if (!before || before->lane != step->lane || before->time.end_ns < step->time.end_ns)
            loop.steps.items[kept++] = *step;
    }
    loop.steps.count = kept;
    finish_loop(process, &loop);
    return loop;
}

// ---- All loops

static bool lies_within(const Loop *inner, const Loop *outer)
{
    return inner->steps.items && outer->steps.items &&
           inner->steps.items[0].time.start_ns > outer->steps.items[0].time.start_ns &&
           inner->steps.items[0].time.start_ns <
               outer->steps.items[outer->steps.count - 1].time.start_ns;
}

// What interrupts a loop has loops of its own, as over a checkpoint's tensors, which are no steps.
static bool is_worth_keeping(const Loop *loop, const Candidate *anchor, const Loops *earlier)
{
    bool interrupts = false;
    FOR_EACH (const Loop, other, earlier)
        interrupts = interrupts || lies_within(loop, other);
    return earlier->count == 0 ||
           (anchor->launches > 0 &&
            (loop->is_complete || (!interrupts && loop->count >= FEW_STEPS)));
}

static void remove_loop(Sequence *sequence, const Loop *loop)
{
    Intervals steps = {0};
    FOR_EACH (const Step, step, &loop->steps)
        *LIST_ADD(&steps) =
            (Interval){step->time.start_ns, MAX(step->time.end_ns, step->time.start_ns + 1)};
    merge_intervals(&steps);
    remove_from_sequence(sequence, &steps);
    free(steps.items);
}

static void search_loops(const ProcessAnalysis *process, Sequence *sequence, const char *step,
                         Loops *loops)
{
    bool *barred = allocate(sequence->token_count, sizeof *barred);
    Candidate anchor;
    bool searches = !step || bar_other_lines(sequence, step, barred);
    for (int i = 0; searches && i < MOST_SEARCHES && loops->count < MOST_LOOPS &&
                    choose_anchor(sequence, barred, step != NULL, &anchor);
         i++) {
        Loop loop = loop_of(process, sequence, anchor, barred);
        remove_loop(sequence, &loop);
        if (is_worth_keeping(&loop, &anchor, loops))
            *LIST_ADD(loops) = loop;
        else
            free(loop.steps.items);
        free((void *)anchor.positions);
    }
    free(barred);
}

Loops find_loops(const ProcessAnalysis *process, const char *step)
{
    Loops loops = {0};
    Sequence sequence = read_sequence(process);
    Loop marked = loop_of_ranges(process, step ? step : PROFILER_STEP);
    if (marked.count >= (step ? 1 : 2)) {
        *LIST_ADD(&loops) = marked;
    } else {
        free(marked.steps.items);
        search_loops(process, &sequence, step, &loops);
        if (!step)
            split_regimes(&loops);
    }
    free(sequence.items.items);
    return loops;
}
