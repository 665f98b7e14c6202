// The host goes on where it now waits for the GPU: at a wait, a synchronous copy or a launch that
// blocks. Or it no longer times kernels against each other, and waits for none of those.
#include "trace/predict/remedies.h"

#include <string.h>

typedef enum { INNER_WAITS, IDLE_WAITS, ALL_WAITS } Choice;

// Other remedies have frees, pools, and large copies of pageable memory.
static bool can_go(const Edit *edit, const Operation *operation)
{
    bool is_staged = operation->call->flags & FLAG_PAGEABLE &&
                     operation->call->bytes > SMALL_COPY_BYTES && !operation->is_changed;
    bool shrinks_pool =
        operation->may_shrink_pool &&
        MAX(operation->own_ns, operation->latency_ns) > POOL_FACTOR * edit->machine->latency_ns;
    return operation->waits && !shrinks_pool && part_of(operation->kind) != PART_ALLOCATING &&
           operation->kind != CALL_TRACER && operation->kind != CALL_COPY_OTHER && !is_staged &&
           is_in_loop(edit, operation) &&
           !is_in_waiting_library(edit->trace, edit->obstacles, operation->call);
}

// A wait brings the host data if it is a copy to the host, or the first wait after one.
static bool *choose_waits(const Edit *edit, Choice choice)
{
    bool *chosen = allocate(edit->count, sizeof *chosen);
    bool has_download = false;
    for (size_t at = 0; at < edit->count; at++) {
        const Operation *operation = operation_at(edit, at);
        has_download =
            has_download || (operation->kind == CALL_COPY_TO_HOST && !operation->is_removed);
        chosen[at] = can_go(edit, operation) && (choice == ALL_WAITS || !has_download);
        has_download = has_download && !operation->waits;
    }
    return chosen;
}

// Leaves out the sites that wait at most half as often as another, such as the end of a step.
static void keep_outer_waits(const Edit *edit, bool *chosen)
{
    Index counts = {0};
    uint64_t most = 0;
    for (size_t at = 0; at < edit->count; at++) {
        uint64_t count =
            chosen[at] ? index_add(&counts, call_site_key(operation_at(edit, at)->call), 1) : 0;
        most = MAX(most, count);
    }
    for (size_t at = 0; at < edit->count; at++) {
        uint64_t count = 0;
        chosen[at] = chosen[at] &&
                     index_find(&counts, call_site_key(operation_at(edit, at)->call), &count) &&
                     2 * count > most;
    }
    index_free(&counts);
}

// ---- avoid-autotuning

// From the record of an event before some launches to the reading of the time after them; an empty
// run if the wait at `place` is for no such measurement.
static Run measurement_at(const Edit *edit, size_t place)
{
    enum { MOST_CALLS = 256 };
    uint32_t next =
        is_wait(operation_at(edit, place)->kind) ? next_of_thread(edit, place) : NO_OPERATION;
    Run run = {place, place + 1, 0};
    if (next == NO_OPERATION ||
        !has_trait(edit->trace, edit->operations[next].call, READS_EVENT_TIME))
        return run;
    for (size_t records = 0; records < 2 && run.from > 0 && place - run.from < MOST_CALLS;) {
        const Operation *before = operation_at(edit, --run.from);
        records += has_trait(edit->trace, before->call, RECORDS_EVENT);
        run.members += before->kind == CALL_LAUNCH;
    }
    return run;
}

// A search times several kernels at one place, and most of them run nowhere else. A program that
// only times its own kernels has few launches outside its measurements.
static bool *find_searches(const Edit *edit)
{
    bool *is_timed = allocate(edit->count, sizeof *is_timed);
    Index untimed = {0};
    Index timed = {0};
    size_t only_timed = 0;
    for (size_t at = 0; at < edit->count; at++) {
        Run run = operation_at(edit, at)->is_timed ? measurement_at(edit, at) : (Run){0};
        for (size_t i = run.from; i < run.end && run.members > 0; i++)
            is_timed[i] = true;
    }
    for (int counts = 0; counts < 2; counts++)
        for (size_t at = 0; at < edit->count; at++) {
            const Operation *call = operation_at(edit, at);
            if (call->kind != CALL_LAUNCH || !call->is_timed || is_timed[at] != counts)
                continue;
            bool is_first = index_add(counts ? &timed : &untimed, call->call->kernel, 1) == 1;
            uint64_t unused = 0;
            only_timed += counts && is_first && !index_find(&untimed, call->call->kernel, &unused);
        }
    if (only_timed < LEAST_REPEATS || untimed.count == 0 || 2 * only_timed < timed.count)
        memset(is_timed, 0, edit->count * sizeof *is_timed);
    index_free(&untimed);
    index_free(&timed);
    return is_timed;
}

// The search's workspace goes with it.
void avoid_autotuning(Edit *edit)
{
    bool *is_search = find_searches(edit);
    bool has_searched = false;
    for (size_t at = 0; at < edit->count; at++) {
        Operation *call = operation_at(edit, at);
        bool is_workspace = part_of(call->kind) == PART_ALLOCATING && call->is_timed &&
                            (has_searched || (at + 1 < edit->count && is_search[at + 1]));
        has_searched = is_search[at] || (has_searched && !gives_work(call->kind));
        if (!is_search[at] && !is_workspace)
            continue;
        call->is_cause = call->kind == CALL_LAUNCH;
        call->gap_ns = call->gap_ns < LONG_DISPATCH_NS ? 0 : call->gap_ns;
        remove_call(call);
    }
    free(is_search);
}

// ---- drop-wait

// A loop that depends on a result still reads it every few steps.
static void keep_some_reads(const Edit *edit, bool *chosen)
{
    const Analysis *analysis = edit->process->analysis;
    bool *is_idle = choose_waits(edit, IDLE_WAITS);
    Index all = {0};
    Index seen = {0};
    FOR_EACH_GROUP (group, edit->process)
        if (is_steady(analysis, &group->first))
            index_add(&all, call_site_key(&group->first), group->count);
    for (size_t at = 0; at < edit->count; at++) {
        const Event *wait = operation_at(edit, at)->call;
        if (!chosen[at] || is_idle[at])
            continue;
        uint64_t steps = MAX(phase_of(analysis, wait)->loop.count, 1);
        uint64_t in_a_step = MAX(index_add(&all, call_site_key(wait), 0) / steps, 1);
        chosen[at] = index_add(&seen, call_site_key(wait), 1) % (FEW_STEPS * in_a_step) != 0;
    }
    index_free(&all);
    index_free(&seen);
    free(is_idle);
}

static void drop_waits(Edit *edit, Choice choice)
{
    bool *chosen = choose_waits(edit, choice);
    bool *is_search = find_searches(edit);
    for (size_t at = 0; at < edit->count; at++)
        chosen[at] = chosen[at] && !is_search[at];
    free(is_search);
    if (choice == INNER_WAITS)
        keep_outer_waits(edit, chosen);
    for (size_t at = 0; at < edit->count; at++)
        operation_at(edit, at)->is_cause |= chosen[at];
    if (choice == ALL_WAITS && edit->outlook != OUTLOOK_MOST)
        keep_some_reads(edit, chosen);
    for (size_t at = 0; at < edit->count; at++) {
        Operation *wait = operation_at(edit, at);
        if (!chosen[at])
            continue;
        if (is_copy(wait->kind))
            make_copy_asynchronous(edit, wait);
        else if (!wait->queues)
            remove_call(wait);
        wait->waits = WAITS_NOT;
        wait->is_changed = true;
    }
    free(chosen);
}

void drop_inner_waits(Edit *edit)
{
    drop_waits(edit, INNER_WAITS);
}

void drop_idle_waits(Edit *edit)
{
    drop_waits(edit, IDLE_WAITS);
}

void drop_all_waits(Edit *edit)
{
    drop_waits(edit, ALL_WAITS);
}
