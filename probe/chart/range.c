// What an axis spans, and where a value lies on it.
#include "chart/chart.h"

#include <math.h>

// Keeps a logarithmic axis to a few dozen decades, and a linear one clear of denormal steps.
#define SMALLEST_VALUE 1e-9

bool chart_shows(const ChartRange *range, double value)
{
    return chart_knows(value) && (!range->logarithmic || value >= SMALLEST_VALUE);
}

double chart_position(const ChartRange *range, double value)
{
    if (!chart_shows(range, value) || value <= range->low)
        return 0;
    if (range->logarithmic)
        return fmin(1, log(value / range->low) / log(range->high / range->low));
    return fmin(1, (value - range->low) / (range->high - range->low));
}

static void include(ChartRange *range, double value)
{
    if (!chart_shows(range, value))
        return;
    range->low = range->empty ? value : fmin(range->low, value);
    range->high = range->empty ? value : fmax(range->high, value);
    range->empty = false;
}

static void include_x(ChartRange *range, double x)
{
    int exponent = 0;
    include(range, x);
    if (range->unit == UNIT_COUNT && frexp(x, &exponent) != 0.5)
        range->binary = false;
}

static void include_y(ChartRange *range, ChartKind kind, const Point *point)
{
    include(range, point->y);
    // One wide interval must not flatten every line.
    if (kind == CHART_LINES)
        return;
    include(range, point->low);
    include(range, point->high);
    for (size_t i = 0; kind == CHART_SPREADS && i < COUNT_OF(point->spread); i++)
        include(range, point->spread[i]);
}

static void include_points(ChartRange *range, const Chart *chart, bool on_x)
{
    for (size_t i = 0; i < chart->series.count; i++) {
        const Series *series = &chart->series.items[i];
        for (size_t k = 0; k < series->points.count; k++) {
            if (on_x)
                include_x(range, series->points.items[k].x);
            else
                include_y(range, chart->kind, &series->points.items[k]);
        }
    }
}

// `margin` is the share of the span that stays clear at each end.
static void widen_logarithmic(ChartRange *range, double margin)
{
    double ratio = range->high / range->low;
    double factor = ratio < 1.1 ? 2 : pow(ratio, margin);
    range->low = fmax(range->low / factor, SMALLEST_VALUE);
    range->high *= factor;
}

// An end at zero stays there, so that bars start on the axis.
static void widen_linear(ChartRange *range, double margin)
{
    double span = range->high - range->low;
    if (span <= SMALLEST_VALUE * fmax(1, fabs(range->high))) {
        range->high += fmax(1, fabs(range->high));
        return;
    }
    range->low -= range->low == 0 ? 0 : margin * span;
    range->high += range->high == 0 ? 0 : margin * span;
}

static void widen(ChartRange *range, ChartKind kind, bool on_x)
{
    double margin = on_x ? 0 : kind == CHART_LINES ? 0.06 : 0.02;
    if (range->logarithmic) {
        // The shortest bar needs a length.
        if (kind == CHART_BARS && !on_x)
            range->low /= 2;
        widen_logarithmic(range, margin);
        return;
    }
    // Lengths are honest only from zero. An x that starts near it reads better from there too.
    if (!on_x || range->low < range->high / 20)
        range->low = fmin(range->low, 0);
    if (!on_x)
        range->high = fmax(range->high, 0);
    widen_linear(range, margin);
}

ChartRange chart_range(const Chart *chart, bool on_x)
{
    const Axis *axis = on_x ? &chart->x : &chart->y;
    bool linear = chart->kind == CHART_INTERVALS || chart->kind == CHART_SHARES;
    ChartRange range = {
        .low = 1,
        .high = 1,
        .unit = axis->unit,
        .logarithmic = chart->kind == CHART_SPREADS || (axis->logarithmic && !linear),
        .binary =
            axis->unit == UNIT_BYTES || (on_x && axis->unit == UNIT_COUNT && axis->logarithmic),
        .empty = true,
    };
    include_points(&range, chart, on_x);
    if (chart->kind == CHART_SHARES)
        return (ChartRange){.high = 1, .unit = UNIT_SHARE, .empty = range.empty};
    for (size_t i = 0; i < chart->marks.count && !range.empty; i++) {
        if (chart->marks.items[i].on_x == on_x)
            include(&range, chart->marks.items[i].value);
    }
    widen(&range, chart->kind, on_x);
    return range;
}

bool chart_is_blank(const Chart *chart)
{
    return chart_range(chart, false).empty ||
           (chart->kind == CHART_LINES && chart_range(chart, true).empty);
}
