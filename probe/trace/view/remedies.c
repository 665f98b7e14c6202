// What each change would save, and what the program would take on another machine.
#include "trace/view/parts.h"

#include "trace/predict/prediction.h"

#include <math.h>

enum { REMEDIES_ON_SCREEN = 3, SITES_ON_SCREEN = 2 };
// The driver API is a change for compiled programs from the first share of the time. To a Python
// program it is none, and is mentioned from the second.
#define WORTH_THE_DRIVER_API 0.03
#define WORTH_A_MENTION 0.02

// `calls` follows their count, where a remedy has calls.
static const struct {
    const char *change, *calls;
} remedy_words[REMEDY_COUNT] = {
    [REMEDY_PRECOMPILE] = {"Compiling and loading ahead", "calls compile or load kernels"},
    [REMEDY_CACHE_QUERY] = {"Asking once", "slow queries"},
    [REMEDY_HOIST_ALLOCATION] = {"Allocating before the loop",
                                 "calls make or free again what could be kept"},
    [REMEDY_BATCH_COPIES] = {"One copy in place of many", "small copies"},
    [REMEDY_PIN] = {"Pinned memory", "copies of pageable memory"},
    [REMEDY_DROP_WAIT] = {"Waiting less often", "waits keep the host and the GPU from overlapping"},
    [REMEDY_GRAPH] = {"A graph", "launches and copies"},
    [REMEDY_DRIVER_API] = {"The driver API in place of the runtime", "launches and copies"},
    [REMEDY_KEEP_ON_GPU] = {"Keeping the data on the GPU",
                            "copies take the same buffers down and up"},
    [REMEDY_REUSE_GRAPH] = {"Keeping the graph", "calls make it anew"},
    [REMEDY_SPLIT_COPY] = {"Splitting the large copy", "copies hold up a small one"},
    [REMEDY_AVOID_AUTOTUNING] = {"Not searching for kernels again",
                                 "calls time kernels against each other"},
    [REMEDY_PARALLEL_LOADING] = {"Loading data faster", "calls"},
    [REMEDY_AVOID_RECOMPILING] = {"Compiling only once", "calls"},
    [REMEDY_AVOID_GC] = {"Fewer garbage collections", "calls"},
    [REMEDY_FREE_GIL] = {"Freeing the GIL", "calls"},
    [REMEDY_MORE_CPU] = {"More CPU time", "calls"},
    [REMEDY_LESS_COMMUNICATION] = {"Less communication", "calls"},
    [REMEDY_FEWER_LAUNCHES] = {"Fewer launches", "launches"},
    [REMEDY_HOST_WORK] = {"Less time on the host", "calls"},
};

// REMEDY_COUNT for one that this cuprobe does not know.
static RemedyId id_of(const json_t *remedy)
{
    RemedyId id = 0;
    while (id < REMEDY_COUNT && !same_text(remedy_ids[id], fact_text(remedy, "id")))
        id++;
    return id;
}

bool counts_as_overhead(const json_t *remedy)
{
    return id_of(remedy) <= REMEDY_DRIVER_API && fact(remedy, "saves_ns");
}

// ---- Savings

// The saving, or else its bound.
static double amount_of(const json_t *saving)
{
    return fact_number(saving, fact(saving, "saves_ns") ? "saves_ns" : "high_ns");
}

// A saving in start-up is set beside the whole run.
static bool is_of_whole_run(const json_t *summary, const json_t *saving)
{
    return fact_number(saving, "start_up_ns") > 0.1 * amount_of(saving) ||
           fact_number(summary, "limit.steady_ns") >= 0.99 * fact_number(summary, "wall_ns");
}

static double share_of_saving(const json_t *summary, const json_t *saving)
{
    const char *whole = fact_is_true(summary, "has_only_totals") ? "table.calls_ns"
                        : is_of_whole_run(summary, saving)       ? "wall_ns"
                                                                 : "limit.steady_ns";
    return fmin(amount_of(saving) / fact_number(summary, whole), 1);
}

static Phrase shown_saving(const json_t *summary, const json_t *saving)
{
    Phrase range = phrase("%s to %s", format_time(fact_number(saving, "low_ns")).text,
                          format_time(fact_number(saving, "high_ns")).text);
    double share = share_of_saving(summary, saving);
    Phrase of_what = phrase("%s of %s",
                            (share >= 0.995  ? phrase("nearly all")
                             : share < 0.095 ? format_quantity(share, UNIT_SHARE)
                                             : format_whole_share(share))
                                .text,
                            fact_is_true(summary, "has_only_totals") ? "the time in CUDA calls"
                            : !is_of_whole_run(summary, saving)      ? "the time after start-up"
                            : fact(summary, "profiler_share")        ? "the profiled time"
                                                                     : "the run");
    if (!fact(saving, "saves_ns"))
        return phrase("at most %s, %s", format_time(amount_of(saving)).text, of_what.text);
    if (!fact_is_true(summary, "replay.has_gpu_times") &&
        fact_number(saving, "high_ns") > 2 * fact_number(saving, "low_ns"))
        return phrase("anything from %s", range.text);
    return phrase("about %s (%s), %s", format_time(amount_of(saving)).text, range.text,
                  of_what.text);
}

// ---- One remedy

static void add_calls_of(Block *block, const json_t *summary, const json_t *remedy, bool page)
{
    double count = fact_number(remedy, "count");
    char *sites =
        shown_sites(fact(remedy, "sites"), page ? SIZE_MAX : SITES_ON_SCREEN, page, false);
    Phrase merged = fact(remedy, "merges")
                        ? phrase(", %s in a row", shown_count(fact_number(remedy, "merges")).text)
                        : phrase("%s", "");
    if (fact(remedy, "cause") && id_of(remedy) == REMEDY_HOST_WORK) {
        json_t *cause =
            json_pack("{sO sO?}", "cause", fact(remedy, "cause"), "sites", fact(remedy, "sites"));
        char *place = place_of_cause(summary, cause, page);
        block_add_detail(block, "%s%s%s.", label_of_cause(summary, cause).text, *place ? ": " : "",
                         place);
        free(place);
        json_decref(cause);
    } else if (count > 1) {
        block_add_detail(block, "%s %s%s: %s.", shown_count(count).text,
                         remedy_words[id_of(remedy)].calls, merged.text, sites);
    } else if (count == 1) {
        block_add_detail(block, "One call: %s.", sites);
    }
    free(sites);
}

static void add_obstacles(Block *block, const json_t *remedy, bool page)
{
    static const char *const words[][3] = {
        {"wait", "wait", "between the launches of a step"},
        {"pageable-copy", "pageable upload", "between the launches of a step"},
        {"shape", "kernel", "whose grid changes from step to step"},
        {"address", "kernel", "whose addresses change from step to step"},
        {"sequence", "place", "where the kernels' order changes"}};
    size_t i = 0;
    const json_t *obstacle = NULL;
    json_array_foreach (fact(remedy, "obstacles"), i, obstacle) {
        size_t k = 0;
        while (k < COUNT_OF(words) && !same_text(words[k][0], fact_text(obstacle, "kind")))
            k++;
        if (k == COUNT_OF(words) || (!page && i >= SITES_ON_SCREEN))
            continue;
        char *sites =
            shown_sites(fact(obstacle, "sites"), page ? SIZE_MAX : SITES_ON_SCREEN, page, false);
        block_add_detail(block, "A capture cannot hold %s %s: %s.",
                         shown_things(fact_number(obstacle, "count"), words[k][1]).text,
                         words[k][2], sites);
        free(sites);
    }
}

static void add_condition(Block *block, const json_t *remedy)
{
    RemedyId id = id_of(remedy);
    double saves_ns = fact_number(remedy, "saves_ns");
    if (id == REMEDY_GRAPH && !fact_is_true(remedy, "has_compared_addresses") &&
        !json_array_size(fact(remedy, "obstacles")))
        block_add_detail(block, "Addresses must stay the same, which this trace does not show.");
    else if (fact_is_true(remedy, "reads_results") && !fact(remedy, "advice"))
        block_add_detail(
            block, "The host reads a result there, so that must be read later, or on the GPU.");
    else if (id == REMEDY_PRECOMPILE && fact_number(remedy, "low_ns") < 0.5 * saves_ns)
        block_add_detail(
            block,
            "A kernel that is only loaded, not compiled, then takes that time at the start.");
}

// A saved summary is anybody's file, so only cuprobe's own words and code are shown as such.
static void add_change(Block *block, const json_t *remedy, bool with_code)
{
    const char *call = fact_text_or(json_array_get(fact(remedy, "sites"), 0), "call", "");
    const Change *change =
        json_object_get(remedy, "change")
            ? change_like(id_of(remedy), fact_text(remedy, "change"), fact_text(remedy, "advice"))
            : find_change(id_of(remedy), fact_text_or(remedy, "api", ""),
                          &(Strings){(char *[]){(char *)call}, 1});
    if (change && change->advice) {
        block_add_detail(block, "%s", change->advice);
        block_trust_backticks(block);
    }
    if (!with_code || !code_of(change))
        return;
    strings_split(&block->code, code_of(change), '\n');
    free(block->code.items[--block->code.count]);
}

static void add_remedy(Document *document, const json_t *summary, const json_t *remedy,
                       bool is_first, bool page)
{
    const char *change = remedy_words[id_of(remedy)].change;
    bool is_obstructed = json_array_size(fact(remedy, "obstacles")) > 0;
    Block *block = NULL;
    if (is_obstructed)
        change = fact(remedy, "saves_ns") ? "A graph of the part that can be captured"
                                          : "A graph, if its obstacles can go,";
    block = document_add(document, BLOCK_NOTE, TONE_ADVICE, "%s would save %s.", change,
                         shown_saving(summary, remedy).text);
    if (!is_obstructed || page)
        add_calls_of(block, summary, remedy, page);
    add_obstacles(block, remedy, page);
    add_condition(block, remedy);
    add_change(block, remedy, is_first || page);
}

// ---- All of them

static bool is_worth_a_change(const json_t *summary, const json_t *remedy)
{
    return id_of(remedy) < REMEDY_COUNT &&
           (id_of(remedy) != REMEDY_DRIVER_API ||
            (share_of_saving(summary, remedy) >= WORTH_THE_DRIVER_API &&
             same_text(fact_text(remedy, "api"), "runtime")));
}

const json_t *first_advice(const json_t *summary)
{
    size_t i = 0;
    const json_t *remedy = NULL;
    json_array_foreach (fact(summary, "remedies"), i, remedy)
        if (is_worth_a_change(summary, remedy))
            return remedy;
    return NULL;
}

static void add_conclusion(Text *text, const json_t *summary, size_t changes, size_t shown)
{
    const char *limit = fact_text(summary, "limited_by");
    size_t predicted = 0;
    size_t in_steps = 0;
    size_t i = 0;
    const json_t *remedy = NULL;
    json_array_foreach (fact(summary, "remedies"), i, remedy) {
        predicted += counts_as_overhead(remedy) && is_worth_a_change(summary, remedy);
        in_steps += is_worth_a_change(summary, remedy) &&
                    !(fact_number(remedy, "start_up_ns") > MOSTLY * amount_of(remedy));
    }
    if (changes > shown)
        text_printf(text, " The HTML and JSON forms have %s.",
                    shown_things((double)(changes - shown), "smaller change").text);
    if (changes > 1 && predicted == changes && !fact(summary, "workers"))
        text_printf(text, " Savings do not add up: all together would save %s.",
                    shown_saving(summary, fact(summary, "all_remedies")).text);
    else if (changes > 1)
        text_add(text, " Savings do not add up.");
    else if (changes == 0 && limit && !same_text(limit, "start-up") &&
             !(fact_number(summary, "limit.unexplained_wait_ns") > 0) && fact(summary, "replay") &&
             !fact_is_true(summary, "replay.is_withheld"))
        text_printf(text, " None of the changes that cuprobe knows would save 3%%%s.",
                    same_text(limit, "gpu") ? ": look at the kernels, as with Nsight Compute" : "");
    if (changes > 0 && in_steps == 0 && same_text(limit, "gpu"))
        text_add(text,
                 " For the time after start-up, look at the kernels, as with Nsight Compute.");
}

static void add_driver_api(Text *text, const json_t *summary, const json_t *remedy)
{
    double share = share_of_saving(summary, remedy);
    if (id_of(remedy) == REMEDY_DRIVER_API && !is_worth_a_change(summary, remedy) &&
        fact_number(remedy, "count") > 0 && (!is_python_api(summary) || share >= WORTH_A_MENTION))
        text_printf(text, " The driver API in place of the runtime would save %s.",
                    share < 0.0005 ? "nothing" : shown_saving(summary, remedy).text);
}

void add_remedies_of_trace(Document *document, const json_t *summary, bool page)
{
    Text text = {0};
    size_t changes = 0;
    size_t shown = 0;
    size_t i = 0;
    const json_t *remedy = NULL;
    json_array_foreach (fact(summary, "remedies"), i, remedy)
        if (is_worth_a_change(summary, remedy) && (changes++ < REMEDIES_ON_SCREEN || page))
            add_remedy(document, summary, remedy, shown++ == 0, page);
    add_conclusion(&text, summary, changes, shown);
    json_array_foreach (fact(summary, "remedies"), i, remedy)
        add_driver_api(&text, summary, remedy);
    if (text.length)
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", text.data + 1);
    text_free(&text);
}

void add_replay_warning(Document *document, const json_t *summary)
{
    double error = fact_number(summary, "replay.error");
    bool has_gpu_times = fact_is_true(summary, "replay.has_gpu_times");
    if (!fact_is_false(summary, "replay.is_faithful") || (!has_gpu_times && !(error > 0)) ||
        (fact(summary, "phases") && !fact(summary, "limited_by")))
        return;
    document_add(
        document, BLOCK_NOTE, TONE_WARNING,
        "Replayed unchanged, the program takes %s %s than it did, so %s. %s",
        format_quantity(fabs(error), UNIT_SHARE).text, error > 0 ? "longer" : "less time",
        fact_is_true(summary, "replay.is_withheld") ? "no saving is predicted"
                                                    : "the savings' ranges are wider by that much",
        !has_gpu_times ? "The floor may be that of a slower machine."
        : fact_is_true(summary, "gpu.sampled")
            ? "Its kernels may take other times than in the samples: `--gpu-times all` takes every "
              "one."
            : "It may wait for something that is not recorded, such as another process or GPU.");
}

void add_prediction_elsewhere(Document *document, const json_t *summary)
{
    const json_t *there = fact(summary, "as");
    double steady_ns = fact_number(summary, "limit.steady_ns");
    Strings kept = {0};
    if (there && !fact(there, "steady_ns"))
        document_add(document, BLOCK_NOTE, TONE_PLAIN,
                     "Its time with the costs of %s is not predicted, since the replay does not "
                     "agree with the recorded times.",
                     fact_text_or(there, "file", "another machine"));
    if (!fact(there, "steady_ns"))
        return;
    bool is_all = steady_ns >= 0.99 * fact_number(summary, "wall_ns");
    Block *block = document_add(
        document, BLOCK_NOTE, TONE_PLAIN,
        "With the costs of %s, %s is predicted to take %s in place of %s, or %s times as long%s.",
        fact_text_or(there, "file", "another machine"), is_all ? "it" : "the part after start-up",
        format_time(fact_number(there, "steady_ns")).text, format_time(steady_ns).text,
        format_digits(fact_number(there, "steady_ns") / steady_ns).text,
        is_all
            ? ""
            : phrase("; the whole run %s", format_time(fact_number(there, "wall_ns")).text).text);
    Text text = {0};
    text_add(&text, "Kernels and your own code keep their times.");
    if (fact_is_true(there, "launches_block"))
        text_add(&text, " There, every launch waits for its kernel.");
    if (fact_number(there, "batch") > 1)
        text_printf(&text, " There, the driver gathers %s launches before it submits them.",
                    shown_count(fact_number(there, "batch")).text);
    strings_from_json(&kept, fact(there, "kept_calls"));
    char *names = strings_join(&kept, ", ");
    if (kept.count)
        text_printf(&text, " These keep their cost, as one of the two floors lacks it: %s.", names);
    block_add_detail(block, "%s", text.data);
    free(names);
    strings_free(&kept);
    text_free(&text);
}
