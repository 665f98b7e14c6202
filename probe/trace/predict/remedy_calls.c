// The remedies that take calls out of a loop, or time out of calls.
#include "trace/predict/remedies.h"

#include <math.h>

// ---- hoist-allocation

// A buffer that is kept serves any size up to the next power of two.
static uint64_t size_key(const Operation *operation)
{
    uint64_t key = 1;
    for (uint64_t bytes = operation->call->bytes; bytes; bytes /= 2)
        key++;
    return key;
}

static bool gives_back(const Operation *operation)
{
    return operation->kind == CALL_FREE || operation->kind == CALL_STREAM_END;
}

static bool is_candidate(const Edit *edit, const Operation *operation)
{
    return (operation->kind == CALL_ALLOCATE || gives_back(operation)) &&
           operation->call->status == 0 && is_in_loop(edit, operation);
}

// A pool that gives memory back to the system does it in the next wait.
static void keep_pool(const Edit *edit, Operation *operation)
{
    const Machine *machine = edit->machine;
    bool is_wait = operation->may_shrink_pool;
    operation->is_cause = !is_wait;
    operation->is_changed = true;
    operation->own_ns = (float)fmin(operation->own_ns, machine->idle_wait_ns);
    operation->latency_ns = (float)fmin(operation->latency_ns, machine->latency_ns);
}

// An allocation can go if something of its size was freed before it.
void hoist_allocations(Edit *edit)
{
    uint64_t spare[66] = {0};
    uint64_t reused[66] = {0};
    bool pool_has_grown = false;
    for (Operation *call = edit->operations; call < edit->operations + edit->count; call++) {
        if (call->may_shrink_pool && pool_has_grown)
            keep_pool(edit, call);
        if (!is_candidate(edit, call))
            continue;
        uint64_t key = size_key(call);
        bool is_pooled = has_trait(edit->trace, call->call, RETURNS_EARLY);
        bool is_reuse = !gives_back(call) && spare[key] > 0;
        spare[key] += gives_back(call) ? 1 : -(uint64_t)is_reuse;
        reused[key] += is_reuse;
        if (is_pooled && !gives_back(call))
            pool_has_grown =
                is_reuse &&
                call->own_ns >
                    fmax(QUICK_POOL_NS,
                         POOL_FACTOR *
                             edit->process->analysis->classes.items[call->call_class].floor_ns);
        if (is_pooled && pool_has_grown) {
            keep_pool(edit, call);
        } else if (!is_pooled && (is_reuse || (gives_back(call) && reused[key] > 0))) {
            remove_call(call);
            call->is_cause = true;
        }
    }
}

// ---- cache-query

// Other slow queries have an effect, or a new answer each time.
void cache_queries(Edit *edit)
{
    for (Operation *call = edit->operations; call < edit->operations + edit->count; call++) {
        if (edit->process->analysis->classes.items[call->call_class].is_slow_query &&
            is_in_loop(edit, call) && has_trait(edit->trace, call->call, ASKS_CONSTANT)) {
            remove_call(call);
            call->is_cause = true;
        }
    }
}

// ---- precompile

// Compiling goes for good. A load in mid-run can only move to start-up, unless it is repeated.
double precompiled_saving_ns(const Machine *machine, const Event *call, double ns, Outlook outlook,
                             bool in_start_up)
{
    // Asking for a kernel that is already loaded takes less time than any load.
    bool loads = (part_of(call->kind) == PART_LOADING && ns >= LEAST_LOAD_NS) ||
                 (call->flags & FLAG_FIRST_USE && call->kind == CALL_LAUNCH);
    bool loads_go = outlook >= (in_start_up ? OUTLOOK_MOST : OUTLOOK_LIKELY);
    double rest_ns = call->flags & FLAG_FIRST_USE ? machine->launch_ns : 0;
    if (call->kind == CALL_JIT)
        return ns;
    if (call->flags & FLAG_COMPILED)
        return fmax(ns - CUBIN_LOAD_NS, 0);
    return loads && loads_go ? fmax(ns - rest_ns, 0) : 0;
}

void precompile(Edit *edit)
{
    for (Operation *call = edit->operations; call < edit->operations + edit->count; call++) {
        double saved_ns =
            precompiled_saving_ns(edit->machine, call->call, call->own_ns, edit->outlook, false);
        if (call->is_timed && saved_ns > 0) {
            call->own_ns -= (float)saved_ns;
            call->is_changed = call->is_cause = true;
        }
    }
}

// ---- driver-api

void use_driver_api(Edit *edit)
{
    RuntimeCosts costs = runtime_costs_of(edit->process->analysis);
    for (Operation *call = edit->operations; call < edit->operations + edit->count; call++) {
        if (!call->is_timed || !gives_work(call->kind) || call->is_node || call->is_removed)
            continue;
        double ns = runtime_ns_of(&costs, call->call);
        // A profile times the runtime's call, and the tracer the driver's call within it.
        float *holder = edit->trace->can.times_runtime ? &call->own_ns : &call->gap_ns;
        if (ns > 0) {
            *holder -= (float)fmin(ns, fmax(*holder, 0));
            call->is_changed = call->is_cause = true;
        }
    }
}
