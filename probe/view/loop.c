// The user's loop: its ways ranked, and whether the GPU wins.
#include "view/parts.h"

#include "analysis/derived.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *way, *title;
    const char *upload, *launch, *download, *wait; // the calls; NULL for none
    bool launches_once;
    const char *price;
} Explanation;

static const Explanation explanations[] = {
    {"runtime", "plain, runtime API", "cudaMemcpy", "<<<>>>", "cudaMemcpy", "cudaStreamSynchronize",
     false, "nothing"},
    {"driver", "plain, driver API", "cuMemcpyHtoD", "cuLaunchKernel", "cuMemcpyDtoH",
     "cuStreamSynchronize", false, "loading modules and passing arguments by hand"},
    {"pinned", "pinned, asynchronous", "cuMemcpyHtoDAsync", "cuLaunchKernel", "cuMemcpyDtoHAsync",
     "cuStreamSynchronize", false, "pinned buffers and a stream"},
    {"graph", "a graph", NULL, "cuGraphLaunch", NULL, "cuStreamSynchronize", true,
     "the same calls and addresses in every iteration"},
    {"mapped", "mapped memory, wait", NULL, "cuLaunchKernel", NULL, "cuStreamSynchronize", false,
     "kernels that read and write host memory, each word once"},
    {"poll", "mapped memory, poll", NULL, "cuLaunchKernel", NULL, "cuStreamQuery, a poll", false,
     "as mapped memory, and a flag, fences and a time-out"},
    {"fused", "fused, mapped, poll", NULL, "cuLaunchKernel", NULL, "cuStreamQuery, a poll", true,
     "as polling, and one kernel for all, with barriers between its steps"},
    {"resident", "a resident kernel", NULL, NULL, NULL, "no call: a write and a poll", true,
     "as fusing, and a kernel that holds its multiprocessor, and must end before a watchdog or any "
     "device-wide wait"},
};

static const Explanation *explain(const char *id)
{
    static const Explanation unknown = {"", "another way", .price = ""};
    for (size_t i = 0; i < COUNT_OF(explanations); i++)
        if (id_is(id, "way", explanations[i].way))
            return &explanations[i];
    return &unknown;
}

static char *calls_of(const char *id)
{
    const Explanation *way = explain(id);
    uint64_t kernels = id_number(id, "kernels", 0);
    bool downloads = way->download && id_number(id, "download", 0);
    bool download_waits = downloads && !ends_with(way->download, "Async");
    Strings calls = {0};
    if (way->upload && id_number(id, "upload", 0))
        strings_add(&calls, way->upload);
    if (way->launch && (kernels || way->launches_once))
        strings_add(&calls, kernels > 1 && !way->launches_once
                                ? phrase("%llu × %s", (unsigned long long)kernels, way->launch).text
                                : way->launch);
    if (downloads)
        strings_add(&calls, way->download);
    if (way->wait && !download_waits)
        strings_add(&calls, way->wait);
    char *joined = strings_join(&calls, ", ");
    strings_free(&calls);
    return joined;
}

static double plain_ns(const Result *result, const char *id)
{
    double runtime_ns = result_median(result, id_with(id, "way", "runtime").text);
    return isnan(runtime_ns) ? result_median(result, id_with(id, "way", "driver").text)
                             : runtime_ns;
}

static void add_shape(Document *document, const Result *result, const char *id)
{
    uint64_t kernels = id_number(id, "kernels", 0);
    double gain = plain_ns(result, id) / result_median(result, id);
    document_add(
        document, BLOCK_NOTE, TONE_GOOD, "Quickest: %s, at %s an iteration%s.", explain(id)->title,
        format_time(result_median(result, id)).text,
        gain > 1
            ? phrase(", %s as fast as the plain loop", format_quantity(gain, UNIT_RATIO).text).text
            : "");
    block_add_detail(&document->blocks.items[document->blocks.count - 1],
                     "An iteration uploads %s, runs %llu kernel%s of %s and downloads %s.",
                     format_bytes((double)id_number(id, "upload", 0)).text,
                     (unsigned long long)kernels, kernels == 1 ? "" : "s",
                     format_time((double)id_number(id, "work", 0)).text,
                     format_bytes((double)id_number(id, "download", 0)).text);
}

// The kernels' length at which an iteration would take the CPU's time, if the rest stayed the same.
static Phrase shown_break_even(const Measurement *way, double cpu_ns)
{
    double kernels = (double)id_number(way->id, "kernels", 0);
    double work_ns =
        (double)id_number(way->id, "work", 0) + (cpu_ns - way->figure.median) / kernels;
    return kernels == 0 ? phrase("-") : work_ns < 0 ? phrase("never") : format_time(work_ns);
}

static void add_ranking(Document *document, const Result *result, const Ranking *ranking)
{
    double iterations = fact_number(result->settings, "loop.iterations");
    double cpu_ns = fact_number(result->settings, "loop.cpu_ns");
    Table *table = document_add_table(document, "lr", "Way|Iteration|95%|p99|CPU time|Gain");
    if (iterations > 0)
        table_add_column(table, phrase("%.3g of them", iterations).text);
    if (cpu_ns > 0) {
        table_add_column(table, "Wins");
        table_add_column(table, "Even at");
    }
    for (size_t i = 0; i < ranking->count; i++) {
        const Measurement *way = ranking->items[i];
        table_add_row(table, i == 0 ? TONE_GOOD : TONE_PLAIN);
        table_add(table, "%s", explain(way->id)->title);
        table_add(table, "%s", shown_figure(way).text);
        table_add(table, "%s", shown_margin(way).text);
        table_add(table, "%s", format_time(way->quantiles[Q_99]).text);
        table_add(table, "%s",
                  format_time(result_median(result, id_with(way->id, "part", "cpu").text)).text);
        table_add(table, "%s",
                  format_quantity(plain_ns(result, way->id) / way->figure.median, UNIT_RATIO).text);
        if (iterations > 0)
            table_add(table, "%s", format_time(iterations * way->figure.median).text);
        if (cpu_ns > 0) {
            table_add(table, "%s",
                      way->figure.high < cpu_ns  ? "GPU"
                      : way->figure.low > cpu_ns ? "CPU"
                      : isnan(way->figure.low)   ? "-"
                                                 : "a tie");
            table_add(table, "%s", shown_break_even(way, cpu_ns).text);
        }
    }
    if (iterations > 0)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "The totals are scaled from runs of at most 64 iterations.");
    if (cpu_ns > 0)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "The CPU takes %s an iteration. A way breaks even at about that length of "
                     "each kernel, taking its other costs to stay as they are; run the loop with "
                     "that --work to make sure.",
                     format_time(cpu_ns).text);
}

void add_loop_chart(Document *document, const ResultSet *set)
{
    Chart *chart = NULL;
    Phrase loop = {""};
    for (size_t r = 0; r < set->count; r++) {
        Ranking ranking = {0};
        rank_loop(&set->results[r], &ranking);
        if (ranking.count > 0 && !chart) {
            chart = document_add_chart(document, CHART_BARS, "The loop's ways",
                                       "Shorter is quicker; each step away from the plain loop "
                                       "asks more of the programmer.");
            chart->y = (Axis){"Time of an iteration", UNIT_NS, false};
            loop = id_with(ranking.items[0]->id, "way", NULL);
        }
        for (size_t i = 0; i < ranking.count &&
                           same_text(id_with(ranking.items[0]->id, "way", NULL).text, loop.text);
             i++) {
            if (i == 0)
                chart_add_series(chart, series_name(set, r, "").text, false);
            Point *point = chart_add_point(chart, explain(ranking.items[i]->id)->title, 0,
                                           ranking.items[i]->figure.median);
            point->low = ranking.items[i]->figure.low;
            point->high = ranking.items[i]->figure.high;
        }
        free((void *)ranking.items);
    }
    double cpu_ns = fact_number(set->results->settings, "loop.cpu_ns");
    if (chart && cpu_ns > 0)
        chart_add_mark(chart, false, cpu_ns, "the CPU");
}

void add_loop_summary(Document *document, const ResultSet *set, bool page)
{
    Ranking ranking = {0};
    rank_loop(set->results, &ranking);
    if (ranking.count == 0)
        return;
    add_shape(document, set->results, ranking.items[0]->id);
    if (page)
        add_loop_chart(document, set);
    add_ranking(document, set->results, &ranking);
    Table *table =
        document_add_table(document, "l", "Way|Its calls, and what it costs the programmer");
    for (size_t i = 0; i < ranking.count; i++) {
        char *calls = calls_of(ranking.items[i]->id);
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", explain(ranking.items[i]->id)->title);
        table_add(table, "%s. Costs %s.", calls, explain(ranking.items[i]->id)->price);
        free(calls);
    }
    free((void *)ranking.items);
}
