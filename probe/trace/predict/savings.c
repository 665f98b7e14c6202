// What each remedy would save: the replay of the program as it is, less that of the edited one.
#include "trace/predict/remedies.h"

#include <math.h>

enum { MOST_VARIANTS = 3, REPLAYED_REMEDIES = REMEDY_PARALLEL_LOADING };

typedef void (*Editor)(Edit *edit);

// From the smallest change to the largest.
static const Editor editors[REPLAYED_REMEDIES][MOST_VARIANTS] = {
    [REMEDY_PRECOMPILE] = {precompile},
    [REMEDY_CACHE_QUERY] = {cache_queries},
    [REMEDY_HOIST_ALLOCATION] = {hoist_allocations},
    [REMEDY_BATCH_COPIES] = {batch_copies},
    [REMEDY_PIN] = {pin_memory},
    [REMEDY_DROP_WAIT] = {drop_inner_waits, drop_idle_waits, drop_all_waits},
    [REMEDY_GRAPH] = {use_graphs},
    [REMEDY_DRIVER_API] = {use_driver_api},
    [REMEDY_KEEP_ON_GPU] = {keep_on_gpu},
    [REMEDY_REUSE_GRAPH] = {reuse_graphs},
    [REMEDY_SPLIT_COPY] = {split_copies},
    [REMEDY_AVOID_AUTOTUNING] = {avoid_autotuning},
};

typedef struct {
    const ProcessAnalysis *process;
    Prediction *prediction;
    uint32_t *by_thread;
    double *weights; // by group: the calls that each timed one stands for; 0 if none is timed
    double unchanged_ns[OUTLOOK_COUNT];
    double steady_ns, wall_ns;
    double doubt_ns;       // the replay's error, if it is large, for the whole run
    double overhead_share; // of the host's time, the tracer's or the profiler's
    double own_share;
    bool ignores_obstacles;
} Predictor;

typedef struct {
    double ns[OUTLOOK_COUNT];
    double start_up_ns; // of the likely saving
} Outlooks;

// ---- From the replayed calls to the whole run

static uint64_t similar_calls_key(const CallGroup *group)
{
    return hash_word(hash_word(token_of(&group->first), group->call_class),
                     group->first.flags & (FLAG_COMPILED | FLAG_FIRST_USE));
}

static double *weigh_groups(const ProcessAnalysis *process)
{
    const Analysis *analysis = process->analysis;
    double *weights = allocate(process->end_group - process->first_group, sizeof *weights);
    Index timed = {0};
    Index all = {0};
    FOR_EACH (const Operation, operation, &process->operations)
        index_add(&timed, similar_calls_key(&analysis->groups.items[operation->call->group]),
                  operation->is_timed);
    FOR_EACH_GROUP (group, process)
        index_add(&all, similar_calls_key(group),
                  is_steady(analysis, &group->first) ? group->events : 0);
    FOR_EACH_GROUP (group, process) {
        double count = (double)index_add(&timed, similar_calls_key(group), 0);
        weights[group->first.group - process->first_group] =
            count > 0 ? fmax((double)index_add(&all, similar_calls_key(group), 0) / count, 1) : 0;
    }
    index_free(&timed);
    index_free(&all);
    return weights;
}

static double weight_of(const Predictor *predictor, const Event *call)
{
    return predictor->weights[call->group - predictor->process->first_group];
}

// How much more time the changed calls took in the whole run than in the replay.
static double scale_of(const Predictor *predictor, const Operations *edited)
{
    double replayed_ns = 0;
    double whole_ns = 0;
    FOR_EACH (const Operation, operation, edited) {
        replayed_ns += operation->is_cause ? (double)operation->call->ns : 0;
        whole_ns += operation->is_cause
                        ? (double)operation->call->ns * weight_of(predictor, operation->call)
                        : 0;
    }
    return replayed_ns > 0
               ? whole_ns / replayed_ns
               : fmax(predictor->steady_ns / predictor->prediction->fidelity.recorded_ns, 1);
}

// Compiles and loads are few, and most are in start-up or outside the replay. They count in full.
static double unreplayed_saving_ns(const Predictor *predictor, const CallGroup *group,
                                   Outlook outlook)
{
    const Phase *phase = phase_of(predictor->process->analysis, &group->first);
    bool in_start_up = phase->kind == PHASE_START_UP;
    if (phase->is_tail || (!in_start_up && weight_of(predictor, &group->first) > 0))
        return 0;
    return (double)group->count *
           precompiled_saving_ns(&predictor->process->machine, &group->first,
                                 (double)group->total_ns / (double)group->count, outlook,
                                 in_start_up);
}

static void add_unreplayed(const Predictor *predictor, Outlooks *saving)
{
    FOR_EACH_GROUP (group, predictor->process) {
        if (phase_of(predictor->process->analysis, &group->first)->kind == PHASE_START_UP)
            saving->start_up_ns += unreplayed_saving_ns(predictor, group, OUTLOOK_LIKELY);
        for (Outlook outlook = 0; outlook < OUTLOOK_COUNT; outlook++)
            saving->ns[outlook] += unreplayed_saving_ns(predictor, group, outlook);
    }
}

// ---- Replaying

// For the least saving, the host is as quick as it may be without its profiler, and work of unknown
// length takes all the time that it can have had.
static void assume_least(const Predictor *predictor, Operations *operations)
{
    for (size_t i = 0; i < operations->count; i++) {
        Operation *operation = &operations->items[i];
        const Operation *next = i + 1 < operations->count ? operation + 1 : operation;
        if (operation->queues && gives_work(operation->kind) && !operation->work_time &&
            !predictor->prediction->fidelity.has_gpu_times && !next->starts_segment) {
            double until_next_ns = (double)(next->call->end_ns - operation->call->end_ns);
            operation->work_ns = (float)fmax(
                until_next_ns - (next->waits ? next->latency_ns : operation->spacing_ns), 0);
            operation->unexplained_ns = 0;
        }
        operation->gap_ns *= (float)(1 - predictor->overhead_share);
        if (operation->queues)
            operation->own_ns *= (float)(1 - predictor->overhead_share);
    }
}

// A change that hides the host's time would otherwise gain the time that tracing took there too.
static void remove_tracing(const Analysis *analysis, Operations *operations)
{
    FOR_EACH (Operation, operation, operations) {
        if (operation->kind == CALL_TRACER) {
            operation->own_ns = 0;
            operation->waits = WAITS_NOT;
        } else if (operation->queues && operation->call->flags & FLAG_UNDER_CUPTI) {
            operation->own_ns -= (float)fmin(
                analysis->classes.items[operation->call_class].cupti_ns, operation->own_ns / 2);
        }
    }
}

static Edit make_edit(const Predictor *predictor, const Editor *changes, size_t count,
                      Outlook outlook)
{
    const ProcessAnalysis *process = predictor->process;
    Operations copy = copy_operations(&process->operations);
    if (outlook == OUTLOOK_LEAST)
        assume_least(predictor, &copy);
    else if (outlook == OUTLOOK_LIKELY && process->trace->profiler_share == 0)
        remove_tracing(process->analysis, &copy);
    Edit edit = {process,
                 &predictor->prediction->obstacles,
                 process->trace,
                 &process->machine,
                 copy.items,
                 copy.count,
                 predictor->by_thread,
                 outlook,
                 process->process->is_python,
                 predictor->ignores_obstacles,
                 .own_share = predictor->own_share};
    for (size_t i = 0; i < count; i++)
        changes[i](&edit);
    return edit;
}

static double replayed_saving_ns(const Predictor *predictor, const Editor *changes, size_t count,
                                 Outlook outlook)
{
    Edit edit = make_edit(predictor, changes, count, outlook);
    Operations edited = {edit.operations, edit.count};
    bool has_changed = false;
    FOR_EACH (const Operation, operation, &edited)
        has_changed = has_changed || operation->is_changed;
    double ns = has_changed ? predictor->unchanged_ns[outlook] -
                                  replay_operations(&edited, edit.machine).all_ns
                            : 0;
    ns = ns > 0 ? ns * scale_of(predictor, &edited) : 0;
    // The share that the untraced program would save is stated as one of this run's time.
    if (ns > 0 && outlook == OUTLOOK_LIKELY)
        ns *= predictor->unchanged_ns[OUTLOOK_MOST] / predictor->unchanged_ns[OUTLOOK_LIKELY];
    free(edit.operations);
    return ns;
}

static Saving saving_of(const Predictor *predictor, const Editor *changes, size_t count,
                        double likely_ns)
{
    Outlooks saving = {{replayed_saving_ns(predictor, changes, count, OUTLOOK_LEAST), likely_ns,
                        replayed_saving_ns(predictor, changes, count, OUTLOOK_MOST)},
                       0};
    // The likely replay takes unknown work as short as it can be.
    if (!predictor->prediction->fidelity.has_gpu_times)
        saving.ns[OUTLOOK_LIKELY] = (saving.ns[OUTLOOK_LEAST] + likely_ns) / 2;
    if (count > 0 && changes[0] == precompile)
        add_unreplayed(predictor, &saving);
    double ns = saving.ns[OUTLOOK_LIKELY];
    double doubt_ns = fmin(predictor->doubt_ns, ns);
    double low_ns = (1 - SAVING_MARGIN) * fmin(saving.ns[OUTLOOK_LEAST], ns) - doubt_ns;
    double high_ns = (1 + SAVING_MARGIN) * fmax(saving.ns[OUTLOOK_MOST], ns) + doubt_ns;
    double most_ns = saving.start_up_ns > 0 ? predictor->wall_ns : predictor->steady_ns;
    return (Saving){fmin(ns, most_ns), fmin(fmax(low_ns, 0), most_ns), fmin(high_ns, most_ns),
                    saving.start_up_ns};
}

// ---- One remedy

static void list_changed_calls(const Predictor *predictor, Editor change, Remedy *remedy)
{
    const ProcessAnalysis *process = predictor->process;
    SomeCalls *by_group = allocate(process->end_group - process->first_group, sizeof *by_group);
    Edit edit = make_edit(predictor, &change, 1, OUTLOOK_LIKELY);
    double count = 0;
    for (const Operation *call = edit.operations; call < edit.operations + edit.count; call++) {
        SomeCalls *some = &by_group[call->call->group - process->first_group];
        double weight = call->is_cause ? weight_of(predictor, call->call) : 0;
        *some = (SomeCalls){NULL, some->count + weight, some->ns + weight * (double)call->call->ns};
        count += call->is_cause;
    }
    FOR_EACH_GROUP (group, process) {
        SomeCalls some = by_group[group->first.group - process->first_group];
        if (change == precompile && unreplayed_saving_ns(predictor, group, OUTLOOK_LIKELY) > 0)
            some = (SomeCalls){NULL, (double)group->count, (double)group->total_ns};
        if (some.count > 0)
            *LIST_ADD(&remedy->calls) = (SomeCalls){&group->first, some.count, some.ns};
    }
    remedy->merges = edit.runs > 0 ? count / edit.runs : NAN;
    free(edit.operations);
    free(by_group);
}

static Editor choose_variant(const Predictor *predictor, const Editor *variants, double *likely_ns)
{
    Editor chosen = variants[0];
    *likely_ns = replayed_saving_ns(predictor, variants, 1, OUTLOOK_LIKELY);
    for (size_t i = 1; i < MOST_VARIANTS && variants[i]; i++) {
        double ns = replayed_saving_ns(predictor, &variants[i], 1, OUTLOOK_LIKELY);
        if (*likely_ns < NEARLY_AS_GOOD * ns) {
            chosen = variants[i];
            *likely_ns = ns;
        }
    }
    return chosen;
}

static bool is_worth_stating(const Predictor *predictor, Saving saving)
{
    double share = (saving.ns - saving.start_up_ns) / fmax(predictor->steady_ns, 1) +
                   saving.start_up_ns / fmax(predictor->wall_ns, 1);
    if (lead_phase_of(predictor->process)->kind == PHASE_START_UP)
        return saving.ns >= LEAST_SAVING * predictor->wall_ns;
    return share >= LEAST_SAVING && (saving.ns >= LEAST_SAVING_OF_WALL * predictor->wall_ns ||
                                     lead_phase_of(predictor->process)->loop.count >= FEW_STEPS);
}

static bool lacks_runtime_costs(const ProcessAnalysis *process)
{
    RuntimeCosts costs = runtime_costs_of(process->analysis);
    FOR_EACH_GROUP (group, process)
        if (gives_work(group->first.kind) && isnan(runtime_ns_of(&costs, &group->first)))
            return isnan(costs.measured_ns);
    return false;
}

static Saving capped(Saving saving, double most_ns)
{
    most_ns += saving.start_up_ns;
    return (Saving){fmin(most_ns, saving.ns), fmin((1 - SAVING_MARGIN) * most_ns, saving.low_ns),
                    fmin((1 + SAVING_MARGIN) * most_ns, saving.high_ns), saving.start_up_ns};
}

// Gives the change, or NULL if it is not worth stating. The kernel that a rule picks may be slower
// than the one that a search finds, so that remedy has only a bound.
static Editor add_remedy(const Predictor *predictor, RemedyId id, bool advises)
{
    double likely_ns = 0;
    Editor change = choose_variant(predictor, editors[id], &likely_ns);
    bool is_always_stated = id == REMEDY_DRIVER_API;
    if (likely_ns < LEAST_SAVING * predictor->steady_ns && id != REMEDY_PRECOMPILE &&
        !is_always_stated)
        return NULL;
    Remedy remedy = {id, saving_of(predictor, &change, 1, likely_ns),
                     .reads_results = change == drop_all_waits};
    if (!is_always_stated && !is_worth_stating(predictor, remedy.saving))
        return NULL;
    // The remedies together measure CUDA's overhead for a budget, which a slow loader must not
    // hide.
    remedy.saving = capped(remedy.saving, gain_that_workers_allow_ns(predictor->process));
    advises = advises && (is_always_stated || is_worth_stating(predictor, remedy.saving));
    if (id == REMEDY_DRIVER_API && lacks_runtime_costs(predictor->process))
        remedy.saving = (Saving){NAN, NAN, NAN, 0};
    if (id == REMEDY_AVOID_AUTOTUNING || predictor->ignores_obstacles)
        remedy.saving.ns = remedy.saving.low_ns = NAN;
    // A graph leaves the kernels as they are.
    if (predictor->ignores_obstacles)
        remedy.saving.high_ns = fmin(remedy.saving.high_ns,
                                     (1 - predictor->process->busy_share) * predictor->steady_ns);
    if (advises) {
        list_changed_calls(predictor, change, &remedy);
        *LIST_ADD(&predictor->prediction->remedies) = remedy;
    }
    return change;
}

// ---- All of them

static uint32_t *order_by_thread(const ProcessAnalysis *process)
{
    const Operations *operations = &process->operations;
    size_t threads = process->trace->threads.count;
    size_t *places = allocate(threads + 1, sizeof *places);
    uint32_t *order = allocate(operations->count, sizeof *order);
    FOR_EACH (const Operation, operation, operations)
        places[operation->call->thread + 1]++;
    for (size_t i = 1; i < threads; i++)
        places[i] += places[i - 1];
    for (uint32_t i = 0; i < operations->count; i++)
        order[places[operations->items[i].call->thread]++] = i;
    free(places);
    return order;
}

// Without a stack, the Python between the launches may be the user's.
static double own_share_of(const ProcessAnalysis *process)
{
    double framework_ns = 0;
    double all_ns = 0;
    FOR_EACH (const Blame, blame, &process->blames) {
        if (blame->phase != process->lead_phase)
            continue;
        framework_ns += blame->cause == CAUSE_FRAMEWORK && blame->stack ? blame->ns : 0;
        all_ns += blame->cause == CAUSE_FRAMEWORK || blame->cause == CAUSE_OWN_CODE ||
                          blame->cause == CAUSE_UNKNOWN
                      ? blame->ns
                      : 0;
    }
    return framework_ns > 0 ? 1 - framework_ns / all_ns : 1;
}

static Predictor make_predictor(const ProcessAnalysis *process, Prediction *prediction)
{
    const Fidelity *fidelity = &prediction->fidelity;
    double error = fabs(fidelity->error_ns) / fidelity->recorded_ns;
    Predictor predictor = {process,
                           prediction,
                           order_by_thread(process),
                           weigh_groups(process),
                           .steady_ns = (double)process->steady_ns,
                           .wall_ns =
                               (double)process->analysis->accounts[process->lead_thread].wall_ns,
                           .own_share = own_share_of(process)};
    predictor.overhead_share =
        process->trace->profiler_share > 0
            ? process->trace->profiler_share
            : fmin(overhead_of(process).steady_ns / fmax(predictor.steady_ns, 1), 0.5);
    // Without GPU times the replay is too short, and the range already allows for that.
    bool is_expected = !fidelity->has_gpu_times && fidelity->error_ns < 0;
    predictor.doubt_ns = error > FAITHFUL_ERROR && !is_expected ? error * predictor.steady_ns : 0;
    for (Outlook outlook = 0; outlook < OUTLOOK_COUNT; outlook++) {
        Edit edit = make_edit(&predictor, NULL, 0, outlook);
        predictor.unchanged_ns[outlook] =
            replay_operations(&(Operations){edit.operations, edit.count}, edit.machine).all_ns;
        free(edit.operations);
    }
    return predictor;
}

static bool replays_graph(const ProcessAnalysis *process)
{
    uint64_t launches = 0;
    FOR_EACH_GROUP (group, process)
        launches +=
            group->first.kind == CALL_GRAPH_LAUNCH && group->first.phase == process->lead_phase
                ? group->count
                : 0;
    return 2 * launches > lead_phase_of(process)->loop.count;
}

// A graph that obstacles rule out is still stated, with them and with a bound.
void add_replayed_remedies(const ProcessAnalysis *process, bool advises, Prediction *prediction)
{
    Predictor predictor = make_predictor(process, prediction);
    Editor changes[REMEDY_KEEP_ON_GPU];
    size_t count = 0;
    for (RemedyId id = 0; id < (advises ? REMEDY_PARALLEL_LOADING : REMEDY_KEEP_ON_GPU); id++) {
        Editor change = add_remedy(&predictor, id, advises);
        if (change && id < REMEDY_KEEP_ON_GPU)
            changes[count++] = change;
        predictor.ignores_obstacles = id == REMEDY_GRAPH && !change && advises &&
                                      has_obstacles(&prediction->obstacles) &&
                                      !replays_graph(process);
        if (predictor.ignores_obstacles)
            add_remedy(&predictor, id, advises);
        predictor.ignores_obstacles = false;
    }
    prediction->together = saving_of(
        &predictor, changes, count, replayed_saving_ns(&predictor, changes, count, OUTLOOK_LIKELY));
    free(predictor.by_thread);
    free(predictor.weights);
}
