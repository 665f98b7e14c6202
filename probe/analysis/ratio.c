#include "analysis/ratio.h"

#include <math.h>

#define SAME_IF_UNDECIDED_WITHIN 1.10

const char *const ratio_verdict_names[4] = {"cannot tell", "same", "slower", "faster"};

double relative_margin(Estimate estimate)
{
    return estimate.low > 0 ? log(estimate.high / estimate.low) / 2 : NAN;
}

Ratio ratio_of(const Measurement *other, const Measurement *first)
{
    Ratio ratio = {{NAN, NAN, NAN}, RATIO_CANNOT_TELL, 0};
    if (!other || !first || other->status != STATUS_OK || first->status != STATUS_OK ||
        other->unit != first->unit || (other->is_bound && first->is_bound))
        return ratio;
    ratio.bound = other->is_bound - first->is_bound;
    double factor = other->figure.median / first->figure.median;
    if (factor > 0 && isfinite(factor))
        ratio.factor.median = factor;
    if (first->unit == UNIT_COUNT || first->unit == UNIT_BYTES) {
        ratio.verdict =
            other->figure.median == first->figure.median ? RATIO_SAME : RATIO_CANNOT_TELL;
        return ratio;
    }
    double spread = exp(hypot(relative_margin(other->figure), relative_margin(first->figure)));
    ratio.factor.low = ratio.factor.median / spread;
    ratio.factor.high = ratio.factor.median * spread;
    bool holds_one = ratio.factor.low <= 1 && ratio.factor.high >= 1;
    double within = holds_one ? SAME_IF_UNDECIDED_WITHIN : SAME_WITHIN;
    if (ratio.factor.low >= 1 / within && ratio.factor.high <= within)
        ratio.verdict = RATIO_SAME;
    else if (ratio.factor.low > 1)
        ratio.verdict = RATIO_SLOWER;
    else if (ratio.factor.high < 1)
        ratio.verdict = RATIO_FASTER;
    return ratio;
}

bool is_measurably_slower(const Measurement *slow, const Measurement *than)
{
    Ratio ratio = ratio_of(slow, than);
    return isnan(ratio.factor.low) ? ratio.factor.median > SAME_WITHIN
                                   : ratio.verdict == RATIO_SLOWER;
}

Phrase format_ratio(Ratio ratio)
{
    Phrase factor = format_quantity(ratio.factor.median, UNIT_RATIO);
    if (ratio.bound && isfinite(ratio.factor.median))
        return phrase("%s %s", ratio.bound > 0 ? "over" : "under", factor.text);
    if (!isfinite(ratio.factor.low) || !isfinite(ratio.factor.high))
        return factor;
    return phrase("%s (%s to %s)", factor.text, format_digits(ratio.factor.low).text,
                  format_digits(ratio.factor.high).text);
}
