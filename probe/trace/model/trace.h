// What a program did: the input of every analysis, and what a recording saves. A source, such as
// the recorder or a profile, fills in the tables and adds its events one by one.
//
// Each process's time is cut into windows. A window lists its events, or has only their exact
// totals, so that memory has a bound however long the program ran. Times are in ns from the
// program's start.
#ifndef CUPROBE_TRACE_MODEL_TRACE_H
#define CUPROBE_TRACE_MODEL_TRACE_H

#include "base/facts.h"
#include "base/index.h"
#include "base/units.h"
#include "trace/protocol/calls.h"

typedef struct {
    int64_t start_ns, end_ns;
} Interval;
typedef LIST(Interval) Intervals;

// A call on the host, the work that one gave a GPU, or a range.
typedef struct {
    int64_t start_ns, end_ns;
    int64_t ns; // from its start to its end; of a total, the sum of those
    uint64_t bytes;
    uint32_t count;  // above 1 for a run of polls, and in a total
    uint32_t thread; // for work on a GPU, any thread of its process
    uint32_t stream; // up to PER_THREAD_STREAM as in CUDA; else only the same for the same stream
    uint32_t kernel, stack, shape; // positions in their tables; 0 for none
    // The same where a launch has the same GPU addresses among its arguments, a copy the same
    // memory on the host, or a graph's launch the same graph; 0 if unknown.
    uint32_t addresses;
    uint32_t correlation; // the same for all work that one call gave, and in a profile for the call
    uint32_t cuda_event;  // the same for all calls that record, or wait for, one CUevent; or 0
    int32_t status;
    uint16_t function, gpu;
    uint16_t flags; // FLAG_ bits
    uint8_t kind;   // a CallKind
    bool on_gpu;

    // The analysis sets these.
    uint32_t group;
    uint16_t phase;
    uint16_t segment; // counts the gaps in the list before it
} Event;

// The like events of a window, added up.
typedef struct {
    Event sum;           // it starts with the first of them, and ends with the last
    uint32_t events;     // a run of polls is one
    int64_t dispatch_ns; // the short gaps before them
    int64_t median_ns;   // 0 unless a table of totals gives it
} Total;

// The calls that a budget counts.
typedef enum { COUNT_LAUNCHES, COUNT_WAITS, COUNT_COPIES, COUNT_ALLOCATIONS, COUNT_KINDS } Counted;

// What a thread did from one call of a token to the next. Any token may turn out to mark the step,
// so this keeps the counts of the busiest steps exact in a window that has no list. An interval is
// long if it has far more launches than those before it, as when another loop runs in it.
typedef struct {
    uint32_t thread, kernel, stack;
    uint16_t function;
    uint8_t kind;
    uint32_t most[COUNT_KINDS], second_most[COUNT_KINDS];
    uint32_t long_intervals, most_in_long[COUNT_KINDS];
    int64_t longest_ns; // of those that are not long
} Recurrence;

// It has the events that start from its start up to that of the next.
typedef struct {
    int64_t start_ns;
    bool is_totalled;
    LIST(Event) events; // empty if it is totalled
    LIST(Total) totals;
    LIST(Recurrence) recurrences;
    int64_t busy_ns; // if it is totalled: the time in which any of its recorded work ran

    // These choose which windows keep their lists.
    uint64_t number;
    bool has_new_calls, has_gpu_times;
} Window;

// Saved files hold these numbers.
typedef enum {
    STATE_UNKNOWN, // as in most profiles
    STATE_RUNNING, // or ready to run
    STATE_SLEEPING,
    STATE_FILE,       // reading or writing one
    STATE_SOCKET,     // waiting on one
    STATE_GIL,        // waiting for it; the stack is then the holder's
    STATE_COLLECTING, // in Python's garbage collector, or waiting for it
    STATE_STOPPED,    // by a signal
    STATE_THROTTLED,  // by its cgroup's quota
    STATE_COUNT
} ThreadState;

// What a thread was doing at one moment.
typedef struct {
    int64_t at_ns;
    int64_t weight_ns; // the time that it stands for
    uint32_t thread, stack;
    uint8_t state;
    uint8_t percent_off_cpu; // of the time around it in which the thread was ready to run
    bool is_in_call;
    bool holder_launches; // the holder of the GIL gives the GPU work too
} Sample;
typedef LIST(Sample) Samples;

// What a process may use. Each is 0 if it is unknown.
typedef struct {
    uint32_t allowed, of_host; // CPUs
    double quota;              // in CPUs
    int64_t throttled_ns;      // for which the quota held its cgroup back
} CpuLimits;

typedef struct {
    uint32_t pid;
    Strings command;
    json_t *variables;
    bool is_python;
    CpuLimits cpus;
    int64_t start_ns, end_ns;
    LIST(Window) windows;
    Samples samples;

    size_t listed_events;
    int64_t latest_start_ns;
} Process;

typedef struct {
    uint32_t process, tid;
    char *name;
    bool is_merged;      // it stands for all of its process's threads beyond the limit
    bool is_of_children; // it stands for the main threads of the process's children
    // It stands for the threads that give no work. It is sampled while those that do all wait, and
    // a sample is of one that was running, if any was found.
    bool is_of_others;
    int64_t wrappers_ns; // the tracer's estimate of its own time round this thread's calls

    // What adding its events needs.
    Event last_call;
    uint64_t counts[COUNT_KINDS];
    uint64_t unlisted_sums;
    int64_t unsampled_ns;
} Thread;

typedef struct {
    char *name;
    uint8_t kind, trait; // a CallKind, and a Trait or 0
    bool is_known, is_runtime, is_amd;
} Function;

typedef struct {
    const char *name; // NULL if unknown
} Kernel;

typedef struct {
    uint32_t grid[3], block[3];
} Shape;

// Saved files hold these numbers.
typedef enum {
    FRAME_NATIVE, // without a line, its file is a binary and its function like "symbol+0x1c"
    FRAME_PYTHON,
    FRAME_OPERATOR,
    FRAME_ANNOTATION,
    FRAME_NVTX_RANGE,
    FRAME_KINDS
} FrameKind;

// A stack is the position of its innermost frame. A parent comes before its children.
typedef struct {
    const char *file, *function; // NULL if unknown. A library's file is named from its package on
    int32_t line; // 0 if unknown; a negative one only tells the frames of a stripped binary apart
    uint8_t kind;
    bool is_library;
    uint16_t depth;
    uint32_t parent;
} Frame;

// A GPU as one process knows it.
typedef struct {
    char *uuid, *name;
} Gpu;

// A random choice of a series' values.
typedef struct {
    Numbers values;
    uint64_t seen;
} Reservoir;

typedef struct {
    const char *name;
    uint64_t calls;
    Reservoir own[2]; // without and with CUPTI
} RuntimeFunction;

// What a profiler's tables give besides the calls. Each is NaN if the text does not give it.
typedef struct {
    double kernel_ns, copy_ns; // memsets count as copies
    double gpu_ns;             // all work, summed over streams and GPUs
    double host_ns;            // PyTorch's "Self CPU time total"
} TableTotals;

// What a trace's source can tell.
typedef struct {
    bool has_start_up;       // it was recorded from the program's start
    bool has_end;            // and up to its end
    bool has_all_work;       // all work has a record, which says which call gave it
    bool has_stream_handles; // calls say which streams and events they are for
    bool times_runtime;      // a call's time includes the runtime's, and the profiler's
    bool has_only_totals;    // one event for each function, and no times but its length
    bool is_amd;             // its calls are HIP's, to which no floor applies
} Capabilities;

typedef struct {
    const char *source; // "recorded", or the tool that made the profile
    Capabilities can;
    TableTotals table;     // if it has only totals
    double profiler_share; // of the host's times, at most; 0 without a profiler
    Strings command;
    char *host, *rank; // NULL if unknown
    int64_t start_ns, end_ns;
    double empty_kernel_ns; // as CUPTI times it on this GPU; NaN if it was not measured
    uint64_t lost_gpu_records;
    Strings notes;    // what is missing, and why
    Strings problems; // why counts may be incomplete
    json_t *run;      // how the program ended, and the part that was asked for; may be NULL

    LIST(Process) processes;
    LIST(Thread) threads;
    LIST(Function) functions;
    LIST(Kernel) kernels;
    LIST(Frame) frames;
    LIST(Shape) shapes;
    LIST(Gpu) gpus;
    LIST(RuntimeFunction) runtime;
    Strings texts; // of kernels and frames

    Index text_index, frame_index, shape_index;
    struct Adding *adding; // what windows.c needs until trace_finish
    size_t sample_count;
    int64_t least_sample_ns;
    uint64_t random_state;
} Trace;

// The capacities of a trace. A recording's reader refuses more.
enum {
    MOST_PROCESSES = 4096,
    MOST_THREADS = 1024, // and one more for each process, in which its further ones are merged
    MOST_FRAMES = 500000,
    DEEPEST_STACK = 1024,
    MOST_SHAPES = 65536,
    MOST_LISTED_EVENTS = 1048576,
    MOST_TOTALS = 300000,
    MOST_SAMPLES = 400000,
};

// ---- trace.c: the tables. Each of these gives a position, and adds what is new.

void trace_init(Trace *trace, const char *source);
void trace_free(Trace *trace);

uint32_t trace_process(Trace *trace, uint32_t pid, int64_t start_ns);
uint32_t trace_thread(Trace *trace, uint32_t process, uint32_t tid, const char *name);
uint16_t trace_function(Trace *trace, const char *name);
uint32_t trace_shape(Trace *trace, const Shape *shape);
// A copy that the trace owns, and that is the same for the same text. NULL stays NULL.
const char *trace_text(Trace *trace, const char *text);

// A timed call into a shared runtime, which stands for `calls` of them.
void trace_add_runtime_time(Trace *trace, const char *name, uint64_t calls, double own_ns,
                            bool under_cupti);

static inline Process *process_of(const Trace *trace, const Event *event)
{
    return &trace->processes.items[trace->threads.items[event->thread].process];
}

// ---- windows.c: the events

// A thread's calls must come in the order of time.
void trace_add(Trace *trace, const Event *event);
// For calls of which only the number and the sum of times are known.
void trace_add_unlisted(Trace *trace, const Event *sum);
// For all calls of a function in a table of totals. The median is NaN if it is unknown.
void trace_add_total(Trace *trace, const Event *total, double median_ns);
// For after the last event. It puts events and samples in the order that a recording has.
void trace_finish(Trace *trace);
void window_free(Window *window);
Interval window_interval(const Process *process, size_t position);

// Calls `visit` for each event, and for the sum of each total.
typedef void (*VisitEvent)(Event *event, void *context);
void visit_events(const Process *process, VisitEvent visit, void *context);
bool trace_has_gpu_times(const Trace *trace);

// ---- samples.c

// A thread's samples must come in the order of time.
void trace_add_sample(Trace *trace, const Sample *sample);

// ---- frames.c

// It decides whether the frame is a library's, and borrows the texts.
Frame python_frame(const char *file, const char *function, int line);
// Of an operator or a range. It borrows the name.
Frame named_frame(FrameKind kind, const char *name);
typedef enum { OWNER_USER, OWNER_FRAMEWORK, OWNER_NVIDIA, OWNER_SYSTEM } Owner;
// Of a binary, by its name and folder.
Owner owner_of(const char *path);
// Gives the stack with this frame on top, or its parent if the table or the stack is full. The
// frame's texts are copied.
uint32_t trace_frame(Trace *trace, Frame frame);
// Replaces the table of frames. `name` gives the stack in the new table for a stack of the old one,
// which is `former`. It is called once for each stack that is in use.
typedef uint32_t (*NameStack)(Trace *trace, const Frame *former, uint32_t stack, void *context);
void trace_rename_stacks(Trace *trace, NameStack name, void *context);
// For a NameStack that keeps a stack as it is, but for what `change` does to each frame.
uint32_t trace_copy_stack(Trace *trace, const Frame *former, uint32_t stack,
                          void (*change)(Trace *trace, Frame *frame));

// The frames that stand for a stack in a report; each is 0 if there is none.
typedef struct {
    uint32_t frame; // the innermost in the user's code, or else the best that there is
    uint32_t via;   // the library's frame under it
} Site;
Site site_of(const Trace *trace, uint32_t stack);
bool is_users_frame(const Frame *frame);
// Whether it only passes calls on, as a decorator or a module's __call__ does.
bool only_forwards(const Frame *frame);
// The same for frames that are the same line, whatever their callers are.
uint64_t line_key(const Frame *frame);

// ---- functions.c: what calls do

// "cudaMemcpy_ptds_v7000" gives "cudaMemcpy".
Phrase without_version(const char *name);
// "cudaMalloc" gives "Malloc"; NULL for a name that is of no GPU's API.
const char *after_api_prefix(const char *name);

// The variables that change what calls cost.
typedef struct {
    const char *name;
    const char *slow_value, *effect; // a pattern; both are NULL for one that is not reported
} CudaVariable;
// It ends with an entry without a name.
extern const CudaVariable cuda_variables[];

// It has no name.
Function describe_function(const char *name);

// ---- events.c: what an event is

static inline bool is_call(const Event *event)
{
    return !event->on_gpu && event->kind <= CALL_TRACER;
}

static inline bool has_trait(const Trace *trace, const Event *call, Trait trait)
{
    return trace->functions.items[call->function].trait == trait;
}

static inline bool is_launch(CallKind kind)
{
    return kind == CALL_LAUNCH || kind == CALL_GRAPH_LAUNCH;
}

// What makes two calls the same in a step. Sizes may change from step to step.
uint64_t token_of(const Event *call);
uint64_t token_of_recurrence(const Recurrence *recurrence);
// The same for all calls of one function from one stack, whatever their kernels.
uint64_t call_site_key(const Event *call);
// Whether it is one of the calls by which steps are told apart.
bool marks_steps(const Event *call);
// Whether it gave work that was neither captured nor refused.
bool reaches_gpu(const Event *call);
bool counts_as(const Event *call, Counted kind);
bool launches_block(const Trace *trace, const Event *call);
// Whether a call that is no wait, such as a synchronous copy or a free, waits for the GPU.
bool synchronises_implicitly(const Trace *trace, const Event *call);
bool is_slow_query(const Event *call);
// Calls whose sizes are in the same class should cost about the same.
unsigned size_class_of(const Event *call);

// ---- intervals.c

// For qsort, of anything that starts like an Interval: by its start, and then the longer first.
int compare_intervals(const void *a, const void *b);
// Leaves them in order, and apart from each other.
void merge_intervals(Intervals *intervals);
int64_t length_of_intervals(const Intervals *merged);
// NULL if the time is in none.
const Interval *interval_at(const Intervals *merged, int64_t at_ns);
// False if nothing of it is left.
bool clip_interval(Interval *interval, Interval wanted);

static inline int64_t overlap_ns(Interval first, Interval second)
{
    return MAX(MIN(first.end_ns, second.end_ns) - MAX(first.start_ns, second.start_ns), 0);
}

// ---- reservoir.c

void reservoir_add(Reservoir *reservoir, double value, uint64_t *random_state);
// The median of the first if it has enough values, else of both; NaN if there are none.
double typical_of(const Reservoir reservoirs[2]);

// ---- select.c

// The part of a run that --from, --for and --range ask for.
typedef struct {
    uint64_t from_ns, for_ns; // 0 for the start, and for no limit
    const char *range;        // may be NULL
} Selection;

static inline bool selects_part(const Selection *selection)
{
    return selection->from_ns || selection->for_ns || selection->range;
}
// An error is a sentence that follows the file's name.
bool trace_select(Trace *trace, const Selection *selection, Error *error);
// Adds the time between a process's ranges as excluded, and lets it start and end with them.
void trace_keep_to_ranges(Trace *trace, uint32_t thread, const Intervals *merged);
// `names` are some of the ranges that there are. Gives false.
bool refuse_range(const char *wanted, const Strings *names, Error *error);

// ---- anonymous.c

// Leaves only the program and its script, as arguments may hold secrets.
void drop_arguments(Strings *command);
// Removes arguments, folders and what names the host or its GPUs.
void make_trace_anonymous(Trace *trace);

#endif
