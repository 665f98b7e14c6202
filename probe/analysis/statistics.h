// Medians, quantiles and intervals. Every function passes over NaN, and gives NaN for no data.
#ifndef CUPROBE_ANALYSIS_STATISTICS_H
#define CUPROBE_ANALYSIS_STATISTICS_H

#include "result/result.h"

// The median's standard error over the mean's, for normal data.
#define MEDIAN_ERROR_FACTOR 1.253
// A machine drifts, and all processes of a run drift together. However well they agree, a figure is
// no surer than this: on one healthy H100 host, 1% let only 70% of the intervals hold.
#define LEAST_RELATIVE_MARGIN 0.025

size_t count_known(const Numbers *values);
// The caller frees the items.
Numbers sorted_known(const Numbers *values);
double quantile_of(const Numbers *values, double share);
double median_of(const Numbers *values);
// The mean of the middle half: robust to outliers like a median, but finer than a coarse clock.
double midmean_of(const Numbers *values);
// Hodges and Lehmann's median of the means of all pairs: nearly as robust to outliers as the plain
// median, and nearly as precise as the mean. For differences, which are symmetric.
double pairwise_median(const Numbers *values);
// Scaled to equal the standard deviation of normal data.
double median_deviation_of(const Numbers *values);

typedef struct {
    double count, mean, deviation;
} Moments;
Moments moments_of(const Numbers *values);
// Of the logarithms of the positive values.
Moments log_moments_of(const Numbers *values);

// The value that Student's t exceeds with probability `tail`, which is below one half.
double t_critical(double tail, double degrees_of_freedom);

// The median of the processes' medians, with its 95% interval.
Estimate estimate_figure(const Numbers *processes, Unit unit);
// The median of the processes' paired differences, with a t interval around it.
Estimate estimate_difference(const Numbers *processes);
// Leaves out, as NaN, each quantile with fewer than ten samples beyond it.
void estimate_quantiles(const Numbers *singles, double quantiles[QUANTILE_COUNT]);

// Half the width of an interval.
double margin_of(Estimate estimate);
// Whether a difference's interval excludes zero, and it is larger than the driver's against itself.
bool is_measurable(const Result *result, const Difference *difference);

#endif
