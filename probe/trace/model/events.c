#include "trace/model/trace.h"

#include "trace/model/thresholds.h"

uint64_t token_of(const Event *call)
{
    return hash_word(hash_word(call->function, call->kind),
                     (uint64_t)call->kernel << 32 | call->stack);
}

uint64_t call_site_key(const Event *call)
{
    return hash_word(call->function, call->stack);
}

uint64_t token_of_recurrence(const Recurrence *recurrence)
{
    return token_of(&(Event){.kernel = recurrence->kernel,
                             .stack = recurrence->stack,
                             .function = recurrence->function,
                             .kind = recurrence->kind});
}

// Allocators poll and make events at moments of their own, which would hide a step that is regular.
// So would queries, which have a stack only when they happen to be slow.
bool marks_steps(const Event *call)
{
    return is_call(call) && !(call->flags & FLAG_IN_GRAPH) &&
           (gives_work(call->kind) || is_wait(call->kind) ||
            (call->kind == CALL_POLL && call->flags & FLAG_COUNTS_AS_WAIT) ||
            (call->kind == CALL_ALLOCATE && call->bytes));
}

bool reaches_gpu(const Event *call)
{
    return !call->on_gpu && gives_work(call->kind) && !(call->flags & FLAG_IN_GRAPH) &&
           !status_is_failure(call->status);
}

bool counts_as(const Event *call, Counted kind)
{
    if (!is_call(call) || call->status != 0 || call->flags & FLAG_IN_GRAPH)
        return false;
    switch (kind) {
    case COUNT_LAUNCHES:
        return is_launch(call->kind);
    case COUNT_WAITS:
        return call->flags & FLAG_COUNTS_AS_WAIT;
    case COUNT_COPIES:
        return gives_work(call->kind) && !is_launch(call->kind);
    default:
        return call->kind == CALL_ALLOCATE;
    }
}

bool launches_block(const Trace *trace, const Event *call)
{
    const json_t *variables = process_of(trace, call)->variables;
    return is_launch(call->kind) && json_object_size(variables) > 0 &&
           same_text(json_string_value(json_object_get(variables, "CUDA_LAUNCH_BLOCKING")), "1");
}

static bool copy_waits(const Trace *trace, const Event *call)
{
    if (call->kind == CALL_COPY_ON_DEVICE)
        return false;
    return !has_trait(trace, call, RETURNS_EARLY) ||
           (call->flags & FLAG_PAGEABLE &&
            (call->kind == CALL_COPY_TO_HOST || call->bytes / call->count > LARGEST_QUEUED_UPLOAD));
}

bool synchronises_implicitly(const Trace *trace, const Event *call)
{
    if (call->flags & FLAG_IN_GRAPH || status_is_failure(call->status))
        return false;
    if (call->kind == CALL_FREE)
        return has_trait(trace, call, AWAITS_GPU);
    return is_copy(call->kind) ? copy_waits(trace, call) : launches_block(trace, call);
}

bool is_slow_query(const Event *call)
{
    return call->kind == CALL_QUERY && (double)call->ns >= SLOW_QUERY_NS * call->count;
}

unsigned size_class_of(const Event *call)
{
    unsigned octave = 0;
    // Up to 4 KiB the size makes no difference.
    for (uint64_t pages = call->bytes ? call->bytes / call->count / 4096 : 0; pages; pages /= 2)
        octave++;
    return octave;
}
