#include "base/facts.h"

#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *fact(const json_t *facts, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        json_t *value = json_object_get(facts, phrase("%.*s", (int)length, path).text);
        if (!value || !path[length])
            return json_is_null(value) ? NULL : value;
        facts = value;
        path += length + 1;
    }
}

const char *fact_text(const json_t *facts, const char *path)
{
    return json_string_value(fact(facts, path));
}

const char *fact_text_or(const json_t *facts, const char *path, const char *if_unknown)
{
    const char *text = fact_text(facts, path);
    return text ? text : if_unknown;
}

double fact_number(const json_t *facts, const char *path)
{
    const json_t *value = fact(facts, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

uint64_t fact_count(const json_t *facts, const char *path)
{
    double number = fact_number(facts, path);
    return number > 0 && number < 1e19 ? (uint64_t)number : 0;
}

bool fact_is_true(const json_t *facts, const char *path)
{
    const json_t *value = fact(facts, path);
    return json_is_true(value);
}

bool fact_is_false(const json_t *facts, const char *path)
{
    const json_t *value = fact(facts, path);
    return json_is_false(value);
}

static Phrase shown_list(const json_t *array)
{
    Strings items = {0};
    strings_from_json(&items, array);
    char *joined = strings_join(&items, ", ");
    Phrase shown = phrase("%s", items.count ? joined : "none");
    free(joined);
    strings_free(&items);
    return shown;
}

Phrase fact_shown(const json_t *facts, const char *path)
{
    const json_t *value = fact(facts, path);
    if (json_is_string(value))
        return phrase("%s", json_string_value(value));
    if (json_is_boolean(value))
        return phrase("%s", json_is_true(value) ? "yes" : "no");
    if (json_is_array(value))
        return shown_list(value);
    if (json_is_number(value))
        return format_quantity(json_number_value(value),
                               ends_with(path, "bytes") ? UNIT_BYTES : UNIT_COUNT);
    return phrase("%s", starts_with(path, "variables.") ? "not set" : "unknown");
}

char *fact_in_full(const json_t *facts, const char *path)
{
    return copy_string(fact_text_or(facts, path, fact_shown(facts, path).text));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void list_beneath(const json_t *facts, const char *prefix, int depth, Strings *paths)
{
    const size_t most_paths = 1000;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)facts, key, value) {
        if (json_is_object(value) && depth > 0)
            list_beneath(value, phrase("%s%s.", prefix, key).text, depth - 1, paths);
        else if (paths->count < most_paths)
            strings_add_once(paths, phrase("%s%s", prefix, key).text);
    }
}

void facts_list(const json_t *facts, Strings *paths)
{
    list_beneath(facts, "", 3, paths);
}

void fact_set(json_t *facts, const char *path, json_t *value)
{
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(path, '.')) {
        Phrase key = phrase("%.*s", (int)(dot - path), path);
        const json_t *inner = json_object_get(facts, key.text);
        if (!json_is_object(inner))
            json_object_set_new(facts, key.text, json_object());
        facts = json_object_get(facts, key.text);
        path = dot + 1;
    }
    json_object_set_new(facts, path, value ? value : json_null());
}
