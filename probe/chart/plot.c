#include "chart/plot.h"

#include "chart/plot_pen.h"

void plot_chart(Text *out, const Chart *chart, const Terminal *terminal)
{
    Pen pen = {.out = out, .terminal = *terminal};
    pen.terminal.columns = MAX(40, MIN(terminal->columns, PLOT_MOST_COLUMNS));
    if (chart_is_blank(chart))
        pen_write(&pen, "No values to draw.", pen.terminal.columns, INK_FAINT);
    else if (chart->kind == CHART_LINES)
        plot_lines(&pen, chart);
    else
        plot_rows(&pen, chart);
    if (pen.column > 0)
        pen_end_line(&pen);
}
