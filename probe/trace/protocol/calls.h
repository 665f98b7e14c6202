// What kinds of CUDA call there are, and the table of those that are traced.
#ifndef CUPROBE_TRACE_PROTOCOL_CALLS_H
#define CUPROBE_TRACE_PROTOCOL_CALLS_H

#include "trace/protocol/traced_functions.h"

#include <stdbool.h>
#include <stdint.h>

// Saved files hold these numbers, up to CALL_RANGE.
typedef enum {
    CALL_INIT,
    CALL_CONTEXT,
    CALL_CONTEXT_END,
    CALL_LOAD,
    CALL_LOOKUP, // of a kernel by its name
    CALL_UNLOAD,
    CALL_JIT,
    // From here to CALL_MEMSET they give the GPU work.
    CALL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_COPY_TO_DEVICE,
    CALL_COPY_TO_HOST,
    CALL_COPY_ON_DEVICE,
    CALL_COPY_ANY,   // the addresses decide the direction
    CALL_COPY_OTHER, // arrays, batches, peers and prefetches
    CALL_MEMSET,
    CALL_ORDER, // events, waits between streams, host functions
    CALL_GRAPH, // making or changing one
    CALL_CAPTURE_BEGIN,
    CALL_CAPTURE_END,
    CALL_WAIT, // for a stream or a context
    CALL_WAIT_EVENT,
    CALL_POLL,
    CALL_ALLOCATE,
    CALL_FREE,
    CALL_STREAM_END,
    CALL_QUERY,
    CALL_TRACER, // no call: the tracer's own work
    // These are events of a trace, but no calls.
    CALL_EXCLUDED, // the time between the ranges that were asked for
    CALL_RANGE,    // of NVTX, or an annotation of a profile
    // These are not recorded.
    CALL_GET_ADDRESS,
    CALL_GET_TABLE,
    CALL_PROFILER,
    CALL_RUNTIME,
} CallKind;

// What a function does that its kind does not say.
typedef enum {
    RETURNS_EARLY = 1, // it is asynchronous, as far as its memory allows
    AWAITS_EVENT,
    AWAITS_STREAM,
    AWAITS_GPU, // a free that waits for all streams
    RECORDS_EVENT,
    READS_EVENT_TIME,
    ASKS_CONSTANT, // its answer can be kept
    INSTANTIATES,  // it makes an executable graph
    CALLS_HOST,    // it queues a function of the host's
    LOADS_ONCE,    // it is made before every launch, and loads only the first time
} Trait;

static inline bool gives_work(CallKind kind)
{
    return kind >= CALL_LAUNCH && kind <= CALL_MEMSET;
}

static inline bool is_copy(CallKind kind)
{
    return kind >= CALL_COPY_TO_DEVICE && kind <= CALL_COPY_OTHER;
}

static inline bool crosses_link(CallKind kind)
{
    return kind == CALL_COPY_TO_DEVICE || kind == CALL_COPY_TO_HOST;
}

static inline bool is_wait(CallKind kind)
{
    return kind == CALL_WAIT || kind == CALL_WAIT_EVENT;
}

static inline bool waits_or_polls(CallKind kind)
{
    return is_wait(kind) || kind == CALL_POLL;
}

// The calls after which the host has something of the GPU's, and a step can end.
static inline bool makes_host_wait(CallKind kind)
{
    return is_wait(kind) || kind == CALL_COPY_TO_HOST;
}

enum { STATUS_NOT_READY = 600 };
// So many launches without a wait may fill a stream's queue. It holds twice as many, but long
// arguments fill it sooner.
enum { DEEP_QUEUE = 512 };
// CUDA's handle of the calling thread's default stream. 0 and 1 are the legacy stream.
enum { PER_THREAD_STREAM = 2 };

static inline bool status_is_failure(int status)
{
    return status != 0 && status != STATUS_NOT_READY;
}

// By cuda.h, every later call in the context gives such a status too: an ECC or NVLink error, an
// illegal address, a time-out, an assertion, and the faults of a kernel's own code.
static inline bool status_is_fatal(int status)
{
    return status == 214 || status == 220 || status == 226 || status == 700 || status == 702 ||
           status == 710 || (status >= 714 && status <= 719) || status == 721;
}

// What is known of a call besides its function. Saved files hold these numbers.
enum {
    FLAG_FIRST_USE = 1,    // of this kernel or graph
    FLAG_GPU_HAD_WORK = 2, // some was queued, and nothing has waited for it since
    FLAG_DEEP_QUEUE = 4,   // so much that the queue may be full
    FLAG_UNDER_CUPTI = 8,  // which slows the call
    FLAG_IN_GRAPH = 16,    // a call that was captured; GPU work of a graph
    FLAG_PAGEABLE = 32,    // a copy's end on the host
    FLAG_SHARED_RUNTIME = 64,
    FLAG_STATIC_RUNTIME = 128,
    FLAG_COMPILED = 256,        // the driver compiled PTX in it
    FLAG_BLOCKING_STREAM = 512, // its stream takes turns with the default stream
    FLAG_ENDS_POLLING = 1024,   // a poll that succeeded where the one before it had not
    FLAG_COUNTS_AS_WAIT = 2048, // for a budget
    FLAG_UNTIMED = 4096,        // a launch that was only counted: its times and stack are inferred
};

typedef enum { GPU_TIMES_SAMPLE, GPU_TIMES_ALL, GPU_TIMES_OFF } GpuTimes;

// Why a trace lacks something.
typedef enum {
    REMARK_NO_CUPTI,
    REMARK_CUPTI_FAILED,
    REMARK_OWN_PROFILER,
    REMARK_NEVER_IDLE,
    REMARK_STAYED_ATTACHED,
    REMARK_UNKNOWN_PYTHON,
    REMARK_FAULTY_CUPTI,
    REMARK_UNSAFE_UNDER_MPS,
    REMARK_OLD_GPU,
    REMARK_CONDITIONAL_NODES,
    REMARK_DEEP_BINDING,
    REMARK_COUNT
} Remark;

#define FUNCTION_ID(name, suffix, since, per_thread, kind, stream, bytes, trait) \
    TRACED_##name##suffix,
#define RUNTIME_FUNCTION_ID(name) TRACED_##name,
enum {
    TRACED_FUNCTIONS(FUNCTION_ID) TRACED_TRACER,
    TRACED_RUNTIME_FUNCTIONS(RUNTIME_FUNCTION_ID) TRACED_COUNT
};

typedef struct {
    const char *name;
    const char *suffix, *per_thread;
    int since;
    CallKind kind;
    uint8_t stream_at, bytes_at, trait;
} TracedFunction;

extern const TracedFunction traced_functions[TRACED_COUNT];

// Ranges whose names differ only in numbers are the same: "step 12" gives "step N". A longer name
// is cut.
enum { RANGE_NAME_BYTES = 256 };
void generalise_range_name(const char *name, char general[RANGE_NAME_BYTES]);
// Whether a range has the name that the user gave. "step" stands for every "step 12".
bool is_range_named(const char *range, const char *wanted);

#endif
