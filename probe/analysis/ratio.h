// One figure against its counterpart in another result.
#ifndef CUPROBE_ANALYSIS_RATIO_H
#define CUPROBE_ANALYSIS_RATIO_H

#include "result/result.h"

#define SAME_WITHIN 1.05
// Healthy machines of one type differ by this factor.
#define HEALTHY_SPREAD 1.3
// A machine is called abnormal only well beyond that, as two healthy ones can be a little over it.
#define ABNORMAL_FACTOR 1.5

typedef enum { RATIO_CANNOT_TELL, RATIO_SAME, RATIO_SLOWER, RATIO_FASTER } RatioVerdict;
extern const char *const ratio_verdict_names[4];

typedef struct {
    Estimate factor; // of the other's time over the first's
    RatioVerdict verdict;
    int bound; // 1 if the true factor is over this one, -1 if it is under
} Ratio;

// "Same" is an interval within 5% of one, or within 10% if it holds one. Otherwise one that
// excludes one is slower or faster.
// Either may be NULL. Counts and sizes are the same if equal, and are otherwise not judged.
Ratio ratio_of(const Measurement *other, const Measurement *first);
// Without intervals, two figures within 5% are tied.
bool is_measurably_slower(const Measurement *slow, const Measurement *than);
// "1.25× (1.20 to 1.31)"
Phrase format_ratio(Ratio ratio);

// Half an interval's width, on logarithms; NaN if there is none.
double relative_margin(Estimate estimate);

#endif
