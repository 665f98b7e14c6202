#include "analysis/pool.h"

#include "analysis/changes.h"
#include "analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

// As many as a result file may hold.
enum { MOST_PROCESSES = 10000 };

static bool same_run(const Result *a, const Result *b)
{
    return a->created && same_text(a->created, b->created) &&
           json_equal(a->settings, b->settings) && json_equal(a->environment, b->environment);
}

static bool check_poolable(const Results *results, const Strings *names, Error *error)
{
    for (size_t i = 0; i < results->count; i++) {
        const Result *result = &results->items[i];
        if (result_is_published(result) || was_disturbed(result))
            return FAIL(error, "%s cannot be pooled: %s.", names->items[i],
                        was_disturbed(result) ? "another process disturbed its run"
                                              : "cuprobe did not measure it");
        for (size_t k = 0; k < i; k++) {
            const Result *earlier = &results->items[k];
            if (fact_differs(earlier, result, "gpu.name") ||
                fact_differs(earlier, result, "platform"))
                return FAIL(error, "%s and %s are of different GPU models or platforms.",
                            names->items[k], names->items[i]);
            if (variables_differ(earlier, result))
                return FAIL(
                    error,
                    "%s and %s ran under different CUDA variables. `cuprobe compare` shows which.",
                    names->items[k], names->items[i]);
            if (same_run(earlier, result))
                return FAIL(error, "%s and %s are the same run.", names->items[k], names->items[i]);
        }
    }
    return true;
}

static void add_measurement(Result *pooled, const Measurement *measurement)
{
    Measurement *sum = result_find(pooled, measurement->id);
    if (!sum) {
        sum = result_add(pooled, measurement->id);
        sum->status = measurement->status;
        sum->reason = copy_string(measurement->reason);
    }
    if (measurement->status != STATUS_OK || (sum->runs.count > 0 && sum->unit != measurement->unit))
        return;
    free(sum->reason);
    sum->reason = NULL;
    sum->status = STATUS_OK;
    sum->unit = measurement->unit;
    numbers_add_all(&sum->processes, &measurement->processes);
    numbers_add_all(&sum->runs, &measurement->runs);
    if (measurement->runs.count == 0)
        numbers_add(&sum->runs, measurement->figure.median);
}

// The processes of one run are alike, so the runs' own spread may well give the wider interval.
static Estimate widened(Estimate figure, Estimate by_runs)
{
    return (Estimate){figure.median, fmin(figure.low, fmin(by_runs.low, figure.median)),
                      fmax(figure.high, fmax(by_runs.high, figure.median))};
}

static void estimate_pooled(Measurement *sum)
{
    Estimate by_runs = estimate_figure(&sum->runs, sum->unit);
    sum->figure = widened(count_known(&sum->processes) ? estimate_figure(&sum->processes, sum->unit)
                                                       : by_runs,
                          by_runs);
}

static void pool_difference(Result *pooled, const Results *results, const Difference *first)
{
    Difference *sum = result_add_difference(pooled, first->of, first->against);
    Numbers runs = {0};
    for (size_t i = 0; i < results->count; i++) {
        const Difference *own = result_find_difference(&results->items[i], sum->of, sum->against);
        if (own) {
            numbers_add_all(&sum->processes, &own->processes);
            numbers_add(&runs, own->figure.median);
        }
    }
    sum->processes.count = MIN(sum->processes.count, MOST_PROCESSES);
    Estimate by_runs = estimate_difference(&runs);
    sum->figure = count_known(&sum->processes)
                      ? widened(estimate_difference(&sum->processes), by_runs)
                      : by_runs;
    free(runs.items);
}

static void pool_differences(Result *pooled, const Results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        for (size_t k = 0; k < results->items[i].differences.count; k++) {
            const Difference *difference = &results->items[i].differences.items[k];
            if (!result_find_difference(pooled, difference->of, difference->against))
                pool_difference(pooled, results, difference);
        }
    }
}

static json_t *all_values(const Results *results, const char *path, const char *pooled_path)
{
    Strings values = {0};
    Strings distinct = {0};
    for (size_t i = 0; i < results->count; i++) {
        strings_from_json(&values, fact(results->items[i].settings, pooled_path));
        if (fact_text(results->items[i].environment, path))
            strings_add(&values, fact_text(results->items[i].environment, path));
    }
    for (size_t i = 0; i < values.count; i++)
        strings_add_once(&distinct, values.items[i]);
    json_t *list = json_texts(&distinct);
    strings_free(&values);
    strings_free(&distinct);
    return list;
}

static void describe_pool(Result *pooled, const Results *results)
{
    const Result *last = &results->items[results->count - 1];
    uint64_t runs = 0;
    bool quick = true;
    for (size_t i = 0; i < results->count; i++) {
        const Result *result = &results->items[i];
        runs += MAX(fact_count(result->settings, "pooled_runs"), 1);
        quick = quick && fact_is_true(result->settings, "quick");
        json_object_update(pooled->settings, result->settings);
    }
    json_decref(pooled->environment);
    pooled->environment = json_deep_copy(last->environment);
    pooled->created = copy_string(last->created);
    pooled->tool_version = copy_string(CUPROBE_VERSION);
    fact_set(pooled->settings, "pooled_runs", json_figure((double)runs));
    fact_set(pooled->settings, "quick", json_boolean(quick));
    fact_set(pooled->settings, "hosts", all_values(results, "host.name", "hosts"));
    fact_set(pooled->settings, "gpus", all_values(results, "gpu.uuid", "gpus"));
}

bool pool_results(Result *pooled, const Results *results, const Strings *names, Error *error)
{
    if (!check_poolable(results, names, error))
        return false;
    result_init(pooled);
    describe_pool(pooled, results);
    for (size_t i = 0; i < results->count; i++) {
        for (size_t k = 0; k < results->items[i].measurements.count; k++)
            add_measurement(pooled, &results->items[i].measurements.items[k]);
        if (!results->items[i].complete)
            result_add_problem(pooled, "one of the pooled results was incomplete.");
    }
    for (size_t i = 0; i < pooled->measurements.count; i++) {
        Measurement *sum = &pooled->measurements.items[i];
        if (sum->processes.count > MOST_PROCESSES) {
            result_free(pooled);
            return FAIL(error, "a baseline holds at most %d processes. Pool fewer results.",
                        MOST_PROCESSES);
        }
        if (sum->status == STATUS_OK)
            estimate_pooled(sum);
    }
    pool_differences(pooled, results);
    return true;
}
