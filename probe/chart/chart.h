// What every drawing of a chart needs: ranges, ticks, rows, and values as text.
#ifndef CUPROBE_CHART_CHART_H
#define CUPROBE_CHART_CHART_H

#include "document/document.h"

// Starts and fills a table of the chart's values. The caller frees it.
void chart_table(const Chart *chart, Table *table);

// The places in a point's `spread`.
enum { SPREAD_MIN, SPREAD_P25, SPREAD_P50, SPREAD_P75, SPREAD_P90, SPREAD_P99, SPREAD_MAX };
extern const char *const spread_names[SPREAD_MAX + 1];

// False for NaN, and for a number so large that no measurement gives it.
bool chart_knows(double value);
bool chart_has_interval(const Point *point);
// Like format_quantity, with "-" for whatever is not known.
Phrase chart_quantity(double value, Unit unit);
// The figure that stands beside a point: y, a difference with its margin, or a spread's median.
Phrase chart_value(const Chart *chart, const Point *point);
// "3.54 µs to 3.66 µs", or nothing if an end is not known.
Phrase chart_interval(const Chart *chart, const Point *point);

// Which colour and shape a series has. A model has those of the series before it.
size_t chart_style(const Chart *chart, size_t series);
// Whether a series is a fitted line beside measured ones, which only the page has room for.
bool chart_is_fit(const Chart *chart, size_t series);

typedef struct {
    const Point *point;
    size_t series;
    size_t style;
} ChartEntry;

// The points that share a label or, in CHART_LINES, an x: at most one a series, in their order.
typedef struct {
    const char *label; // never NULL
    double x;
    LIST(ChartEntry) entries;
} ChartRow;

typedef LIST(ChartRow) ChartRows;

// In the order in which the labels first appear; in CHART_LINES by x, and without fits.
// The rows point into the chart.
ChartRows chart_rows(const Chart *chart);
void chart_rows_free(ChartRows *rows);
// For CHART_SHARES. A value that is unknown or negative counts as zero.
double chart_row_total(const ChartRow *row);
double chart_row_share(const ChartRow *row, size_t entry);
// An entry's chart_value or, in CHART_SHARES, the row's total.
Phrase chart_row_value(const Chart *chart, const ChartRow *row, size_t entry);

// The stretch of values that an axis shows. Always low < high, and both are finite.
typedef struct {
    double low, high;
    Unit unit;
    bool logarithmic;
    bool binary; // ticks are at powers of two
    bool empty;  // the chart has no value that this axis could show
} ChartRange;

ChartRange chart_range(const Chart *chart, bool on_x);
// Whether an axis is empty, so that there is nothing to draw.
bool chart_is_blank(const Chart *chart);
// False for an unknown value, and for zero or less on a logarithmic axis.
bool chart_shows(const ChartRange *range, double value);
// From 0 at the low end to 1 at the high end, and never outside. What is not shown is at 0.
double chart_position(const ChartRange *range, double value);
// An axis's label, which also says if the scale is logarithmic.
Phrase chart_axis_title(const char *label, const ChartRange *range);

enum { CHART_MOST_TICKS = 12 };

typedef struct {
    double value;
    char label[32];
    bool minor; // its label can go where room is short
} ChartTick;

typedef struct {
    ChartTick items[CHART_MOST_TICKS];
    size_t count;
} ChartTicks;

// Round values within the range, rising, and no more than `most`.
ChartTicks chart_ticks(const ChartRange *range, size_t most);

typedef struct {
    double at;  // its chart_position
    char *text; // its label and, unless that states it, its value
} ChartMark;

typedef LIST(ChartMark) ChartMarks;

// The marks that an axis shows, rising.
ChartMarks chart_marks(const Chart *chart, const ChartRange *range, bool on_x);
void chart_marks_free(ChartMarks *marks);

#endif
