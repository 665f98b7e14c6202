#include "analysis/derived.h"

#include "analysis/curves.h"
#include "analysis/ratio.h"
#include "analysis/statistics.h"
#include "catalog/loop_ways.h"

#include <math.h>
#include <stdlib.h>

bool find_waterfall(const Result *result, bool by_runtime, Waterfall *waterfall)
{
    static const struct {
        const char *probe, *name;
        bool by_driver, by_runtime;
    } stages[] = {
        {"context.process", "Process start", true, true},
        {"context.library", "Library load", true, true},
        {"context.init", "cuInit", true, false},
        {"context.create", "Context", true, false},
        {"context.first_call", "First runtime call", false, true},
        {"module.load", "Module load", true, true},
        {"module.lookup", "Kernel look-up", true, true},
        {"module.first_launch", "First launch", true, true},
    };
    const char *start = by_runtime ? "runtime" : NULL;
    *waterfall = (Waterfall){
        .total_ns = result_median(result, id_with("context.total", "start", start).text)};
    double rest_ns = waterfall->total_ns;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        double ns = result_median(result, id_with(stages[i].probe, "start", start).text);
        if ((by_runtime ? stages[i].by_runtime : stages[i].by_driver) && !isnan(ns)) {
            waterfall->stages[waterfall->count++] = (Stage){stages[i].name, ns};
            rest_ns -= ns;
        }
    }
    waterfall->stages[waterfall->count++] = (Stage){"The rest", rest_ns};
    return !isnan(rest_ns) && waterfall->count > 2;
}

// A driver that batches spends its time in the launches that submit. Those are over 2.5 times
// slower than the others, evenly spaced, and over 15% of the burst; its housekeeping is not.
size_t burst_period(const Numbers *series)
{
    double usual = quantile_of(series, 0.25);
    Numbers gaps = {0};
    double spikes_ns = 0;
    size_t last = 0;
    // The first launch finds an idle stream, and is always slow.
    for (size_t i = 1; i < series->count; i++) {
        if (series->items[i] > 2.5 * usual) {
            spikes_ns += series->items[i] - usual;
            if (last)
                numbers_add(&gaps, (double)(i - last));
            last = i;
        }
    }
    double period = median_of(&gaps);
    size_t regular = 0;
    for (size_t i = 0; i < gaps.count; i++)
        regular += fabs(gaps.items[i] - period) <= 0.1 * period;
    Moments all = moments_of(series);
    bool batches =
        gaps.count > 0 && 4 * regular >= 3 * gaps.count && spikes_ns > 0.15 * all.mean * all.count;
    free(gaps.items);
    return batches ? (size_t)period : series->count > 0;
}

static Phrase graph_id(const char *probe, uint64_t nodes, const char *more)
{
    return make_id("%s/api=driver/nodes=%llu%s", probe, (unsigned long long)nodes, more);
}

static Ratio graph_ratio(const Result *result, uint64_t nodes)
{
    return ratio_of(result_ok(result, graph_id("graph.launch", nodes, "").text),
                    result_ok(result, graph_id("graph.launch", nodes, "/way=stream").text));
}

bool graphs_can_be_judged(const Result *result)
{
    static const uint64_t sizes[] = {1, 2, 4, 8, 16, 64, 256};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (isnan(graph_ratio(result, sizes[i]).factor.low))
            return false;
    return true;
}

uint64_t graph_pays_from(const Result *result)
{
    uint64_t fewest = 0;
    for (uint64_t nodes = 256; nodes > 0; nodes /= 2) {
        Ratio ratio = graph_ratio(result, nodes);
        if (ratio.verdict == RATIO_FASTER)
            fewest = nodes;
        else if (!isnan(ratio.factor.median))
            break;
    }
    return graphs_can_be_judged(result) ? fewest : 0;
}

double graph_repaid_after(const Result *result, uint64_t nodes)
{
    double later_ns = result_median(result, graph_id("graph.launch", nodes, "").text);
    double saved_ns =
        result_median(result, graph_id("graph.launch", nodes, "/way=stream").text) - later_ns;
    double making_ns = result_median(result, graph_id("graph.build", nodes, "").text) - later_ns;
    return saved_ns > 0 ? ceil(making_ns / saved_ns) : NAN;
}

double pipeline_break_even(const Result *result, const char *way)
{
    double winning = NAN;
    double winning_lead = NAN;
    for (int power = 22; power > 0; power--) {
        Phrase id = phrase("workload.pipeline/elements=%d/way=cpu", 1 << power);
        double lead = log(result_median(result, id.text) /
                          result_median(result, id_with(id.text, "way", way).text));
        if (!isfinite(lead))
            continue;
        if (lead <= 0 && power == 22)
            return INFINITY;
        // The lines cross between two neighbouring sizes, on logarithmic axes.
        if (lead <= 0)
            return winning <= 16.0 * (1 << power)
                       ? round(winning *
                               pow((1 << power) / winning, winning_lead / (winning_lead - lead)))
                       : NAN;
        winning = 1 << power;
        winning_lead = lead;
    }
    return winning <= 4 ? winning : NAN;
}

static int by_median(const void *a, const void *b)
{
    double left = (*(const Measurement *const *)a)->figure.median;
    double right = (*(const Measurement *const *)b)->figure.median;
    return compare_numbers(left, right);
}

void rank_loop(const Result *result, Ranking *ranking)
{
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *way = &result->measurements.items[i];
        if (!id_is_of(way->id, "loop.iteration") || id_has(way->id, "part") ||
            way->status != STATUS_OK)
            continue;
        // Rank only results with the same loop parameters.
        if (ranking->count == 0 || same_text(id_with(way->id, "way", NULL).text,
                                             id_with(ranking->items[0]->id, "way", NULL).text))
            *LIST_ADD(ranking) = way;
    }
    if (ranking->count > 1)
        qsort((void *)ranking->items, ranking->count, sizeof(const Measurement *), by_median);
}

bool fuses_too_many(const char *id)
{
    enum { MOST_KERNELS_TO_FUSE = 20 };
    const LoopWay *way = find_loop_way(id_get(id, "way").text);
    return way && way_fuses(way) && id_number(id, "kernels", 0) > MOST_KERNELS_TO_FUSE;
}

void find_quickest_ways(const Ranking *ranking, bool with_every_result, Ranking *tied)
{
    for (size_t i = 0; i < ranking->count; i++) {
        const Measurement *measured = ranking->items[i];
        const LoopWay *way = find_loop_way(id_get(measured->id, "way").text);
        if (way && (way->stride == 1) == with_every_result && !fuses_too_many(measured->id) &&
            (tied->count == 0 || !is_measurably_slower(measured, tied->items[0])))
            *LIST_ADD(tied) = measured;
    }
}

static json_t *curve_to_json(const Curve *curve)
{
    json_t *features = json_array();
    for (size_t i = 0; i < curve->features.count; i++) {
        const Feature *feature = &curve->features.items[i];
        json_array_append_new(
            features, json_pack("{ss so so so}", "kind", feature_names[feature->kind], "bytes",
                                json_figure(feature->bytes), "change", json_figure(feature->change),
                                "command", json_text(closer_look(curve, feature).text)));
    }
    json_t *fit = !curve->is_fitted
                      ? json_null()
                      : json_pack("{so so so so sb}", "fixed_ns", json_figure(curve->fixed_ns),
                                  "gb_per_s", json_figure(curve->bandwidth), "typical_error",
                                  json_figure(curve->typical_error), "worst_error",
                                  json_figure(curve->worst_error), "holds", model_holds(curve));
    return json_pack("{ss so so so so so so}", "of", curve->key.text, "fit", fit, "peak_gb_per_s",
                     json_figure(curve->peak_bandwidth), "peak_bytes",
                     json_figure(curve->peak_bytes), "half_peak_bytes",
                     json_figure(curve->half_bytes), "ninety_percent_bytes",
                     json_figure(curve->ninety_bytes), "features", features);
}

static void set_if_known(json_t *analysis, const char *path, double value)
{
    if (value != 0 && isfinite(value))
        fact_set(analysis, path, json_figure(value));
}

json_t *analysis_to_json(const Result *result)
{
    json_t *analysis = json_object();
    Curves curves = {0};
    find_curves(result, &curves);
    if (curves.count > 0)
        fact_set(analysis, "curves", json_array());
    for (size_t i = 0; i < curves.count; i++)
        json_array_append_new(fact(analysis, "curves"), curve_to_json(&curves.items[i]));
    curves_free(&curves);
    Waterfall waterfall;
    if (find_waterfall(result, false, &waterfall))
        set_if_known(analysis, "start_unexplained_ns", waterfall.stages[waterfall.count - 1].ns);
    const Measurement *burst = result_ok(result, "submit.burst");
    set_if_known(analysis, "burst_batch", burst ? (double)burst_period(&burst->series) : 0);
    set_if_known(analysis, "graph_pays_from_nodes", (double)graph_pays_from(result));
    set_if_known(analysis, "pipeline_break_even_elements", pipeline_break_even(result, "plain"));
    return analysis;
}

// One more kernel in a row would add half of one stream's time.
uint64_t streams_that_overlap(const Result *result)
{
    const char *one = "stream.overlap/api=driver/streams=1/work=400000";
    for (unsigned streams = 2; streams <= 32; streams *= 2) {
        Phrase id = id_with(one, "streams", phrase("%u", streams).text);
        double beyond_ns = result_median(result, id.text) -
                           result_median(result, id_with(id.text, "part", "issue").text);
        double factor = beyond_ns / result_median(result, one);
        if (!(factor < 1.25))
            return isnan(factor) ? 0 : streams / 2;
    }
    return 32;
}
