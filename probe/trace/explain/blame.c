#include "trace/explain/blame.h"

#include <math.h>

// ---- Samples

static size_t first_sample_from(const Samples *samples, uint32_t thread, int64_t ns)
{
    size_t at = 0;
    BISECT(at, samples->count,
           samples->items[at].thread < thread ||
               (samples->items[at].thread == thread && samples->items[at].at_ns < ns));
    return at;
}

SampleRange samples_in(const Process *process, uint32_t thread, Interval time)
{
    const Samples *samples = &process->samples;
    if (samples->count == 0)
        return (SampleRange){NULL, NULL};
    return (SampleRange){samples->items + first_sample_from(samples, thread, time.start_ns),
                         samples->items + first_sample_from(samples, thread, time.end_ns)};
}

const Sample *sample_near(const Process *process, uint32_t thread, int64_t ns)
{
    const Samples *samples = &process->samples;
    const Sample *nearest = NULL;
    size_t after = first_sample_from(samples, thread, ns);
    for (size_t i = after ? after - 1 : 0; i <= after && i < samples->count; i++) {
        const Sample *sample = &samples->items[i];
        if (sample->thread == thread &&
            (!nearest || llabs(sample->at_ns - ns) < llabs(nearest->at_ns - ns)))
            nearest = sample;
    }
    return nearest && (double)llabs(nearest->at_ns - ns) <=
                          LONG_GAP_PERIODS * (double)nearest->weight_ns
               ? nearest
               : NULL;
}

double share_off_cpu(const Sample *sample)
{
    if (sample->state == STATE_STOPPED || sample->state == STATE_THROTTLED)
        return 1;
    return sample->state == STATE_RUNNING && sample->percent_off_cpu >= LEAST_PERCENT_OFF_CPU
               ? sample->percent_off_cpu / 100.0
               : 0;
}

bool is_busy(const Sample *sample)
{
    return sample->state != STATE_SLEEPING && sample->state != STATE_SOCKET;
}

// ---- What a stack says

// 0 for a stack without one.
static uint32_t python_frame_of(const Trace *trace, uint32_t stack)
{
    while (stack && trace->frames.items[stack].kind != FRAME_PYTHON)
        stack = trace->frames.items[stack].parent;
    return stack;
}

Blamer start_blaming(const ProcessAnalysis *process)
{
    const Trace *trace = process->trace;
    Blamer blamer = {process, .main_thread = process->lead_thread, NO_THREAD, NO_THREAD};
    FOR_EACH_GROUP (group, process) {
        uint32_t frame = python_frame_of(trace, group->first.stack);
        if (frame && gives_work(group->first.kind))
            index_set(&blamer.launching_lines, line_key(&trace->frames.items[frame]), 1);
        blamer.has_communication_threads =
            blamer.has_communication_threads ||
            cause_of_thread(&trace->threads.items[group->first.thread]) == CAUSE_COMMUNICATION;
    }
    FOR_EACH (const Sample, sample, &process->process->samples) {
        const Thread *thread = &trace->threads.items[sample->thread];
        if (thread->tid == process->process->pid && !thread->is_of_children)
            blamer.main_thread = sample->thread;
        blamer.others = thread->is_of_others ? sample->thread : blamer.others;
        blamer.children = thread->is_of_children ? sample->thread : blamer.children;
    }
    return blamer;
}

// A framework's operators, such as `a @ b`, have no Python frame of their own. So a line that
// launches is taken to be in its framework, unless the gap is too long for that.
static bool is_dispatching(const Blamer *blamer, uint32_t stack, Surroundings gap)
{
    const Trace *trace = blamer->process->trace;
    uint32_t frame = python_frame_of(trace, stack);
    uint64_t unused = 0;
    return frame && !(gap.ns > LONG_DISPATCH_NS) &&
           index_find(&blamer->launching_lines, line_key(&trace->frames.items[frame]), &unused);
}

// A profile's sample has no state. Between PyTorch's operators it shows no frame either, unless
// stacks were recorded, and only a short gap there is known to be Python's dispatch.
static Cause cause_without_code(const Blamer *blamer, const Sample *sample, Surroundings gap)
{
    const ProcessAnalysis *process = blamer->process;
    const Frame *frame = &process->trace->frames.items[sample->stack];
    double slowing = 1 / (1 - process->trace->profiler_share);
    if (process->process->is_python && gap.ns < slowing * LONGEST_DISPATCH_NS)
        return CAUSE_FRAMEWORK;
    if (sample->state == STATE_UNKNOWN)
        return sample->stack && !is_range_named(frame->function, "ProfilerStep") ? CAUSE_OWN_CODE
                                                                                 : CAUSE_UNKNOWN;
    // With its stacks out of reach, a Python thread could be running anything.
    return process->process->is_python && !sample->stack ? CAUSE_UNKNOWN : CAUSE_OWN_CODE;
}

static Cause cause_of_running(const Blamer *blamer, const Sample *sample, Surroundings gap)
{
    const FrameCauses *says = &blamer->process->analysis->frame_causes[sample->stack];
    Cause cause = says->running ? says->running : cause_without_code(blamer, sample, gap);
    if (cause == CAUSE_OWN_CODE && is_dispatching(blamer, sample->stack, gap))
        cause = CAUSE_FRAMEWORK;
    if (!gap.precedes_load || !(gap.ns >= LEAST_COMPILE_NS))
        return cause;
    return !gap.is_start_up ? CAUSE_COMPILING : cause == CAUSE_FRAMEWORK ? CAUSE_LOADING : cause;
}

// NULL unless the sample of the other threads at that time shows work.
static const Sample *busy_other_thread(const Blamer *blamer, int64_t ns)
{
    const Sample *near = sample_near(blamer->process->process, blamer->others, ns);
    return near && is_busy(near) ? near : NULL;
}

// The children are sampled in turn, and one turn of them all takes a sample's weight.
static const Sample *busy_child(const Blamer *blamer, int64_t ns)
{
    const Process *process = blamer->process->process;
    const Sample *near = sample_near(process, blamer->children, ns);
    int64_t half_ns = near ? near->weight_ns / 2 : 0;
    SampleRange turn =
        samples_in(process, blamer->children, (Interval){ns - half_ns, ns + half_ns});
    while (turn.first < turn.end && !is_busy(turn.first))
        turn.first++;
    return near && is_busy(near) ? near : turn.first < turn.end ? turn.first : NULL;
}

// A library of CPU work, such as a tokenizer, sleeps while its own threads do that work.
static bool awaits_librarys_threads(const Blamer *blamer, const Sample *sample)
{
    const Trace *trace = blamer->process->trace;
    const Sample *other = busy_other_thread(blamer, sample->at_ns);
    return other && !python_frame_of(trace, other->stack) &&
           blamer->process->analysis->frame_causes[sample->stack].ends_in_cpu_library;
}

static Cause cause_of_sample(const Blamer *blamer, const Sample *sample, Surroundings gap)
{
    static const Cause of_state[STATE_COUNT] = {[STATE_SLEEPING] = CAUSE_SLEEPING,
                                                [STATE_FILE] = CAUSE_IO,
                                                [STATE_SOCKET] = CAUSE_COMMUNICATION,
                                                [STATE_GIL] = CAUSE_GIL,
                                                [STATE_COLLECTING] = CAUSE_GARBAGE_COLLECTION,
                                                [STATE_STOPPED] = CAUSE_NO_CPU,
                                                [STATE_THROTTLED] = CAUSE_NO_CPU};
    const FrameCauses *says = &blamer->process->analysis->frame_causes[sample->stack];
    Cause cause = of_state[sample->state];
    // A compiler or an import makes garbage of its own.
    bool is_part_of_task =
        cause == CAUSE_GARBAGE_COLLECTION &&
        (says->task == CAUSE_COMPILING || (gap.is_start_up && says->is_importing));
    if (sample->state >= STATE_GIL && !is_part_of_task)
        return cause;
    if (says->task || (gap.is_start_up && says->is_importing))
        return says->task ? says->task : CAUSE_IMPORTS;
    if (cause == CAUSE_SLEEPING && says->is_in_backward && blamer->has_communication_threads)
        return CAUSE_COMMUNICATION;
    if (cause == CAUSE_SLEEPING && says->ends_in_runtime)
        return CAUSE_FRAMEWORK;
    if (cause == CAUSE_SLEEPING && awaits_librarys_threads(blamer, sample))
        return CAUSE_OWN_CODE;
    return cause ? cause : cause_of_running(blamer, sample, gap);
}

// ---- Following the hand-over

static bool has_users_frame(const Trace *trace, uint32_t stack)
{
    while (stack && !is_users_frame(&trace->frames.items[stack]))
        stack = trace->frames.items[stack].parent;
    return stack != 0;
}

// The thread that a helper, such as PyTorch's backward thread, works for; NULL for no helper.
static const Sample *sample_of_caller(const Blamer *blamer, const Sample *sample)
{
    const ProcessAnalysis *process = blamer->process;
    const Trace *trace = process->trace;
    uint32_t caller =
        sample->thread == process->lead_thread ? blamer->main_thread : process->lead_thread;
    bool is_waiting = sample->state == STATE_SLEEPING && !python_frame_of(trace, sample->stack);
    bool may_be_helper =
        process->process->is_python ? !has_users_frame(trace, sample->stack) : is_waiting;
    if (caller == sample->thread || !may_be_helper || sample->state >= STATE_GIL)
        return NULL;
    return sample_near(process->process, caller, sample->at_ns);
}

uint32_t stack_of_call(const Trace *trace, const Event *call)
{
    const Thread *own = &trace->threads.items[call->thread];
    if (!own->name || !starts_with(own->name, "pt_autograd") || python_frame_of(trace, call->stack))
        return call->stack;
    for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
        const Sample *near = sample_near(process_of(trace, call), thread, call->start_ns);
        if (near && starts_backward(&trace->frames.items[near->stack]))
            return near->stack;
    }
    return call->stack;
}

// Before its first CUDA call, a thread is one of the others.
static const Sample *sample_of_new_thread(const Blamer *blamer, const Sample *stand_in)
{
    const Sample *other =
        stand_in->state == STATE_SLEEPING ? busy_other_thread(blamer, stand_in->at_ns) : NULL;
    return other && (other->stack || !blamer->process->process->is_python) ? other : stand_in;
}

// The others have a sample only where the sleeper waits for somebody, and not just for a timer.
static void note_meanwhile(const Blamer *blamer, const Sample *sleeper, Blame *blame)
{
    blame->meanwhile = MEANWHILE_NOTHING;
    blame->meanwhile_stack = 0;
    if (blame->cause != CAUSE_SLEEPING)
        return;
    const Sample *near = sample_near(blamer->process->process, blamer->others, sleeper->at_ns);
    if (!near || llabs(near->at_ns - sleeper->at_ns) > near->weight_ns / 2)
        return;
    const Sample *other = is_busy(near) ? near : NULL;
    const Sample *child = busy_child(blamer, sleeper->at_ns);
    // A pool of processes has threads of its own, which pass the results on.
    other =
        other && (!child || has_users_frame(blamer->process->trace, other->stack)) ? other : NULL;
    blame->meanwhile = other ? MEANWHILE_THREAD : child ? MEANWHILE_CHILD : MEANWHILE_NOTHING;
    blame->meanwhile_stack = other ? other->stack : child ? child->stack : 0;
}

double blame_sample(const Blamer *blamer, const Sample *sample, Surroundings gap, Blame *blame)
{
    const Analysis *analysis = blamer->process->analysis;
    sample = gap.is_of_new_thread ? sample_of_new_thread(blamer, sample) : sample;
    const Sample *caller = sample_of_caller(blamer, sample);
    bool has_own_code =
        analysis->frame_causes[sample->stack].running || analysis->frame_causes[sample->stack].task;
    bool is_waiting =
        (sample->state == STATE_SLEEPING || sample->state == STATE_UNKNOWN) && !has_own_code;
    Cause of_thread = cause_of_thread(&analysis->trace->threads.items[sample->thread]);
    const Sample *deciding = caller && is_waiting ? caller : sample;
    Cause cause = deciding->is_in_call && deciding != sample
                      ? CAUSE_CUDA_CALLS
                      : cause_of_sample(blamer, deciding, gap);
    if (of_thread && (deciding == sample || deciding->state == STATE_SLEEPING) &&
        deciding->state < STATE_GIL)
        cause = of_thread;
    else if (caller && deciding == sample && !has_own_code && sample->state == STATE_RUNNING &&
             cause != CAUSE_COMPILING)
        cause = CAUSE_FRAMEWORK;
    blame->cause = (uint8_t)cause;
    blame->state = deciding->state;
    blame->holder_launches = deciding->holder_launches;
    blame->stack =
        caller && caller->stack && caller->state != STATE_GIL ? caller->stack : sample->stack;
    blame->is_in_long_gap = cause == CAUSE_FRAMEWORK && gap.ns > LONGEST_FRAMEWORK_GAP_NS &&
                            deciding->state != STATE_SLEEPING;
    note_meanwhile(blamer, deciding, blame);
    return cause == CAUSE_NO_CPU ? 1 : 1 - share_off_cpu(deciding);
}

Cause cause_of_call(const Trace *trace, const Event *call, bool is_start_up)
{
    if (call->kind == CALL_JIT || call->flags & FLAG_COMPILED)
        return CAUSE_COMPILING;
    if (part_of(call->kind) <= PART_CONTEXT)
        return is_start_up ? CAUSE_CONTEXT : CAUSE_CUDA_CALLS;
    if (is_cold_call(trace, call) && (is_start_up || (double)call->ns >= LEAST_LOAD_NS) &&
        (part_of(call->kind) == PART_LOADING || call->kind == CALL_LAUNCH ||
         (is_start_up && !is_launch(call->kind))))
        return is_start_up ? CAUSE_LOADING : CAUSE_COMPILING;
    return CAUSE_CUDA_CALLS;
}
