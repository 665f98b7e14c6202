// What the submit and graph families come to.
#include "view/parts.h"

#include "analysis/derived.h"

#include <math.h>

void add_submit_summary(Document *document, const ResultSet *set, bool page)
{
    const Result *result = set->results;
    const Measurement *burst = result_ok(result, "submit.burst");
    size_t period = burst ? burst_period(&burst->series) : 0;
    double held = result_median(result, "submit.batch");
    Text verdict = {0};
    if (period > 0 || held > 0)
        text_add(&verdict,
                 period > 1 || held > 1 ? "The driver batches launches." : "No batching.");
    if (period > 0)
        text_add(&verdict, period > 1
                               ? phrase(" A burst has a costly launch every %zu.", period).text
                               : " A burst has no regular costly launches.");
    if (held > 0)
        text_add(&verdict,
                 held > 1
                     ? phrase(" Without a flush, nothing starts before %.0f launches.", held).text
                     : " A single launch starts without a flush.");
    if (verdict.length)
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", verdict.data);
    text_free(&verdict);
    if (page || period > 1)
        add_burst_chart(document, set);
}

void add_graph_summary(Document *document, const ResultSet *set, bool page)
{
    const Result *result = set->results;
    if (!has_measured(set, "graph.launch/way=stream"))
        return;
    uint64_t nodes = graph_pays_from(result);
    double launches = graph_repaid_after(result, 16);
    Phrase repaid = launches >= 0
                        ? phrase(" Making one of 16 is repaid after %.0f launches of it.", launches)
                        : phrase("%s", "");
    if (nodes)
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "A graph is quicker than separate launches from %llu kernel%s on.%s",
                     (unsigned long long)nodes, nodes == 1 ? "" : "s", repaid.text);
    else if (graphs_can_be_judged(result))
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "A graph is not measurably quicker than separate launches here.");
    if (!page)
        return;
    Chart *chart = document_add_chart(document, CHART_LINES, "A chain of empty kernels",
                                      "A graph pays where its line is below that of separate "
                                      "launches, once making it is repaid.");
    chart->x = (Axis){"Kernels", UNIT_COUNT, true};
    chart->y = (Axis){"Time until all have run", UNIT_NS, true};
    add_line_by(chart, result, "graph.launch/api=driver/way=stream", "nodes", "separate launches");
    add_line_by(chart, result, "graph.launch/api=driver", "nodes", "a graph");
    add_line_by(chart, result, "graph.build/api=driver", "nodes",
                "making the graph and its first launch");
}
