// The remedies for copies: fewer, from pinned memory, none at all, or not behind a large one.
#include "trace/predict/remedies.h"

#include <math.h>

enum { MOST_BATCHED = 1024 };

// ---- batch-copies

static bool is_small_copy(const Operation *operation)
{
    return (crosses_link(operation->kind) || operation->kind == CALL_COPY_ON_DEVICE) &&
           (operation->queues || operation->waits) && operation->call->bytes > 0 &&
           operation->call->bytes <= SMALL_COPY_BYTES;
}

// A framework waits after each copy.
static Role role_in_batch(const Operation *operation, const Operation *first)
{
    if (is_small_copy(operation))
        return !first || (first->kind == operation->kind && first->gpu == operation->gpu)
                   ? RUN_MEMBER
                   : RUN_ENDS;
    return operation->is_removed || operation->kind == CALL_TRACER ||
                   operation->kind == CALL_WAIT || is_slight(operation)
               ? RUN_BYSTANDER
               : RUN_ENDS;
}

static void add_bytes(const Edit *edit, Operation *batch, const Operation *copy)
{
    bool is_pageable = batch->call->flags & FLAG_PAGEABLE;
    double ns = crosses_link(copy->kind)
                    ? (double)copy->call->bytes *
                          edit->machine->byte_ns[copy->kind == CALL_COPY_TO_HOST][is_pageable]
                    : 0;
    // The values may have to be gathered into one buffer first.
    ns *= edit->outlook == OUTLOOK_LEAST ? 2 : 1;
    if (batch->queues && !is_pageable) {
        batch->work_ns += (float)ns;
    } else {
        batch->own_ns += (float)ns;
        batch->latency_ns += (float)ns;
    }
}

static void make_batch(Edit *edit, const Run *run)
{
    Operation *batch = NULL;
    shorten_gaps(edit, run);
    for (size_t at = run->from, copies = 0; at < run->end; at++) {
        Operation *operation = operation_at(edit, at);
        operation->is_cause = is_small_copy(operation);
        if (operation->is_cause && copies++ % MOST_BATCHED == 0) {
            batch = operation;
            edit->runs++;
        } else if (operation->kind != CALL_TRACER) {
            if (operation->is_cause && batch)
                add_bytes(edit, batch, operation);
            remove_call(operation);
        }
    }
}

void batch_copies(Edit *edit)
{
    for (Run run = {0}; next_run(edit, role_in_batch, &run);)
        if (run.members >= FEWEST_BATCHED &&
            !is_in_waiting_library(edit->trace, edit->obstacles,
                                   operation_at(edit, run.from)->call))
            make_batch(edit, &run);
}

// ---- pin

static void pin_synchronous_copy(const Edit *edit, Operation *copy)
{
    double cost_ns =
        edit->machine->copy_issue_ns + edit->machine->latency_ns + transfer_ns(edit, copy);
    copy->own_ns = (float)fmin(copy->own_ns, cost_ns);
    copy->latency_ns = (float)fmin(copy->latency_ns, cost_ns + edit->machine->latency_ns / 2);
    copy->is_changed = copy->is_cause = true;
}

// Looking up a floor is slow, so `known` keeps the answer for each size and direction.
static double staging_ns(const Result *floor, const Event *copy, Index *known)
{
    bool to_host = copy->kind == CALL_COPY_TO_HOST;
    uint64_t key = 2 * copy->bytes + to_host;
    uint64_t ns = 0;
    if (!index_find(known, key, &ns)) {
        double more_ns = floor_of_copy(floor, to_host, true, (double)copy->bytes) -
                         floor_of_copy(floor, to_host, false, (double)copy->bytes);
        ns = (uint64_t)round(fmin(fmax(more_ns, 0), SECOND));
        index_set(known, key, ns);
    }
    return (double)ns;
}

// The wait that follows still has the copy to wait for. So a few bytes gain only their staging, and
// the time from the copy to the wait's end, which then passes during the copy.
static void pin_awaited_copy(const Edit *edit, Operation *copy, const Operation *wait,
                             Index *stagings)
{
    double ns = staging_ns(edit->process->analysis->floor, copy->call, stagings) +
                (double)(wait->call->end_ns - copy->call->end_ns);
    copy->own_ns -= (float)fmin(ns, copy->own_ns / 2);
    copy->latency_ns -= (float)fmin(ns, copy->latency_ns / 2);
    copy->is_changed = copy->is_cause = true;
}

static bool pin_copy(const Edit *edit, size_t place, Index *stagings)
{
    Operation *copy = operation_at(edit, place);
    uint32_t next = next_of_thread(edit, place);
    bool is_large = copy->call->bytes > SMALL_COPY_BYTES;
    bool is_asynchronous = has_trait(edit->trace, copy->call, RETURNS_EARLY);
    if (is_asynchronous && !is_large && copy->waits && next != NO_OPERATION &&
        is_wait(edit->operations[next].kind) && !edit->operations[next].is_removed)
        pin_awaited_copy(edit, copy, &edit->operations[next], stagings);
    else if (is_asynchronous && (copy->waits || (copy->queues && is_large)))
        make_copy_asynchronous(edit, copy);
    else if (is_large && copy->waits)
        pin_synchronous_copy(edit, copy);
    return copy->is_cause;
}

void pin_memory(Edit *edit)
{
    Index pinned = {0};
    Index stagings = {0};
    for (size_t at = 0; at < edit->count; at++) {
        Operation *copy = operation_at(edit, at);
        if (crosses_link(copy->kind) && copy->call->flags & FLAG_PAGEABLE &&
            is_in_loop(edit, copy) && pin_copy(edit, at, &stagings) &&
            edit->outlook == OUTLOOK_LEAST && index_add(&pinned, token_of(copy->call), 1) == 1)
            copy->gap_ns += (float)(PINNING_BYTE_NS * (double)copy->call->bytes);
    }
    index_free(&pinned);
    index_free(&stagings);
}

// ---- keep-on-gpu

static uint64_t key_of_buffer(const Event *copy, bool to_host)
{
    return hash_word(hash_word(copy->addresses, copy->bytes), to_host);
}

static bool is_round_trip(Index *copies, const Operation *copy)
{
    return crosses_link(copy->kind) && copy->call->addresses &&
           copy->call->bytes > SMALL_COPY_BYTES &&
           index_add(copies, key_of_buffer(copy->call, true), 0) >= LEAST_REPEATS &&
           index_add(copies, key_of_buffer(copy->call, false), 0) >= LEAST_REPEATS;
}

// An upload counts only if the host cannot have worked through the buffer since it came down.
static Index count_round_trips(const Edit *edit)
{
    Index copies = {0};
    Index downloaded_at_ns = {0};
    double own_ns = 0;
    for (size_t at = 0; at < edit->count; at++) {
        const Operation *copy = operation_at(edit, at);
        const Event *call = copy->call;
        uint64_t since_ns = 0;
        own_ns += fmaxf(copy->gap_ns, 0) * (edit->has_framework ? edit->own_share : 1);
        if (!crosses_link(copy->kind) || !is_in_loop(edit, copy))
            continue;
        if (copy->kind == CALL_COPY_TO_HOST)
            index_set(&downloaded_at_ns, key_of_buffer(call, true), (uint64_t)own_ns);
        if (index_find(&downloaded_at_ns, key_of_buffer(call, true), &since_ns) &&
            own_ns - (double)since_ns < QUICKEST_HOST_BYTE_NS * (double)call->bytes)
            index_add(&copies, key_of_buffer(call, copy->kind == CALL_COPY_TO_HOST), 1);
    }
    index_free(&downloaded_at_ns);
    return copies;
}

// A framework that copies a host array for a kernel also allocates for it, and waits for the copy.
void keep_on_gpu(Edit *edit)
{
    Index copies = count_round_trips(edit);
    Index sizes = {0};
    for (size_t at = 0; at < edit->count; at++) {
        Operation *call = operation_at(edit, at);
        const Operation *before = operation_at(edit, at ? at - 1 : 0);
        call->is_cause = is_in_loop(edit, call) && is_round_trip(&copies, call);
        index_add(&sizes, call->is_cause ? call->call->bytes : 0, call->is_cause);
        bool goes_too = part_of(call->kind) == PART_ALLOCATING
                            ? call->call->bytes && index_add(&sizes, call->call->bytes, 0)
                            : is_wait(call->kind) && before->is_cause &&
                                  !(call->call->flags & FLAG_COUNTS_AS_WAIT);
        if (!call->is_cause && !(goes_too && call->is_timed))
            continue;
        remove_call(call);
        if (edit->has_framework && edit->outlook != OUTLOOK_LEAST &&
            call->gap_ns < LONG_DISPATCH_NS)
            call->gap_ns = 0;
    }
    index_free(&copies);
    index_free(&sizes);
}

// ---- split-copy

// With the large copy in pieces, a small one of another stream gets its turn at the engine at once.
void split_copies(Edit *edit)
{
    Operation *largest[2] = {NULL, NULL}; // the latest large one, by whether it is to the host
    for (Operation *copy = edit->operations; copy < edit->operations + edit->count; copy++) {
        if (!crosses_link(copy->kind) || !copy->queues || !is_in_loop(edit, copy))
            continue;
        Operation **large = &largest[copy->kind == CALL_COPY_TO_HOST];
        if (!*large || copy->call->bytes > (*large)->call->bytes / SPLIT_FACTOR) {
            *large = copy;
        } else if (copy->stream != (*large)->stream && copy->gpu == (*large)->gpu) {
            copy->kind = CALL_COPY_ON_DEVICE;
            copy->is_changed = copy->is_cause = (*large)->is_cause = true;
        }
    }
}
