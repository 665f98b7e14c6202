// CHART_LINES in the page. Only the lines are SVG: it is stretched, which text and markers
// must not be.
#include "chart/html_parts.h"

enum { MOST_X_TICKS = 8, MOST_Y_TICKS = 7, MOST_POINTS_ALL_MARKED = 20, MARKERS_A_LINE = 7 };

typedef struct {
    const Chart *chart;
    HtmlAxis x, y;
} Plot;

static bool is_drawn(const Plot *plot, const Point *point)
{
    return chart_shows(&plot->x.range, point->x) && chart_shows(&plot->y.range, point->y);
}

static void write_vertex(Text *out, const Plot *plot, double x, double y)
{
    text_printf(out, " %.2f,%.2f", 100 * chart_position(&plot->x.range, x),
                100 - 100 * chart_position(&plot->y.range, y));
}

static void write_line(Text *out, const Plot *plot, const Point *points, size_t count)
{
    text_add(out, "<polyline points=\"");
    for (size_t i = 0; i < count; i++)
        write_vertex(out, plot, points[i].x, points[i].y);
    // A lone point needs a second vertex to be painted.
    if (count == 1)
        write_vertex(out, plot, points->x, points->y);
    text_add(out, "\"/>");
}

// The intervals as a band: out along the high ends and back along the low ones.
static void write_band(Text *out, const Plot *plot, const Point *points, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any = any || chart_has_interval(&points[i]);
    if (!any)
        return;
    text_add(out, "<polygon points=\"");
    for (size_t i = 0; i < 2 * count; i++) {
        const Point *point = &points[i < count ? i : 2 * count - 1 - i];
        double end = i < count ? point->high : point->low;
        write_vertex(out, plot, point->x, chart_knows(end) ? end : point->y);
    }
    text_add(out, "\"/>");
}

// A point that cannot be drawn leaves a gap: a line across it would be a claim.
static void write_series(Text *out, const Plot *plot, size_t index)
{
    const Series *series = &plot->chart->series.items[index];
    const Point *points = series->points.items;
    text_printf(out, "<g class=\"%s\">",
                html_series_class(plot->chart, index, chart_style(plot->chart, index)).text);
    for (size_t start = 0, end = 0; start < series->points.count; start = ++end) {
        while (end < series->points.count && is_drawn(plot, &points[end]))
            end++;
        if (end > start) {
            write_band(out, plot, points + start, end - start);
            write_line(out, plot, points + start, end - start);
        }
    }
    text_add(out, "</g>\n");
}

// A long line carries just enough markers to tell it from the others, and not where theirs are.
static bool keeps_marker(const Chart *chart, const ChartEntry *entry)
{
    const Series *series = &chart->series.items[entry->series];
    if (series->points.count <= MOST_POINTS_ALL_MARKED)
        return true;
    size_t styles = chart_style(chart, chart->series.count - 1) + 1;
    size_t stride = series->points.count / MARKERS_A_LINE;
    size_t index = (size_t)(entry->point - series->points.items);
    return styles > 1 && index % stride == entry->style * stride / styles;
}

static void write_markers(Text *out, const Plot *plot, const ChartRow *row)
{
    for (size_t i = 0; i < row->entries.count; i++) {
        const ChartEntry *entry = &row->entries.items[i];
        if (is_drawn(plot, entry->point))
            text_printf(out, "<i class=\"dot %s%s\" style=\"bottom:%s\"></i>",
                        html_series_class(plot->chart, entry->series, entry->style).text,
                        keeps_marker(plot->chart, entry) ? "" : " spare",
                        html_position(&plot->y.range, entry->point->y).text);
    }
}

static void write_tip(Text *out, const Chart *chart, const ChartRow *row)
{
    bool intervals = false;
    for (size_t i = 0; i < row->entries.count; i++)
        intervals = intervals || chart_has_interval(row->entries.items[i].point);
    text_printf(out, "<div class=\"tip\"><p>%s</p><small>%s</small>",
                chart_quantity(row->x, chart->x.unit).text, intervals ? "95% interval" : "");
    for (size_t i = 0; i < row->entries.count; i++) {
        const ChartEntry *entry = &row->entries.items[i];
        html_series_key(out, chart, entry->series, entry->style);
        text_printf(out, "<b>%s</b><small>%s</small>", chart_value(chart, entry->point).text,
                    chart_interval(chart, entry->point).text);
    }
    text_add(out, "</div>");
}

// Each x answers to the pointer from halfway to the x before it until the next takes over.
static void write_columns(Text *out, const Plot *plot)
{
    ChartRows rows = chart_rows(plot->chart);
    double previous = -1;
    for (size_t i = 0; i < rows.count; i++) {
        const ChartRow *row = &rows.items[i];
        if (!chart_shows(&plot->x.range, row->x))
            continue;
        double at = chart_position(&plot->x.range, row->x);
        text_printf(out, "<div class=\"column%s\" style=\"--at:%.2f%%;--from:%.2f%%\">",
                    at > 0.5 ? " leftwards" : "", 100 * at, MAX(0, 50 * (previous + at)));
        write_markers(out, plot, row);
        write_tip(out, plot->chart, row);
        text_add(out, "</div>\n");
        previous = at;
    }
    chart_rows_free(&rows);
}

static int widest_label(const ChartTicks *ticks)
{
    int widest = 0;
    for (size_t i = 0; i < ticks->count; i++)
        widest = MAX(widest, display_width(ticks->items[i].label));
    return widest;
}

void html_lines(Text *out, const Chart *chart)
{
    Plot plot = {chart, html_axis(chart, true, MOST_X_TICKS),
                 html_axis(chart, false, MOST_Y_TICKS)};
    Text levels = {0};
    text_printf(out, "<div class=\"chart\" style=\"--labels:%d\">\n", widest_label(&plot.y.ticks));
    html_levels(&levels, out, &plot.y);
    html_axis_title(out, &plot.y);
    html_flags(out, &plot.x);
    text_add(out, "<div class=\"plot\">\n");
    html_grid(out, &plot.x);
    html_grid(out, &plot.y);
    text_add(out, text_string(&levels));
    text_add(out,
             "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\" aria-hidden=\"true\">");
    for (size_t i = 0; i < chart->series.count; i++)
        write_series(out, &plot, i);
    text_add(out, "</svg>\n");
    write_columns(out, &plot);
    text_add(out, "</div>\n");
    html_axis_title(out, &plot.x);
    text_add(out, "</div>\n");
    text_free(&levels);
}
