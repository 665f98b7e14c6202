// Round values along an axis. Each rule tries finer ticks first, until they are few enough.
#include "chart/chart.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// A tick on the very end of a range must survive rounding.
#define SLACK 1e-9
// So many ticks have room on any axis.
enum { FEW_TICKS = 4 };

// A round value needs no trailing zeros, and a round number of seconds is none of minutes.
static Phrase tick_label(double value, Unit unit)
{
    if (value == 0)
        return phrase("0");
    if (unit == UNIT_NS && fabs(value) >= 5e10)
        return phrase("%g s", value / 1e9);
    Phrase label = chart_quantity(value, unit);
    char *point = strchr(label.text, '.');
    if (!point)
        return label;
    char *suffix = point + 1 + strspn(point + 1, "0123456789");
    char *end = suffix;
    while (end[-1] == '0')
        end--;
    memmove(end - (end == point + 1), suffix, strlen(suffix) + 1);
    return label;
}

// Of two neighbouring multiples the even one is the rounder.
static bool is_odd(double number)
{
    return fmod(number, 2) != 0;
}

static void add_tick(ChartTicks *ticks, const ChartRange *range, double value, bool minor)
{
    ChartTick tick = {.value = value, .minor = minor};
    snprintf(tick.label, sizeof tick.label, "%.31s", tick_label(value, range->unit).text);
    bool repeats = ticks->count > 0 && same_text(ticks->items[ticks->count - 1].label, tick.label);
    if (!repeats && chart_knows(value))
        ticks->items[ticks->count++] = tick;
}

// The nth of 1, 2, 5, 10, 20, ..., for n of either sign.
static double one_two_five(int n)
{
    static const double leads[] = {1, 2, 5};
    int lead = (n % 3 + 3) % 3;
    int decade = (n - lead) / 3;
    return leads[lead] * pow(10, decade);
}

// How many multiples of `step` lie from `low` to `high`, and which is the first.
static double count_multiples(double low, double high, double step, double *first)
{
    *first = ceil(low / step - SLACK);
    return floor(high / step + SLACK) - *first + 1;
}

static void add_linear(ChartTicks *ticks, const ChartRange *range, int most)
{
    bool whole = (range->unit == UNIT_COUNT || range->unit == UNIT_BYTES) && range->high >= 1;
    double finest = fmax((range->high - range->low) / (most + 1), whole ? 1 : 0);
    int n = range->binary ? (int)floor(log2(finest)) : 3 * (int)floor(log10(finest));
    double step = 0, first = 0, count = 0;
    do {
        step = range->binary ? ldexp(1, n) : one_two_five(n);
        count = count_multiples(range->low, range->high, step, &first);
        n++;
    } while (count > most);
    for (int i = 0; i < count; i++)
        add_tick(ticks, range, (first + i) * step, is_odd(first + i));
}

static bool add_one_two_five(ChartTicks *ticks, const ChartRange *range, int most)
{
    int first = 3 * (int)floor(log10(range->low));
    while (one_two_five(first) < range->low * (1 - SLACK))
        first++;
    int end = first;
    while (one_two_five(end) <= range->high * (1 + SLACK))
        end++;
    if (end - first > most)
        return false;
    // Powers of ten are the ticks to keep, if there are two to show the scale.
    bool two_decades = end - first > 5 || first % 3 == 0 || (first + 1) % 3 == 0;
    for (int n = first; n < end; n++)
        add_tick(ticks, range, one_two_five(n), two_decades ? n % 3 != 0 : n % 2 != 0);
    return true;
}

// The strides keep to the prefixes: every tenth power of two, every third of ten.
static void add_powers(ChartTicks *ticks, const ChartRange *range, int most)
{
    static const int binary[] = {1, 2, 5, 10, 20, 40, 100};
    static const int decimal[] = {1, 2, 3, 6, 9, 18, 30};
    double base = range->binary ? 2 : 10;
    double low = log(range->low) / log(base), high = log(range->high) / log(base);
    for (size_t k = 0; k < COUNT_OF(binary); k++) {
        int stride = range->binary ? binary[k] : decimal[k];
        double first = 0;
        double count = count_multiples(low, high, stride, &first);
        if (count > most)
            continue;
        for (int i = 0; i < count; i++)
            add_tick(ticks, range, pow(base, (first + i) * stride), is_odd(first + i));
        return;
    }
}

ChartTicks chart_ticks(const ChartRange *range, size_t most)
{
    ChartTicks ticks = {0};
    int limit = (int)MAX(1, MIN(most, CHART_MOST_TICKS));
    // Over so short a stretch there are too few powers, and a logarithm is nearly straight.
    if (!range->logarithmic || range->high / range->low < (range->binary ? 4 : 6))
        add_linear(&ticks, range, range->logarithmic ? MIN(limit, FEW_TICKS + 1) : limit);
    else if (range->binary || !add_one_two_five(&ticks, range, limit))
        add_powers(&ticks, range, limit);
    for (size_t i = 0; i < ticks.count && ticks.count <= FEW_TICKS; i++)
        ticks.items[i].minor = false;
    return ticks;
}
