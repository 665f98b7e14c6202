// Axes in the page. Positions are percentages, so a plot stretches and its text does not.
#include "chart/html_parts.h"
#include "document/markup.h"

Phrase html_position(const ChartRange *range, double value)
{
    return phrase("%.2f%%", 100 * chart_position(range, value));
}

HtmlAxis html_axis(const Chart *chart, bool on_x, size_t most_ticks)
{
    HtmlAxis axis = {.chart = chart,
                     .range = chart_range(chart, on_x),
                     .on_x = on_x,
                     .across = on_x || chart->kind != CHART_LINES};
    axis.ticks = chart_ticks(&axis.range, most_ticks);
    return axis;
}

static const char *direction_class(const HtmlAxis *axis)
{
    return axis->across ? "across" : "upright";
}

void html_grid(Text *out, const HtmlAxis *axis)
{
    text_printf(out, "<div class=\"grid %s\">", direction_class(axis));
    for (size_t i = 0; i < axis->ticks.count; i++) {
        const ChartTick *tick = &axis->ticks.items[i];
        text_printf(out, "<div class=\"tick%s%s\" style=\"--at:%s\">", tick->minor ? " minor" : "",
                    tick->value == 0 ? " zero" : "", html_position(&axis->range, tick->value).text);
        add_between_tags(out, "<span>", tick->label, "</span></div>");
    }
    ChartMarks marks = chart_marks(axis->chart, &axis->range, axis->on_x);
    for (size_t i = 0; i < marks.count; i++)
        text_printf(out, "<div class=\"mark\" style=\"--at:%.2f%%\"></div>",
                    100 * marks.items[i].at);
    chart_marks_free(&marks);
    text_add(out, "</div>\n");
}

void html_axis_title(Text *out, const HtmlAxis *axis)
{
    const char *label = axis->on_x ? axis->chart->x.label : axis->chart->y.label;
    text_printf(out, "<div class=\"axis-title %s\">", direction_class(axis));
    add_between_tags(out, "", chart_axis_title(label, &axis->range).text, "</div>\n");
}
