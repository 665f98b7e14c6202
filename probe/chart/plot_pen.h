// Writes the parts that all terminal plots have: glyphs, labels, an axis, a legend.
#ifndef CUPROBE_CHART_PLOT_PEN_H
#define CUPROBE_CHART_PLOT_PEN_H

#include "chart/chart.h"
#include "document/terminal.h"

enum { PLOT_MOST_COLUMNS = 90, PLOT_STYLES = 8 };

// One column wide in either form.
typedef struct {
    const char *unicode, *ascii;
} Glyph;

// An ink is an ANSI colour's number.
enum { INK_PLAIN = 0, INK_FAINT = 2 };

typedef struct {
    Text *out;
    Terminal terminal;
    int column; // how much of the present line is written
    int ink;
} Pen;

int pen_series_ink(size_t style);
// The nearest of `cells` cells to a position from 0 to 1.
int pen_cell(double position, int cells);
// The columns that pen_write takes for this text.
int pen_width(const Pen *pen, const char *text);

void pen_put(Pen *pen, Glyph glyph, int ink);
// Cuts the text short where it would take more than `room` columns, or run off the line.
void pen_write(Pen *pen, const char *text, int room, int ink);
void pen_write_ending_at(Pen *pen, const char *text, int column, int ink);
void pen_move_to(Pen *pen, int column);
void pen_end_line(Pen *pen);

// A horizontal axis of `cells` cells from column `left`: its rule, its ticks and its label.
void pen_axis(Pen *pen, const ChartRange *range, const char *label, int left, int cells);
// Adds to a legend that starts at column `left` and takes as many lines as it needs.
void pen_key(Pen *pen, int left, Glyph glyph, int ink, const char *text);
// A legend's entry for each mark on this axis, with its value.
void pen_mark_keys(Pen *pen, int left, const Chart *chart, bool on_x, Glyph glyph);

void plot_lines(Pen *pen, const Chart *chart);
void plot_rows(Pen *pen, const Chart *chart);

#endif
