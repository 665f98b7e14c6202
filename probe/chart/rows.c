// Gathers the points of all series into rows. By sorting, as a file may hold any number of them.
#include "chart/chart.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    ChartEntry entry;
    const char *label;
    double x;
    size_t order;  // in the chart
    size_t group;  // the same for equal keys, and rising as the rows do
    size_t repeat; // how often its series had this key before
} Keyed;

typedef LIST(Keyed) KeyedList;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_keys(const Keyed *a, const Keyed *b)
{
    return a->x != b->x ? COMPARE(a->x, b->x) : strcmp(a->label, b->label);
}

static int by_key(const void *left, const void *right)
{
    const Keyed *a = left, *b = right;
    int keys = compare_keys(a, b);
    return keys ? keys : COMPARE(a->order, b->order);
}

static int compare_rows(const Keyed *a, const Keyed *b)
{
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->repeat, b->repeat);
}

static int by_row(const void *left, const void *right)
{
    const Keyed *a = left, *b = right;
    int rows = compare_rows(a, b);
    return rows ? rows : COMPARE(a->order, b->order);
}

static void add_series(KeyedList *list, const Chart *chart, size_t index)
{
    const Series *series = &chart->series.items[index];
    bool by_x = chart->kind == CHART_LINES;
    size_t style = chart_style(chart, index);
    for (size_t i = 0; i < series->points.count; i++) {
        const Point *point = &series->points.items[i];
        Keyed keyed = {.entry = {point, index, style},
                       .label = point->label && !by_x ? point->label : "",
                       .x = by_x ? point->x : 0,
                       .order = list->count};
        if (chart_knows(keyed.x))
            *LIST_ADD(list) = keyed;
    }
}

static void sort_into_rows(KeyedList *list, bool by_x)
{
    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, by_key);
    for (size_t i = 0; i < list->count; i++) {
        Keyed *keyed = &list->items[i];
        if (i > 0 && compare_keys(keyed - 1, keyed) == 0) {
            keyed->group = keyed[-1].group;
            keyed->repeat =
                keyed[-1].entry.series == keyed->entry.series ? keyed[-1].repeat + 1 : 0;
        } else {
            keyed->group = by_x ? i : keyed->order;
        }
    }
    qsort(list->items, list->count, sizeof *list->items, by_row);
}

ChartRows chart_rows(const Chart *chart)
{
    KeyedList list = {0};
    for (size_t i = 0; i < chart->series.count; i++) {
        if (!chart_is_fit(chart, i))
            add_series(&list, chart, i);
    }
    sort_into_rows(&list, chart->kind == CHART_LINES);

    ChartRows rows = {0};
    for (size_t i = 0; i < list.count; i++) {
        const Keyed *keyed = &list.items[i];
        if (i == 0 || compare_rows(keyed - 1, keyed) != 0)
            *LIST_ADD(&rows) = (ChartRow){.label = keyed->label, .x = keyed->x};
        ChartRow *row = &rows.items[rows.count - 1];
        *LIST_ADD(&row->entries) = keyed->entry;
    }
    free(list.items);
    return rows;
}

void chart_rows_free(ChartRows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free(rows->items[i].entries.items);
    free(rows->items);
    *rows = (ChartRows){0};
}

static double part(const ChartRow *row, size_t entry)
{
    double y = row->entries.items[entry].point->y;
    return chart_knows(y) && y > 0 ? y : 0;
}

double chart_row_total(const ChartRow *row)
{
    double total = 0;
    for (size_t i = 0; i < row->entries.count; i++)
        total += part(row, i);
    return total;
}

double chart_row_share(const ChartRow *row, size_t entry)
{
    return part(row, entry) > 0 ? part(row, entry) / chart_row_total(row) : 0;
}

Phrase chart_row_value(const Chart *chart, const ChartRow *row, size_t entry)
{
    if (chart->kind == CHART_SHARES)
        return chart_quantity(chart_row_total(row), chart->y.unit);
    return chart_value(chart, row->entries.items[entry].point);
}
