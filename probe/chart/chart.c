// A chart's values as text, and its series' styles.
#include "chart/chart.h"

#include <math.h>

// Thirty years in nanoseconds. Below this, sums and products of values cannot overflow.
#define LARGEST_VALUE 1e18

const char *const spread_names[] = {"min", "p25", "median", "p75", "p90", "p99", "max"};

bool chart_knows(double value)
{
    return fabs(value) <= LARGEST_VALUE;
}

Phrase chart_quantity(double value, Unit unit)
{
    return format_quantity(chart_knows(value) ? value : (double)NAN, unit);
}

bool chart_has_interval(const Point *point)
{
    return chart_knows(point->low) && chart_knows(point->high);
}

static Phrase difference(const Point *point, Unit unit)
{
    Phrase value = phrase("%s%s", point->y > 0 ? "+" : "", chart_quantity(point->y, unit).text);
    if (!chart_has_interval(point))
        return value;
    double margin = fmax(fabs(point->high - point->y), fabs(point->y - point->low));
    if (unit != UNIT_NS)
        return phrase("%s ±%s", value.text, chart_quantity(margin, unit).text);
    // format_difference starts at microseconds, but the axis beneath is then in nanoseconds.
    if (fmax(fabs(point->y), margin) < 999)
        return phrase("%+.0f ±%.0f ns", point->y, ceil(margin));
    return format_difference(point->y, margin);
}

Phrase chart_value(const Chart *chart, const Point *point)
{
    if (chart->kind == CHART_INTERVALS && chart_knows(point->y))
        return difference(point, chart->y.unit);
    if (chart->kind == CHART_SPREADS && chart_knows(point->spread[SPREAD_P50]))
        return chart_quantity(point->spread[SPREAD_P50], chart->y.unit);
    return chart_quantity(point->y, chart->y.unit);
}

Phrase chart_interval(const Chart *chart, const Point *point)
{
    if (!chart_has_interval(point))
        return (Phrase){""};
    return phrase("%s to %s", chart_quantity(point->low, chart->y.unit).text,
                  chart_quantity(point->high, chart->y.unit).text);
}

Phrase chart_axis_title(const char *label, const ChartRange *range)
{
    if (!range->logarithmic)
        return phrase("%s", label);
    return phrase("%s%slog scale", label, *label ? ", " : "");
}

size_t chart_style(const Chart *chart, size_t series)
{
    size_t style = 0;
    for (size_t i = 1; i <= series; i++)
        style += !chart->series.items[i].is_model;
    return style;
}

bool chart_is_fit(const Chart *chart, size_t series)
{
    if (chart->kind != CHART_LINES || !chart->series.items[series].is_model)
        return false;
    for (size_t i = 0; i < chart->series.count; i++) {
        if (!chart->series.items[i].is_model)
            return true;
    }
    return false;
}
