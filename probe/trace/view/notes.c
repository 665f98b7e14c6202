// A report's warnings, and its closing words on how the figures were taken.
#include "trace/view/parts.h"

#include <math.h>

enum { NOTES_ON_SCREEN = 3 };

static void add_settings(Document *document, const json_t *summary)
{
    for (const CudaVariable *variable = cuda_variables; variable->name; variable++) {
        const char *value = fact_text(fact(summary, "variables"), variable->name);
        if (value && variable->effect && glob_matches(variable->slow_value, value))
            document_add(document, BLOCK_NOTE, TONE_WARNING,
                         "The program runs with %s=%s, which %s. The floor is without it.",
                         variable->name, value, variable->effect);
    }
}

static void add_stall(Document *document, const json_t *stall, const char *site)
{
    double count = fact_number(stall, "count");
    Phrase times = count > 1 ? phrase("%s times, last", shown_count(count).text) : phrase("once,");
    document_add(document, BLOCK_NOTE, TONE_WARNING,
                 "Stalled for %s in mid-run (%s): %s %s at %s, from %s.",
                 format_time(fact_number(stall, "total_ns")).text,
                 fact_text_or(stall, "cause", "unknown"), fact_text_or(stall, "call", "a call"),
                 times.text, format_time(fact_number(stall, "last_at_ns")).text, site);
}

static void add_failure(Document *document, const json_t *failure, const char *site)
{
    double count = fact_number(failure, "count");
    document_add(document, BLOCK_NOTE, TONE_WARNING, "%s failed %s with %s%s (%s), from %s.",
                 fact_text_or(failure, "call", "A call"),
                 count > 1 ? phrase("%s times", shown_count(count).text).text : "once",
                 fact(failure, "error") ? "CUDA_ERROR_" : "",
                 fact_text_or(failure, "error", "an error"), fact_shown(failure, "status").text,
                 site);
}

static void add_notes_of(Document *document, const json_t *summary, const char *list, bool page,
                         void (*add)(Document *, const json_t *, const char *))
{
    size_t count = json_array_size(fact(summary, list));
    for (size_t i = 0; i < count && (page || i < NOTES_ON_SCREEN); i++) {
        char *site = shown_site(json_array_get(fact(summary, list), i), page);
        add(document, json_array_get(fact(summary, list), i), site);
        free(site);
    }
    if (!page && count > NOTES_ON_SCREEN)
        block_add_detail(&document->blocks.items[document->blocks.count - 1],
                         "The HTML and JSON forms have %zu more.", count - NOTES_ON_SCREEN);
}

static void add_unexplained_wait(Document *document, const json_t *summary, bool page)
{
    const json_t *call = fact(summary, "limit.unexplained_call");
    double ns = fact_number(summary, "limit.unexplained_wait_ns");
    if (!(ns > 0))
        return;
    char *site = shown_site(call, page);
    Block *block = document_add(document, BLOCK_NOTE, TONE_WARNING,
                                "It waited about %s longer than its kernels and copies took.",
                                format_time(ns).text);
    if (call)
        block_add_detail(block, "The longest such wait is %s%s%s.",
                         fact_text_or(call, "call", "a call"), fact(call, "file") ? " at " : "",
                         fact(call, "file") ? site : "");
    if (fact(summary, "profiler_share"))
        block_add_detail(block, "That work was queued before the profile began, or is another "
                                "process's. Wait for the GPU before you start the profiler.");
    else
        block_add_detail(block, "Another process may be using the GPU: nvidia-smi lists them.");
    free(site);
}

static void add_doubt(Document *document, const json_t *summary)
{
    size_t i = 0;
    const json_t *phase = NULL;
    json_array_foreach (fact(summary, "phases"), i, phase) {
        if (!starts_with(fact_text_or(phase, "withheld", ""), "gpu-times"))
            continue;
        document_add(document, BLOCK_NOTE, TONE_WARNING,
                     "For %s of the run, the sampled kernel times are too %s for the waits, so "
                     "that part is not explained. `--gpu-times all` times every kernel.",
                     format_time(fact_number(phase, "ns")).text,
                     ends_with(fact_text(phase, "withheld"), "long") ? "long" : "short");
        return;
    }
}

static bool has_large_stall(const json_t *summary)
{
    return !fact(summary, "phases") ||
           fact_number(json_array_get(fact(summary, "stalls"), 0), "total_ns") >
               0.03 * fact_number(summary, "limit.steady_ns");
}

void add_warnings(Document *document, const json_t *summary, bool page)
{
    Strings problems = {0};
    strings_from_json(&problems, fact(summary, "problems"));
    for (size_t i = 0; i < problems.count; i++)
        document_add(document, BLOCK_NOTE, TONE_WARNING, "%s", problems.items[i]);
    strings_free(&problems);
    add_unexplained_wait(document, summary, page);
    add_doubt(document, summary);
    add_replay_warning(document, summary);
    add_settings(document, summary);
    add_notes_of(document, summary, "failures", page, add_failure);
    if (has_large_stall(summary))
        add_notes_of(document, summary, "stalls", page, add_stall);
}

void add_small_stalls(Document *page, const json_t *summary)
{
    if (!has_large_stall(summary))
        add_notes_of(page, summary, "stalls", true, add_stall);
}

// ---- How the figures were taken

static void add_floor_origin(Text *text, const json_t *floor)
{
    const char *kind = fact_text(floor, "kind");
    if (fact(floor, "reason"))
        text_printf(text, " The floor was not measured: %s", fact_text_or(floor, "reason", ""));
    if (same_text(kind, "measured"))
        text_add(text, " The floor was measured on its GPU after it had ended.");
    else if (same_text(kind, "recording"))
        text_printf(text, " The floor shown is the recording %s, from another host.",
                    fact_text_or(floor, "file", "?"));
    else if (same_text(kind, "file"))
        text_printf(text, " The floor is that of %s.", fact_text_or(floor, "file", "a file"));
}

static void add_method_of_savings(Text *text, const json_t *summary)
{
    if (fact(summary, "profiler_share"))
        text_printf(text,
                    " The host's times include the profiler, which can be up to %s of them%s.",
                    format_whole_share(fact_number(summary, "profiler_share")).text,
                    fact(summary, "replay") ? "; the low end of each range allows for that" : "");
    if (fact_is_true(summary, "replay.is_faithful") && fact(summary, "replay.error") &&
        fact_is_true(summary, "replay.has_gpu_times"))
        text_printf(text,
                    " Savings are predicted by a replay, which unchanged is within %.1f%% of the "
                    "recorded time.",
                    ceil(1000 * fabs(fact_number(summary, "replay.error")) + 0.01) / 10);
    else if (fact_is_false(summary, "replay.has_gpu_times"))
        text_add(
            text,
            " Without GPU times, the savings' ranges span all that the kernels may have taken.");
}

void add_closing(Document *document, const json_t *summary)
{
    Text text = {0};
    Strings notes = {0};
    if (fact_is_true(summary, "run.is_running"))
        text_add(&text, fact(summary, "run.pid") ? " The program runs on, on standby."
                                                 : " The program runs on, untraced.");
    else if (fact(summary, "run.pid"))
        text_add(&text, " The program ended during the recording.");
    Phrase overhead = format_time(fact_number(summary, "overhead.ns"));
    bool is_own = !fact(summary, "profiler_share");
    if (is_own && fact(summary, "overhead.share"))
        text_printf(&text, " Tracing added about %s in all, and %s after start-up.", overhead.text,
                    format_quantity(fact_number(summary, "overhead.share"), UNIT_SHARE).text);
    else if (is_own && fact(summary, "overhead.ns"))
        text_printf(&text, " Tracing took about %s of the host's time.", overhead.text);
    if (fact_number(summary, "untimed_launches") > 0)
        text_printf(&text,
                    " %s launches were counted, and their times estimated from the timed ones.",
                    shown_count(fact_number(summary, "untimed_launches")).text);
    add_method_of_savings(&text, summary);
    add_floor_origin(&text, fact(summary, "floor"));
    if (json_array_size(fact(summary, "calls")) || fact(summary, "file"))
        strings_from_json(&notes, fact(summary, "notes"));
    for (size_t i = 0; i < notes.count; i++)
        text_printf(&text, " %s", notes.items[i]);
    if (fact(summary, "floor.reason") ||
        (!is_own && same_text(fact_text(summary, "floor.kind"), "recording")))
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "%s `--floor` takes a result of `cuprobe run all`.", text.data + 1);
    else if (text.length > 0)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET, "%s", text.data + 1);
    strings_free(&notes);
    text_free(&text);
}
