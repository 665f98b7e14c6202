// Figures that follow from several measurements. NaN, or 0 for a count, where the result lacks
// them.
#ifndef CUPROBE_ANALYSIS_DERIVED_H
#define CUPROBE_ANALYSIS_DERIVED_H

#include "result/result.h"

typedef struct {
    const char *name;
    double ns;
} Stage;

// From starting the process to the first kernel's end. The last stage is what the others leave of
// the total, which is taken from outside. Medians do not add up exactly, so it can be negative.
typedef struct {
    Stage stages[9];
    size_t count;
    double total_ns;
} Waterfall;

bool find_waterfall(const Result *result, bool by_runtime, Waterfall *waterfall);

// The spacing of regular spikes in a burst's series; 1 where there are none.
size_t burst_period(const Numbers *series);

// Whether every size of graph was measured both ways, with intervals.
bool graphs_can_be_judged(const Result *result);
// The fewest kernels from which a graph is always measurably quicker than plain launches.
uint64_t graph_pays_from(const Result *result);
// How many launches of a graph of so many nodes repay making it.
double graph_repaid_after(const Result *result, uint64_t nodes);

// The least number of elements from which a way of the pipeline always beats the CPU; infinity if
// it does not at the largest size.
double pipeline_break_even(const Result *result, const char *way);

// The loop's ways that were measured, quickest first. The caller frees the items.
typedef LIST(const Measurement *) Ranking;
void rank_loop(const Result *result, Ranking *ranking);
// Whether the way merges more kernels into one than anybody should be advised to.
bool fuses_too_many(const char *id);
// The quickest of the ways that can be advised, and those that are not measurably slower. They are
// taken from the ways that give the host every result, or else from those that do not.
void find_quickest_ways(const Ranking *ranking, bool with_every_result, Ranking *tied);

// All of the above, and the curves, for a result's JSON.
json_t *analysis_to_json(const Result *result);
// The most streams of stream.overlap whose kernels all ran side by side; 0 if that is unknown.
uint64_t streams_that_overlap(const Result *result);

#endif
