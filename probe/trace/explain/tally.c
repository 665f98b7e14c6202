// Adds up the calls in classes, which should cost the same, and in groups.
#include "trace/explain/analysis.h"

// Beyond these, new classes are of any size, and new groups have neither stack nor kernel.
enum { MOST_CLASSES = 2048, MOST_GROUPS = 200000 };

Part part_of(CallKind kind)
{
    static const Part parts[] = {[CALL_INIT] = PART_INIT,
                                 [CALL_CONTEXT] = PART_CONTEXT,
                                 [CALL_LOAD] = PART_LOADING,
                                 [CALL_LOOKUP] = PART_LOADING,
                                 [CALL_JIT] = PART_JIT,
                                 [CALL_LAUNCH] = PART_LAUNCHING,
                                 [CALL_GRAPH_LAUNCH] = PART_LAUNCHING,
                                 [CALL_WAIT] = PART_WAITING,
                                 [CALL_WAIT_EVENT] = PART_WAITING,
                                 [CALL_POLL] = PART_WAITING,
                                 [CALL_ALLOCATE] = PART_ALLOCATING,
                                 [CALL_FREE] = PART_ALLOCATING,
                                 [CALL_STREAM_END] = PART_ALLOCATING,
                                 [CALL_QUERY] = PART_QUERIES,
                                 [CALL_TRACER] = PART_TRACING};
    if (kind == CALL_INIT || (kind < COUNT_OF(parts) && parts[kind]))
        return parts[kind];
    return gives_work(kind) ? PART_COPYING : PART_OTHER;
}

bool only_cleans_up(CallKind kind)
{
    return kind == CALL_UNLOAD || kind == CALL_CONTEXT_END || kind == CALL_TRACER;
}

bool may_have_waited(const Trace *trace, const Event *call)
{
    // Copies, frees and synchronous memsets can wait for earlier work. Any work can wait for room
    // in the queue.
    bool can_wait = call->kind == CALL_MEMSET ? !has_trait(trace, call, RETURNS_EARLY)
                                              : (part_of(call->kind) == PART_COPYING &&
                                                 call->kind != CALL_COPY_ON_DEVICE) ||
                                                    call->kind == CALL_FREE;
    return call->flags & FLAG_FIRST_USE || (can_wait && call->flags & FLAG_GPU_HAD_WORK) ||
           ((gives_work(call->kind) || call->kind == CALL_ORDER) && call->flags & FLAG_DEEP_QUEUE);
}

typedef struct {
    Analysis *analysis;
    Index classes, groups;
    int64_t *last_ends_ns; // by thread
    uint64_t random_state;
} Tally;

static uint32_t class_for(Tally *tally, const Event *call)
{
    Analysis *analysis = tally->analysis;
    CallSort sort = {call->kind, call->flags & FLAG_PAGEABLE, call->flags & FLAG_IN_GRAPH,
                     status_is_failure(call->status) && is_copy(call->kind)};
    uint64_t key = (uint64_t)call->function << 32 | (uint64_t)call->kind << 16 |
                   (uint64_t)sort.has_failed << 11 | (uint64_t)sort.is_pageable << 10 |
                   (uint64_t)sort.is_captured << 9 | (uint64_t)is_slow_query(call) << 8;
    uint64_t at = 0;
    if (index_find(&tally->classes, key | size_class_of(call), &at))
        return (uint32_t)at;
    key |= analysis->classes.count < MOST_CLASSES ? size_class_of(call) : 0;
    if (!index_find(&tally->classes, key, &at) && analysis->classes.count < UINT16_MAX) {
        at = analysis->classes.count;
        index_set(&tally->classes, key, at);
        *LIST_ADD(&analysis->classes) =
            (CallClass){sort, call->function, .is_slow_query = is_slow_query(call)};
    }
    return (uint32_t)at;
}

static uint32_t group_for(Tally *tally, Event call, uint32_t call_class)
{
    Analysis *analysis = tally->analysis;
    uint64_t at = 0;
    int32_t failure = status_is_failure(call.status) ? call.status : 0;
    uint64_t coarse =
        hash_word(hash_word((uint64_t)call.thread << 32 | call_class,
                            (uint64_t)call.phase << 32 | (uint64_t)call.gpu << 16 | call.flags),
                  (uint32_t)failure);
    uint64_t key = hash_word(coarse, (uint64_t)call.kernel << 32 | call.stack);
    if (analysis->groups.count >= MOST_GROUPS && !index_find(&tally->groups, key, &at)) {
        call.kernel = call.stack = 0;
        key = hash_word(coarse, 0);
    }
    if (!index_find(&tally->groups, key, &at)) {
        call.group = (uint32_t)(at = analysis->groups.count);
        index_set(&tally->groups, key, at);
        *LIST_ADD(&analysis->groups) =
            (CallGroup){call, call_class, .last_start_ns = call.start_ns};
    }
    return (uint32_t)at;
}

static void add_call(Tally *tally, Event *call, uint64_t events, int64_t dispatch_ns)
{
    Analysis *analysis = tally->analysis;
    uint32_t position = class_for(tally, call);
    CallClass *call_class = &analysis->classes.items[position];
    call_class->count += call->count;
    call_class->bytes += call->bytes;
    call_class->total_ns += call->ns;
    call_class->steady_ns +=
        is_steady(analysis, call) && !only_cleans_up(call->kind) ? call->ns : 0;
    bool runs_freely =
        !may_have_waited(tally->analysis->trace, call) && !status_is_failure(call->status);
    call_class->free_count += runs_freely ? call->count : 0;
    if (runs_freely && call->count == 1 && !(call->flags & FLAG_UNTIMED))
        reservoir_add(&call_class->free_running[(call->flags & FLAG_UNDER_CUPTI) != 0],
                      (double)call->ns, &tally->random_state);
    call->group = group_for(tally, *call, position);
    CallGroup *group = &analysis->groups.items[call->group];
    group->count += call->count;
    group->events += events;
    group->bytes += call->bytes;
    group->total_ns += call->ns;
    group->dispatch_ns += dispatch_ns;
    group->last_start_ns = MAX(group->last_start_ns, call->end_ns - call->ns / call->count);
}

static void tally_window(Tally *tally, const Window *window)
{
    FOR_EACH (Event, call, &window->events) {
        if (!is_call(call))
            continue;
        int64_t gap_ns = call->start_ns - tally->last_ends_ns[call->thread];
        tally->last_ends_ns[call->thread] = call->end_ns;
        add_call(tally, call, 1, gap_ns > 0 && (double)gap_ns < LONGEST_DISPATCH_NS ? gap_ns : 0);
    }
    FOR_EACH (Total, total, &window->totals)
        if (is_call(&total->sum))
            add_call(tally, &total->sum, total->events, total->dispatch_ns);
}

void tally_calls(Analysis *analysis)
{
    Tally tally = {analysis,
                   .last_ends_ns = allocate(analysis->trace->threads.count, sizeof(int64_t))};
    FOR_EACH (ProcessAnalysis, process, &analysis->processes) {
        process->first_group = analysis->groups.count;
        FOR_EACH (const Window, window, &process->process->windows)
            tally_window(&tally, window);
        process->end_group = analysis->groups.count;
    }
    // The groups of each process are then a range of an array that exists.
    if (analysis->groups.count == 0)
        analysis->groups.items = allocate(1, sizeof(CallGroup));
    index_free(&tally.classes);
    index_free(&tally.groups);
    free(tally.last_ends_ns);
}
