// CUPTI slows a launch by a quarter, and by an eighth even when disabled, so it is attached for
// samples only. Attaching and detaching may wait for the GPU, which would break a stream capture,
// and would hang a program whose kernel waits for the host. So they happen only when no capture is
// under way, no other thread is in a call, and the GPU has been seen to be idle. A launch on
// standby does not mark its thread, so it is only given time to return before a recording's first
// sample.
#include "tracer.h"

#include <sched.h>
#include <stdlib.h>

enum {
    // A sample ends after so much work without a new kernel, or after SAMPLE_MS with a little.
    SAMPLE_WORK = 2000,
    LEAST_SAMPLE_WORK = 20,
    SAMPLE_MS = 250,
    MOST_SAMPLE_WORK = 20000,
    // The pause after a sample doubles each time, and is at least this many times what it cost.
    FIRST_PAUSE_MS = 1000,
    PAUSE_FACTOR = 300,
    // Where the program changes, a sample comes sooner. Those may take one part in so many of the
    // time, and what is not used adds up to the allowance. A new kernel's launch is slow anyway,
    // and may be its only one, so the allowance for those is larger.
    CHANGE_FACTOR = 200,
    ALLOWANCE_MS = 25,
    ALLOWANCE_FOR_KERNELS_MS = 300,
    // How long the program's threads are held for the GPU to finish, and how often.
    PATIENCE_MS = 50,
    FIRST_RETRY_MS = 1000,
    // How often the GPU is looked at after a wait of the program's own, when it is likely to be
    // idle.
    LOOK_MS = 5,
    // How long a launch that began on standby is given to return.
    UNMARKED_LAUNCH_MS = 10,
    STATUS_CAPTURE_INVALIDATED = 901,
    STATUS_CAPTURE_UNJOINED = 904,
};

typedef enum { UNUSED, UNLOADED, DETACHED, RECORDING, DISABLED } State;

static _Atomic State state;
static atomic_bool holding, has_profiler, has_graphs, has_conditional_nodes;
static atomic_int captures;

// Several threads may count at once and lose a count, which only makes a sample a little longer.
static _Atomic unsigned work, work_since_new;
static _Atomic uint64_t last_new_kernel;
// Before these times, nothing is to be done before work and after a wait.
static _Atomic uint64_t due, next_look;
// From then on, another sample is within its allowance; by whether it is for a new kernel.
static _Atomic uint64_t affordable[2];
static atomic_bool has_new_kernels;
static _Atomic uint32_t recording;

// Only for the thread that holds the others.
static struct {
    uint64_t first_attach, next_hold, retry, next_flush, flush_pause, pause, cost;
    bool has_sampled, is_last;
} schedule;

static void count(_Atomic unsigned *counter)
{
    atomic_store_explicit(counter, RELAXED(counter) + 1, memory_order_relaxed);
}

bool sampler_is_attached(void)
{
    return RELAXED(&state) >= RECORDING;
}

bool sampler_is_idle(void)
{
    return !holding && captures == 0 && !sampler_is_attached();
}

void ask_for_sample(bool is_for_new_kernel)
{
    uint64_t from = recording == control->recordings ? affordable[is_for_new_kernel] : 0;
    if (sampler_is_attached() && is_for_new_kernel) {
        work_since_new = 0;
        last_new_kernel = ticks();
    } else if (!sampler_is_attached() && from < due && control->gpu_times != GPU_TIMES_OFF) {
        due = next_look = from <= ticks() ? 0 : from;
    }
}

// Events draw further streams into a capture, so only the driver knows which are in one.
bool is_captured(uint64_t stream)
{
    return RARELY(RELAXED(&captures) > 0) && stream_is_capturing(stream);
}

static bool others_are_outside(void)
{
    for (size_t i = 0; i < MOST_RINGS; i++)
        if (&threads[i] != own_thread && control->ring_states[i] == RING_LIVE && threads[i].in_call)
            return false;
    return true;
}

// Polls, so that the worst that a kernel which waits for the host can do is to use up the patience.
static bool becomes_safe(uint64_t patience)
{
    uint64_t deadline = ticks() + ticks_of_ms(GRACE_MS);
    while (ticks() < deadline)
        continue;
    deadline += patience;
    while (captures == 0 && !has_unseen_threads()) {
        if (others_are_outside() && captures == 0 && streams_are_idle())
            return true;
        if (ticks() >= deadline)
            break;
        sched_yield();
    }
    return false;
}

static void stop_recording(void)
{
    if (state != RECORDING)
        return;
    cupti_flush(false);
    cupti_disable();
    state = DISABLED;
}

static void collect_rest(void)
{
    stop_recording();
    cupti_flush(true);
}

// Where it cannot be detached, CUPTI stays and slows the calls a little.
static void detach(bool is_safe)
{
    collect_rest();
    if (is_safe && (!has_graphs || cupti_detaches_with_graphs())) {
        cupti_detach();
        state = schedule.is_last ? UNUSED : DETACHED;
    } else {
        write_remark(own_thread, REMARK_STAYED_ATTACHED, 0);
        state = UNUSED;
    }
    control->open_samples--;
}

static void hold_others(void)
{
    while (atomic_exchange(&holding, true))
        sched_yield();
    start_epoch();
}

static void collect_for_good(void *unused)
{
    (void)unused;
    hold_others();
    // The driver is shutting down, so there is no safe moment to wait for, and no need to detach.
    if (sampler_is_attached() && captures == 0) {
        collect_rest();
        state = UNUSED;
        control->open_samples--;
    }
    due = next_look = UINT64_MAX;
    holding = false;
}

// This was registered after the runtime's and CUPTI's own handlers, so it runs before them.
static void collect_at_exit(void)
{
    if (!sampler_is_attached() || depth > 0)
        return;
    depth++;
    run_on_own_stack(collect_for_good, NULL);
    depth--;
}

static void attach(Thread *thread)
{
    control->open_samples++;
    state = RECORDING;
    int status = cupti_enable();
    if (status != 0) {
        write_remark(thread, REMARK_CUPTI_FAILED, status);
        schedule.is_last = true;
        detach(true);
        return;
    }
    if (!schedule.has_sampled)
        atexit(collect_at_exit);
    schedule.has_sampled = true;
    has_new_kernels = false;
    work = work_since_new = 0;
    last_new_kernel = ticks();
    schedule.flush_pause = ticks_of_ms(LOOK_MS);
}

// Its recording may have ended, and another begun, while the program made no call.
static bool sample_is_unwanted(const Thread *thread)
{
    return schedule.is_last || !thread->ring->is_recorded || control->gpu_times == GPU_TIMES_OFF;
}

static bool sample_is_over(const Thread *thread, uint64_t now)
{
    if (sample_is_unwanted(thread) || state == DISABLED)
        return true;
    return control->gpu_times == GPU_TIMES_SAMPLE &&
           (work_since_new >= SAMPLE_WORK || work >= MOST_SAMPLE_WORK ||
            (work_since_new >= LEAST_SAMPLE_WORK &&
             now > last_new_kernel + ticks_of_ms(SAMPLE_MS)));
}

// Waits for the GPU ever more rarely where that has failed.
static bool try_for_safety(Thread *thread, uint64_t now, bool after_wait)
{
    bool may_hold = now >= schedule.next_hold && captures == 0;
    if ((may_hold || after_wait) && becomes_safe(may_hold ? ticks_of_ms(PATIENCE_MS) : 0)) {
        schedule.next_hold = schedule.retry = 0;
        return true;
    }
    if (may_hold && captures == 0) {
        schedule.retry = schedule.retry ? 2 * schedule.retry : ticks_of_ms(FIRST_RETRY_MS);
        schedule.next_hold = now + schedule.retry;
    }
    if (!schedule.has_sampled)
        write_remark(thread, REMARK_NEVER_IDLE, 0);
    return false;
}

static void charge(uint64_t now, uint64_t cost)
{
    _Atomic uint64_t *from = &affordable[has_new_kernels];
    uint64_t saved_up =
        CHANGE_FACTOR * ticks_of_ms(has_new_kernels ? ALLOWANCE_FOR_KERNELS_MS : ALLOWANCE_MS);
    uint64_t earliest = now > saved_up ? now - saved_up : 0;
    *from = (*from > earliest ? *from : earliest) + CHANGE_FACTOR * cost;
}

static void end_sample(Thread *thread, uint64_t now, bool after_wait)
{
    if (try_for_safety(thread, now, after_wait)) {
        detach(true);
        // Twice a launch's slow-down on an H100.
        uint64_t cost = schedule.cost + ticks() - now + work * ticks_of_ms(0.002);
        schedule.pause = schedule.pause ? 2 * schedule.pause : ticks_of_ms(FIRST_PAUSE_MS);
        due = next_look =
            now + (schedule.pause > PAUSE_FACTOR * cost ? schedule.pause : PAUSE_FACTOR * cost);
        charge(now, cost);
    } else if (captures == 0 && (work >= MOST_SAMPLE_WORK || sample_is_unwanted(thread))) {
        stop_recording();
    }
}

static void load_cupti(Thread *thread)
{
    if (control->gpu_times == GPU_TIMES_OFF)
        return;
    state = UNUSED;
    if (has_profiler)
        write_remark(thread, REMARK_OWN_PROFILER, 0);
    else if (!cupti_load(thread))
        return;
    else if (has_conditional_nodes && !cupti_records_conditional_nodes())
        write_remark(thread, REMARK_CONDITIONAL_NODES, 0);
    else
        state = DETACHED;
}

// Each recording of a program on standby gets its samples as the first did.
static void follow_recording(Thread *thread, uint64_t now)
{
    if (recording != control->recordings) {
        recording = control->recordings;
        last_new_kernel = now;
        schedule.first_attach = control->is_on_standby ? now + ticks_of_ms(UNMARKED_LAUNCH_MS) : 0;
        schedule.pause = schedule.next_hold = schedule.retry = 0;
        work_since_new = 0;
        work = 0;
        affordable[1] = 0;
        affordable[0] = 0;
        ask_for_addresses();
    }
    if (state == UNLOADED)
        load_cupti(thread);
    schedule.is_last = schedule.is_last || cuprobe_is_gone();
}

static void advance(Thread *thread, uint64_t now, bool after_wait)
{
    follow_recording(thread, now);
    if (!sampler_is_attached() && control->gpu_times == GPU_TIMES_OFF) {
        due = next_look = UINT64_MAX;
        return;
    }
    // Work must not use up the turn of a wait, which comes more rarely.
    if (after_wait)
        next_look = now + ticks_of_ms(LOOK_MS);
    else
        due = now + ticks_of_ms(LOOK_MS);
    if (state == DETACHED && (schedule.is_last || (has_graphs && !cupti_detaches_with_graphs()))) {
        state = UNUSED;
    } else if (state == DETACHED && now >= schedule.first_attach) {
        // Unless that has failed, a sample begins with work: none may follow a wait.
        if ((!after_wait || schedule.next_hold) && try_for_safety(thread, now, after_wait))
            attach(thread);
        schedule.cost = ticks() - now;
    } else if (sampler_is_attached() && sample_is_over(thread, now)) {
        end_sample(thread, now, after_wait);
    } else if (state == RECORDING && after_wait && captures == 0 && now >= schedule.next_flush) {
        // So that a process which ends by _exit or a signal leaves some GPU times too.
        cupti_flush(false);
        schedule.next_flush = now + schedule.flush_pause;
        schedule.flush_pause *= schedule.flush_pause < ticks_of_ms(SAMPLE_MS) ? 2 : 1;
    }
}

// `call` is one that is about to give the GPU work, or NULL after a wait.
static void advance_by_call(void *call)
{
    uint64_t now = ticks();
    start_epoch();
    // The stream may be in a capture whose start the tracer did not see.
    if (!call || !stream_is_capturing(((const Call *)call)->stream))
        advance(own_thread, now, !call);
    holding = false;
    write_own_time(own_thread, now);
}

static void advance_if_due(Thread *thread, const Call *call)
{
    if (RELAXED(&state) != UNUSED && thread->last_end >= RELAXED(call ? &due : &next_look) &&
        captures == 0 && (sampler_is_attached() || is_wanted(thread)) &&
        !atomic_exchange(&holding, true))
        run_on_own_stack(advance_by_call, (void *)call);
}

static void end_any_sample(void *is_for_good)
{
    hold_others();
    uint64_t start = ticks();
    schedule.is_last = schedule.is_last || is_for_good;
    if (sampler_is_attached())
        detach(becomes_safe(ticks_of_ms(PATIENCE_MS)));
    if (is_for_good)
        state = UNUSED;
    holding = false;
    if (own_thread)
        write_own_time(own_thread, start);
}

RARE static void end_for_now(void)
{
    run_on_own_stack(end_any_sample, NULL);
}

RARE static void end_for_good(Remark reason)
{
    Thread *thread = this_thread();
    run_on_own_stack(end_any_sample, &reason);
    write_remark(thread, reason, 0);
}

// A sample without their kernels would show a GPU that is idle.
static void note_conditional_nodes(void)
{
    has_conditional_nodes = true;
    if (state >= DETACHED && !cupti_records_conditional_nodes())
        end_for_good(REMARK_CONDITIONAL_NODES);
}

void sampler_enter(Thread *thread, const Call *call, CallKind kind)
{
    if (gives_work(kind))
        advance_if_due(thread, call);
    else if (kind == CALL_CONTEXT_END && sampler_is_attached())
        end_for_now();
    else if (call->function == TRACED_cuGraphConditionalHandleCreate)
        note_conditional_nodes();
    for (mark_in_call(thread); RARELY(holding); mark_in_call(thread)) {
        thread->in_call = false;
        while (holding)
            sched_yield();
    }
    if (kind == CALL_CAPTURE_BEGIN) {
        captures++;
        start_epoch();
    }
}

// A capture may have begun by a function that is newer than the tracer.
static void count_end_of_capture(void)
{
    int seen = captures;
    while (seen > 0 && !atomic_compare_exchange_weak(&captures, &seen, seen - 1))
        continue;
}

static void follow_captures(const Record *record)
{
    bool has_ended = record->status == 0 || record->status == STATUS_CAPTURE_INVALIDATED ||
                     record->status == STATUS_CAPTURE_UNJOINED;
    has_graphs = true;
    if ((record->kind == CALL_CAPTURE_BEGIN && record->status != 0) ||
        (record->kind == CALL_CAPTURE_END && has_ended))
        count_end_of_capture();
}

void sampler_leave(Thread *thread, const Record *record)
{
    if (record->kind >= CALL_GRAPH && record->kind <= CALL_CAPTURE_END)
        follow_captures(record);
    atomic_store_explicit(&thread->in_call, false, memory_order_release);
    if (RARELY(record->flags & FLAG_UNDER_CUPTI) && gives_work(record->kind)) {
        count(&work);
        count(&work_since_new);
        if (record->flags & FLAG_FIRST_USE) {
            work_since_new = 0;
            last_new_kernel = record->end;
            has_new_kernels = true;
        }
    }
    if (makes_host_wait(record->kind) && record->status == 0)
        advance_if_due(thread, NULL);
}

void yield_to_profiler(void)
{
    if (atomic_exchange(&has_profiler, true) || state <= UNLOADED)
        return;
    depth++;
    end_for_good(REMARK_OWN_PROFILER);
    depth--;
}

void sampler_start(Thread *thread)
{
    static const char *const tools[] = {"CUDA_INJECTION64_PATH", "NSYS_PROFILING_SESSION_ID",
                                        "NV_NSIGHT_INJECTION_PORT_BASE",
                                        "NV_SANITIZER_INJECTION_PORT_BASE"};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (getenv(tools[i]))
            has_profiler = true;
    state = UNLOADED;
    if (!control->is_on_standby)
        load_cupti(thread);
}

// A child of a process that has started CUDA cannot use it, and has none of CUPTI's threads.
void sampler_after_fork(void)
{
    state = UNUSED;
    holding = false;
}
