// The library that `cuprobe trace` preloads into a program. It links nothing but the C library.
// It never prints or exits, takes no lock for a call, and does nothing once cuprobe has gone.
#ifndef CUPROBE_TRACER_TRACER_H
#define CUPROBE_TRACER_TRACER_H

#include "imports.h"
#include "stubs.h"
#include "trace/protocol/records.h"

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define RELAXED(place) atomic_load_explicit(place, memory_order_relaxed)
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// A launch runs through so much of the driver that the tracer's code is cold again after it: each
// taken branch then costs about 10 ns. So the entry points of launch.c are flattened, and these
// keep their paths straight.
#define RARE __attribute__((cold, noinline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define USUALLY(condition) __builtin_expect(!!(condition), 1)

// ---- process.c: this process's and its threads' part of the shared memory

// How a thread's launches are handled while nothing unusual goes on.
typedef enum { LAUNCHES_PASS, LAUNCHES_TIMED, LAUNCHES_COUNTED } LaunchMode;

typedef struct {
    _Alignas(64) Ring *ring;
    atomic_bool in_call;
    uint8_t mode, device;
    bool has_overflow;
    bool is_on_standby;
    uint32_t beat, epoch;            // the mode holds until either changes; no epoch is 0
    uint32_t position, length, left; // in the routine; and the launches that may yet be counted
    uint64_t usual_stream;           // a launch into it need not be noted
    uint64_t head, known_tail, last_end;

    uint64_t launches;
    unsigned calls;
    unsigned unwaited;  // what it has queued since it last waited
    const void *caller; // of its last call, and that one's runtime_flag
    uint16_t runtime_flag;
    struct Stack *last_stack;

    void *context; // these three as of the last work that it queued
    uint64_t stream;
    uint32_t stream_epoch;

    uint64_t epoch_start; // the number of its first launch in its epoch
    uint32_t routine, sample_requests;
    bool times_runtime; // it is in a call of the runtime that is being timed
    uint64_t driver_ticks;
} Thread;

// NULL if this process is not traced.
extern Control *control;
extern bool counts_cycles;
extern Thread threads[MOST_RINGS];
// Above zero inside a wrapped call or the tracer's own work, where further calls pass through.
extern THREAD_LOCAL int depth;
extern THREAD_LOCAL Thread *own_thread;
// It changes with whatever a thread must look at before it launches: a capture, an unloaded module,
// streams that are forgotten, a thread that attaches CUPTI, the start or end of --range.
extern _Atomic uint32_t epoch;
RARE void start_epoch(void);

void start_tracer(void);
// NULL if the thread has no ring and can get none.
RARE Thread *join_trace(void);
// Whether some thread has called CUDA without a ring, and so unseen.
bool has_unseen_threads(void);
bool has_called_cuda(void);
bool cuprobe_is_gone(void);
RARE uint64_t read_slow_ticks(void);

static inline Thread *this_thread(void)
{
    return own_thread ? own_thread : join_trace();
}

// A thread that attaches CUPTI must see this one in its call, or else this one must see the new
// epoch. A fence here would wait for the driver's writes to the GPU, so the other thread lets
// GRACE_MS pass instead, in which any processor has made the store visible.
static inline void mark_in_call(Thread *thread)
{
    atomic_store_explicit(&thread->in_call, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}
#define GRACE_MS 0.05

static inline uint64_t ticks(void)
{
    return RARELY(!counts_cycles) ? read_slow_ticks() : read_ticks(true);
}

static inline uint64_t ticks_of_ms(double ms)
{
    return (uint64_t)(ms * 1e6 * control->ticks_per_ns);
}

// ---- ring.c: writing records

// Both are false if the ring is full. A text is cut to LONGEST_RECORD_TEXT, and then ends in "...".
bool write_record(Thread *thread, const Record *record);
RARE bool write_text(Thread *thread, Record record, const char *text);
// Never loses the call: in a full ring it is added to the totals of its function.
void write_call(Thread *thread, Record record);
// For a record that is made in its place in the ring, and then published. NULL if the call needs
// write_call.
Record *begin_call_record(Thread *thread);
void publish_record(Thread *thread);
// Like write_call, for the launches that were counted since the last record.
void write_counted(Thread *thread);
// Whether the user asked for what the thread does now.
bool is_wanted(const Thread *thread);
// Records the time since `start` as the tracer's own.
RARE void write_own_time(Thread *thread, uint64_t start);
// Each is written once in a process. `status` is that of the call which failed, if one did.
RARE void write_remark(Thread *thread, Remark remark, int status);
// Gives the text's hash, and writes it unless it was written before. 0 if the ring is full.
RARE uint64_t write_once(Thread *thread, RecordType type, const char *text);
RARE uint64_t write_bytes_once(Thread *thread, RecordType type, const void *bytes, size_t count);
void forget_remarks(void);

// ---- own_stack.c

// For work that needs much stack. It keeps errno.
RARE void run_on_own_stack(void (*work)(void *), void *argument);
bool is_on_own_stack(const void *address);

// ---- map.c: a table of words that all threads share

typedef struct {
    struct {
        _Atomic uint64_t key, value;
    } entries[65536];
} Map;

// The place of a key's value, which starts as 0. NULL if the table is too full. No key is 0.
_Atomic uint64_t *map_place(Map *map, uint64_t key);
// Makes static memory zero again without touching it.
void wipe(void *memory, size_t bytes);

#define HASH_FACTOR 0x9E3779B97F4A7C15U

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

// ---- modules.c: the loaded executable and libraries

typedef struct {
    uintptr_t base, start, end;
    const char *path; // empty for the executable
} Module;

bool find_module(const void *address, Module *module);
// The first whose file name starts so.
bool find_module_named(const char *prefix, Module *module);
bool module_is(const Module *module, const char *prefix);
// 13 for libcupti.so.13.
long release_in_name(const char *path);

// ---- bindings.c

// For the start, and each dlopen and dlsym: a program looks into a library before it uses it.
void mend_bindings(void);
// For just before a dlopen with RTLD_DEEPBIND.
void expect_deep_binding(void);

// ---- unknown.c

// A stub that notes a call of a function that is newer than the list; or `real`, if it is harmless.
// With `is_traced` the list has an earlier version of it.
void *hook_unknown(void *real, const char *name, bool is_traced);

// ---- hooks.c: how calls come to the stubs

typedef uint64_t Word;
typedef Word (*AnyFunction)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                            Word, Word);

typedef struct {
    void *_Atomic real; // for an export, NULL until its first call
    uint16_t function;
    bool from_get_address; // which is how a runtime gets its functions
    bool is_per_thread;    // stream 0 is the calling thread's default stream
} Hook;

typedef struct {
    const Hook *hook;
    uint16_t function;
    bool is_per_thread;
    const Word *arguments; // on the stack, just below the caller's frame
    const void *caller;
    void *real;
    uint64_t stream;
} Call;

static inline Word make_call(const Call *call)
{
    const Word *a = call->arguments;
    return (__extension__(AnyFunction) call->real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
                                                   a[8], a[9], a[10], a[11], a[12], a[13]);
}

// dlopen and dlsym, without the hooks.
void *open_library(const char *path, int flags);
void *find_symbol(void *handle, const char *name);
#define FIND_FUNCTION(pointer, handle, name) \
    ((pointer) = __extension__(__typeof__(pointer)) find_symbol(handle, name))
// -1 if the export is none of the traced functions.
int function_of_export(const char *name);
// A stub that records calls of `wanted->real`; or that itself, if it is a stub or none is left.
void *hook(const Hook *wanted);
// The tracer's own export of that name.
void *export_stub(int function, const char *name);
bool is_stub(const void *address);
const Hook *hook_of_stub(unsigned stub);
Call call_of_stub(unsigned stub, const Word *arguments, const void *caller);
// Every stub leads here.
Word dispatch(unsigned stub, const Word *arguments, const void *caller);

// ---- call.c: any call of the driver

// Every so many calls the wrapper times itself. A prime, so that it follows no loop.
enum { SELF_TIMING_PERIOD = 61 };
enum { STREAM_IN_CONFIG = 4 }; // in words
// Of all threads, as one may wait for what another has queued.
extern atomic_bool gpu_has_work;

uint64_t stream_of(const Call *call);
// As a record has it.
uint32_t stream_key(uint64_t stream);
Word record_call(Thread *thread, const Call *call);
// For a call that has returned, and of which the record has only its times and status. The thread
// is marked as in the call, and leaves it.
void finish_call(Thread *thread, const Call *call, Record *record);
// The caller's return address is the first on the stack above `bottom`.
uint64_t site_of_call(Thread *thread, uint16_t function, const Word *bottom, uint64_t kernel);
RARE void count_overhead(Thread *thread, uint64_t own_ticks);

// ---- launch.c: the short paths of a launch

// Whether its kernel, grid and arguments are where those of cuLaunchKernel or cuLaunchKernelEx are.
bool is_plain_launch(uint16_t function);
// Sets the record's grid, block and fingerprint.
void describe_plain_launch(Record *record, const Call *call, uint64_t handle);
// What stands in place of a hook's stub; NULL if its launches have no short paths.
void *entry_point_for(unsigned stub);
bool is_entry_point(const void *address);
void advance_in_routine(Thread *thread);

// ---- launch_mode.c

// For after each call that took no short path. It chooses the thread's mode.
void choose_launch_mode(Thread *thread, const Record *last);

// ---- kernels.c: what is known of each kernel

void name_kernel(Thread *thread, uint64_t handle, const char *name);
// For after a module or a context has gone.
void forget_kernels(void);
// Whether it has been launched before. If so, `name` gets the hash of its name.
bool find_launched_kernel(uint64_t handle, uint64_t *name);
// Launches that are not wanted are not looked at. After this, a kernel that is new to the tracer
// counts as new to the program only if its launch took the time of a load.
void expect_unseen_kernels(void);
// Sets the record's object and FLAG_FIRST_USE.
void describe_kernel(Thread *thread, Record *record, uint64_t handle);
// For some launches from now on, the GPU addresses among their arguments are noted.
void ask_for_addresses(void);
bool wants_addresses(void);
// Of a plain launch that has succeeded. 0 if they are unknown.
uint32_t hash_addresses(const Call *call, uint64_t handle);

// ---- driver.c: what the tracer asks the driver

// Loads what later calls need. For after cuInit.
void driver_start(Thread *thread);
int driver_version(void);
// Whether the program has initialised the driver by a call that the tracer did not see.
bool driver_started_unseen(void);
// Of the oldest GPU, such as 75.
int lowest_compute_capability(void);
bool uses_mps(void);
bool stream_is_capturing(uint64_t stream);
// Notes the context and stream that a call gives work to, and sets thread->device.
void note_stream(Thread *thread, uint64_t stream);
// For before a stream is destroyed, and before a context is.
void forget_stream(uint64_t stream);
void forget_streams(void);
void note_context_wait(void);
// Never waits. Only for when no other thread is in a call, and no capture is under way.
bool streams_are_idle(void);
// Whether a later launch into the stream that was noted last goes to the same context.
bool stream_has_one_context(const Thread *thread);
void note_context(const void *context);

// Sets the record's direction and FLAG_PAGEABLE, and the size of a copy of rows.
void describe_copy(Record *record, const Word *arguments);
bool is_gpu_address(uint64_t address);
// NULL if the driver does not say.
const char *ask_for_kernel_name(uint64_t handle);
// Gives how many parameters the kernel has; -1 if the driver does not say, or for more than `most`.
int ask_for_parameter_sizes(uint64_t handle, uint16_t *sizes, int most);

// ---- runtime.c: telling the runtime's time from the driver's

void note_table_user(const void *caller);
// FLAG_SHARED_RUNTIME, FLAG_STATIC_RUNTIME or 0.
uint16_t runtime_flag(Thread *thread, bool from_get_address, const void *caller);
// Hooks the calls into a shared runtime that the loader has bound so far.
RARE void hook_shared_runtime(Thread *thread);
// A stub that passes most calls straight on to `real`, and the others to `stub`, which is `number`.
void *sampling_stub(void *real, unsigned number, void *stub);
// `thread` may be NULL.
Word time_runtime_call(Thread *thread, unsigned stub, const Call *call);

// ---- native_sites.c and python_sites.c: where a call came from. 0 if unknown.

void native_sites_start(void);
uint64_t native_site(Thread *thread, uint16_t function, const Word *bottom, uint64_t object);
// Gives the address of _PyRuntime, and the minor version; 0 if the process has no usual CPython.
uint64_t find_python(uint32_t *minor);
void python_sites_start(Thread *thread);
uint64_t python_site(Thread *thread);

// ---- cupti.c: the GPU's records

// If it is false, a remark says why.
bool cupti_load(Thread *thread);
bool cupti_holds(const void *address);
// Gives CUPTI's status.
int cupti_enable(void);
void cupti_disable(void);
// With `all`, also buffers that hold work which has not ended.
void cupti_flush(bool all);
void cupti_detach(void);
// Before CUDA 12.6, attaching again crashes a program with graphs.
bool cupti_detaches_with_graphs(void);
bool cupti_records_conditional_nodes(void);

// ---- sampler.c: when CUPTI is attached

// For after the first cuInit that succeeds: CUPTI 13.2 crashes where it finds no working driver.
void sampler_start(Thread *thread);
void sampler_after_fork(void);
// Around every recorded call. They hold the thread while another attaches or detaches.
void sampler_enter(Thread *thread, const Call *call, CallKind kind);
void sampler_leave(Thread *thread, const Record *record);
// The program has changed, so a sample begins as soon as its cost allows.
RARE void ask_for_sample(bool is_for_new_kernel);
bool sampler_is_attached(void);
// Whether it need not see the launches: nothing is being captured, and CUPTI is and stays away.
bool sampler_is_idle(void);
bool is_captured(uint64_t stream);
RARE void yield_to_profiler(void);

// ---- ranges.c: NVTX

extern atomic_int open_ranges;

#endif
