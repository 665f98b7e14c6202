#include "chart/plot_pen.h"

#include <math.h>

enum { PLUS_MINUS = 0xB1, COLUMNS_A_TICK = 9, FEWEST_TICKS = 4, KEY_GAP = 3 };

int pen_series_ink(size_t style)
{
    // Blue and yellow first: they differ for nearly every reader.
    static const int inks[PLOT_STYLES] = {34, 33, 36, 35, 32, 31, 94, 95};
    return inks[style % PLOT_STYLES];
}

int pen_cell(double position, int cells)
{
    return (int)lround(position * (cells - 1));
}

static void set_ink(Pen *pen, int ink)
{
    if (pen->terminal.colour && ink != pen->ink)
        text_printf(pen->out, ink == INK_PLAIN ? "\033[0m" : "\033[0;%dm", ink);
    pen->ink = ink;
}

// Reads a character as it will be written. ± is spelt out here because that changes the width.
static Phrase next_character(const Pen *pen, const char **text)
{
    const char *start = *text;
    if (next_code_point(text) == PLUS_MINUS && pen->terminal.ascii)
        return phrase("+-");
    return phrase("%.*s", (int)(*text - start), start);
}

int pen_width(const Pen *pen, const char *text)
{
    int width = 0;
    while (*text && width <= PLOT_MOST_COLUMNS)
        width += display_width(next_character(pen, &text).text);
    return width;
}

void pen_put(Pen *pen, Glyph glyph, int ink)
{
    set_ink(pen, ink);
    text_add(pen->out, pen->terminal.ascii ? glyph.ascii : glyph.unicode);
    pen->column++;
}

void pen_write(Pen *pen, const char *text, int room, int ink)
{
    int end = MIN(pen->column + room, pen->terminal.columns);
    bool cut = pen->column + pen_width(pen, text) > end;
    while (*text) {
        Phrase character = next_character(pen, &text);
        int width = display_width(character.text);
        if (pen->column + width + cut > end)
            break;
        // A space in ink would hide from the trimming at the line's end.
        if (*character.text != ' ')
            set_ink(pen, ink);
        text_add(pen->out, character.text);
        pen->column += width;
    }
    if (cut && pen->column < end)
        pen_put(pen, (Glyph){"…", "~"}, ink);
}

void pen_write_ending_at(Pen *pen, const char *text, int column, int ink)
{
    pen_move_to(pen, column - pen_width(pen, text));
    pen_write(pen, text, column - pen->column, ink);
}

void pen_move_to(Pen *pen, int column)
{
    text_repeat(pen->out, " ", column - pen->column);
    pen->column = MAX(pen->column, column);
}

void pen_end_line(Pen *pen)
{
    Text *out = pen->out;
    while (out->length > 0 && out->data[out->length - 1] == ' ')
        out->length--;
    set_ink(pen, INK_PLAIN);
    text_add(out, "\n");
    pen->column = 0;
}

static void write_rule(Pen *pen, const ChartRange *range, const ChartTicks *ticks, int cells)
{
    bool ticked[PLOT_MOST_COLUMNS] = {false};
    for (size_t i = 0; i < ticks->count; i++)
        ticked[pen_cell(chart_position(range, ticks->items[i].value), cells)] = true;
    for (int i = 0; i < cells; i++)
        pen_put(pen, ticked[i] ? (Glyph){"┬", "+"} : (Glyph){"─", "-"}, INK_FAINT);
    pen_end_line(pen);
}

void pen_axis(Pen *pen, const ChartRange *range, const char *label, int left, int cells)
{
    ChartTicks ticks = chart_ticks(range, (size_t)MAX(FEWEST_TICKS, cells / COLUMNS_A_TICK));
    pen_move_to(pen, left);
    write_rule(pen, range, &ticks, cells);
    for (size_t i = 0; i < ticks.count; i++) {
        int width = pen_width(pen, ticks.items[i].label);
        int centre = left + pen_cell(chart_position(range, ticks.items[i].value), cells);
        int start = MIN(centre - width / 2, pen->terminal.columns - width);
        if (pen->column > 0 && start <= pen->column)
            continue;
        pen_move_to(pen, start);
        pen_write(pen, ticks.items[i].label, width, INK_FAINT);
    }
    pen_end_line(pen);
    Phrase title = chart_axis_title(label, range);
    if (*title.text) {
        pen_write_ending_at(pen, title.text, left + cells, INK_FAINT);
        pen_end_line(pen);
    }
}

void pen_key(Pen *pen, int left, Glyph glyph, int ink, const char *text)
{
    int columns = pen->terminal.columns;
    if (pen->column > 0 && pen->column + KEY_GAP + 2 + pen_width(pen, text) > columns)
        pen_end_line(pen);
    pen_move_to(pen, pen->column > 0 ? pen->column + KEY_GAP : left);
    pen_put(pen, glyph, ink);
    pen_move_to(pen, pen->column + 1);
    pen_write(pen, text, columns, INK_PLAIN);
}

void pen_mark_keys(Pen *pen, int left, const Chart *chart, bool on_x, Glyph glyph)
{
    ChartRange range = chart_range(chart, on_x);
    ChartMarks marks = chart_marks(chart, &range, on_x);
    for (size_t i = 0; i < marks.count; i++)
        pen_key(pen, left, glyph, INK_FAINT, marks.items[i].text);
    chart_marks_free(&marks);
}
