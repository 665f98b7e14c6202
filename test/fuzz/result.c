// The reader of result files, through each command's view to every format.
#include "fuzz.h"

#include "analysis/pool.h"
#include "report/format.h"
#include "result/anonymous.h"
#include "result/file.h"
#include "view/views.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Results results; // the input, and a slower twin of it
    Strings files;
    bool spells_nan; // whether the input itself has the words that a stray number is printed as
} Subject;

static const Results *references(void)
{
    static Results loaded;
    Error error;
    if (loaded.count > 0)
        return &loaded;
    REQUIRE(load_references(&loaded, NULL, &error));
    for (size_t i = 0; i < loaded.count; i++) {
        Result described = loaded.items[i];
        REQUIRE(result_load(&loaded.items[i], described.label, &error));
        result_free(&described);
    }
    return &loaded;
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
        if ((at == text || !isalpha((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen(word)]))
            return fprintf(stderr, "In the output: %.160s\n", at - MIN(at - text, 100)) > 0;
    return false;
}

static void check_characters(const Text *out, bool ascii)
{
    REQUIRE(strlen(text_string(out)) == out->length);
    for (const char *at = text_string(out); *at;) {
        const char *start = at;
        uint32_t c = next_code_point(&at);
        REQUIRE(c >= ' ' || c == '\n');
        REQUIRE(c < 0x7F || (c > 0x9F && c != 0x202E && !ascii));
        REQUIRE(c != 0xFFFD || starts_with(start, "\xEF\xBF\xBD"));
    }
}

static void check_json(const Text *out)
{
    json_t *root = json_loadb(text_string(out), out->length, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(root);
    if (same_text(fact_text(root, "format"), RESULT_FORMAT)) {
        Result again;
        Error error;
        REQUIRE(result_parse(&again, out->data, out->length, "the output", &error));
        REQUIRE(again.measurements.count == json_array_size(fact(root, "measurements")));
        result_free(&again);
    }
    json_decref(root);
}

static void check_csv(const Text *out, size_t columns)
{
    bool quoted = false;
    size_t cells = 1;
    for (const char *at = text_string(out); *at; at++) {
        quoted = quoted != (*at == '"');
        cells += *at == ',' && !quoted;
        if (*at == '\n') {
            REQUIRE(cells == columns && !quoted);
            cells = 1;
        }
    }
}

static void check_format(const Subject *subject, const Report *report, const Format *format,
                         Terminal terminal)
{
    Text out = {0};
    format->write(&out, report, &terminal);
    const char *text = text_string(&out);
    bool is_json = format->extensions[0] && ends_with(format->extensions[0], ".json");
    check_characters(&out, terminal.ascii);
    REQUIRE(subject->spells_nan || (!has_word(text, "nan") && !has_word(text, "inf")));
    if (is_json && out.length > 0)
        check_json(&out);
    if (same_text(format->name, "csv"))
        check_csv(&out, report->rows.header.count);
    if (same_text(format->name, "html") || same_text(format->name, "junit"))
        REQUIRE(!strstr(text, "<script"));
    text_free(&out);
}

// Frees the report.
static void check_formats(const Subject *subject, Report *report)
{
    for (const Format *const *format = formats; *format; format++)
        if (report->results || !((*format)->needs & HAS_RESULTS))
            check_format(subject, report, *format, (Terminal){.columns = 120});
    check_format(subject, report, format_named("text"), (Terminal){40, false, true, true});
    report_free(report);
}

void check_report(Report *report)
{
    check_formats(&(Subject){.spells_nan = true}, report);
}

static void try_show(const Subject *subject, const Result *result)
{
    Report report = {0};
    view_result(&report, result, references(), true);
    fit_to_terminal(&report, &(Terminal){.columns = 80, .is_live = true});
    check_formats(subject, &report);
}

static void try_compare(const Subject *subject)
{
    Report report = {0};
    view_comparison(&report, &subject->results, &subject->files, false);
    check_formats(subject, &report);
}

static void try_check(const Subject *subject)
{
    static char pattern[] = "launch";
    const Result *pair = subject->results.items;
    Limit budget = {LIMIT_BUDGET, pattern, 5000};
    Gate gate = {0};
    Report report = {0};
    judge(&gate, &pair[0], &pair[1], &(Limits){&budget, 1, false});
    Result decided;
    result_select(&decided, &pair[1], &(Strings){0});
    judge_again(&gate, &pair[0], &decided, &pair[1], &(Limits){&budget, 1, false});
    close_gate(&gate);
    result_free(&decided);
    view_check(&report, &gate, &pair[0], &pair[1], references());
    check_formats(subject, &report);
    gate_free(&gate);
}

static void try_pool(const Subject *subject)
{
    Result pooled = {0};
    Error error;
    if (pool_results(&pooled, &subject->results, &subject->files, &error)) {
        make_anonymous(&pooled);
        try_show(subject, &pooled);
    }
    result_free(&pooled);
}

static void try_fleet(const Subject *subject)
{
    Fleet fleet = {0};
    Report report = {0};
    for (size_t i = 0; i <= LEAST_GROUP; i++) {
        const Result *result = &subject->results.items[i == LEAST_GROUP];
        fact_set(result->environment, "gpu.uuid", json_string(phrase("GPU-%zu", i).text));
        fleet_add(&fleet, result, phrase("%zu.json", i).text);
    }
    fleet_judge(&fleet);
    view_fleet(&report, &fleet);
    check_formats(subject, &report);
    fleet_free(&fleet);
}

// Another run on such a machine, in which every other figure is three times as slow or failed.
static void make_twin(Result *twin, const Result *result)
{
    result_select(twin, result, &(Strings){0});
    fact_set(twin->environment, "driver.version", json_string("999.1"));
    fact_set(twin->environment, "gpu.uuid", json_string("GPU-twin"));
    for (size_t i = 0; i < twin->measurements.count; i += 2) {
        Measurement *slower = &twin->measurements.items[i];
        Estimate was = slower->figure;
        if (i % 8 == 6 || was.median > 1e17 || was.high > 1e17) {
            slower->status = STATUS_FAILED;
            continue;
        }
        slower->figure = (Estimate){3 * was.median, 3 * was.low, 3 * was.high};
        for (size_t k = 0; k < slower->processes.count; k++)
            slower->processes.items[k] *= slower->processes.items[k] < 1e17 ? 3 : 1;
    }
}

static bool spells_nan(const Result *result)
{
    Text text = {0};
    json_t *json = result_to_json(result);
    json_print(&text, json);
    bool spells = strstr(text.data, "nan") || strstr(text.data, "inf");
    json_decref(json);
    text_free(&text);
    return spells;
}

static bool run_result(const Text *input)
{
    Result pair[2];
    Error error = {""};
    if (!result_parse(&pair[0], input->data, input->length, "a.json", &error)) {
        REQUIRE(starts_with(error.message, "a.json: ") && pair[0].measurements.count == 0);
        return false;
    }
    make_twin(&pair[1], &pair[0]);
    Subject subject = {{pair, 2}, {0}, spells_nan(&pair[0])};
    strings_split(&subject.files, "a.json b.json", ' ');
    try_show(&subject, &pair[0]);
    try_compare(&subject);
    try_check(&subject);
    try_pool(&subject);
    try_fleet(&subject);
    strings_free(&subject.files);
    result_free(&pair[0]);
    result_free(&pair[1]);
    return true;
}

static void add_slice(Strings *seeds, const Result *reference, const char *words)
{
    Strings patterns = {0};
    Result slice;
    strings_split(&patterns, words, ' ');
    result_select(&slice, reference, &patterns);
    json_t *json = result_to_json(&slice);
    // As a user's own file, which is set beside the recordings.
    if (!result_is_published(reference))
        json_object_del(json, "origin");
    if (slice.measurements.count > 0)
        strings_take(seeds, json_dumps(json, JSON_COMPACT | (size_t)JSON_REAL_PRECISION(12)));
    json_decref(json);
    result_free(&slice);
    strings_free(&patterns);
}

// Slices of the built-in results, each small and each with a summary or a chart of its own.
static void add_result_seeds(Strings *seeds)
{
    static const char *const slices[] = {"overview",
                                         "launch.issue/api=driver/ launch.issue/api=runtime/",
                                         "context module",
                                         "submit",
                                         "wait method",
                                         "graph/api=driver",
                                         "copy.h2d/api=driver/bytes=*/memory=pinned/",
                                         "copy.d2d/by=kernel memory",
                                         "workload.pipeline/way=cpu workload.pipeline/way=plain",
                                         "workload.gather alloc/api=driver",
                                         "busy/api=driver query/api=driver",
                                         "managed/api=driver peer stream/api=driver",
                                         "loop"};
    for (size_t r = 0; r < references()->count; r++) {
        const Result *reference = &references()->items[r];
        if (result_is_published(reference))
            add_slice(seeds, reference, "all");
        for (size_t i = 0; i < COUNT_OF(slices) && same_text(reference->label, "h100"); i++)
            add_slice(seeds, reference, slices[i]);
    }
}

const FuzzTarget result_target = {"result", run_result, add_result_seeds};
