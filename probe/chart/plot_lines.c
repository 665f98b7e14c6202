// CHART_LINES in a terminal.
#include "chart/plot_pen.h"

enum { HEIGHT = 13, MOST_Y_TICKS = 6 };

static const Glyph markers[PLOT_STYLES] = {{"●", "*"}, {"○", "o"}, {"▲", "^"}, {"□", "#"},
                                           {"◆", "x"}, {"▽", "v"}, {"■", "@"}, {"◇", "%"}};
static const Glyph trail = {"·", "."};
static const Glyph x_mark = {"┊", ":"};
static const Glyph y_mark = {"╌", "-"};

// Each has a bit for every style that is in the cell.
typedef struct {
    unsigned points, trails;
} Cell;

typedef struct {
    ChartRange x, y;
    int width;
    Cell cells[HEIGHT][PLOT_MOST_COLUMNS]; // from the bottom
    bool marked_columns[PLOT_MOST_COLUMNS];
    bool marked_rows[HEIGHT];
} Canvas;

static void draw_trail(Canvas *canvas, const Point *from, const Point *to, unsigned bit)
{
    int first = pen_cell(chart_position(&canvas->x, from->x), canvas->width);
    int last = pen_cell(chart_position(&canvas->x, to->x), canvas->width);
    double start = chart_position(&canvas->y, from->y);
    double rise = chart_position(&canvas->y, to->y) - start;
    // Close points read as a line by themselves.
    if (last - first <= 2)
        return;
    for (int column = first + 1; column < last; column++) {
        int row = pen_cell(start + rise * (column - first) / (last - first), HEIGHT);
        canvas->cells[row][column].trails |= bit;
    }
}

static void draw_series(Canvas *canvas, const Series *series, size_t style)
{
    unsigned bit = 1U << style % PLOT_STYLES;
    const Point *previous = NULL;
    for (size_t i = 0; i < series->points.count; i++) {
        const Point *point = &series->points.items[i];
        if (!chart_shows(&canvas->x, point->x) || !chart_shows(&canvas->y, point->y)) {
            previous = NULL;
            continue;
        }
        int row = pen_cell(chart_position(&canvas->y, point->y), HEIGHT);
        int column = pen_cell(chart_position(&canvas->x, point->x), canvas->width);
        canvas->cells[row][column].points |= bit;
        if (previous)
            draw_trail(canvas, previous, point, bit);
        previous = point;
    }
}

static void draw_mark(Canvas *canvas, const Mark *mark)
{
    const ChartRange *range = mark->on_x ? &canvas->x : &canvas->y;
    bool *marked = mark->on_x ? canvas->marked_columns : canvas->marked_rows;
    int cells = mark->on_x ? canvas->width : HEIGHT;
    if (chart_shows(range, mark->value))
        marked[pen_cell(chart_position(range, mark->value), cells)] = true;
}

// Series that share cells take turns, so that none hides another for long.
static size_t next_turn(unsigned styles, size_t *turn)
{
    do
        *turn = (*turn + 1) % PLOT_STYLES;
    while (!(styles >> *turn & 1));
    return *turn;
}

static void write_cells(Pen *pen, const Canvas *canvas, int row)
{
    size_t turn = PLOT_STYLES - 1;
    for (int column = 0; column < canvas->width; column++) {
        Cell cell = canvas->cells[row][column];
        if (cell.points || cell.trails) {
            size_t style = next_turn(cell.points ? cell.points : cell.trails, &turn);
            pen_put(pen, cell.points ? markers[style] : trail, pen_series_ink(style));
        } else if (canvas->marked_columns[column] || canvas->marked_rows[row]) {
            pen_put(pen, canvas->marked_columns[column] ? x_mark : y_mark, INK_FAINT);
        } else {
            pen_move_to(pen, pen->column + 1);
        }
    }
}

static void write_canvas(Pen *pen, const Canvas *canvas, const ChartTicks *ticks, int left)
{
    const char *labels[HEIGHT] = {NULL};
    for (size_t i = 0; i < ticks->count; i++)
        labels[pen_cell(chart_position(&canvas->y, ticks->items[i].value), HEIGHT)] =
            ticks->items[i].label;
    for (int row = HEIGHT - 1; row >= 0; row--) {
        pen_write_ending_at(pen, labels[row] ? labels[row] : "", left - 2, INK_FAINT);
        pen_move_to(pen, left - 1);
        pen_put(pen, labels[row] ? (Glyph){"┤", "+"} : (Glyph){"│", "|"}, INK_FAINT);
        write_cells(pen, canvas, row);
        pen_end_line(pen);
    }
    pen_move_to(pen, left - 1);
    pen_put(pen, (Glyph){"└", "+"}, INK_FAINT);
}

static void write_legend(Pen *pen, const Chart *chart, int left)
{
    for (size_t i = 0; i < chart->series.count; i++) {
        size_t style = chart_style(chart, i);
        if (!chart_is_fit(chart, i) && *chart->series.items[i].name)
            pen_key(pen, left, markers[style % PLOT_STYLES], pen_series_ink(style),
                    chart->series.items[i].name);
    }
    if (pen->column > 0)
        pen_end_line(pen);
    pen_mark_keys(pen, left, chart, false, y_mark);
    pen_mark_keys(pen, left, chart, true, x_mark);
}

void plot_lines(Pen *pen, const Chart *chart)
{
    Canvas canvas = {.x = chart_range(chart, true), .y = chart_range(chart, false)};
    ChartTicks ticks = chart_ticks(&canvas.y, MOST_Y_TICKS);
    int left = 2;
    for (size_t i = 0; i < ticks.count; i++)
        left = MAX(left, pen_width(pen, ticks.items[i].label) + 2);
    left = MIN(left, pen->terminal.columns / 2);
    canvas.width = pen->terminal.columns - left;

    for (size_t i = 0; i < chart->series.count; i++) {
        if (!chart_is_fit(chart, i))
            draw_series(&canvas, &chart->series.items[i], chart_style(chart, i));
    }
    for (size_t i = 0; i < chart->marks.count; i++)
        draw_mark(&canvas, &chart->marks.items[i]);

    Phrase title = chart_axis_title(chart->y.label, &canvas.y);
    if (*title.text) {
        pen_write(pen, title.text, pen->terminal.columns, INK_FAINT);
        pen_end_line(pen);
    }
    write_canvas(pen, &canvas, &ticks, left);
    pen_axis(pen, &canvas.x, chart->x.label, left, canvas.width);
    write_legend(pen, chart, left);
}
