// The marks on one axis of a chart.
#include "chart/chart.h"

#include <stdlib.h>
#include <string.h>

static char *mark_text(const Mark *mark, Unit unit)
{
    Phrase value = chart_quantity(mark->value, unit);
    if (strstr(mark->label, value.text))
        return copy_string(mark->label);
    return format_string("%s%s%s", mark->label, *mark->label ? ": " : "", value.text);
}

static int by_position(const void *left, const void *right)
{
    const ChartMark *a = left, *b = right;
    if (a->at != b->at)
        return a->at < b->at ? -1 : 1;
    return strcmp(a->text, b->text);
}

ChartMarks chart_marks(const Chart *chart, const ChartRange *range, bool on_x)
{
    ChartMarks marks = {0};
    for (size_t i = 0; i < chart->marks.count; i++) {
        const Mark *mark = &chart->marks.items[i];
        if (mark->on_x == on_x && chart_shows(range, mark->value))
            *LIST_ADD(&marks) =
                (ChartMark){chart_position(range, mark->value), mark_text(mark, range->unit)};
    }
    if (marks.count > 0)
        qsort(marks.items, marks.count, sizeof *marks.items, by_position);
    return marks;
}

void chart_marks_free(ChartMarks *marks)
{
    for (size_t i = 0; i < marks->count; i++)
        free(marks->items[i].text);
    free(marks->items);
    *marks = (ChartMarks){0};
}
