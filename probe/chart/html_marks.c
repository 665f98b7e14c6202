// Places the labels of marks so that none covers another. Without a script nothing can be
// measured, so sizes are cautious estimates. A label that finds no place is listed with its value.
#include "chart/html_parts.h"
#include "document/markup.h"

enum { LANES = 4, CHARACTER_PX = 7, PADDING_PX = 10, LINE_PX = 18, LEAST_HEIGHT_PX = 230 };

// The least width that chart.css leaves a plot on each kind of screen.
static const struct {
    const char *class_name;
    double lines_px, rows_px;
} screens[] = {{"wide", 560, 300}, {"narrow", 240, 200}};

static void write_listed(Text *out, const Text *listed, const char *class_name)
{
    if (listed->length > 0)
        text_printf(out, "<div class=\"legend listed %s\">%s</div>\n", class_name, listed->data);
}

// Flags are placed from the right, and each flies above those that it would touch. So a pole
// passes to the left of the flags beneath it. `free_to` is where each lane's flags begin.
static int take_lane(double free_to[LANES], double start, double end)
{
    int lane = LANES;
    while (lane > 0 && end <= free_to[lane - 1])
        lane--;
    if (start < 0 || lane == LANES)
        return -1;
    free_to[lane] = start;
    return lane;
}

static void write_flags(Text *out, const ChartMarks *marks, const char *class_name, double plot_px)
{
    Text flags = {0}, listed = {0};
    double free_to[LANES];
    for (int i = 0; i < LANES; i++)
        free_to[i] = 1;
    int lanes = 0;
    for (size_t i = marks->count; i-- > 0;) {
        const ChartMark *mark = &marks->items[i];
        double width = ((double)display_width(mark->text) * CHARACTER_PX + PADDING_PX) / plot_px;
        bool leftwards = mark->at + width > 1;
        int lane = leftwards ? take_lane(free_to, mark->at - width, mark->at)
                             : take_lane(free_to, mark->at, mark->at + width);
        if (lane < 0) {
            add_between_tags(&listed, "<span>", mark->text, "</span>");
            continue;
        }
        text_printf(&flags, "<div class=\"flag%s\" style=\"--at:%.2f%%;--lane:%d\">",
                    leftwards ? " leftwards" : "", 100 * mark->at, lane);
        add_between_tags(&flags, "<span>", mark->text, "</span></div>");
        lanes = MAX(lanes, lane + 1);
    }
    write_listed(out, &listed, class_name);
    if (lanes > 0)
        text_printf(out, "<div class=\"flags %s\" style=\"--lanes:%d\">%s</div>\n", class_name,
                    lanes, flags.data);
    text_free(&flags);
    text_free(&listed);
}

void html_flags(Text *out, const HtmlAxis *axis)
{
    ChartMarks marks = chart_marks(axis->chart, &axis->range, axis->on_x);
    for (size_t i = 0; i < COUNT_OF(screens); i++)
        write_flags(out, &marks, screens[i].class_name,
                    axis->on_x ? screens[i].lines_px : screens[i].rows_px);
    chart_marks_free(&marks);
}

// A label stands on its line, or hangs from it where the place above is taken.
void html_levels(Text *inside, Text *above, const HtmlAxis *axis)
{
    const double height = (double)LINE_PX / LEAST_HEIGHT_PX;
    ChartMarks marks = chart_marks(axis->chart, &axis->range, axis->on_x);
    Text listed = {0};
    double free_to = 1;
    for (size_t i = marks.count; i-- > 0;) {
        const ChartMark *mark = &marks.items[i];
        bool hangs = mark->at + height > free_to;
        if (mark->at > free_to || (hangs && mark->at < height)) {
            add_between_tags(&listed, "<span>", mark->text, "</span>");
            continue;
        }
        text_printf(inside, "<div class=\"level%s\" style=\"--at:%.2f%%\">", hangs ? " hangs" : "",
                    100 * mark->at);
        add_between_tags(inside, "", mark->text, "</div>");
        free_to = hangs ? mark->at - height : mark->at;
    }
    write_listed(above, &listed, "upright");
    text_free(&listed);
    chart_marks_free(&marks);
}
