// The copy and memory families: curves, their fits and features, and peaks against their limits.
#include "view/parts.h"

#include "analysis/curves.h"

#include <math.h>

static Phrase curve_name(const char *id)
{
    static const char *const names[][2] = {
        {"copy.h2d", "upload"},      {"copy.d2h", "download"},     {"copy.d2d", "on the GPU"},
        {"copy.h2h", "host memcpy"}, {"copy.duplex", "both ways"}, {"memory.read", "kernel read"}};
    Phrase name = id_name(id);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (id_is_of(id, names[i][0]))
            name = phrase("%s", names[i][1]);
    if (id_has(id, "memory"))
        name = phrase("%s, %s", name.text, id_get(id, "memory").text);
    if (id_is(id, "by", "kernel"))
        name = phrase("%s, by a kernel", name.text);
    if (id_has(id, "node"))
        name = phrase("%s, node %s", name.text, id_get(id, "node").text);
    if (id_is(id, "timing", "events"))
        name = phrase("%s, by events", name.text);
    return id_has(id, "threads") ? phrase("%s, all threads", name.text) : name;
}

static bool crosses_link(const Curve *curve)
{
    return id_has(curve->key.text, "memory");
}

static void add_curve(Chart *chart, const Curve *curve, const char *name, bool with_fit)
{
    bool rate = chart->y.unit == UNIT_BANDWIDTH;
    chart_add_series(chart, name, false);
    for (size_t i = 0; i < curve->points.count; i++) {
        const CurvePoint *at = &curve->points.items[i];
        Point *point = chart_add_point(chart, NULL, at->bytes,
                                       rate ? at->bytes / at->ns.median : at->ns.median);
        point->low = rate ? at->bytes / at->ns.high : at->ns.low;
        point->high = rate ? at->bytes / at->ns.low : at->ns.high;
    }
    if (!with_fit || !curve->is_fitted)
        return;
    chart_add_series(chart, "fixed cost + bytes / bandwidth", true);
    for (size_t i = 0; i < curve->points.count; i++) {
        double bytes = curve->points.items[i].bytes;
        double ns = curve->fixed_ns + bytes / curve->bandwidth;
        chart_add_point(chart, NULL, bytes, rate ? bytes / ns : ns);
    }
}

static void add_marks(Chart *chart, const Result *result, const Curve *curve)
{
    double limit = bandwidth_limit(result, curve->key.text) / crossings_of(curve->key.text);
    bool has_limit = false;
    for (size_t i = 0; i < chart->marks.count; i++)
        has_limit = has_limit || !chart->marks.items[i].on_x;
    if (chart->y.unit == UNIT_BANDWIDTH && limit > 0 && !has_limit)
        chart_add_mark(chart, false, limit,
                       crosses_link(curve) ? "link" : "half the memory's rate");
    for (size_t i = 0; i < curve->features.count && chart->marks.count < 6; i++) {
        const Feature *feature = &curve->features.items[i];
        if ((feature->kind == FEATURE_PEAK) == (chart->y.unit == UNIT_BANDWIDTH) &&
            !id_is_of(curve->key.text, "copy.h2h"))
            chart_add_mark(chart, true, feature->bytes, feature_names[feature->kind]);
    }
}

static void add_curve_chart(Document *document, const ResultSet *set, bool over_link, Unit unit)
{
    static const char *const captions[] = {
        "Flat while the fixed cost rules, then rising with the bytes; a step is a change of method "
        "in the driver, or a cache's end.",
        "Rising while the fixed cost is spread over more bytes, then level at the hardware's "
        "limit. Each byte counts once."};
    Chart *chart = NULL;
    for (size_t r = 0; r < set->count; r++) {
        Curves curves = {0};
        find_curves(&set->results[r], &curves);
        for (const Curve *curve = curves.items; curve && curve < curves.items + curves.count;
             curve++) {
            // Compared results would crowd the chart, so it keeps to one direction then.
            if (crosses_link(curve) != over_link ||
                (set->count > 1 && id_is_of(curve->key.text, "copy.d2h")))
                continue;
            if (!chart)
                chart = document_add_chart(document, CHART_LINES,
                                           phrase("%s %s",
                                                  unit == UNIT_NS ? "Time of a copy" : "Bandwidth",
                                                  over_link ? "between host and GPU"
                                                            : "within the GPU, and within the host")
                                               .text,
                                           captions[unit != UNIT_NS]);
            chart->x = (Axis){"Size", UNIT_BYTES, true};
            chart->y = (Axis){unit == UNIT_NS ? "Time" : "Bandwidth", unit, true};
            add_curve(chart, curve, series_name(set, r, curve_name(curve->key.text).text).text,
                      set->count == 1);
            if (set->count == 1)
                add_marks(chart, &set->results[r], curve);
        }
        curves_free(&curves);
    }
}

void add_curve_charts(Document *document, const ResultSet *set, bool page)
{
    for (int over_link = 1; over_link >= 0; over_link--) {
        if (page || over_link)
            add_curve_chart(document, set, over_link, UNIT_NS);
        if (page || !over_link)
            add_curve_chart(document, set, over_link, UNIT_BANDWIDTH);
    }
}

static void add_fits(Document *document, const Curves *curves)
{
    Table *table = NULL;
    for (const Curve *curve = curves->items; curve && curve < curves->items + curves->count;
         curve++) {
        if (!curve->is_fitted)
            continue;
        table = table
                    ? table
                    : document_add_table(document, "lrrrrrl",
                                         "Fit|Fixed|Bandwidth|Half peak at|90% at|Error|The model");
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", curve_name(curve->key.text).text);
        table_add(table, "%s", format_time(curve->fixed_ns).text);
        table_add(table, "%s", format_quantity(curve->bandwidth, UNIT_BANDWIDTH).text);
        table_add(table, "%s", format_bytes(curve->half_bytes).text);
        table_add(table, "%s", format_bytes(curve->ninety_bytes).text);
        table_add(table, "%s", format_quantity(curve->typical_error, UNIT_SHARE).text);
        if (model_holds(curve))
            table_add(table, "holds");
        else
            table_add(table, "fails: %s off at %s",
                      format_quantity(curve->worst_error, UNIT_SHARE).text,
                      format_bytes(curve->worst_bytes).text);
    }
}

static void add_features(Document *document, const Curves *curves)
{
    Table *table = NULL;
    for (const Curve *curve = curves->items; curve && curve < curves->items + curves->count;
         curve++) {
        for (size_t i = 0; i < curve->features.count; i++) {
            const Feature *feature = &curve->features.items[i];
            Phrase change = format_quantity(fabs(feature->change), UNIT_SHARE);
            table =
                table ? table : document_add_table(document, "l", "Curve|Feature|To look closer|");
            table_add_row(table, TONE_PLAIN);
            table_add(table, "%s", curve_name(curve->key.text).text);
            table_add(table, "%s at %s: %s %s", feature_names[feature->kind],
                      format_bytes(feature->bytes).text, change.text,
                      feature->kind == FEATURE_PEAK ? "above the end"
                      : feature->change > 0         ? "slower"
                                                    : "quicker");
            table_add(table, "%s", closer_look(curve, feature).text);
        }
    }
}

enum { MOST_PEAKS = 24 };

// Of the measurements that share a name, the one at the largest size. The runtime's and the
// asynchronous ones would repeat the others.
static size_t find_peaks(const Result *result, const char *family,
                         const Measurement *peaks[MOST_PEAKS])
{
    size_t count = 0;
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *measurement = &result->measurements.items[i];
        uint64_t bytes = id_number(measurement->id, "bytes", 0);
        if (!(bandwidth_of(measurement) > 0) || bytes < 16 * MIB ||
            !id_matches(measurement->id, family) || id_is(measurement->id, "api", "runtime") ||
            id_has(measurement->id, "mode"))
            continue;
        size_t k = 0;
        while (k < count &&
               !same_text(curve_name(peaks[k]->id).text, curve_name(measurement->id).text))
            k++;
        uint64_t held = k < count ? id_number(peaks[k]->id, "bytes", 0) : 0;
        if (k < MOST_PEAKS && bytes > held)
            peaks[k] = measurement;
        count += k == count && k < MOST_PEAKS;
    }
    return count;
}

static void add_peaks(Document *document, const Result *result, const char *family)
{
    const Measurement *peaks[MOST_PEAKS];
    size_t count = find_peaks(result, family, peaks);
    Table *table =
        count ? document_add_table(
                    document, "lrrrl",
                    "At the largest size|Size|Bytes once|Read + written|Of the theoretical rate")
              : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *id = peaks[i]->id;
        double moved = bandwidth_of(peaks[i]) * crossings_of(id);
        double limit = bandwidth_limit(result, id);
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", curve_name(id).text);
        table_add(table, "%s", format_bytes((double)id_number(id, "bytes", 0)).text);
        table_add(table, "%s", format_quantity(bandwidth_of(peaks[i]), UNIT_BANDWIDTH).text);
        table_add(table, "%s",
                  crossings_of(id) > 1 ? format_quantity(moved, UNIT_BANDWIDTH).text : "");
        // Above the limit, a cache or a link other than PCIe carried it.
        if (moved <= limit)
            table_add(table, "%s of %s", format_quantity(moved / limit, UNIT_SHARE).text,
                      format_quantity(limit, UNIT_BANDWIDTH).text);
    }
}

static void add_directions(Document *document, const Result *result)
{
    static const char *const memories[] = {"pinned", "pageable"};
    Text line = {0};
    for (size_t i = 0; i < COUNT_OF(memories); i++) {
        Phrase up = make_id("copy.h2d/api=driver/bytes=33554432/memory=%s", memories[i]);
        double factor = result_median(result, id_renamed(up.text, "copy.d2h").text) /
                        result_median(result, up.text);
        if (factor > 0)
            text_printf(&line, "%s %s as fast as downloads from %s memory",
                        line.length ? ", and" : "At 32 MiB, uploads are",
                        format_quantity(factor, UNIT_RATIO).text, memories[i]);
    }
    double staged = result_median(result, "copy.staged");
    text_add(&line, line.length ? ". " : "");
    if (staged > 0)
        text_printf(
            &line,
            "An asynchronous pageable upload of up to %s returns without waiting for its stream.",
            format_bytes(staged).text);
    if (line.length)
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", line.data);
    text_free(&line);
}

void add_copy_summary(Document *document, const ResultSet *set, bool page)
{
    Curves curves = {0};
    find_curves(set->results, &curves);
    add_curve_charts(document, set, page);
    add_fits(document, &curves);
    add_features(document, &curves);
    add_peaks(document, set->results, "copy");
    add_directions(document, set->results);
    curves_free(&curves);
}

void add_memory_summary(Document *document, const ResultSet *set, bool page)
{
    static const char *const levels[][2] = {
        {"l1", "L1"}, {"l2", "L2"}, {"device", "device memory"}, {"host", "host memory"}};
    const Result *result = set->results;
    (void)page;
    add_peaks(document, result, "memory");
    if (!has_measured(set, "memory.latency"))
        return;
    Table *table =
        document_add_table(document, "lr", "A dependent load in a kernel, from|Time|95%|Cycles");
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        const Measurement *load =
            result_ok(result, phrase("memory.latency/from=%s", levels[i][0]).text);
        if (!load)
            continue;
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", levels[i][1]);
        table_add(table, "%s", shown_figure(load).text);
        table_add(table, "%s", shown_margin(load).text);
        table_add(table, "%s",
                  shown_figure(result_find(result, id_with(load->id, "part", "cycles").text)).text);
    }
    double copy_ns = result_median(result, "copy.d2h/api=driver/bytes=4/memory=pageable");
    document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                 "None of these is the cost of a cudaMemcpy, which is a call into the driver, a "
                 "submission and a wait%s.",
                 copy_ns > 0 ? phrase(": %s for 4 bytes", format_time(copy_ns).text).text : "");
}
