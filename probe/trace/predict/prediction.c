#include "trace/predict/prediction.h"

#include <math.h>

const char *const remedy_ids[REMEDY_COUNT] = {"precompile",
                                              "cache-query",
                                              "hoist-allocation",
                                              "batch-copies",
                                              "pin",
                                              "drop-wait",
                                              "graph",
                                              "driver-api",
                                              "keep-on-gpu",
                                              "reuse-graph",
                                              "split-copy",
                                              "avoid-autotuning",
                                              "parallel-loading",
                                              "avoid-recompiling",
                                              "avoid-gc",
                                              "free-gil",
                                              "more-cpu",
                                              "less-communication",
                                              "fewer-launches",
                                              "host-work"};

// The limit that a remedy shows, if it saves much.
static const Limit limit_of_remedy[REMEDY_COUNT] = {
    [REMEDY_CACHE_QUERY] = LIMIT_QUERIES, [REMEDY_HOIST_ALLOCATION] = LIMIT_ALLOCATIONS,
    [REMEDY_BATCH_COPIES] = LIMIT_COPIES, [REMEDY_PIN] = LIMIT_COPIES,
    [REMEDY_DROP_WAIT] = LIMIT_WAITS,     [REMEDY_GRAPH] = LIMIT_LAUNCHES,
    [REMEDY_KEEP_ON_GPU] = LIMIT_COPIES,  [REMEDY_REUSE_GRAPH] = LIMIT_LAUNCHES};

static bool has_change(const Remedy *remedy)
{
    return remedy->change && (remedy->change->file || remedy->change->advice);
}

// Its saving or its bound, after start-up unless that leads.
static double weight_of_remedy(const ProcessAnalysis *process, const Remedy *remedy)
{
    const Saving *saving = &remedy->saving;
    double ns = isnan(saving->ns) ? saving->high_ns : saving->ns;
    double steady_ns =
        ns - saving->start_up_ns > LEAST_SAVING_OF_WALL * ns ? ns - saving->start_up_ns : 0;
    return lead_phase_of(process)->kind == PHASE_START_UP ? fmax(ns, 0)
                                                          : steady_ns + 1e-9 * saving->start_up_ns;
}

// A saving that is predicted is worth more than a slightly larger bound for general advice.
static bool outweighs_bound(const ProcessAnalysis *process, const Remedy *remedy,
                            const Remedy *other)
{
    return other->id == REMEDY_FEWER_LAUNCHES && !code_of(other->change) &&
           !isnan(remedy->saving.ns) &&
           weight_of_remedy(process, remedy) >= MOST_OF_BOUND * weight_of_remedy(process, other);
}

// Of two that weigh the same, one that has a change goes first.
static bool goes_before(const ProcessAnalysis *process, const Remedy *remedy, const Remedy *other)
{
    if (outweighs_bound(process, remedy, other) || outweighs_bound(process, other, remedy))
        return other->id == REMEDY_FEWER_LAUNCHES;
    double lead_ns = weight_of_remedy(process, remedy) - weight_of_remedy(process, other);
    return fabs(lead_ns) < 1 && has_change(remedy) != has_change(other) ? has_change(remedy)
                                                                        : lead_ns > 0;
}

static void put_in_order(const ProcessAnalysis *process, Prediction *prediction)
{
    Remedy *remedies = prediction->remedies.items;
    for (size_t i = 1; i < prediction->remedies.count; i++) {
        Remedy remedy = remedies[i];
        size_t at = i;
        for (; at > 0 && goes_before(process, &remedy, &remedies[at - 1]); at--)
            remedies[at] = remedies[at - 1];
        remedies[at] = remedy;
    }
}

static bool has_doubtful_times(const ProcessAnalysis *process)
{
    double ns = 0;
    FOR_EACH_PHASE (phase, process)
        ns += phase->verdict.doubt ? (double)phase->ns : 0;
    return lead_phase_of(process)->verdict.doubt ||
           ns > MOST_CONTRADICTION * (double)process->steady_ns;
}

// Without GPU times the replay is too short by the kernels, and the ranges allow for that.
static bool is_far_off(const Fidelity *fidelity)
{
    double error = fidelity->error_ns / fidelity->recorded_ns;
    return (fidelity->has_gpu_times ? fabs(error) : error) > USELESS_ERROR;
}

static void revise_verdict(const ProcessAnalysis *process, const Prediction *prediction)
{
    Verdict *verdict = &lead_phase_of(process)->verdict;
    const Remedy *first = prediction->remedies.count ? prediction->remedies.items : NULL;
    // A synchronous copy is among the waits that "drop-wait" takes away.
    bool stands = !verdict->limit || verdict->limit == LIMIT_START_UP ||
                  (verdict->limit == LIMIT_COPIES && first && first->id == REMEDY_DROP_WAIT);
    if (first && limit_of_remedy[first->id] && !stands &&
        verdict->limit != limit_of_remedy[first->id] && prediction->fidelity.has_gpu_times &&
        first->saving.ns >= DECISIVE_SAVING * (double)process->steady_ns) {
        verdict->limit = limit_of_remedy[first->id];
        verdict->ns = first->saving.ns;
        verdict->is_by_saving = true;
    }
}

Prediction predict(ProcessAnalysis *process, bool advises)
{
    Prediction prediction = {fit_replay(process), .together = {NAN, NAN, NAN, 0},
                             find_obstacles(process)};
    bool is_doubtful = has_doubtful_times(process);
    prediction.is_withheld = is_doubtful || is_far_off(&prediction.fidelity);
    if (!prediction.is_withheld)
        add_replayed_remedies(process, advises, &prediction);
    FOR_EACH (Remedy, remedy, &prediction.remedies)
        choose_change(process, &prediction.obstacles, remedy);
    if (advises && !is_doubtful)
        add_bounded_remedies(process, &prediction);
    put_in_order(process, &prediction);
    revise_verdict(process, &prediction);
    return prediction;
}

void prediction_free(Prediction *prediction)
{
    FOR_EACH (Remedy, remedy, &prediction->remedies)
        free(remedy->calls.items);
    free(prediction->remedies.items);
    obstacles_free(&prediction->obstacles);
}
