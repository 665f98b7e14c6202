// The step of the leading loop, and the other phases of all processes.
#include "trace/view/parts.h"

#include <math.h>

enum { PHASES_ON_SCREEN = 5 };
// A phase with less of the leading one's time is left off the screen.
#define LEAST_SHOWN_SHARE 0.1

// "37 launches" and the like: those of a usual step, or those by which the busiest has more.
static char *listed_counts(const json_t *summary, const json_t *phase, bool of_busiest)
{
    static const char *const nouns[][2] = {{"launches", "launch"},
                                           {"copies", "copy"},
                                           {"waits", "wait"},
                                           {"allocations", "allocation"}};
    const json_t *step = fact(json_array_get(fact(summary, "threads"), 0), "step");
    Strings counts = {0};
    for (size_t i = 0; i < COUNT_OF(nouns); i++) {
        const json_t *counted = fact(fact(phase, "per_step"), nouns[i][0]);
        double usual = counted ? fact_number(counted, "usual") : fact_number(step, nouns[i][0]);
        double count = of_busiest ? fact_number(counted, "count") : usual;
        if (count > (of_busiest ? usual : 0))
            strings_take(&counts,
                         format_string("%s %s", shown_count(count).text, nouns[i][count == 1]));
    }
    char *joined = strings_join(&counts, ", ");
    strings_free(&counts);
    return joined;
}

// A server's step holds the wait for its request, and the time of the request is the news.
static void add_step_time(Text *out, const json_t *phase)
{
    double usual_ns =
        fact_number(phase, fact(phase, "usual_step_ns") ? "usual_step_ns" : "step_ns");
    double active_ns = fact_number(phase, "active_step_ns");
    text_printf(out, "A usual step takes %s", format_time(usual_ns).text);
    if (active_ns < 0.7 * usual_ns && active_ns > 0)
        text_printf(out, ", %s of it from its first call to its last,",
                    format_time(active_ns).text);
}

void add_step(Document *document, const json_t *summary)
{
    json_t *phase = leading_phase(summary);
    char *usual = listed_counts(summary, phase, false);
    char *busiest = listed_counts(summary, phase, true);
    char *pauses = shown_pauses(summary, phase);
    Text text = {0};
    if (fact(phase, "steps")) {
        if (!fact(summary, "phases"))
            text_printf(&text, "One step repeats %s times. ",
                        shown_count(fact_number(phase, "steps")).text);
        add_step_time(&text, phase);
        text_printf(&text, "%s%s%s%s.", *usual ? " and has " : "", usual,
                    *busiest ? ". Some have " : "", busiest);
        if (fact_number(phase, "threads") > 1)
            text_printf(&text,
                        " %s threads run it side by side: the times are those of one thread, and "
                        "the counts are of all together.",
                        shown_count(fact_number(phase, "threads")).text);
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN, "%s%s%s", text.data, pauses ? " " : "",
                     pauses ? pauses : "");
    } else if (!same_text(fact_text(phase, "kind"), "start-up")) {
        document_add(document, BLOCK_PARAGRAPH, TONE_PLAIN,
                     "No step was found that repeats. `--step` can name a range or a line as one.");
    }
    text_free(&text);
    free(usual);
    free(busiest);
    free(pauses);
    json_decref(phase);
}

static bool is_shown(const json_t *phase, const json_t *lead, bool page)
{
    bool is_work =
        !fact_is_true(phase, "is_exit") && !same_text(fact_text(phase, "kind"), "start-up");
    return page ||
           (is_work && fact_number(phase, "ns") >= LEAST_SHOWN_SHARE * fact_number(lead, "ns"));
}

static void add_phase_row(Table *table, const json_t *summary, const json_t *phase,
                          bool has_processes)
{
    const json_t *cause = json_array_get(fact(phase, "idle"), 0);
    double idle_share = fact_number(phase, "gpu_idle_share");
    char *site = fact(phase, "site") ? shown_site(fact(phase, "site"), false) : NULL;
    table_add_row(table, TONE_PLAIN);
    table_add(table, "%s%s%s%s",
              has_processes ? phrase("process %s: ", fact_shown(phase, "pid").text).text : "",
              fact_is_true(phase, "is_exit") ? "exit" : fact_text_or(phase, "kind", "?"),
              site ? " at " : "", site ? site : "");
    table_add(table, "%s", format_time(fact_number(phase, "ns")).text);
    table_add(table, "%s",
              fact(phase, "steps")
                  ? phrase("%s of %s", shown_count(fact_number(phase, "steps")).text,
                           format_time(fact_number(phase, "step_ns")).text)
                        .text
                  : "");
    table_add(table, "%s", isnan(idle_share) ? "-" : format_whole_share(idle_share).text);
    table_add(table, "%s",
              cause && idle_share >= LEAST_SHOWN_SHARE ? label_of_cause(summary, cause).text : "");
    free(site);
}

void add_phase_table(Document *document, const json_t *summary, bool page)
{
    const json_t *phases = fact(summary, "phases");
    json_t *lead = leading_phase(summary);
    json_t *shown = json_array();
    bool has_processes = false;
    size_t i = 0;
    json_t *phase = NULL;
    json_array_foreach (phases, i, phase) {
        if (!is_shown(phase, lead, page))
            continue;
        json_array_append(shown, phase);
        has_processes = has_processes || !json_equal(fact(phase, "pid"), fact(lead, "pid"));
    }
    size_t count = json_array_size(shown);
    Table *table =
        count > 1 ? document_add_table(document, "lrrrl", "Phase|Time|Steps|GPU idle|Largest cause")
                  : NULL;
    for (i = 0; table && i < count && (page || i < PHASES_ON_SCREEN); i++)
        add_phase_row(table, summary, json_array_get(shown, i), has_processes);
    if (table && i < count) {
        table_add_row(table, TONE_QUIET);
        table_add(table, "and %zu more", count - i);
    }
    json_decref(shown);
    json_decref(lead);
}
