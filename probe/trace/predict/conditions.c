// The words that describe a remedy's calls, by which changes.c picks one of an API's changes.
#include "trace/predict/prediction.h"

#include <math.h>

// A word for each kind of frame that calls for a change of its own.
static const struct {
    const char *word, *files, *functions;
} marks[] = {
    {"generate", "transformers/generation/*", "*"},
    {"cache", "transformers/cache_utils.py", "*"},
    {"traceback", "torch/fx/traceback.py", "format_stack"},
    {"optimiser", "torch/optim/* optax/*", "*"},
    {"optimiser", "annotation", "Optimizer.step*"},
    {"fusable", "torch/optim/adam.py torch/optim/adamw.py torch/optim/sgd.py", "*"},
    {"fusable", "annotation", "*#Adam.step *#AdamW.step *#SGD.step"},
    {"lightning", "*lightning*/*", "*"},
    {"slow-setting", "*lightning*/callbacks/progress/*", "*"},
    {"slow-setting", "torchmetrics/metric.py", "*forward"},
    {"trainer", "transformers/trainer.py", "*"},
    {"worker-start", "multiprocessing/process.py", "start *.start"},
    {"dynamo", "torch/_dynamo/convert_frame.py", "*"},
    {"attention", "*", "*sdpa_attention* *scaled_dot_product*"},
    {"ddp", "torch/nn/parallel/distributed.py", "*"},
    {"ddp", "annotation", "DistributedDataParallel.*"},
    {"collective", "torch/distributed/* mpi4py/* horovod/* deepspeed/* libmpi*", "*"},
    {"cublas", "libcublas*", "*"},
    {"triton", "triton/*", "*"},
};

static void add_marks(const Trace *trace, uint32_t stack, Index *seen, Strings *words)
{
    for (; stack && index_add(seen, stack, 1) == 1; stack = trace->frames.items[stack].parent) {
        const Frame *frame = &trace->frames.items[stack];
        for (size_t i = 0; i < COUNT_OF(marks) && !is_users_frame(frame); i++)
            if (matches_word(marks[i].files, file_to_match(frame)) &&
                matches_word(marks[i].functions, frame->function ? frame->function : ""))
                strings_add_once(words, marks[i].word);
    }
}

static const Event *heaviest_call(const Remedy *remedy)
{
    const SomeCalls *heaviest = NULL;
    FOR_EACH (const SomeCalls, some, &remedy->calls)
        heaviest = !heaviest || some->ns > heaviest->ns ? some : heaviest;
    return heaviest ? heaviest->call : NULL;
}

static const Blame *heaviest_blame(const ProcessAnalysis *process, const Remedy *remedy)
{
    const Blame *heaviest = NULL;
    FOR_EACH (const Blame, blame, &process->blames) {
        const Phase *phase = &process->analysis->phases.items[blame->phase];
        bool is_of_it =
            remedy->saving.start_up_ns > 0 ? phase->kind == PHASE_START_UP : is_explained(phase);
        heaviest =
            is_of_it && blame->cause == remedy->cause && (!heaviest || blame->ns > heaviest->ns)
                ? blame
                : heaviest;
    }
    return heaviest;
}

static bool has_tiny_kernels(const ProcessAnalysis *process)
{
    const Phase *phase = lead_phase_of(process);
    return busy_share_of(phase) < TINY_WORK_SHARE &&
           phase->gpu.running_ns < TINY_KERNEL_NS * (double)phase->launches;
}

static bool has_fused_optimiser(const ProcessAnalysis *process)
{
    FOR_EACH_GROUP (group, process)
        if (matches_word("*Fused*MathFunctor*",
                         process->trace->kernels.items[group->first.kernel].name))
            return true;
    return false;
}

// `known` keeps the answer for each stack, and serves one word.
static bool has_mark(const Trace *trace, uint32_t stack, const char *word, Index *known)
{
    uint64_t is = 0;
    if (index_find(known, stack, &is))
        return is;
    Strings words = {0};
    Index seen = {0};
    add_marks(trace, stack, &seen, &words);
    index_set(known, stack, is = strings_contain(&words, word));
    strings_free(&words);
    index_free(&seen);
    return is;
}

static bool has_growing_cache(const Trace *trace, const Obstacles *obstacles)
{
    Index known = {0};
    bool grows = false;
    for (ObstacleKind kind = OBSTACLE_SHAPE; kind <= OBSTACLE_ADDRESS; kind++)
        FOR_EACH (const SomeCalls, some, &obstacles->calls[kind])
            grows = grows || has_mark(trace, some->call->stack, "cache", &known);
    index_free(&known);
    return grows;
}

// Whether a change to the code with that mark could matter to the framework's time.
static bool takes_much(const ProcessAnalysis *process, const char *word)
{
    Index known = {0};
    double ns = 0;
    FOR_EACH (const Blame, blame, &process->blames)
        if (blame->phase == process->lead_phase && blame->cause == CAUSE_FRAMEWORK &&
            has_mark(process->trace, blame->stack, word, &known))
            ns += blame->ns;
    index_free(&known);
    return ns > TELLING_SHARE * lead_phase_of(process)->idle_ns[CAUSE_FRAMEWORK];
}

// Whether the steps that only accumulate gradients communicate as much as those that use them.
static bool reduces_unused_gradients(const ProcessAnalysis *process)
{
    const Trace *trace = process->trace;
    double steps[2] = {0}; // by whether the optimiser runs in them
    double communicating_calls[2] = {0};
    Index known = {0};
    FOR_EACH (const Step, step, &lead_phase_of(process)->loop.steps) {
        bool optimises = false;
        double count = 0;
        Calls listed = calls_in(process, step->time);
        FOR_EACH (Event *const, at, &listed) {
            const Event *call = *at;
            optimises = optimises || has_mark(trace, call->stack, "optimiser", &known);
            count += is_collective(trace, call) ||
                     cause_of_thread(&trace->threads.items[call->thread]) == CAUSE_COMMUNICATION;
        }
        steps[optimises]++;
        communicating_calls[optimises] += count;
    }
    index_free(&known);
    return steps[true] > 0 && steps[false] >= NEARLY_ALL * steps[true] &&
           communicating_calls[false] / steps[false] >
               NEARLY_ALL * communicating_calls[true] / steps[true];
}

// A change is not offered to a loop that has it already.
static void add_missing_settings(const ProcessAnalysis *process, const Remedy *remedy,
                                 Strings *words)
{
    if (strings_contain(words, "fusable") && !has_fused_optimiser(process))
        strings_add(words, "unfused");
    if (strings_contain(words, "unfused") && takes_much(process, "fusable"))
        strings_add(words, "slow-optimiser");
    if (strings_contain(words, "lightning") &&
        (strings_contain(words, "unfused") || strings_contain(words, "slow-setting")))
        strings_add(words, "lightning-settings");
    if (remedy->id == REMEDY_LESS_COMMUNICATION && strings_contain(words, "ddp") &&
        reduces_unused_gradients(process))
        strings_add(words, "needless-reductions");
}

// These changes depend on all that the loop does, and the others on their own calls or stack.
static bool goes_by_whole_loop(RemedyId id)
{
    return id == REMEDY_GRAPH || id == REMEDY_FEWER_LAUNCHES || id == REMEDY_LESS_COMMUNICATION;
}

static void add_words_of_loop(const ProcessAnalysis *process, const Obstacles *obstacles,
                              const Remedy *remedy, Index *seen, Strings *words)
{
    FOR_EACH_GROUP (group, process)
        if (group->first.phase == process->lead_phase)
            add_marks(process->trace, group->first.stack, seen, words);
    FOR_EACH (const Blame, blame, &process->blames)
        if (blame->phase == process->lead_phase)
            add_marks(process->trace, blame->stack, seen, words);
    if (strings_contain(words, "generate") && has_growing_cache(process->trace, obstacles))
        strings_add(words, "growing-cache");
    if (isnan(remedy->saving.ns) || obstacles->captured_share < LEAST_CAPTURED_SHARE)
        strings_add(words, "obstructed");
    if (lead_phase_of(process)->loop.counts[COUNT_LAUNCHES].usual > TINY_STEP_LAUNCHES ||
        lead_phase_of(process)->kind != PHASE_LOOP)
        strings_add(words, "many-launches");
    // torch.compile also keeps tracebacks, but only while it compiles.
    if (takes_much(process, "traceback"))
        strings_add(words, "anomaly");
    if (has_tiny_kernels(process))
        strings_add(words, "tiny");
    add_missing_settings(process, remedy, words);
}

static bool times_events(const ProcessAnalysis *process, const Event *wait)
{
    uint64_t reads = 0;
    FOR_EACH_GROUP (group, process)
        reads += has_trait(process->trace, &group->first, READS_EVENT_TIME) ? group->count : 0;
    return 2 * reads >= process->analysis->groups.items[wait->group].count &&
           has_trait(process->trace, wait, AWAITS_EVENT);
}

static bool has_no_spare_cpu(const ProcessAnalysis *process)
{
    const CpuLimits *cpus = &process->process->cpus;
    double usable = cpus->quota > 0 ? fmin(cpus->quota, cpus->allowed) : cpus->allowed;
    return usable > 0 && process->workers.count >= fmax(usable - CPUS_BESIDE_WORKERS, 1);
}

// Starting workers takes milliseconds, so the samples see each time that a loader does.
static bool restarts_workers(const ProcessAnalysis *process)
{
    Index known = {0};
    unsigned starts = 0;
    bool was_starting = false;
    FOR_EACH (const Sample, sample, &process->process->samples) {
        if (process->trace->threads.items[sample->thread].is_of_children ||
            sample->at_ns < process->steady.start_ns)
            continue;
        bool is_starting = has_mark(process->trace, sample->stack, "worker-start", &known);
        starts += is_starting && !was_starting;
        was_starting = is_starting;
    }
    index_free(&known);
    return starts >= LEAST_REPEATS;
}

static void add_words_of_cause(const ProcessAnalysis *process, const Blame *blame, Strings *words)
{
    bool is_of_collective = strings_contain(words, "collective");
    bool has_idle_workers = process->workers.busy_share < BUSY_WORKERS;
    bool lacks_cpu = has_no_spare_cpu(process);
    bool has_enough_workers = blame->cause == CAUSE_DATA_LOADING && (has_idle_workers || lacks_cpu);
    const struct {
        bool holds;
        const char *word;
    } facts[] = {{true, cause_ids[blame->cause]},
                 {blame->holder_launches, "holder-launches"},
                 {blame->cause == CAUSE_NO_CPU, reason_for_no_cpu(process)},
                 {blame->meanwhile != MEANWHILE_NOTHING, "others-run"},
                 {blame->state == STATE_SOCKET && !is_of_collective, "socket"},
                 {lacks_cpu, "no-spare-cpu"},
                 {has_idle_workers, "idle-workers"},
                 {has_enough_workers && restarts_workers(process), "restarted-workers"}};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i].holds)
            strings_add(words, facts[i].word);
}

void choose_change(const ProcessAnalysis *process, const Obstacles *obstacles, Remedy *remedy)
{
    const Trace *trace = process->trace;
    const Event *call = heaviest_call(remedy);
    const Blame *blame =
        remedy->id >= REMEDY_PARALLEL_LOADING ? heaviest_blame(process, remedy) : NULL;
    const char *api = call                                   ? api_of_call(trace, call)
                      : blame && process->process->is_python ? api_of_stack(trace, blame->stack)
                                                             : NULL;
    Strings words = {0};
    Index seen = {0};
    remedy->api = api && !goes_by_whole_loop(remedy->id) ? api : obstacles->api;
    add_marks(trace, call ? call->stack : blame ? blame->stack : 0, &seen, &words);
    if (goes_by_whole_loop(remedy->id))
        add_words_of_loop(process, obstacles, remedy, &seen, &words);
    if (call)
        strings_add(&words, trace->functions.items[call->function].name);
    if (call && times_events(process, call))
        strings_add(&words, "timed");
    if (call && call->kind == CALL_COPY_TO_HOST)
        strings_add(&words, "download");
    if (remedy->saving.start_up_ns > NEARLY_ALL * remedy->saving.ns)
        strings_add(&words, "start-up");
    if (remedy->reads_results)
        strings_add(&words, "read");
    if (blame)
        add_words_of_cause(process, blame, &words);
    remedy->change = find_change(remedy->id, remedy->api, &words);
    strings_free(&words);
    index_free(&seen);
}
