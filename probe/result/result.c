#include "result/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const status_names[3] = {"ok", "skipped", "failed"};
const char *const unit_names[4] = {"ns", "count", "bytes", "cycles"};
const char *const quantile_names[QUANTILE_COUNT] = {"min", "p25", "p50", "p75",
                                                    "p90", "p99", "max"};

void result_init(Result *result)
{
    *result = (Result){.complete = true,
                       .settings = json_object(),
                       .environment = json_object(),
                       .positions = json_object()};
}

static void free_figures(Measurement *measurement)
{
    free(measurement->reason);
    free(measurement->processes.items);
    free(measurement->series.items);
    free(measurement->runs.items);
    free(measurement->tails.items);
    free(measurement->yardsticks.items);
    free(measurement->run_yardsticks.items);
    free(measurement->yardstick_version);
}

void result_free(Result *result)
{
    for (size_t i = 0; i < result->measurements.count; i++) {
        free(result->measurements.items[i].id);
        free_figures(&result->measurements.items[i]);
    }
    for (size_t i = 0; i < result->differences.count; i++) {
        free(result->differences.items[i].of);
        free(result->differences.items[i].against);
        free(result->differences.items[i].processes.items);
    }
    free(result->measurements.items);
    free(result->differences.items);
    free(result->label);
    free(result->created);
    free(result->tool_version);
    strings_free(&result->problems);
    json_decref(result->settings);
    json_decref(result->environment);
    json_decref(result->origin);
    json_decref(result->positions);
    json_decref(result->pairs);
    json_decref(result->filtered_out);
    *result = (Result){0};
}

void results_free(Results *results)
{
    for (size_t i = 0; i < results->count; i++)
        result_free(&results->items[i]);
    free(results->items);
    *results = (Results){0};
}

Measurement *result_add(Result *result, const char *id)
{
    json_object_set_new(result->positions, id,
                        json_integer((json_int_t)result->measurements.count));
    Measurement *measurement = LIST_ADD(&result->measurements);
    *measurement = (Measurement){.id = copy_string(id), .figure = {NAN, NAN, NAN}};
    for (int i = 0; i < QUANTILE_COUNT; i++)
        measurement->quantiles[i] = NAN;
    return measurement;
}

void measurement_replace(Measurement *copy, const Measurement *original)
{
    free_figures(copy);
    *copy = (Measurement){.id = copy->id};
    copy->status = original->status;
    copy->reason = copy_string(original->reason);
    copy->unit = original->unit;
    copy->figure = original->figure;
    copy->is_bound = original->is_bound;
    memcpy(copy->quantiles, original->quantiles, sizeof copy->quantiles);
    numbers_add_all(&copy->processes, &original->processes);
    numbers_add_all(&copy->series, &original->series);
    numbers_add_all(&copy->runs, &original->runs);
    numbers_add_all(&copy->tails, &original->tails);
    numbers_add_all(&copy->yardsticks, &original->yardsticks);
    numbers_add_all(&copy->run_yardsticks, &original->run_yardsticks);
    copy->yardstick_version = copy_string(original->yardstick_version);
}

Measurement *result_add_copy(Result *result, const Measurement *original)
{
    Measurement *copy = result_add(result, original->id);
    measurement_replace(copy, original);
    return copy;
}

Difference *result_add_difference(Result *result, const char *of, const char *against)
{
    if (!result->pairs)
        result->pairs = json_object();
    if (!json_object_get(result->pairs, of))
        json_object_set_new(result->pairs, of, json_object());
    json_object_set_new(json_object_get(result->pairs, of), against,
                        json_integer((json_int_t)result->differences.count));
    Difference *difference = LIST_ADD(&result->differences);
    *difference = (Difference){copy_string(of), copy_string(against), {NAN, NAN, NAN}, {0}};
    return difference;
}

void result_add_problem(Result *result, const char *problem)
{
    result->complete = false;
    strings_add_once(&result->problems, problem);
}

Measurement *result_find(const Result *result, const char *id)
{
    const json_t *position = json_object_get(result->positions, id);
    return position ? &result->measurements.items[json_integer_value(position)] : NULL;
}

Difference *result_find_difference(const Result *result, const char *of, const char *against)
{
    const json_t *position = json_object_get(json_object_get(result->pairs, of), against);
    return position ? &result->differences.items[json_integer_value(position)] : NULL;
}

const Measurement *result_ok(const Result *result, const char *id)
{
    const Measurement *measurement = result_find(result, id);
    return measurement && measurement->status == STATUS_OK ? measurement : NULL;
}

double result_median(const Result *result, const char *id)
{
    const Measurement *measurement = result_ok(result, id);
    return measurement ? measurement->figure.median : NAN;
}

const char *measurement_note(const Measurement *measurement)
{
    return measurement->reason ? measurement->reason : measurement->is_bound ? "a lower bound" : "";
}

bool result_has_match(const Result *result, const char *pattern)
{
    for (size_t i = 0; i < result->measurements.count; i++)
        if (id_matches(result->measurements.items[i].id, pattern))
            return true;
    return false;
}

void result_select(Result *selection, const Result *result, const Strings *patterns)
{
    *selection = (Result){.label = copy_string(result->label),
                          .created = copy_string(result->created),
                          .tool_version = copy_string(result->tool_version),
                          .complete = result->complete,
                          .settings = json_deep_copy(result->settings),
                          .environment = json_deep_copy(result->environment),
                          .origin = json_deep_copy(result->origin),
                          .filtered_out = json_object(),
                          .positions = json_object()};
    for (size_t i = 0; i < result->problems.count; i++)
        strings_add(&selection->problems, result->problems.items[i]);
    for (size_t i = 0; i < result->measurements.count; i++)
        if (id_matches_any(result->measurements.items[i].id, patterns))
            result_add_copy(selection, &result->measurements.items[i]);
        else
            json_object_set_new(selection->filtered_out, result->measurements.items[i].id,
                                json_true());
    for (size_t i = 0; i < result->differences.count; i++) {
        const Difference *original = &result->differences.items[i];
        if (result_find(selection, original->of) && result_find(selection, original->against)) {
            Difference *copy = result_add_difference(selection, original->of, original->against);
            copy->figure = original->figure;
            numbers_add_all(&copy->processes, &original->processes);
        }
    }
}

bool result_is_published(const Result *result)
{
    return same_text(fact_text(result->origin, "kind"), "published");
}
