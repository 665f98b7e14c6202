// What a trace means: each process's phases, what the GPU did in them, why it was idle, and what
// limits them. `explain_trace` fills in these structures in the order of this header's parts.
#ifndef CUPROBE_TRACE_EXPLAIN_ANALYSIS_H
#define CUPROBE_TRACE_EXPLAIN_ANALYSIS_H

#include "analysis/busy.h"
#include "trace/explain/causes.h"
#include "trace/explain/floor.h"
#include "trace/explain/operations.h"
#include "trace/model/thresholds.h"

// Listed calls, in the order of their start.
typedef LIST(Event *) Calls;

typedef struct {
    uint64_t count;
    int64_t ns;
} Amount;

// ---- Phases

typedef enum { PHASE_START_UP, PHASE_LOOP, PHASE_IRREGULAR, PHASE_IDLE, PHASE_KINDS } PhaseKind;

// It lasts from the end of the step before, so a wait for data is part of the step that gets it.
typedef struct {
    Interval time;
    int64_t net_ns;    // without the tracer's own work and the excluded time
    int64_t active_ns; // from its first call to its last
    uint32_t thread;
    uint32_t launches, waits, untimed_launches; // of its lane
    uint16_t lane;
    bool is_whole; // its end is listed
    bool is_cold;  // it loads or compiles a kernel
    bool has_gpu_times;
} Step;
typedef LIST(Step) Steps;

// The calls of one kind in a step.
typedef struct {
    double most, usual; // in the busiest step that recurs, and in the median one
    bool is_exact;      // else some step that is not listed may have more
    LIST(struct CountedCall {
        const Event *call;
        uint64_t count;
    })
    calls; // of that busiest step
} StepCount;

typedef struct {
    uint64_t anchor;        // the token of a call, or of a range, that each step has once
    Steps steps;            // the listed ones, in the order of their start
    uint64_t count;         // with those in totalled windows
    uint64_t warm_up_count; // further ones, which are part of start-up
    uint32_t lanes;         // that run it side by side
    double calls_per_step;  // that mark steps, in all lanes
    bool is_complete;       // its steps launch, and wait, copy or hand over to another thread

    double usual_ns, usual_active_ns, slowest_ns;
    Intervals slow_steps;
    Amount pauses; // the slow steps, and what they take beyond the usual one
    StepCount counts[COUNT_KINDS];
} Loop;

// A phase's time on the GPU. With several GPUs, each is the mean of theirs.
typedef struct {
    double observed_ns;   // in which each call is listed
    double running_ns;    // of useful work, which a collective is not
    double occupied_ns;   // with such work running or queued
    double collective_ns; // with only a collective running
    double copy_share;    // of the work
    double overrun_ns;    // by which estimated times contradict the waits or the wall time
    // In waits that its own work does not explain; of that, while all work was being timed.
    double unexplained_ns, confirmed_ns;
    double timed_wait_ns; // in all waits while all work was being timed
    double blocked_ns;    // in launches that seem to have found the queue of an idle GPU full
    const Event *longest_unexplained;
    uint32_t gpus;
    bool is_known;     // else work has been taken to last until the next wait
    bool is_estimated; // some work has the time of its like
} GpuTime;

typedef enum {
    LIMIT_NONE,
    LIMIT_GPU,
    LIMIT_LAUNCHES,
    LIMIT_WAITS,
    LIMIT_COPIES,
    LIMIT_ALLOCATIONS,
    LIMIT_QUERIES,
    LIMIT_HOST,
    LIMIT_START_UP,
    LIMIT_COUNT
} Limit;

// Why a verdict is withheld.
typedef enum { DOUBT_NONE, DOUBT_TOO_LONG, DOUBT_TOO_SHORT, DOUBT_DEAD_CONTEXT, DOUBT_COUNT } Doubt;

typedef struct {
    Limit limit;
    Doubt doubt;
    double ns; // that the limit takes
    double dispatch_ns, unexplained_wait_ns;
    bool is_by_saving;
} Verdict;

typedef struct {
    PhaseKind kind;
    bool is_tail; // from the process's last work to its end
    uint32_t process;
    int64_t start_ns;
    int64_t ns;         // without the excluded time
    int64_t tracing_ns; // of that, the tracer's own work
    uint64_t launches, work_calls;
    uint64_t sampled_calls; // of those that give work, the ones under CUPTI
    Loop loop;
    GpuTime gpu;
    double idle_ns[CAUSE_COUNT];
    Verdict verdict;
} Phase;

// The phase that a process is in from this time on.
typedef struct {
    int64_t start_ns;
    uint16_t phase;
} Boundary;

// ---- Calls, added up

// What a thread's time in calls goes to.
typedef enum {
    PART_INIT,
    PART_CONTEXT,
    PART_LOADING,
    PART_JIT,
    PART_LAUNCHING,
    PART_COPYING,
    PART_ALLOCATING,
    PART_WAITING,
    PART_QUERIES,
    PART_OTHER,
    PART_TRACING,
    PART_COUNT
} Part;

typedef enum { WAITED_FOR_GPU, WAITED_FOR_QUEUE, WAITED_FOR_LOAD, WAITED_KINDS } Waited;

// Calls that should cost the same: of one function, direction, kind of memory and size.
typedef struct {
    CallSort sort;
    uint16_t function;
    bool is_slow_query;
    uint64_t count, bytes;
    int64_t total_ns, steady_ns;
    uint64_t free_count;       // those that had nothing to wait for
    Reservoir free_running[2]; // the listed ones among them, without and with CUPTI

    double floor_ns, cost_ns; // of one call; NaN if unknown
    double cupti_ns;          // by which CUPTI slows one call
    double pinned_byte_ns;    // what each byte adds to a copy of this size, if it is pinned
    double waited_ns[WAITED_KINDS];
    BusyAnswer waits, holds_up_threads; // by the floor, for a call that has no stream
} CallClass;

// The calls of one class that a thread made in one phase, with one stack and kernel, in the same
// circumstances.
typedef struct {
    Event first;
    uint32_t call_class;
    uint64_t count, bytes;
    uint64_t events; // a run of polls is one
    int64_t total_ns, dispatch_ns, last_start_ns;
    double work_ns;   // on the GPU, of those whose time is known or estimated
    uint64_t unknown; // the others
    double waited_ns; // what was not their own cost
    Waited waited_for;
} CallGroup;

typedef struct {
    int64_t ns[PART_COUNT];
    uint64_t calls[PART_COUNT];
    double waited_ns[WAITED_KINDS][PART_COUNT];
    int64_t dispatch_ns; // of the time between calls: the short gaps before Python's launches
} Totals;

// A set of lanes is the bits of one word.
enum { MOST_LANES = 64 };

// A thread's wall time is before + start-up + steady + after.
typedef struct {
    Totals start_up, steady;
    int64_t wall_ns, before_ns, start_up_ns, steady_ns, after_ns;
    uint64_t calls, work_calls;
    Interval called; // from its first call to the end of its last
    uint16_t lane;   // threads that never call at the same time share one
} Account;

// ---- Why the GPU is idle

// What else of the program runs while a thread sleeps.
typedef enum { MEANWHILE_NOTHING, MEANWHILE_THREAD, MEANWHILE_CHILD } Meanwhile;

// Idle time of one phase that has one cause and one place.
typedef struct {
    double ns;
    uint32_t stack;           // of the thread that is to blame; 0 if unknown
    const Event *before, *at; // the calls round the gap, or the call that it is in; may be NULL
    uint16_t phase;
    uint8_t cause, state;
    bool is_in_call, is_in_slow_step, holder_launches;
    bool is_in_long_gap; // one that is too long to be a framework's way to its next launch
    uint8_t meanwhile;
    uint32_t meanwhile_stack;
} Blame;
typedef LIST(Blame) Blames;

// The processes that load a process's data, after its start-up.
typedef struct {
    double count, busy_share; // 0 and NaN if there are none
    Blames work;              // only their stacks and times
    double needed_ns;         // for how long each of them works in the leading phase
} Workers;

// ---- The whole

enum { PICTURE_SLICES = 120 };

typedef struct Analysis Analysis;
typedef struct ProcessAnalysis {
    Analysis *analysis;
    const Trace *trace;
    const Process *process;
    Calls calls;
    Intervals tracing, excluded;

    LIST(Boundary) boundaries;
    size_t first_phase, end_phase, first_group, end_group;
    size_t lead_phase;    // the one that a report of it opens with
    uint32_t lead_thread; // of that phase's steps, or else the one that gave most work
    Interval steady;      // from the end of start-up to the last work
    int64_t steady_ns;    // without the excluded time

    Machine machine;
    Operations operations;
    double empty_kernel_ns; // as CUPTI times it
    double busy_share;      // after start-up; NaN if unknown
    double running_ns[PICTURE_SLICES];
    Blames blames;
    Workers workers;
} ProcessAnalysis;

struct Analysis {
    const Trace *trace;
    const Result *floor;             // may be NULL
    LIST(ProcessAnalysis) processes; // beside the trace's
    LIST(Phase) phases;
    LIST(CallClass) classes;
    LIST(CallGroup) groups;
    Account *accounts; // by thread
    FrameCauses *frame_causes;
    ProcessAnalysis *lead; // NULL if no process made a call
};

// `step` is the user's own, as --step gives it, or NULL. It fails only if there is no such step.
// The trace's events get their phase and group. The caller frees the analysis in either case.
bool explain_trace(Analysis *analysis, Trace *trace, const Result *floor, const char *step,
                   Error *error);
// Only adds up the calls, as if they were all of one phase, and prices them.
void tally_trace(Analysis *analysis, Trace *trace, const Result *floor);
void analysis_free(Analysis *analysis);

static inline Phase *phase_of(const Analysis *analysis, const Event *event)
{
    return &analysis->phases.items[event->phase];
}

static inline Phase *lead_phase_of(const ProcessAnalysis *process)
{
    return &process->analysis->phases.items[process->lead_phase];
}

static inline bool is_steady_phase(const Phase *phase)
{
    return phase->kind != PHASE_START_UP && !phase->is_tail;
}

static inline bool is_steady(const Analysis *analysis, const Event *call)
{
    return is_steady_phase(phase_of(analysis, call));
}

// Whether its idle time is reported.
static inline bool is_explained(const Phase *phase)
{
    return is_steady_phase(phase) && phase->verdict.doubt == DOUBT_NONE;
}

// A phase's time without the tracer's own work.
static inline double net_ns_of(const Phase *phase)
{
    return (double)MAX(phase->ns - phase->tracing_ns, 1);
}

static inline CallClass *class_of(const Analysis *analysis, const Event *call)
{
    return &analysis->classes.items[analysis->groups.items[call->group].call_class];
}

// NOLINTBEGIN(bugprone-macro-parentheses): declarations
#define FOR_EACH_PHASE(phase, process)                                              \
    for (Phase *phase = (process)->analysis->phases.items + (process)->first_phase; \
         phase < (process)->analysis->phases.items + (process)->end_phase; phase++)
#define FOR_EACH_GROUP(group, process)                                                  \
    for (CallGroup *group = (process)->analysis->groups.items + (process)->first_group; \
         group < (process)->analysis->groups.items + (process)->end_group; group++)
// NOLINTEND(bugprone-macro-parentheses)

// ---- installed.c
// Where no launch has a frame of the user's, it makes those of the program's packages the user's.
void adopt_installed_program(Trace *trace);

// ---- notebook.c
void exclude_time_between_cells(ProcessAnalysis *process);

// ---- phases.c
// False if the user named a step, and the process has none such.
bool find_phases(ProcessAnalysis *process, const char *step);
uint16_t phase_at(const ProcessAnalysis *process, int64_t ns);
// The position of the first listed call that starts at this time or later.
size_t first_call_from(const Calls *calls, int64_t ns);
// The listed calls that start in an interval. They stay the process's, and are not to be freed.
Calls calls_in(const ProcessAnalysis *process, Interval time);
// Whether it loads or compiles a kernel, or starts CUDA or a library.
bool is_cold_call(const Trace *trace, const Event *call);
// The time of an interval that the merged intervals cover.
int64_t covered_ns(const Intervals *merged, Interval interval);

// ---- tally.c
Part part_of(CallKind kind);
// Such calls come at the end, or are not the program's.
bool only_cleans_up(CallKind kind);
// Whether calls in these circumstances may have waited for the GPU or for a load.
bool may_have_waited(const Trace *trace, const Event *call);
// Fills in the classes and groups.
void tally_calls(Analysis *analysis);

// ---- per_step.c
void count_calls_of_steps(ProcessAnalysis *process, Phase *phase);

// ---- operations.c
void list_operations(ProcessAnalysis *process);

// ---- work_times.c
// Sets the work of each operation and group, and for a profile the order between streams.
void time_work(ProcessAnalysis *process);

// ---- like_work.c
// Gives the work that has no record the time of like work, and adds up each group's.
void estimate_work(ProcessAnalysis *process);

// ---- occupancy.c
// A time in which a GPU runs none of its process's useful work.
typedef struct {
    Interval time;
    const Event *next; // the call that gives it its next work; NULL if unknown
    uint16_t phase;
    enum {
        GAP_IDLE,
        GAP_BEHIND,     // the first work is queued, behind some from before the trace
        GAP_STALLED,    // later work is queued, and does not start
        GAP_COLLECTIVE, // a collective runs, or is queued
    } kind;
} Gap;
typedef LIST(Gap) Gaps;
// Sets each phase's time on the GPU, and gives the gaps in the observed part.
Gaps find_gaps(ProcessAnalysis *process);
bool is_collective(const Trace *trace, const Event *event);
// NaN if it is unknown.
double busy_share_of(const Phase *phase);

// ---- idle.c
// Divides the gaps, and the idle time that was not observed, among the causes.
void explain_gaps(ProcessAnalysis *process, const Gaps *gaps);
// What held it off the CPU most: "stopped", "quota", "affinity" or "other-threads".
const char *reason_for_no_cpu(const ProcessAnalysis *process);
// In the phases that are explained.
double steady_idle_ns(const ProcessAnalysis *process, Cause cause);

// ---- workers.c
void describe_workers(ProcessAnalysis *process);
// However quick its step becomes, a loop takes as long as its workers need.
double gain_that_workers_allow_ns(const ProcessAnalysis *process);

// ---- costs.c
// What each class costs, by its own calls and by the floor.
void price_classes(Analysis *analysis);
// Tells the waiting inside a process's calls from their own cost.
void separate_waiting(ProcessAnalysis *process);
// The runtime's own time in a call that gives work.
typedef struct {
    double measured_ns;    // in a shared runtime; NaN if it was not
    double floor_ns[2][2]; // by whether it is static, and a launch; NaN if unknown
    bool has_static_floor; // else the shared runtime's stands in for it
} RuntimeCosts;
RuntimeCosts runtime_costs_of(const Analysis *analysis);
// 0 for a call that came through none, and NaN if it is unknown.
double runtime_ns_of(const RuntimeCosts *costs, const Event *call);
// In all calls of one of the runtime's functions; NaN if they are too few.
double measured_runtime_ns(const RuntimeFunction *function);

// ---- account.c
void compute_accounts(ProcessAnalysis *process);
// What tracing cost the lead thread.
typedef struct {
    double ns, steady_ns;
    double gpu_times_ns; // of the steady time: attaching CUPTI, and the calls that it slows
    bool is_measured;    // by steps inside and outside the bursts
} Overhead;
Overhead overhead_of(const ProcessAnalysis *process);

// ---- verdict.c
void judge_phase(const ProcessAnalysis *process, Phase *phase);

#endif
