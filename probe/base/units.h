// Quantities as people type and read them.
#ifndef CUPROBE_BASE_UNITS_H
#define CUPROBE_BASE_UNITS_H

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define SECOND ((uint64_t)1000000000)

// A measurement has one of the first four. A bandwidth is in bytes a nanosecond, which is GB/s;
// a share is a fraction of one; a ratio is a factor.
typedef enum {
    UNIT_NS,
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_CYCLES,
    UNIT_BANDWIDTH,
    UNIT_SHARE,
    UNIT_RATIO,
} Unit;

// Three significant digits and the unit: "3.61 µs", "32 MiB", "42.4 GB/s". NaN gives "-".
Phrase format_quantity(double value, Unit unit);
// "7%", where format_quantity gives "7.2%".
Phrase format_whole_share(double share);
Phrase format_digits(double value);
Phrase format_time(double ns);
Phrase format_bytes(double bytes);
// A signed time and the half-width of its interval: "+0.21 ±0.01 µs".
Phrase format_difference(double ns, double margin_ns);

// 4096, 4k, 4KiB, 1.5 MB. A bare k, M or G is binary; kB, MB and GB are decimal.
bool parse_size(const char *text, uint64_t *bytes, Error *error);
// 40us, 40 µs, 2ms. Only zero needs no unit.
bool parse_time(const char *text, double *ns, Error *error);
// 100, 1e8.
bool parse_count(const char *text, uint64_t *count, Error *error);
// 5%, as 0.05.
bool parse_share(const char *text, double *share, Error *error);

#endif
