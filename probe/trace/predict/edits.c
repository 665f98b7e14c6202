// What several remedies do to operations.
#include "trace/predict/remedies.h"

#include <math.h>

static bool continues(const Edit *edit, size_t place)
{
    const Operation *operation = operation_at(edit, place);
    const Operation *before = operation_at(edit, place - 1);
    return operation->call->thread == before->call->thread &&
           operation->call->segment == before->call->segment;
}

bool next_run(const Edit *edit, RoleOf role_of, Run *run)
{
    size_t at = run->end;
    while (at < edit->count && !(operation_at(edit, at)->is_timed &&
                                 role_of(operation_at(edit, at), NULL) == RUN_MEMBER))
        at++;
    if (at == edit->count)
        return false;
    *run = (Run){at, at + 1, 1};
    for (at++; at < edit->count && continues(edit, at) && operation_at(edit, at)->is_timed; at++) {
        Role role = role_of(operation_at(edit, at), operation_at(edit, run->from));
        if (role == RUN_ENDS)
            break;
        if (role == RUN_MEMBER)
            *run = (Run){run->from, at + 1, run->members + 1};
    }
    return true;
}

void remove_call(Operation *operation)
{
    operation->own_ns = operation->unexplained_ns = 0;
    operation->waits = WAITS_NOT;
    operation->queues = false;
    operation->is_removed = operation->is_changed = true;
}

bool is_slight(const Operation *operation)
{
    return !operation->queues && !operation->waits && operation->own_ns < SLIGHT_CALL_NS &&
           !(operation->call->flags & FLAG_IN_GRAPH);
}

// Long gaps are the framework's only where it evidently takes most of the time.
static double longest_dispatch_ns(const Edit *edit, const Run *run)
{
    double slowing = 1 / (1 - edit->trace->profiler_share);
    double short_ns = 0;
    double long_ns = 0;
    for (size_t at = run->from + 1; at < run->end; at++) {
        double gap_ns = operation_at(edit, at)->gap_ns;
        if (gap_ns < slowing * LONG_DISPATCH_NS)
            *(gap_ns < slowing * LONGEST_DISPATCH_NS ? &short_ns : &long_ns) += gap_ns;
    }
    bool long_ones_go =
        edit->has_framework && (long_ns < short_ns || edit->outlook == OUTLOOK_MOST);
    return slowing * (long_ones_go ? LONG_DISPATCH_NS : LONGEST_DISPATCH_NS);
}

// At the least, the user's own Python between a framework's launches must still run.
void shorten_gaps(const Edit *edit, const Run *run)
{
    bool dispatch_goes = edit->has_framework || edit->outlook == OUTLOOK_MOST;
    double longest_ns = dispatch_goes ? longest_dispatch_ns(edit, run) : LOOP_GAP_NS;
    double kept = edit->has_framework && edit->outlook == OUTLOOK_LEAST ? edit->own_share : 0;
    for (size_t at = run->from + 1; at < run->end; at++) {
        Operation *operation = operation_at(edit, at);
        if (operation->gap_ns < longest_ns)
            operation->gap_ns *= (float)kept;
    }
}

uint32_t next_of_thread(const Edit *edit, size_t place)
{
    for (size_t at = place + 1; at < edit->count && continues(edit, at); at++) {
        const Event *call = operation_at(edit, at)->call;
        if (call->kind != CALL_TRACER && !has_trait(edit->trace, call, RECORDS_EVENT) &&
            (call->kind != CALL_QUERY || has_trait(edit->trace, call, READS_EVENT_TIME)))
            return edit->by_thread[at];
    }
    return NO_OPERATION;
}

double transfer_ns(const Edit *edit, const Operation *copy)
{
    const CallClass *cost = &edit->process->analysis->classes.items[copy->call_class];
    double byte_ns = cost->pinned_byte_ns > 0
                         ? cost->pinned_byte_ns
                         : edit->machine->byte_ns[copy->kind == CALL_COPY_TO_HOST][0];
    return copy->work_time && !(copy->call->flags & FLAG_PAGEABLE)
               ? copy->work_ns
               : (double)copy->call->bytes * byte_ns;
}

void make_copy_asynchronous(const Edit *edit, Operation *copy)
{
    copy->work_ns = (float)transfer_ns(edit, copy);
    copy->own_ns = (float)fmin(copy->own_ns, edit->machine->copy_issue_ns);
    // Between a kernel and the copy engine the GPU takes about as long as a wait does.
    if (copy > edit->operations && copy[-1].kind != copy->kind)
        copy->spacing_ns = (float)edit->machine->latency_ns;
    copy->waits = WAITS_NOT;
    copy->queues = copy->is_changed = copy->is_cause = true;
}

bool is_in_loop(const Edit *edit, const Operation *operation)
{
    return operation->is_timed && !operation->is_removed &&
           edit->process->analysis->classes.items[operation->call_class].count >= LEAST_REPEATS;
}
