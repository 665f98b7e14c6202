// Between cuprobe's values and jansson's, and the layout of the JSON files that it writes.
#ifndef CUPROBE_BASE_JSON_H
#define CUPROBE_BASE_JSON_H

#include "base/list.h"
#include "base/text.h"

#include <jansson.h>

// JSON null for NULL or empty text; never fails on text that is not UTF-8.
json_t *json_text(const char *text);
// Rounded as round_figure does; JSON null for NaN.
json_t *json_figure(double value);
json_t *json_figures(const Numbers *values);
json_t *json_texts(const Strings *texts);
// The reverse of the last two. An item that is no number gives NaN; one that is no text, nothing.
void numbers_from_json(Numbers *values, const json_t *array);
void strings_from_json(Strings *texts, const json_t *array);

// To the digits that a file keeps, so that a saved result reports just what the live one did.
double round_figure(double value);

// The text of a JSON file: a line for each item of a top-level array, and for each other value.
void json_print(Text *out, const json_t *value);

#endif
