// Times a call of the driver. Nearly all else is done after it, off its clock.
#include "tracer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

enum {
    STREAM_NON_BLOCKING = 1,
    LEAST_COMPILE_MS = 2,
    LONGEST_LOAD_MS = 200,
};

atomic_bool gpu_has_work;

uint64_t stream_of(const Call *call)
{
    unsigned at = traced_functions[call->function].stream_at;
    uint64_t stream = 0;
    if (at == IN_CONFIG)
        stream = call->arguments[0] ? ((const Word *)call->arguments[0])[STREAM_IN_CONFIG] : 0;
    else if (at)
        stream = call->arguments[at - 1];
    return !stream && call->is_per_thread ? PER_THREAD_STREAM : stream;
}

uint32_t stream_key(uint64_t stream)
{
    return stream <= PER_THREAD_STREAM ? (uint32_t)stream : (uint32_t)mix(0, stream) | 4;
}

// Registering, mapping and setting access take an address. All others give theirs back.
static uint64_t allocated(const Call *call)
{
    if (call->function == TRACED_cuMemHostRegister || call->function == TRACED_cuMemHostRegister_v2)
        return call->arguments[0];
    bool takes_address =
        call->function == TRACED_cuMemMap || call->function == TRACED_cuMemSetAccess;
    return takes_address ? 0 : *(const Word *)call->arguments[0];
}

static uint64_t kernel_of(const Call *call)
{
    // This takes a list, whose first item starts with its kernel.
    if (RARELY(call->function == TRACED_cuLaunchCooperativeKernelMultiDevice))
        return *(const Word *)call->arguments[0];
    return call->arguments[traced_functions[call->function].stream_at == IN_CONFIG];
}

static uint64_t event_of(const Call *call, CallKind kind)
{
    switch (call->function) {
    case TRACED_cuEventRecord:
    case TRACED_cuEventRecordWithFlags:
    case TRACED_cuEventQuery:
        return call->arguments[0];
    case TRACED_cuStreamWaitEvent:
    case TRACED_cuCtxRecordEvent:
    case TRACED_cuCtxWaitEvent:
    case TRACED_cuGreenCtxRecordEvent:
    case TRACED_cuGreenCtxWaitEvent:
        return call->arguments[1];
    default:
        return kind == CALL_WAIT_EVENT ? call->arguments[0] : 0;
    }
}

static bool makes_blocking_stream(const Call *call)
{
    return (call->function == TRACED_cuStreamCreate ||
            call->function == TRACED_cuStreamCreateWithPriority) &&
           !(call->arguments[1] & STREAM_NON_BLOCKING);
}

static bool loads_ptx(const Call *call)
{
    bool takes_image = call->function == TRACED_cuModuleLoadData ||
                       call->function == TRACED_cuModuleLoadDataEx ||
                       call->function == TRACED_cuLibraryLoadData;
    // A cubin starts with 0x7F, and a fatbin or its wrapper with 0x50 or 0xB1.
    return takes_image && strchr("/. \t\r\n", *(const char *)call->arguments[1]);
}

// Whether a fatbin's PTX is used shows only in that the driver loads its compiler. Once that is
// there, a call is taken to have compiled if no cubin would take so long.
RARE static bool has_compiled(const Call *call, const Record *record)
{
    static atomic_bool had_compiler;
    Module module;
    uint64_t took = record->end - record->start;
    if (took < ticks_of_ms(LEAST_COMPILE_MS))
        return false;
    bool has_compiler = find_module_named("libnvidia-ptxjitcompiler", &module);
    bool is_first = has_compiler && !atomic_exchange(&had_compiler, true);
    return loads_ptx(call) || is_first || (has_compiler && took > ticks_of_ms(LONGEST_LOAD_MS));
}

static void describe_launch(Thread *thread, const Call *call, Record *record, bool wanted)
{
    uint64_t handle = kernel_of(call);
    describe_kernel(thread, record, handle);
    if (record->kind == CALL_GRAPH_LAUNCH)
        record->addresses = (uint32_t)mix(0, handle) | 1;
    if (!is_plain_launch(call->function))
        return;
    describe_plain_launch(record, call, handle);
    if (wanted && wants_addresses())
        record->addresses = hash_addresses(call, handle);
}

// Each of these gives its context back by its first parameter.
static bool makes_context(const Call *call, CallKind kind)
{
    return kind == CALL_CONTEXT && call->function != TRACED_cuCtxEnablePeerAccess;
}

static void describe_arguments(Thread *thread, const Call *call, Record *record, bool wanted)
{
    CallKind kind = record->kind;
    const TracedFunction *function = &traced_functions[call->function];
    const Word *arguments = call->arguments;
    if (function->bytes_at && function->bytes_at <= ARGUMENT_WORDS)
        record->bytes = arguments[function->bytes_at - 1];
    if (record->status != 0)
        return;
    if (kind == CALL_ALLOCATE && function->bytes_at)
        record->object = allocated(call);
    else if (kind == CALL_FREE)
        record->object = arguments[0];
    else if (kind == CALL_LAUNCH || kind == CALL_GRAPH_LAUNCH)
        describe_launch(thread, call, record, wanted);
    else if (is_copy(kind) && kind != CALL_COPY_OTHER && wanted)
        describe_copy(record, arguments);
    else if (kind == CALL_LOOKUP)
        name_kernel(thread, *(const Word *)arguments[0], (const char *)arguments[2]);
    else if (makes_context(call, kind))
        note_context(*(void *const *)arguments[0]);
    else if (kind == CALL_UNLOAD || kind == CALL_CONTEXT_END)
        forget_kernels();
    else if (makes_blocking_stream(call))
        record->stream = stream_key(*(const Word *)arguments[0]);
    else
        record->object = event_of(call, kind);
    bool may_compile = kind == CALL_LOAD || kind == CALL_LOOKUP || record->flags & FLAG_FIRST_USE;
    if (may_compile && has_compiled(call, record))
        record->flags |= FLAG_COMPILED;
}

static bool empties_queue(const Record *record)
{
    bool has_stream = traced_functions[record->function].stream_at;
    bool with_host = record->kind == CALL_COPY_TO_HOST || record->kind == CALL_COPY_TO_DEVICE;
    return record->kind == CALL_WAIT || (record->kind == CALL_POLL && has_stream) ||
           (with_host && !has_stream) ||
           (record->kind == CALL_COPY_TO_HOST && record->flags & FLAG_PAGEABLE);
}

// What the call may have had to wait for, and what later ones may.
static void follow_queue(Thread *thread, const Call *call, Record *record)
{
    bool had_work = RELAXED(&gpu_has_work);
    bool queues = gives_work(record->kind);
    if (queues && RARELY(is_captured(call->stream))) {
        record->flags |= FLAG_IN_GRAPH;
        return;
    }
    // The first of a burst of launches costs the same as the others.
    if (had_work && record->kind != CALL_LAUNCH && record->kind != CALL_GRAPH_LAUNCH)
        record->flags |= FLAG_GPU_HAD_WORK;
    if (thread->unwaited >= DEEP_QUEUE)
        record->flags |= FLAG_DEEP_QUEUE;
    if (RARELY(record->status != 0))
        return;
    if (queues || record->kind == CALL_ORDER)
        note_stream(thread, call->stream);
    if (record->kind == CALL_WAIT && !traced_functions[record->function].stream_at)
        note_context_wait();
    bool empties = empties_queue(record);
    thread->unwaited = empties ? 0 : thread->unwaited + queues;
    bool has_work = !empties && (had_work || queues);
    if (RARELY(has_work != had_work))
        atomic_store_explicit(&gpu_has_work, has_work, memory_order_relaxed);
}

uint64_t site_of_call(Thread *thread, uint16_t function, const Word *bottom, uint64_t kernel)
{
    uint64_t site = python_site(thread);
    return site ? site : native_site(thread, function, bottom, kernel);
}

static void write_with_site(Thread *thread, const Call *call, Record *record)
{
    // Frameworks ask for attributes all the time, and only the slow ones matter.
    bool is_slight = record->kind == CALL_QUERY && !record->status &&
                     record->end - record->start < ticks_of_ms(0.002);
    bool is_launch = record->kind == CALL_LAUNCH;
    if (!is_slight && !record->site)
        record->site =
            site_of_call(thread, call->function, call->arguments, is_launch ? record->object : 0);
    thread->launches += is_launch;
    write_call(thread, *record);
}

// The loader binds a function at its first call, so look after each function's first, and then ever
// more rarely for libraries that are loaded later.
static void look_for_runtime_calls(Thread *thread, const Record *record)
{
    static atomic_bool was_called[TRACED_COUNT];
    static _Atomic unsigned next_search = 64;
    bool is_due = !RELAXED(&was_called[record->function]) || thread->calls >= RELAXED(&next_search);
    if (!is_due || !(record->flags & FLAG_SHARED_RUNTIME))
        return;
    was_called[record->function] = true;
    if (thread->calls >= next_search)
        next_search = thread->calls < UINT_MAX / 4 ? 4 * thread->calls : UINT_MAX;
    hook_shared_runtime(thread);
}

static void start_sites(void *thread)
{
    native_sites_start();
    python_sites_start(thread);
}

static void start_driver(void *thread)
{
    driver_start(thread);
    sampler_start(thread);
}

RARE static void start_once(Thread *thread, bool has_driver)
{
    static atomic_bool has_sites, has_started;
    uint64_t start = ticks();
    if (!atomic_exchange(&has_sites, true))
        run_on_own_stack(start_sites, thread);
    if (!has_driver || atomic_exchange(&has_started, true))
        return;
    run_on_own_stack(start_driver, thread);
    write_own_time(thread, start);
}

// cuprobe must know which streams wait for the default stream, whenever it begins to record.
static bool is_always_written(const Call *call, const Record *record)
{
    return record->kind == CALL_STREAM_END || (makes_blocking_stream(call) && !record->status);
}

void finish_call(Thread *thread, const Call *call, Record *record)
{
    int saved = errno;
    bool wanted = is_wanted(thread);
    write_counted(thread);
    record->kind = (uint8_t)traced_functions[call->function].kind;
    record->function = call->function;
    record->stream = stream_key(call->stream);
    record->flags |= runtime_flag(thread, call->hook->from_get_address, call->caller);
    describe_arguments(thread, call, record, wanted);
    follow_queue(thread, call, record);
    record->device = thread->device;
    if (wanted)
        write_with_site(thread, call, record);
    else if (is_always_written(call, record))
        write_record(thread, &(Record){RECORD_STREAM, record->kind, .function = record->function,
                                       .stream = record->stream});
    thread->ring->call_start = 0;
    thread->last_end = record->end;
    if (record->kind == CALL_INIT)
        start_once(thread, record->status == 0);
    look_for_runtime_calls(thread, record);
    sampler_leave(thread, record);
    choose_launch_mode(thread, record);
    errno = saved;
    depth--;
}

// Slow work of the tracer is recorded by itself, and must not be scaled up.
void count_overhead(Thread *thread, uint64_t own_ticks)
{
    uint64_t most = ticks_of_ms(0.003);
    thread->ring->overhead_ticks += SELF_TIMING_PERIOD * (own_ticks < most ? own_ticks : most);
}

static void prepare_call(Thread *thread, const Call *call, CallKind kind)
{
    uint64_t name = 0;
    uint32_t requests = RELAXED(&thread->ring->sample_requests);
    bool is_new_kernel = is_plain_launch(call->function) && is_wanted(thread) &&
                         !find_launched_kernel(kernel_of(call), &name);
    if (requests != thread->sample_requests || is_new_kernel)
        ask_for_sample(is_new_kernel);
    thread->sample_requests = requests;
    sampler_enter(thread, call, kind);
    if (kind == CALL_STREAM_END)
        forget_stream(call->stream);
    if (kind == CALL_CONTEXT_END)
        forget_streams();
}

// On standby these change nothing that a later recording must know.
static bool only_passes(Thread *thread, CallKind kind)
{
    if (thread->mode != LAUNCHES_PASS || *control->range ||
        !(waits_or_polls(kind) || kind == CALL_QUERY))
        return false;
    mark_in_call(thread);
    bool is_current =
        RELAXED(&epoch) == thread->epoch && RELAXED(&thread->ring->beat) == thread->beat;
    atomic_store_explicit(&thread->in_call, is_current, memory_order_release);
    return is_current;
}

// A recording that begins during a wait gets the rest of it. Any time before that recording will do
// as the wait's start, which saves reading the clock.
static Word pass_call(Thread *thread, const Call *call)
{
    depth++;
    thread->ring->call_function = call->function;
    thread->ring->call_start = thread->last_end;
    Word status = make_call(call);
    if (RARELY(RELAXED(&thread->ring->beat) != thread->beat)) {
        finish_call(
            thread, call,
            &(Record){.status = (uint16_t)status, .start = thread->last_end, .end = ticks()});
        return status;
    }
    thread->ring->call_start = 0;
    atomic_store_explicit(&thread->in_call, false, memory_order_release);
    depth--;
    return status;
}

Word record_call(Thread *thread, const Call *call)
{
    CallKind kind = traced_functions[call->function].kind;
    if (only_passes(thread, kind))
        return pass_call(thread, call);
    bool times_itself = ++thread->calls % SELF_TIMING_PERIOD == 0;
    uint64_t entered = times_itself || thread->times_runtime ? ticks() : 0;
    depth++;
    prepare_call(thread, call, kind);
    Record record = {.flags = sampler_is_attached() ? FLAG_UNDER_CUPTI : 0};
    // The GPU still works before a wait, and is idle after it.
    if (is_wait(kind) && is_wanted(thread))
        record.site = site_of_call(thread, call->function, call->arguments, 0);
    thread->ring->call_function = call->function;
    thread->ring->call_start = record.start = ticks();
    Word status = make_call(call);
    record.end = ticks();
    record.status = (uint16_t)status;
    finish_call(thread, call, &record);
    if (entered) {
        uint64_t all = ticks() - entered;
        thread->driver_ticks += all;
        if (times_itself && is_wanted(thread))
            count_overhead(thread, all - (record.end - record.start));
    }
    return status;
}
