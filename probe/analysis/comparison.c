#include "analysis/comparison.h"

#include "os/files.h"
#include "result/headline.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_NAME = 60 };

static bool are_distinct(const Strings *names)
{
    for (size_t i = 1; i < names->count; i++)
        if (strings_contain(&(Strings){names->items, i}, names->items[i]))
            return false;
    return true;
}

// Short enough for a column's head.
static Phrase shortened(const char *text)
{
    return abridged(text, LONGEST_NAME);
}

static void add_name(Strings *names, const Result *result, const char *otherwise)
{
    strings_take(names, printable(result->label && *result->label ? shortened(result->label).text
                                                                  : otherwise));
}

static bool shares_label(const Results *results, size_t index)
{
    const char *label = results->items[index].label;
    for (size_t i = 0; label && i < results->count; i++)
        if (i != index && same_text(results->items[i].label, label))
            return true;
    return false;
}

static bool name_by_fact(const Results *results, const char *path, const char *prefix,
                         Strings *names)
{
    Strings values = {0};
    for (size_t i = 0; i < results->count; i++) {
        const json_t *environment = results->items[i].environment;
        strings_add(&values, fact_shown(environment, path).text);
        bool is_unset = starts_with(path, "variables.") && !fact(environment, path);
        Phrase value =
            is_unset ? phrase("default") : phrase("%s%s", prefix, shortened(values.items[i]).text);
        if (shares_label(results, i))
            strings_take(
                names,
                printable(
                    phrase("%s, %s", shortened(results->items[i].label).text, value.text).text));
        else
            add_name(names, &results->items[i], value.text);
    }
    bool named =
        are_distinct(&values) && are_distinct(names) && !strings_contain(&values, "unknown");
    strings_free(&values);
    if (!named)
        strings_free(names);
    return named;
}

void name_results(const Results *results, const Strings *files, Strings *names)
{
    static const char *const telling[][2] = {
        {"platform", ""},
        {"gpu.name", ""},
        {"driver.version", "driver "},
        {"gpu.hardware_scheduling", "hardware scheduling "},
        {"variables.CUDA_LAUNCH_BLOCKING", "CUDA_LAUNCH_BLOCKING="},
        {"variables.CUDA_MODULE_LOADING", "CUDA_MODULE_LOADING="},
        {"libraries.runtime.version", "runtime "},
        {"host.name", ""},
        {"gpu.index", "GPU "}};
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        if (name_by_fact(results, telling[i][0], telling[i][1], names))
            return;
    for (size_t i = 0; i < results->count; i++)
        add_name(names, &results->items[i], file_name(shown_path(files->items[i])));
    if (are_distinct(names))
        return;
    for (size_t i = 0; i < names->count; i++) {
        char *numbered = format_string("%zu: %s", i + 1, names->items[i]);
        free(names->items[i]);
        names->items[i] = numbered;
    }
}

Ratio ratio_at(const Results *results, size_t index, const char *id)
{
    return ratio_of(result_ok(&results->items[index], id), result_ok(&results->items[0], id));
}

typedef struct {
    const char *id;
    double distance;
    size_t position;
} Ranked;

// How far from one the nearer end of the interval is, so that noise does not lead the list.
// Negative if no other result has the figure.
static double distance_of(const Results *results, const char *id)
{
    double distance = -1;
    for (size_t i = 1; i < results->count; i++) {
        const Measurement *other = result_ok(&results->items[i], id);
        Ratio ratio = ratio_at(results, i, id);
        double sure = fmax(log(ratio.factor.low), -log(ratio.factor.high));
        // Counts and sizes have no interval, and any change in them is news.
        if (other && other->unit != UNIT_NS && isnan(sure))
            sure = fabs(log(ratio.factor.median));
        if (other)
            distance = fmax(distance, fmax(sure, 0));
    }
    return distance;
}

static int by_distance(const void *a, const void *b)
{
    const Ranked *left = a;
    const Ranked *right = b;
    if (left->distance != right->distance)
        return left->distance < right->distance ? 1 : -1;
    return (left->position > right->position) - (left->position < right->position);
}

size_t order_figures(const Results *results, Strings *ids)
{
    const Result *first = &results->items[0];
    for (const Headline *headline = headlines; headline->id; headline++)
        if (result_ok(first, headline->id) && distance_of(results, headline->id) >= 0)
            strings_add(ids, headline->id);
    size_t leading = ids->count;
    LIST(Ranked) rest = {0};
    for (size_t i = 0; i < first->measurements.count; i++) {
        const char *id = first->measurements.items[i].id;
        double distance =
            result_ok(first, id) && !strings_contain(ids, id) ? distance_of(results, id) : -1;
        if (distance >= 0)
            *LIST_ADD(&rest) = (Ranked){id, distance, i};
    }
    if (rest.count > 1)
        qsort(rest.items, rest.count, sizeof(Ranked), by_distance);
    for (size_t i = 0; i < rest.count; i++)
        strings_add(ids, rest.items[i].id);
    free(rest.items);
    return leading;
}

// By how many nanoseconds the slowest result exceeds the quickest; negative unless two have the
// figure.
static double rank_results(const Results *results, WorkloadVerdict *workload)
{
    size_t measured = 0;
    for (size_t i = 0; i < results->count; i++) {
        double ns = result_median(&results->items[i], workload->id);
        if (isnan(ns))
            continue;
        if (measured == 0 || ns < result_median(&results->items[workload->best], workload->id))
            workload->best = i;
        if (measured++ == 0 || ns >= result_median(&results->items[workload->worst], workload->id))
            workload->worst = i;
    }
    if (measured < 2)
        return -1;
    const Measurement *worst = result_ok(&results->items[workload->worst], workload->id);
    const Measurement *best = result_ok(&results->items[workload->best], workload->id);
    workload->ratio = ratio_of(worst, best);
    return worst->figure.median - best->figure.median;
}

void judge_workloads(const Results *results, WorkloadVerdicts *workloads)
{
    // A title, one or two figures, and its name in JSON if that is not the title. Of two figures,
    // the one that differs by more time tells.
    static const char *const kinds[][4] = {
        {"Many short kernels, queued without waiting", "launch.sustained/api=driver"},
        {"CPU work that overlaps its launches", "launch.issue/api=driver"},
        {"Loops that wait for every kernel", "launch.roundtrip/api=driver"},
        {"Reading small results back", "copy.d2h/api=driver/bytes=4/memory=pageable"},
        {"Graphs", "graph.launch/api=driver/nodes=64"},
        {"Bulk uploads, pinned", "copy.h2d/api=driver/bytes=33554432/memory=pinned", NULL,
         "Bulk transfers, pinned"},
        {"Bulk uploads, pageable", "copy.h2d/api=driver/bytes=33554432/memory=pageable", NULL,
         "Bulk transfers, pageable"},
        {"Bulk downloads, pinned", "copy.d2h/api=driver/bytes=33554432/memory=pinned"},
        {"Bulk downloads, pageable", "copy.d2h/api=driver/bytes=33554432/memory=pageable"},
        {"Allocating as it goes", "alloc.device/api=driver/bytes=16777216"},
        {"Short-lived processes", "context.create", "context.init"},
        {"Kernels bound by the GPU's memory", "memory.read/bytes=2147483648/memory=device",
         "memory.read/bytes=268435456/memory=device"},
    };
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        const char *name = kinds[k][3] ? kinds[k][3] : kinds[k][0];
        WorkloadVerdict workload = {.title = kinds[k][0], .name = name, .id = kinds[k][1]};
        WorkloadVerdict second = {.title = kinds[k][0], .name = name, .id = kinds[k][2]};
        double gap_ns = rank_results(results, &workload);
        double second_gap_ns = second.id ? rank_results(results, &second) : -1;
        if (gap_ns >= 0 || second_gap_ns >= 0)
            *LIST_ADD(workloads) = second_gap_ns > gap_ns ? second : workload;
    }
}
