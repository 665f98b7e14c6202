#include "base/json.h"

#include <math.h>
#include <stdlib.h>

json_t *json_text(const char *text)
{
    if (!text || !*text)
        return json_null();
    char *valid = valid_utf8(text);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

double round_figure(double value)
{
    double scale = fabs(value) >= 1000 ? 1 : fabs(value) >= 1 ? 1e3 : 1e7;
    return round(value * scale) / scale;
}

json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    value = round_figure(value);
    bool whole = value == floor(value) && fabs(value) < 9e15;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *json_figures(const Numbers *values)
{
    json_t *array = json_array();
    for (size_t i = 0; i < values->count; i++)
        json_array_append_new(array, json_figure(values->items[i]));
    return array;
}

json_t *json_texts(const Strings *texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(array, json_text(texts->items[i]));
    return array;
}

void numbers_from_json(Numbers *values, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        numbers_add(values, json_is_number(item) ? json_number_value(item) : NAN);
    }
}

void strings_from_json(Strings *texts, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            strings_add(texts, text);
    }
}

static int append_indented(const char *bytes, size_t count, void *out)
{
    // Delete is the one control character that jansson leaves as it is.
    for (size_t i = 0; i < count; i++)
        text_add_bytes(out, bytes[i] == 0x7F ? "\\u007F" : bytes + i, bytes[i] == 0x7F ? 6 : 1);
    if (count == 1 && *bytes == '\n')
        text_add(out, " ");
    return 0;
}

// ASCII alone survives PowerShell's redirection, which decodes with the console's code page.
static void print_value(Text *out, const json_t *value, size_t indent)
{
    size_t flags = JSON_ENCODE_ANY | JSON_ENSURE_ASCII | (size_t)JSON_REAL_PRECISION(15) | indent;
    json_dump_callback(value, append_indented, out, flags);
}

static void print_member(Text *out, const json_t *value, const char *margin)
{
    size_t items = json_array_size(value);
    if (items == 0)
        print_value(out, value, JSON_INDENT(1));
    for (size_t i = 0; i < items; i++) {
        text_printf(out, "%s\n%s ", i ? "," : "[", margin);
        print_value(out, json_array_get(value, i), 0);
    }
    if (items > 0)
        text_printf(out, "\n%s]", margin);
}

void json_print(Text *out, const json_t *value)
{
    const char *key = NULL;
    json_t *member = NULL;
    const char *opening = "{";
    json_object_foreach ((json_t *)value, key, member) {
        text_printf(out, "%s\n \"%s\": ", opening, key);
        print_member(out, member, " ");
        opening = ",";
    }
    if (json_object_size(value) == 0)
        print_member(out, value, "");
    text_add(out, json_object_size(value) ? "\n}\n" : "\n");
}
