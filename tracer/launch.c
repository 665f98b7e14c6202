// Nearly all calls are launches, and nearly all of those need little: the kernel is known, the
// stream is the last one, and neither CUPTI nor a capture is at work. Such a launch takes one of
// three short paths. It is passed on if it is not wanted, counted if it follows the routine that
// cuprobe has offered, and timed otherwise. Any other goes the way of call.c, which is also where a
// thread learns of changes.
//
// Each way to each of the two usual functions has an entry point of its own, in which all that
// depends on those is constant and the arguments stay where they are.
#include "tracer.h"

// A way's number is twice one of these, and one more for the form with the per-thread default
// stream. The runtimes' way is there twice, so that the usual path has no taken branch.
enum { BY_EXPORT, BY_DLSYM, BY_GET_ADDRESS, BY_GET_ADDRESS_ON_STANDBY };
enum { WAYS = 8, FUNCTIONS = 2 };

typedef struct {
    void *_Atomic real; // NULL until it is known
    unsigned stub;
} EntryPoint;

// In an array or a structure, the compiler would copy them at every launch.
#define PARAMETERS \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k

// All but the last two are constants in an entry point.
typedef struct {
    EntryPoint *entry;
    uint16_t function;
    bool is_per_thread, from_get_address, mostly_passes;
    const void *caller;
    const Word *frame;
} Way;

typedef struct {
    uint64_t name, stream;
    uint32_t fingerprint;
} Launch;

static EntryPoint entry_points[FUNCTIONS][WAYS] = {
    {{.stub = 2 * TRACED_cuLaunchKernel}, {.stub = 2 * TRACED_cuLaunchKernel + 1}},
    {{.stub = 2 * TRACED_cuLaunchKernelEx}, {.stub = 2 * TRACED_cuLaunchKernelEx + 1}}};

static uint32_t fingerprint_of(uint16_t function, uint64_t handle, uint64_t stream)
{
    uint64_t word = handle + (stream << 20 | stream >> 44) + function;
    return (uint32_t)(word * HASH_FACTOR >> 40) | 1;
}

static void describe_shape(Record *record, uint16_t function, const Word *a)
{
    if (function == TRACED_cuLaunchKernelEx) {
        const uint32_t *config = (const uint32_t *)a[0];
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the driver has accepted it
        record->grid = pack_grid(config[0], config[1], config[2]);
        record->block = pack_block(config[3], config[4], config[5]);
    } else {
        record->grid = pack_grid((uint32_t)a[1], (uint32_t)a[2], (uint32_t)a[3]);
        record->block = pack_block((uint32_t)a[4], (uint32_t)a[5], (uint32_t)a[6]);
    }
}

bool is_plain_launch(uint16_t function)
{
    return function == TRACED_cuLaunchKernel || function == TRACED_cuLaunchKernelEx ||
           function == TRACED_cuLaunchCooperativeKernel;
}

void describe_plain_launch(Record *record, const Call *call, uint64_t handle)
{
    describe_shape(record, call->function, call->arguments);
    record->fingerprint = fingerprint_of(call->function, handle, call->stream) & 0xFFFFFF;
}

// ---- Off the short paths

RARE static Word take_long_path(PARAMETERS, EntryPoint *entry, const void *caller)
{
    Word status = dispatch(entry->stub, (Word[ARGUMENT_WORDS]){ARGUMENTS}, caller);
    if (!RELAXED(&entry->real))
        entry->real = hook_of_stub(entry->stub)->real;
    return status;
}

// A launch that was being counted has no start. A beat fell into it if it did not fail, and it was
// under way at that beat, so a stall shows.
RARE static Word finish_unusual(PARAMETERS, const EntryPoint *entry, const void *caller,
                                Word status)
{
    Thread *thread = own_thread;
    const Ring *ring = thread->ring;
    uint32_t beats = ring->beat - thread->beat;
    Record record = {.status = (uint16_t)status, .start = ring->call_start, .end = ticks()};
    if (record.start == START_UNKNOWN) {
        uint64_t start = beats == 0 ? record.end
                         : beats < REMEMBERED_BEATS
                             ? ring->beat_ticks[(thread->beat + 1) % REMEMBERED_BEATS]
                             : thread->last_end;
        record.start = start < record.end ? start : record.end;
        record.flags = FLAG_UNTIMED;
    }
    const Word arguments[ARGUMENT_WORDS] = {ARGUMENTS};
    Call call = call_of_stub(entry->stub, arguments, caller);
    call.stream = stream_of(&call);
    finish_call(thread, &call, &record);
    return status;
}

// ---- The short paths

typedef Word (*LaunchKernel)(PARAMETERS);
typedef Word (*LaunchKernelEx)(Word, Word, Word, Word);

static Word jump_to_driver(Way way, void *real, PARAMETERS)
{
    return way.function == TRACED_cuLaunchKernelEx
               ? (__extension__(LaunchKernelEx) real)(a, b, c, d)
               : (__extension__(LaunchKernel) real)(ARGUMENTS);
}

static Word call_driver(Way way, void *real, PARAMETERS)
{
    depth = 1;
    return jump_to_driver(way, real, ARGUMENTS);
}

static void leave_launch(Thread *thread)
{
    if (RARELY(!RELAXED(&gpu_has_work)))
        atomic_store_explicit(&gpu_has_work, true, memory_order_relaxed);
    atomic_store_explicit(&thread->in_call, false, memory_order_release);
    depth = 0;
}

void advance_in_routine(Thread *thread)
{
    thread->left--;
    thread->position = thread->position + 1 == thread->length ? 0 : thread->position + 1;
}

static Word count_launch(Thread *thread, Way way, void *real, PARAMETERS)
{
    Ring *ring = thread->ring;
    ring->call_start = START_UNKNOWN;
    Word status = call_driver(way, real, ARGUMENTS);
    if (RARELY((uint32_t)status | (RELAXED(&ring->beat) ^ thread->beat)))
        return finish_unusual(ARGUMENTS, way.entry, way.caller, status);
    ring->call_start = 0;
    ring->counted++;
    advance_in_routine(thread);
    leave_launch(thread);
    return status;
}

// The record is made in the ring. To copy it there, the processor would read whole lines that it
// has just written in parts, and so wait for all earlier writes, also the driver's to the GPU.
static Word time_launch(Thread *thread, Way way, void *real, Launch launch, PARAMETERS)
{
    Ring *ring = thread->ring;
    uint64_t entered = RARELY(++thread->calls % SELF_TIMING_PERIOD == 0) ? ticks() : 0;
    uint16_t flags = runtime_flag(thread, way.from_get_address, way.caller) |
                     (thread->unwaited >= DEEP_QUEUE ? FLAG_DEEP_QUEUE : 0);
    uint64_t site = site_of_call(thread, way.function, way.frame, launch.name);
    ring->call_function = way.function;
    uint64_t start = ring->call_start = ticks();
    Word status = call_driver(way, real, ARGUMENTS);
    uint64_t end = ticks();
    Record *record = RARELY((uint32_t)status) ? NULL : begin_call_record(thread);
    if (RARELY(!record))
        return finish_unusual(ARGUMENTS, way.entry, way.caller, status);
    *record = (Record){RECORD_CALL,
                       CALL_LAUNCH,
                       flags,
                       way.function,
                       .start = start,
                       .end = end,
                       .object = launch.name,
                       .site = site,
                       .stream = stream_key(launch.stream),
                       .device = thread->device,
                       .fingerprint = launch.fingerprint & 0xFFFFFF};
    describe_shape(record, way.function, (Word[]){a, b, c, d, e, f, g});
    publish_record(thread);
    thread->launches++;
    thread->unwaited++;
    thread->last_end = end;
    ring->call_start = 0;
    leave_launch(thread);
    if (RARELY(entered))
        count_overhead(thread, ticks() - entered - (end - start));
    return status;
}

// With two comparisons, gcc puts a taken branch on the path of standby.
static bool passes(const Thread *thread, uint64_t stream)
{
    return !((uint64_t)(thread->mode ^ LAUNCHES_PASS) | (stream ^ thread->usual_stream));
}

// Returning through the tracer is most of what a launch costs on standby.
static Word pass_launch(Thread *thread, Way way, void *real, PARAMETERS)
{
    if (USUALLY(thread->is_on_standby)) {
        leave_launch(thread);
        return jump_to_driver(way, real, ARGUMENTS);
    }
    Word status = call_driver(way, real, ARGUMENTS);
    leave_launch(thread);
    return status;
}

static Word launch_kernel(Way way, uint64_t handle, uint64_t stream, PARAMETERS)
{
    Thread *thread = own_thread;
    void *real = RELAXED(&way.entry->real);
    uint64_t name = 0;
    if (RARELY(!thread || depth || !real))
        return take_long_path(ARGUMENTS, way.entry, way.caller);
    mark_in_call(thread);
    bool is_current =
        !((RELAXED(&epoch) ^ thread->epoch) | (RELAXED(&thread->ring->beat) ^ thread->beat));
    if (way.mostly_passes && USUALLY(is_current) && USUALLY(passes(thread, stream)))
        return pass_launch(thread, way, real, ARGUMENTS);
    uint32_t fingerprint = fingerprint_of(way.function, handle, stream);
    if (USUALLY(is_current && thread->left &&
                thread->ring->fingerprints[thread->position] == fingerprint))
        return count_launch(thread, way, real, ARGUMENTS);
    if (USUALLY(is_current && thread->mode == LAUNCHES_TIMED && stream == thread->usual_stream &&
                find_launched_kernel(handle, &name)))
        return time_launch(thread, way, real, (Launch){name, stream, fingerprint}, ARGUMENTS);
    if (!way.mostly_passes && is_current && passes(thread, stream))
        return pass_launch(thread, way, real, ARGUMENTS);
    atomic_store_explicit(&thread->in_call, false, memory_order_release);
    return take_long_path(ARGUMENTS, way.entry, way.caller);
}

// ---- The entry points

static Word enter_launch(bool is_ex, unsigned number, const void *caller, const void *frame,
                         PARAMETERS)
{
    Way way = {&entry_points[is_ex][number],
               is_ex ? TRACED_cuLaunchKernelEx : TRACED_cuLaunchKernel,
               number % 2,
               number / 2 >= BY_GET_ADDRESS,
               number / 2 == BY_GET_ADDRESS_ON_STANDBY,
               caller,
               frame};
    uint64_t stream = !is_ex ? i : a ? ((const Word *)a)[STREAM_IN_CONFIG] : 0;
    return launch_kernel(way, is_ex ? b : a,
                         way.is_per_thread && !stream ? PER_THREAD_STREAM : stream, ARGUMENTS);
}

#define HERE __builtin_return_address(0), __builtin_frame_address(0)
#define ENTRY_POINT __attribute__((flatten, hot, used, aligned(64))) Word
#define ENTRY_POINTS(way)                                                      \
    Word launch_entry_##way(PARAMETERS);                                       \
    Word launch_ex_entry_##way(Word a, Word b, Word c, Word d);                \
    ENTRY_POINT launch_entry_##way(PARAMETERS)                                 \
    {                                                                          \
        return enter_launch(false, way, HERE, ARGUMENTS);                      \
    }                                                                          \
    ENTRY_POINT launch_ex_entry_##way(Word a, Word b, Word c, Word d)          \
    {                                                                          \
        return enter_launch(true, way, HERE, a, b, c, d, 0, 0, 0, 0, 0, 0, 0); \
    }
ENTRY_POINTS(0)
ENTRY_POINTS(1)
ENTRY_POINTS(2)
ENTRY_POINTS(3)
ENTRY_POINTS(4)
ENTRY_POINTS(5)
ENTRY_POINTS(6)
ENTRY_POINTS(7)

static void *address_of_entry(bool is_ex, unsigned way)
{
    static const LaunchKernel plain[WAYS] = {launch_entry_0, launch_entry_1, launch_entry_2,
                                             launch_entry_3, launch_entry_4, launch_entry_5,
                                             launch_entry_6, launch_entry_7};
    static const LaunchKernelEx with_config[WAYS] = {
        launch_ex_entry_0, launch_ex_entry_1, launch_ex_entry_2, launch_ex_entry_3,
        launch_ex_entry_4, launch_ex_entry_5, launch_ex_entry_6, launch_ex_entry_7};
    return is_ex ? __extension__(void *) with_config[way] : __extension__(void *) plain[way];
}

void *entry_point_for(unsigned stub)
{
    static _Atomic unsigned owners[FUNCTIONS][WAYS];
    const Hook *hook = hook_of_stub(stub);
    bool is_ex = hook->function == TRACED_cuLaunchKernelEx;
    unsigned by = !hook->from_get_address             ? BY_DLSYM
                  : control && control->is_on_standby ? BY_GET_ADDRESS_ON_STANDBY
                                                      : BY_GET_ADDRESS;
    unsigned way = 2 * by + hook->is_per_thread;
    unsigned owner = 0;
    if ((!is_ex && hook->function != TRACED_cuLaunchKernel) ||
        (!atomic_compare_exchange_strong(&owners[is_ex][way], &owner, stub) && owner != stub))
        return NULL;
    entry_points[is_ex][way].stub = stub;
    return address_of_entry(is_ex, way);
}

bool is_entry_point(const void *address)
{
    for (unsigned i = 0; i < FUNCTIONS * WAYS; i++)
        if (address == address_of_entry(i / WAYS, i % WAYS))
            return true;
    return false;
}
