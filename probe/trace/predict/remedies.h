// Each remedy finds its calls among the operations, and makes them what they would be after the
// change. Several can edit the same operations in turn.
#ifndef CUPROBE_TRACE_PREDICT_REMEDIES_H
#define CUPROBE_TRACE_PREDICT_REMEDIES_H

#include "trace/predict/prediction.h"

// Which end of a saving's range is wanted, where the trace leaves something open.
typedef enum { OUTLOOK_LEAST, OUTLOOK_LIKELY, OUTLOOK_MOST, OUTLOOK_COUNT } Outlook;

typedef struct {
    const ProcessAnalysis *process;
    const Obstacles *obstacles;
    const Trace *trace;
    const Machine *machine;
    Operation *operations;
    size_t count;
    const uint32_t *by_thread; // their positions, with each thread's together
    Outlook outlook;
    bool has_framework;
    bool ignores_obstacles;
    double own_share; // of a framework's gaps, the part that is the user's own code
    double runs;      // how many runs of calls the remedy has merged
} Edit;

// What an operation is to a run of calls that a remedy merges.
typedef enum { RUN_ENDS, RUN_MEMBER, RUN_BYSTANDER } Role;
// From its first member to its last.
typedef struct {
    size_t from, end; // in `by_thread`
    size_t members;
} Run;
// `first` is NULL for the run's first member.
typedef Role (*RoleOf)(const Operation *operation, const Operation *first);

// ---- edits.c
static inline Operation *operation_at(const Edit *edit, size_t place)
{
    return &edit->operations[edit->by_thread[place]];
}
// Moves a run that starts as {0} on to the next; false if there is none.
bool next_run(const Edit *edit, RoleOf role_of, Run *run);
// The call is no longer made. The gap before it stays.
void remove_call(Operation *operation);
// A call that neither queues work nor waits, and costs little.
bool is_slight(const Operation *operation);
// What would remain of the gap before a call of the run, if one call made them all.
void shorten_gaps(const Edit *edit, const Run *run);
// The GPU's time for a copy, if its host memory were pinned.
double transfer_ns(const Edit *edit, const Operation *copy);
void make_copy_asynchronous(const Edit *edit, Operation *copy);
// The position of the thread's next call but for quick queries and records of events; NO_OPERATION
// if there is none.
uint32_t next_of_thread(const Edit *edit, size_t place);
bool is_in_loop(const Edit *edit, const Operation *operation);

// ---- remedy_graph.c
void use_graphs(Edit *edit);
void reuse_graphs(Edit *edit);

// ---- remedy_copies.c
void batch_copies(Edit *edit);
void pin_memory(Edit *edit);
void keep_on_gpu(Edit *edit);
void split_copies(Edit *edit);

// ---- remedy_waits.c
// Those that bring the host no data and are made most often; all of those; and all.
void drop_inner_waits(Edit *edit);
void drop_idle_waits(Edit *edit);
void drop_all_waits(Edit *edit);
void avoid_autotuning(Edit *edit);

// ---- remedy_calls.c
void hoist_allocations(Edit *edit);
void cache_queries(Edit *edit);
void precompile(Edit *edit);
// Of one such call's time, after start-up or in it.
double precompiled_saving_ns(const Machine *machine, const Event *call, double ns, Outlook outlook,
                             bool in_start_up);
void use_driver_api(Edit *edit);

#endif
