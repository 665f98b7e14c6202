// Results side by side, each against the first.
#ifndef CUPROBE_ANALYSIS_COMPARISON_H
#define CUPROBE_ANALYSIS_COMPARISON_H

#include "analysis/ratio.h"

// Distinct names: the labels, else the first fact that tells all apart, else the files' names.
void name_results(const Results *results, const Strings *files, Strings *names);

// The ids that the first result and another have measured: the headlines in their order, then the
// others by how surely and how much they differ. Gives the number of headlines.
size_t order_figures(const Results *results, Strings *ids);
Ratio ratio_at(const Results *results, size_t index, const char *id);

// A kind of work, and the figure that decides its speed.
typedef struct {
    const char *title;
    const char *name; // for scripts, so it never changes
    const char *id;
    size_t best, worst; // results
    Ratio ratio;        // of the worst over the best
} WorkloadVerdict;

typedef LIST(WorkloadVerdict) WorkloadVerdicts;
void judge_workloads(const Results *results, WorkloadVerdicts *workloads);

#endif
