#include "base/units.h"

#include "base/list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Whole numbers up to here are exact in a double.
#define LARGEST_AMOUNT 9e15

typedef struct {
    const char *name;
    double factor;
} Scale;

static const Scale shown_times[] = {{"ns", 1},     {"µs", 1e3},   {"ms", 1e6}, {"s", 1e9},
                                    {"min", 6e10}, {"h", 3.6e12}, {NULL, 0}};
static const Scale shown_sizes[] = {{"B", 1},        {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                    {"GiB", 0x1p30}, {"TiB", 0x1p40}, {NULL, 0}};

// The micro sign and the Greek mu look alike, and keyboards give either.
static const Scale typed_times[] = {{"ns", 1},   {"us", 1e3},   {"µs", 1e3},  {"μs", 1e3},
                                    {"ms", 1e6}, {"s", 1e9},    {"sec", 1e9}, {"min", 6e10},
                                    {"m", 6e10}, {"h", 3.6e12}, {NULL, 0}};
static const Scale typed_sizes[] = {
    {"", 1},       {"B", 1},        {"k", 0x1p10},   {"KiB", 0x1p10}, {"kB", 1e3},
    {"M", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},     {"G", 0x1p30},   {"GiB", 0x1p30},
    {"GB", 1e9},   {"T", 0x1p40},   {"TiB", 0x1p40}, {"TB", 1e12},    {NULL, 0}};
static const Scale typed_counts[] = {{"", 1}, {NULL, 0}};
static const Scale typed_shares[] = {{"%", 0.01}, {NULL, 0}};

static int decimals_for_three_digits(double value)
{
    value = fabs(value);
    if (value == 0 || value >= 99.95)
        return 0;
    return (int)fmin(6, 2 - floor(log10(value * 1.0005)));
}

static Phrase three_digits(double value, const char *suffix)
{
    if (fabs(value) >= 1e15)
        return phrase("%.2e%s", value, suffix);
    return phrase("%.*f%s", decimals_for_three_digits(value), value, suffix);
}

static const Scale *fitting_scale(const Scale *scale, double value)
{
    while (scale[1].name && fabs(value) >= scale[1].factor * 0.9995)
        scale++;
    return scale;
}

static Phrase whole_or_three_digits(double value, const char *suffix)
{
    bool whole = value == floor(value) && fabs(value) < 1e15;
    return whole ? phrase("%.0f%s", value, suffix) : three_digits(value, suffix);
}

Phrase format_whole_share(double share)
{
    return isfinite(100 * share) ? whole_or_three_digits(rint(100 * share), "%") : phrase("-");
}

Phrase format_quantity(double value, Unit unit)
{
    if (!isfinite(value))
        return phrase("-");
    const Scale *scale = fitting_scale(unit == UNIT_NS ? shown_times : shown_sizes, value);
    switch (unit) {
    case UNIT_NS:
        return three_digits(value / scale->factor, phrase(" %s", scale->name).text);
    case UNIT_BYTES:
        return whole_or_three_digits(value / scale->factor, phrase(" %s", scale->name).text);
    case UNIT_CYCLES:
        return three_digits(value, " cycles");
    case UNIT_BANDWIDTH:
        return three_digits(value, " GB/s");
    case UNIT_SHARE:
        return fabs(value) < 0.0995 ? phrase("%.1f%%", 100 * value) : format_whole_share(value);
    case UNIT_RATIO:
        return three_digits(value, "×");
    default:
        return whole_or_three_digits(value, "");
    }
}

Phrase format_digits(double value)
{
    return isfinite(value) ? three_digits(value, "") : phrase("-");
}

Phrase format_time(double ns)
{
    return format_quantity(ns, UNIT_NS);
}

Phrase format_bytes(double bytes)
{
    return format_quantity(bytes, UNIT_BYTES);
}

Phrase format_difference(double ns, double margin_ns)
{
    const Scale *scale = fitting_scale(shown_times, fmax(1e3, fmax(fabs(ns), margin_ns)));
    double margin = margin_ns / scale->factor;
    int decimals = margin >= 10 ? 0 : margin >= 1 ? 1 : margin >= 0.01 ? 2 : 3;
    // Rounded up: an interval must never look tighter than it is.
    double step = pow(10, -decimals);
    return phrase("%+.*f ±%.*f %s", decimals, ns / scale->factor, decimals,
                  fabs(ceil(margin / step - 1e-9)) * step, scale->name);
}

// Text that is pasted from a page often has a no-break space before its unit.
static Phrase trimmed(const char *text)
{
    static const char no_break_space[] = "\xC2\xA0";
    text += starts_with(text, no_break_space) ? strlen(no_break_space) : strspn(text, " ");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return phrase("%.*s", (int)length, text);
}

// A plain decimal number, then one of the scales. strtod alone would also take "inf" and "0x10".
static bool parse_scaled(const char *text, const Scale *scales, double *value)
{
    text += strspn(text, " ");
    char *end = NULL;
    double number = strtod(text, &end);
    size_t length = (size_t)(end - text);
    if (length == 0 || strspn(text, "0123456789.eE+-") < length || *text == '-')
        return false;
    Phrase unit = trimmed(end);
    for (; scales->name; scales++) {
        if (same_text_any_case(unit.text, scales->name)) {
            *value = number * scales->factor;
            return *value <= LARGEST_AMOUNT;
        }
    }
    return false;
}

bool parse_size(const char *text, uint64_t *bytes, Error *error)
{
    double value = 0;
    bool read = parse_scaled(text, typed_sizes, &value);
    // 0.1k is rounded, but 1.5 alone has lost its unit.
    if (!read || (value != floor(value) && !strpbrk(text, "kKmMgGtT")))
        return FAIL(error, "'%s' is no size. Write it like 4096, 4KiB or 1.5MB.", text);
    *bytes = (uint64_t)llround(value);
    return true;
}

bool parse_time(const char *text, double *ns, Error *error)
{
    if (parse_scaled(text, typed_times, ns) || (parse_scaled(text, typed_counts, ns) && *ns == 0))
        return true;
    return FAIL(error, "'%s' is no time. Write it with a unit, like 40us, 2ms or 30s.", text);
}

bool parse_count(const char *text, uint64_t *count, Error *error)
{
    double value = 0;
    if (!parse_scaled(text, typed_counts, &value) || value != floor(value))
        return FAIL(error, "'%s' is no whole number. Write it like 100 or 1e6.", text);
    *count = (uint64_t)value;
    return true;
}

bool parse_share(const char *text, double *share, Error *error)
{
    return parse_scaled(text, typed_shares, share) ||
           FAIL(error, "'%s' is no percentage. Write it like 5%%.", text);
}
