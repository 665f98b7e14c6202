// A chart's values as a table.
#include "chart/chart.h"

static const char *series_heading(const Chart *chart, size_t series)
{
    const char *name = chart->series.items[series].name;
    return *name ? name : chart->y.label;
}

static bool any_interval(const Chart *chart)
{
    const Series *series = &chart->series.items[0];
    for (size_t i = 0; i < series->points.count; i++) {
        if (chart_has_interval(&series->points.items[i]))
            return true;
    }
    return false;
}

static void start_row(Table *table, const Chart *chart, const ChartRow *row)
{
    table_add_row(table, TONE_PLAIN);
    if (chart->kind == CHART_LINES)
        table_add(table, "%s", chart_quantity(row->x, chart->x.unit).text);
    else
        table_add(table, "%s", row->label);
}

static void add_value(Table *table, const Chart *chart, const ChartRow *row, size_t entry)
{
    Phrase value = chart_value(chart, row->entries.items[entry].point);
    if (chart->kind == CHART_SHARES && chart_row_share(row, entry) > 0)
        table_add(table, "%s (%s)", value.text,
                  chart_quantity(chart_row_share(row, entry), UNIT_SHARE).text);
    else
        table_add(table, "%s", value.text);
}

static void add_values(Table *table, const Chart *chart, const ChartRow *row)
{
    size_t entry = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        if (entry < row->entries.count && row->entries.items[entry].series == i)
            add_value(table, chart, row, entry++);
        else if (!chart_is_fit(chart, i))
            table_add(table, "-");
    }
}

// A column a series. A lone series leaves room for its intervals.
static void fill_by_series(Table *table, const Chart *chart, const ChartRows *rows)
{
    bool lines = chart->kind == CHART_LINES;
    bool totals = chart->kind == CHART_SHARES;
    bool intervals = !totals && chart->series.count == 1 && any_interval(chart);
    table_start(table, lines ? "r" : "lr", NULL);
    table_add_column(table, lines ? chart->x.label : "");
    for (size_t i = 0; i < chart->series.count; i++) {
        if (!chart_is_fit(chart, i))
            table_add_column(table, series_heading(chart, i));
    }
    if (totals)
        table_add_column(table, "total");
    if (intervals)
        table_add_column(table, chart->kind == CHART_WATERFALL ? "runs from" : "95% interval");

    for (size_t i = 0; i < rows->count; i++) {
        const ChartRow *row = &rows->items[i];
        start_row(table, chart, row);
        add_values(table, chart, row);
        if (totals)
            table_add(table, "%s", chart_row_value(chart, row, 0).text);
        if (intervals)
            table_add(table, "%s", chart_interval(chart, row->entries.items[0].point).text);
    }
}

// A column a quantile, so each series of a label takes a row.
static void fill_by_quantile(Table *table, const Chart *chart, const ChartRows *rows)
{
    bool several = chart->series.count > 1;
    table_start(table, several ? "llr" : "lr", several ? "|" : NULL);
    if (!several)
        table_add_column(table, "");
    for (size_t q = 0; q < COUNT_OF(spread_names); q++)
        table_add_column(table, spread_names[q]);

    for (size_t i = 0; i < rows->count; i++) {
        for (size_t k = 0; k < rows->items[i].entries.count; k++) {
            const ChartEntry *entry = &rows->items[i].entries.items[k];
            start_row(table, chart, &rows->items[i]);
            if (several)
                table_add(table, "%s", chart->series.items[entry->series].name);
            for (size_t q = 0; q < COUNT_OF(spread_names); q++)
                table_add(table, "%s", chart_quantity(entry->point->spread[q], chart->y.unit).text);
        }
    }
}

void chart_table(const Chart *chart, Table *table)
{
    ChartRows rows = chart_rows(chart);
    if (chart->kind == CHART_SPREADS)
        fill_by_quantile(table, chart, &rows);
    else
        fill_by_series(table, chart, &rows);
    chart_rows_free(&rows);
}
