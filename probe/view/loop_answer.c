// The sentences before the loop's ranking: which way to take, and what was assumed.
#include "view/loop.h"

#include "analysis/ratio.h"

#include <math.h>
#include <stdlib.h>

// "a graph, at 8.59 µs an iteration, 1.61× as fast as the plain loop". The caller frees it.
static char *describe_ways(const Result *result, const Ranking *tied)
{
    const Measurement *slowest = tied->items[tied->count - 1];
    Phrase least = format_time(tied->items[0]->figure.median);
    Phrase most = format_time(slowest->figure.median);
    double gain = gain_of(result, slowest);
    Text text = {0};
    // A title can hold commas.
    for (size_t i = 0; i < tied->count; i++)
        text_printf(&text, "%s%s", i ? "; " : "", way_of(tied->items[i])->title);
    text_printf(&text, "%s %s", tied->count > 1 ? ". They take" : ", at", least.text);
    if (!same_text(least.text, most.text))
        text_printf(&text, " to %s", most.text);
    text_add(&text, " an iteration");
    if (gain > 1)
        text_printf(&text, ", %s%s as fast as the plain loop", tied->count > 1 ? "about " : "",
                    format_quantity(gain, UNIT_RATIO).text);
    return text_take(&text);
}

static const Measurement *plain_among(const Ranking *ways)
{
    for (size_t i = 0; i < ways->count; i++)
        if (id_is(ways->items[i]->id, "way", "runtime"))
            return ways->items[i];
    return NULL;
}

static void add_quickest(Document *document, const Result *result, const Ranking *ranking,
                         const Ranking *quickest)
{
    const Measurement *plain = plain_among(quickest);
    if (plain && ranking->count > 1) {
        document_add(document, BLOCK_NOTE, TONE_GOOD,
                     "The plain loop takes %s an iteration, and no way that gives the host every "
                     "result is measurably quicker.",
                     format_time(plain->figure.median).text);
    } else if (quickest->count > 0) {
        char *ways = describe_ways(result, quickest);
        document_add(document, BLOCK_NOTE, TONE_GOOD, "%s: %s.",
                     quickest->count > 1 ? "Tied for quickest" : "Quickest", ways);
        free(ways);
    }
}

static void add_quickest_with_fewer_results(Document *document, const Result *result,
                                            const Ranking *ranking, const Ranking *quickest)
{
    Ranking tied = {0};
    find_quickest_ways(ranking, false, &tied);
    if (tied.count > 0 &&
        (quickest->count == 0 || is_measurably_slower(quickest->items[0], tied.items[0]))) {
        char *ways = describe_ways(result, &tied);
        document_add(document, BLOCK_NOTE, TONE_GOOD,
                     "If the host need not see every result%s: %s.",
                     tied.count > 1 ? ", these are tied" : "", ways);
        free(ways);
    }
    free((void *)tied.items);
}

static void add_shape(Document *document, const LoopShape *shape)
{
    Phrase allocation =
        phrase("allocates and frees %s, ", format_bytes((double)shape->alloc_bytes).text);
    document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                 "An iteration %suploads %s, runs %llu kernel%s of %s and downloads %s.",
                 shape->alloc_bytes ? allocation.text : "",
                 format_bytes((double)shape->upload_bytes).text, (unsigned long long)shape->kernels,
                 shape->kernels == 1 ? "" : "s", format_time((double)loop_kernel_ns(shape)).text,
                 format_bytes((double)shape->download_bytes).text);
}

static double part_ns(const Result *result, const char *id, const char *way, const char *part)
{
    return result_median(result, id_with(id_with(id, "way", way).text, "part", part).text);
}

static void add_fixed_part(Document *document, double kernel_ns, double fixed_ns)
{
    if (isnan(fixed_ns))
        return;
    if (kernel_ns > fixed_ns)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "Of a profiler's %s, about %s is a fixed part that every kernel has here, so "
                     "each works for the other %s.",
                     format_time(kernel_ns).text, format_time(fixed_ns).text,
                     format_time(kernel_ns - fixed_ns).text);
    else
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "A profiler's %s is within the fixed part of about %s that every kernel has "
                     "here, so the kernels do no work.",
                     format_time(kernel_ns).text, format_time(fixed_ns).text);
    if (kernel_ns < 2 * MICROSECOND)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "That part differs by some 0.3 µs between hosts, so with kernels this short "
                     "the times can be a quarter off.");
}

static void add_framework(Document *document, double measured_ns, double plain_ns)
{
    Phrase measured = format_time(measured_ns);
    if (isnan(plain_ns))
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "You measured %s an iteration. This result lacks the plain way to set that "
                     "against.",
                     measured.text);
    else if (measured_ns * SAME_WITHIN < plain_ns)
        document_add(document, BLOCK_NOTE, TONE_ADVICE,
                     "You measured %s an iteration, which is less than the plain way's %s, so no "
                     "framework's time is added. Your program may already use a quicker way, or "
                     "have fewer or shorter kernels than this loop.",
                     measured.text, format_time(plain_ns).text);
    else if (measured_ns < plain_ns * SAME_WITHIN)
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "You measured %s an iteration, about the plain way's %s, which leaves next "
                     "to no time for a framework.",
                     measured.text, format_time(plain_ns).text);
    else
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "You measured %s an iteration, and the plain way alone takes %s. The other %s "
                     "is taken for a framework's time between launches, which cuprobe spends "
                     "before each single launch and not in a graph. That is an inference: any of "
                     "it that is your own work on the host would remain in every way.",
                     measured.text, format_time(plain_ns).text,
                     format_time(measured_ns - plain_ns).text);
}

static void add_caveats(Document *document, const Ranking *ranking, const LoopShape *shape)
{
    bool fuses_many = false;
    Strings with_fewer = {0};
    for (size_t i = 0; i < ranking->count; i++) {
        fuses_many = fuses_many || fuses_too_many(ranking->items[i]->id);
        if (way_of(ranking->items[i])->stride > 1)
            strings_take(&with_fewer, format_string("`%s`", way_of(ranking->items[i])->name));
    }
    if (shape->alloc_bytes)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "Only `runtime` and `driver` allocate in each iteration; the other ways "
                     "would do so once, before the loop. The driver has no block to reuse here. "
                     "Beside a small live allocation, one of up to 1 MiB costs far less, as "
                     "`cuprobe run alloc.device` shows.");
    if (fuses_many)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "Merging %llu kernels into one is not practical, so `fused` and `resident` "
                     "are not recommended, whatever their times.",
                     (unsigned long long)shape->kernels);
    char *names = strings_in_words(&with_fewer);
    if (with_fewer.count > 0)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "With %s the host no longer gets every result%s.", names,
                     shape->upload_bytes ? ", and uploads only as often as it reads" : "");
    free(names);
    strings_free(&with_fewer);
}

void add_loop_answer(Document *document, const Result *result, const Ranking *ranking,
                     const Ranking *quickest)
{
    const char *id = ranking->items[0]->id;
    LoopShape shape = loop_shape_of(id);
    add_quickest(document, result, ranking, quickest);
    add_quickest_with_fewer_results(document, result, ranking, quickest);
    add_shape(document, &shape);
    if (shape.kernel_time_ns)
        add_fixed_part(document, (double)shape.kernel_time_ns,
                       part_ns(result, id, "driver", "fixed"));
    if (shape.measured_ns)
        add_framework(document, (double)shape.measured_ns, part_ns(result, id, "runtime", "plain"));
    add_caveats(document, ranking, &shape);
}
