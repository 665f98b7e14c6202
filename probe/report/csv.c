#include "report/format.h"

#include <stdlib.h>
#include <string.h>

// A spreadsheet takes such a cell for a formula, unless it is a number.
static bool looks_like_formula(const char *cell)
{
    char *end = NULL;
    (void)strtod(cell, &end);
    const char *first = cell + strspn(cell, " ");
    bool is_number = !*end && !first[strspn(first, "0123456789.eE+-")];
    return *first && strchr("=+-@", *first) && !is_number;
}

// Where semicolons are the separator, a cell starts after each, and quotes within a line are text.
static void add_cell(Text *out, const char *cell)
{
    const char *quote = strpbrk(cell, ",;\"") ? "\"" : "";
    text_add(out, quote);
    for (const char *at = cell; *at; at++) {
        if ((at == cell || at[-1] == ';') && looks_like_formula(at))
            text_add(out, "'");
        text_add_bytes(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    }
    text_add(out, quote);
}

static void add_line(Text *out, const Strings *cells, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        text_add(out, i ? "," : "");
        add_cell(out, i < cells->count ? cells->items[i] : "");
    }
    text_add(out, "\n");
}

static void render_csv(Text *out, const Table *table)
{
    size_t columns = table_columns(table);
    add_line(out, &table->header, columns);
    for (size_t i = 0; i < table->rows.count; i++)
        add_line(out, &table->rows.items[i].cells, columns);
}

static bool write_csv(Text *out, const Report *report, const Terminal *terminal)
{
    (void)terminal;
    render_csv(out, &report->rows);
    return true;
}

const Format csv_format = {"csv", {".csv"}, 0, .write = write_csv};
