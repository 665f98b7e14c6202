// Divides the GPU's idle time among its causes. The thread that gives the GPU its next work is to
// blame. Its calls say exactly when it was in CUDA. Between them its samples say what it did: a
// long gap is divided among its own samples, and all the short ones among those that fell into any.
#include "trace/explain/blame.h"

#include <math.h>

// A load is looked for among so many calls after a gap.
enum { CALLS_BEFORE_LOAD = 256 };

// The short gaps of a phase.
typedef struct {
    double ns, sampled_ns, period_ns;
    double call_ns, in_calls_ns; // of all observed calls, and of that the idle time
} Pool;

typedef enum { FINAL, SAMPLED, UNSAMPLED, STAGE_COUNT } Stage;

typedef struct {
    ProcessAnalysis *process;
    Blamer blamer;
    Calls by_thread;
    Blames blames[STAGE_COUNT];
    Index positions[STAGE_COUNT];
    Pool *pools;     // by phase
    bool *were_idle; // by sample
    bool has_pools;
} Divider;

static Phase *phase_at_position(const Divider *divider, uint16_t position)
{
    return &divider->process->analysis->phases.items[position];
}

static Pool *pool_of(const Divider *divider, uint16_t phase)
{
    return &divider->pools[phase - divider->process->first_phase];
}

static uint64_t key_of_blame(const Blame *blame)
{
    uint64_t key = (uint64_t)blame->stack << 32 | (uint64_t)blame->phase << 16 |
                   (unsigned)blame->cause << 8 | (unsigned)blame->state << 4 |
                   (unsigned)blame->is_in_long_gap << 3 | (unsigned)blame->is_in_call << 2 |
                   (unsigned)blame->is_in_slow_step << 1 | blame->holder_launches;
    return hash_word(key, (uint64_t)blame->meanwhile_stack << 8 | blame->meanwhile);
}

// A stack says more than the calls round a gap.
static void add_blame(Divider *divider, Stage stage, Blame blame, double ns)
{
    bool has_stack =
        blame.stack && divider->process->trace->frames.items[blame.stack].kind != FRAME_NATIVE;
    uint64_t calls = has_stack && !blame.is_in_call
                         ? 0
                         : hash_word(blame.at ? call_site_key(blame.at) : 0,
                                     blame.before ? blame.before->stack : 0);
    uint64_t key = hash_word(calls, key_of_blame(&blame));
    uint64_t at = divider->blames[stage].count;
    if (!(ns > 0))
        return;
    if (!divider->blames[stage].items || !index_find(&divider->positions[stage], key, &at)) {
        index_set(&divider->positions[stage], key, at);
        blame.ns = 0;
        *LIST_ADD(&divider->blames[stage]) = blame;
    }
    divider->blames[stage].items[at].ns += ns;
}

static void add_with_lack_of_cpu(Divider *divider, Stage stage, Blame blame, double ns,
                                 double own_share)
{
    add_blame(divider, stage, blame, own_share * ns);
    blame.cause = CAUSE_NO_CPU;
    blame.meanwhile = MEANWHILE_NOTHING;
    add_blame(divider, stage, blame, (1 - own_share) * ns);
}

// ---- In a call

static bool waits_too_long(const Divider *divider, const Event *call, int64_t ns)
{
    bool waits =
        waits_or_polls(call->kind) || synchronises_implicitly(divider->process->trace, call);
    // A wait can give a pool's memory back to the system, which takes as long as a free.
    double own_ns = call->kind == CALL_FREE || divider->has_pools ? LONGEST_FREE_NS : SHORT_WAIT_NS;
    return waits && !is_cold_call(divider->process->trace, call) &&
           (double)ns > own_ns + SLOWEST_BYTE_NS * (double)call->bytes;
}

static void note_unexplained(const Divider *divider, const Blame *blame, double ns)
{
    GpuTime *gpu = &phase_at_position(divider, blame->phase)->gpu;
    gpu->unexplained_ns += ns;
    gpu->confirmed_ns += blame->at->flags & FLAG_UNDER_CUPTI ? ns : 0;
    if (!gpu->longest_unexplained || blame->at->ns > gpu->longest_unexplained->ns)
        gpu->longest_unexplained = blame->at;
}

static void divide_call(Divider *divider, Blame blame, Interval time, double weight)
{
    const Process *source = divider->process->process;
    const Event *call = blame.at;
    double ns = weight * (double)(time.end_ns - time.start_ns);
    SampleRange samples = samples_in(source, call->thread, time);
    const Sample *near = sample_near(source, call->thread, time.start_ns);
    double off_ns = 0;
    double sampled_ns = 0;
    for (const Sample *sample = samples.first; sample < samples.end; sample++) {
        off_ns += share_off_cpu(sample) * (double)sample->weight_ns;
        sampled_ns += (double)sample->weight_ns;
        blame.state = share_off_cpu(sample) > 0 ? sample->state : blame.state;
    }
    double own_share = 1 - (sampled_ns > 0                         ? off_ns / sampled_ns
                            : near && near->state == STATE_RUNNING ? share_off_cpu(near)
                                                                   : 0);
    bool is_unexplained = waits_too_long(divider, call, time.end_ns - time.start_ns);
    blame.is_in_call = true;
    blame.before = NULL;
    blame.stack = call->stack;
    blame.cause =
        (uint8_t)(is_unexplained ? CAUSE_UNKNOWN
                                 : cause_of_call(divider->process->trace, call,
                                                 phase_at_position(divider, blame.phase)->kind ==
                                                     PHASE_START_UP));
    if (is_unexplained)
        note_unexplained(divider, &blame, own_share * ns);
    add_with_lack_of_cpu(divider, FINAL, blame, ns, own_share);
    pool_of(divider, blame.phase)->in_calls_ns += ns;
}

// ---- Between calls

static bool precedes_load(const Trace *trace, const Calls *calls, size_t next, uint32_t thread)
{
    for (size_t i = next;
         i < MIN(calls->count, next + CALLS_BEFORE_LOAD) && calls->items[i]->thread == thread;
         i++) {
        const Event *call = calls->items[i];
        if (call->kind == CALL_JIT || (call->kind == CALL_LOAD && is_cold_call(trace, call)))
            return true;
        if (gives_work(call->kind))
            break;
    }
    return false;
}

// A thread that has not started yet, or is never sampled, works for the one that leads.
static uint32_t sampled_thread(const Divider *divider, uint32_t thread, Interval time)
{
    const Process *source = divider->process->process;
    const uint32_t threads[] = {thread, divider->process->lead_thread, divider->blamer.main_thread};
    int64_t middle_ns = time.start_ns + (time.end_ns - time.start_ns) / 2;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        if (sample_near(source, threads[i], middle_ns))
            return threads[i];
    return thread;
}

// The times of launches that were only counted are inferred, so a sample from within one can seem
// to lie in a gap. It has no stack.
static bool is_between_calls(const Sample *sample, Blame blame)
{
    const Event *call = blame.at ? blame.at : blame.before;
    return !sample->is_in_call || (call && call->thread != sample->thread);
}

static void add_samples(Divider *divider, Stage stage, Blame blame, SampleRange samples,
                        Surroundings gap, double scale)
{
    for (const Sample *sample = samples.first; sample < samples.end; sample++) {
        if (!is_between_calls(sample, blame))
            continue;
        double own_share = blame_sample(&divider->blamer, sample, gap, &blame);
        add_with_lack_of_cpu(divider, stage, blame, scale * (double)sample->weight_ns, own_share);
        divider->were_idle[sample - divider->process->process->samples.items] = true;
    }
}

// The tracer's own work is no place in the program. `next` is the position of the call after a gap.
static void name_programs_calls(const Calls *calls, size_t next, uint32_t thread, Blame *blame)
{
    for (size_t i = next + 1; blame->at && blame->at->kind == CALL_TRACER; i++)
        blame->at = i < calls->count && calls->items[i]->thread == thread ? calls->items[i] : NULL;
    for (size_t i = next - 1; blame->before && blame->before->kind == CALL_TRACER; i--)
        blame->before = i > 0 && calls->items[i - 1]->thread == thread ? calls->items[i - 1] : NULL;
}

static void divide_between_calls(Divider *divider, Blame blame, Interval time, uint32_t thread,
                                 size_t next, double weight)
{
    const Process *source = divider->process->process;
    Pool *pool = pool_of(divider, blame.phase);
    double ns = (double)(time.end_ns - time.start_ns);
    Surroundings gap = {
        blame.at && blame.before ? (double)(blame.at->start_ns - blame.before->end_ns) : ns,
        .is_start_up = phase_at_position(divider, blame.phase)->kind == PHASE_START_UP};
    name_programs_calls(&divider->by_thread, next, thread, &blame);
    gap.precedes_load = gap.ns >= LEAST_COMPILE_NS &&
                        precedes_load(divider->process->trace, &divider->by_thread, next, thread);
    uint32_t sampled = source->samples.count ? sampled_thread(divider, thread, time) : thread;
    SampleRange samples = samples_in(source, sampled, time);
    gap.is_of_new_thread = sampled != thread && !blame.before;
    double sampled_ns = 0;
    for (const Sample *sample = samples.first; sample < samples.end; sample++)
        sampled_ns += is_between_calls(sample, blame) ? (double)sample->weight_ns : 0;
    const Sample *near =
        samples.first < samples.end ? samples.first : sample_near(source, thread, time.start_ns);
    if (near && ns < LONG_GAP_PERIODS * (double)near->weight_ns) {
        *pool = (Pool){pool->ns + weight * ns, pool->sampled_ns + weight * sampled_ns,
                       (double)near->weight_ns, pool->call_ns, pool->in_calls_ns};
        add_samples(divider, SAMPLED, blame, samples, gap, weight);
        add_blame(divider, UNSAMPLED, blame, weight * ns);
        return;
    }
    double seen_ns = fmin(ns, MOST_SAMPLE_STRETCH * sampled_ns);
    add_samples(divider, FINAL, blame, samples, gap, weight * seen_ns / fmax(sampled_ns, 1));
    add_blame(divider, FINAL, blame, weight * (ns - seen_ns));
}

// ---- A gap

// Queued work that does not start is behind work that the trace lacks. That keeps the GPU busy, and
// matters to the program only as far as it waits for it.
static void divide_stall(Divider *divider, Blame blame, Interval time, double weight)
{
    double ns = weight * (double)(time.end_ns - time.start_ns);
    if (blame.is_in_call && waits_too_long(divider, blame.at, time.end_ns - time.start_ns))
        divide_call(divider, blame, time, weight);
    else
        phase_at_position(divider, blame.phase)->gpu.occupied_ns += ns;
}

static void divide_gap(Divider *divider, const Gap *gap)
{
    const Calls *calls = &divider->by_thread;
    const Phase *phase = phase_at_position(divider, gap->phase);
    uint32_t thread = gap->next ? gap->next->thread : divider->process->lead_thread;
    double weight = 1.0 / phase->gpu.gpus;
    Blame blame = {.phase = gap->phase};
    size_t at = 0;
    BISECT(at, calls->count,
           calls->items[at]->thread < thread || (calls->items[at]->thread == thread &&
                                                 calls->items[at]->end_ns <= gap->time.start_ns));
    for (int64_t from_ns = gap->time.start_ns; from_ns < gap->time.end_ns; at += blame.is_in_call) {
        blame.at =
            at < calls->count && calls->items[at]->thread == thread ? calls->items[at] : NULL;
        blame.before =
            at > 0 && calls->items[at - 1]->thread == thread ? calls->items[at - 1] : NULL;
        blame.is_in_call = blame.at && blame.at->start_ns <= from_ns;
        int64_t end_ns = !blame.at          ? INT64_MAX
                         : blame.is_in_call ? blame.at->end_ns
                                            : blame.at->start_ns;
        Interval time = {from_ns, MIN(MAX(end_ns, from_ns), gap->time.end_ns)};
        blame.is_in_slow_step =
            interval_at(&phase->loop.slow_steps, time.start_ns + (time.end_ns - time.start_ns) / 2);
        if (gap->kind == GAP_BEHIND)
            divide_stall(divider, blame, time, weight);
        else if (blame.is_in_call)
            divide_call(divider, blame, time, weight);
        else
            divide_between_calls(divider, blame, time, thread, at, weight);
        from_ns = time.end_ns;
    }
}

// The host has done its part, so the call that gave the work is all there is to name.
static void blame_queued_work(Divider *divider, const Gap *gap)
{
    const Phase *phase = phase_at_position(divider, gap->phase);
    Blame blame = {0,
                   gap->next ? gap->next->stack : 0,
                   NULL,
                   gap->next,
                   gap->phase,
                   gap->kind == GAP_COLLECTIVE ? CAUSE_COMMUNICATION : CAUSE_UNKNOWN,
                   .is_in_call = gap->next != NULL,
                   .is_in_slow_step = interval_at(&phase->loop.slow_steps, gap->time.start_ns)};
    double ns = (double)(gap->time.end_ns - gap->time.start_ns) / phase->gpu.gpus;
    add_blame(divider, FINAL, blame, ns);
    if (gap->kind == GAP_STALLED && gap->next)
        note_unexplained(divider, &blame, ns);
}

// Samples speak for all the short gaps, as far as there are about as many as those should have.
static void settle_pools(Divider *divider)
{
    for (Stage stage = SAMPLED; stage <= UNSAMPLED; stage++) {
        FOR_EACH (const Blame, blame, &divider->blames[stage]) {
            const Pool *pool = pool_of(divider, blame->phase);
            double seen_ns = pool->sampled_ns > 0
                                 ? fmin(pool->ns, MOST_SAMPLE_STRETCH * pool->sampled_ns +
                                                      LONG_GAP_PERIODS * pool->period_ns)
                                 : 0;
            add_blame(divider, FINAL, *blame,
                      blame->ns *
                          (stage == SAMPLED ? seen_ns / pool->sampled_ns : 1 - seen_ns / pool->ns));
        }
        divider->blames[stage].count = 0;
        index_free(&divider->positions[stage]);
    }
}

// ---- The idle time that was not observed

static bool is_in_totalled_window(const Process *process, int64_t ns)
{
    size_t after = 0;
    BISECT(after, process->windows.count, process->windows.items[after].start_ns <= ns);
    return after > 0 && process->windows.items[after - 1].is_totalled;
}

static uint64_t key_of_sample(const Trace *trace, const Sample *sample)
{
    return hash_word(line_key(&trace->frames.items[site_of(trace, sample->stack).frame]),
                     (uint64_t)sample->thread << 8 | sample->state);
}

// A sample there was in a gap as often as the like ones were where that is known. What the listed
// calls never saw, such as a rare pause, leaves the GPU idle.
static void sample_totalled_windows(Divider *divider)
{
    const ProcessAnalysis *process = divider->process;
    const Samples *samples = &process->process->samples;
    Index all_ns = {0};
    Index idle_ns = {0};
    for (int learns = 1; learns >= 0; learns--) {
        FOR_EACH (const Sample, sample, samples) {
            if (sample->is_in_call || sample->thread == divider->blamer.others ||
                is_in_totalled_window(process->process, sample->at_ns) == learns)
                continue;
            uint16_t phase = phase_at(process, sample->at_ns);
            uint64_t key = hash_word(key_of_sample(process->trace, sample), phase);
            uint64_t ns = learns ? (uint64_t)sample->weight_ns : 0;
            double seen_ns = (double)index_add(&all_ns, key, ns);
            double share = (double)index_add(&idle_ns, key,
                                             divider->were_idle[sample - samples->items] ? ns : 0) /
                           seen_ns;
            if (learns)
                continue;
            share = seen_ns > 0 ? share : sample->thread == process->lead_thread;
            Surroundings gap = {NAN, .is_start_up =
                                         phase_at_position(divider, phase)->kind == PHASE_START_UP};
            add_samples(divider, SAMPLED, (Blame){.phase = phase},
                        (SampleRange){sample, sample + 1}, gap, share);
            pool_of(divider, phase)->sampled_ns += share * (double)sample->weight_ns;
        }
    }
    index_free(&all_ns);
    index_free(&idle_ns);
}

static const Blame *heaviest_like(const Blames *blames, const Blame *like)
{
    const Blame *heaviest = like;
    FOR_EACH (const Blame, blame, blames)
        if (blame->phase == like->phase && blame->cause == like->cause && blame->at &&
            !blame->is_in_call && (heaviest == like || blame->ns > heaviest->ns))
            heaviest = blame;
    return heaviest;
}

// Time in calls and in collectives is divided as it is in the observed part.
static void extrapolate_phase(Divider *divider, uint16_t position, double all_call_ns)
{
    const Phase *phase = phase_at_position(divider, position);
    const Pool *pool = pool_of(divider, position);
    Blames *blames = &divider->blames[FINAL];
    double blamed_ns = 0;
    double collective_ns = 0;
    size_t count = blames->count;
    for (size_t i = 0; i < count; i++) {
        const Blame *blame = &blames->items[i];
        blamed_ns += blame->phase == position ? blame->ns : 0;
        collective_ns +=
            blame->phase == position && blame->is_in_call && blame->cause == CAUSE_COMMUNICATION
                ? blame->ns
                : 0;
    }
    double rest_ns = net_ns_of(phase) - phase->gpu.occupied_ns - blamed_ns;
    double more_collective_ns = fmin(fmax(phase->gpu.collective_ns - collective_ns, 0), rest_ns);
    double in_calls_ns = fmin(pool->in_calls_ns * fmax(all_call_ns / fmax(pool->call_ns, 1) - 1, 0),
                              rest_ns - more_collective_ns);
    double between_ns = rest_ns - more_collective_ns - in_calls_ns;
    double seen_ns = fmin(between_ns, MOST_SAMPLE_STRETCH * pool->sampled_ns);
    if (rest_ns < 1)
        return;
    for (size_t i = 0; i < count; i++) {
        Blame *blame = &blames->items[i];
        if (blame->phase == position && blame->is_in_call)
            blame->ns *= 1 + (blame->cause == CAUSE_COMMUNICATION
                                  ? more_collective_ns / collective_ns
                                  : in_calls_ns / fmax(pool->in_calls_ns, 1));
    }
    FOR_EACH (Blame, blame, &divider->blames[SAMPLED]) {
        const Blame *like =
            blame->stack || blame->phase != position ? blame : heaviest_like(blames, blame);
        blame->at = like->at;
        blame->before = like->before;
        add_blame(divider, FINAL, *blame,
                  blame->phase == position ? blame->ns * seen_ns / pool->sampled_ns : 0);
    }
    add_blame(divider, FINAL, (Blame){.phase = position},
              between_ns - seen_ns + (collective_ns > 0 ? 0 : more_collective_ns));
}

static void extrapolate(Divider *divider)
{
    const ProcessAnalysis *process = divider->process;
    size_t phases = process->end_phase - process->first_phase;
    double *call_ns = allocate(phases, sizeof *call_ns);
    bool has_totals = false;
    FOR_EACH (const Window, window, &process->process->windows)
        has_totals = has_totals || window->is_totalled;
    for (size_t i = 0; i < phases; i++)
        divider->pools[i].sampled_ns = 0;
    FOR_EACH (const Operation, operation, &process->operations)
        pool_of(divider, operation->call->phase)->call_ns +=
            operation->is_observed && operation->kind != CALL_TRACER ? (double)operation->call->ns
                                                                     : 0;
    FOR_EACH_GROUP (group, process)
        call_ns[group->first.phase - process->first_phase] +=
            group->first.kind != CALL_TRACER ? (double)group->total_ns : 0;
    if (has_totals)
        sample_totalled_windows(divider);
    for (size_t i = 0; i < phases; i++)
        extrapolate_phase(divider, (uint16_t)(process->first_phase + i), call_ns[i]);
    free(call_ns);
}

// ---- The whole

// Each thread's stay in the order of time.
static Calls calls_by_thread(const Calls *calls, size_t threads)
{
    size_t *next = allocate(threads + 1, sizeof *next);
    Calls sorted = {allocate(calls->count, sizeof(Event *)), calls->count};
    FOR_EACH (Event *const, call, calls)
        next[(*call)->thread + 1]++;
    for (size_t i = 1; i < threads; i++)
        next[i] += next[i - 1];
    FOR_EACH (Event *const, call, calls)
        sorted.items[next[(*call)->thread]++] = *call;
    free(next);
    return sorted;
}

static void add_up_phases(ProcessAnalysis *process)
{
    double running_ns = 0;
    double known_ns = 0;
    double all_ns = 0;
    FOR_EACH (const Blame, blame, &process->blames)
        process->analysis->phases.items[blame->phase].idle_ns[blame->cause] += blame->ns;
    FOR_EACH_PHASE (phase, process) {
        if (!is_steady_phase(phase) || phase->ns == 0)
            continue;
        running_ns += phase->gpu.is_known ? phase->gpu.running_ns : 0;
        known_ns += phase->gpu.is_known ? net_ns_of(phase) : 0;
        all_ns += net_ns_of(phase);
    }
    process->busy_share =
        known_ns >= (1 - MOST_UNSAMPLED_SHARE) * all_ns && lead_phase_of(process)->gpu.is_known
            ? fmin(running_ns / known_ns, 1)
            : NAN;
    process->busy_share = known_ns > 0 ? process->busy_share : NAN;
}

void explain_gaps(ProcessAnalysis *process, const Gaps *gaps)
{
    Divider divider = {process, start_blaming(process),
                       calls_by_thread(&process->calls, process->trace->threads.count),
                       .pools = allocate(process->end_phase - process->first_phase, sizeof(Pool)),
                       .were_idle = allocate(process->process->samples.count, sizeof(bool))};
    FOR_EACH (const Operation, operation, &process->operations)
        divider.has_pools = divider.has_pools || operation->may_shrink_pool;
    FOR_EACH (const Gap, gap, gaps)
        (gap->kind >= GAP_STALLED ? blame_queued_work : divide_gap)(&divider, gap);
    settle_pools(&divider);
    extrapolate(&divider);
    process->blames = divider.blames[FINAL];
    add_up_phases(process);
    describe_workers(process);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        free(stage == FINAL ? NULL : divider.blames[stage].items);
        index_free(&divider.positions[stage]);
    }
    index_free(&divider.blamer.launching_lines);
    free((void *)divider.by_thread.items);
    free(divider.pools);
    free(divider.were_idle);
}

double steady_idle_ns(const ProcessAnalysis *process, Cause cause)
{
    double ns = 0;
    FOR_EACH_PHASE (phase, process)
        ns += is_explained(phase) ? phase->idle_ns[cause] : 0;
    return ns;
}

const char *reason_for_no_cpu(const ProcessAnalysis *process)
{
    const CpuLimits *cpus = &process->process->cpus;
    double ns = 0;
    double stopped_ns = 0;
    FOR_EACH (const Blame, blame, &process->blames) {
        ns += blame->cause == CAUSE_NO_CPU ? blame->ns : 0;
        stopped_ns += blame->cause == CAUSE_NO_CPU && blame->state == STATE_STOPPED ? blame->ns : 0;
    }
    if (stopped_ns > MOSTLY * ns || (double)cpus->throttled_ns > MOSTLY * ns)
        return stopped_ns > MOSTLY * ns ? "stopped" : "quota";
    return cpus->allowed > 0 && cpus->allowed < cpus->of_host ? "affinity" : "other-threads";
}
