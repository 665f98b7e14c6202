#include "analysis/findings.h"

#include "result/file.h"
#include "result/headline.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ADVICE = 3 };

const char *const severity_names[2] = {"warning", "advice"};

bool was_run(const Result *result, const char *id)
{
    return result_find(result, id) || json_object_get(result->filtered_out, id);
}

double cite(Finding *finding, const char *id)
{
    finding->lacks_figures = finding->lacks_figures || !was_run(finding->result, id);
    return cite_optional(finding, id);
}

double cite_optional(Finding *finding, const char *id)
{
    if (result_ok(finding->result, id))
        strings_add_once(&finding->evidence, id);
    return result_median(finding->result, id);
}

bool say(Finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&finding->summary, format, arguments);
    va_end(arguments);
    // It quotes facts from a file, and not every format takes it through a document.
    char *said = text_take(&finding->summary);
    char *clean = printable(said);
    text_add(&finding->summary, clean);
    free(clean);
    free(said);
    return true;
}

const Result *find_recording(const Result *result, const Results *references)
{
    for (size_t i = 0; i < references->count; i++)
        if (is_recording_for(&references->items[i], result))
            return &references->items[i];
    return NULL;
}

// Large pageable copies, compiles and module loads say more about the CPU than about CUDA's set-up.
bool tells_normality(const char *id)
{
    const Headline *headline = find_headline(id);
    return headline && same_text(headline->id, id) && !id_matches(id, "module") &&
           !(headline->kind == HEADLINE_BANDWIDTH && id_is(id, "memory", "pageable"));
}

static void finding_free(Finding *finding)
{
    text_free(&finding->summary);
    strings_free(&finding->evidence);
}

static void apply_rules(Findings *findings, const Rule *rule, const Result *result,
                        const Result *other)
{
    for (; rule->id; rule++) {
        Finding finding = {rule, rule->severity, .gain = 1, .result = result, .other = other};
        bool applies = rule->applies(&finding);
        bool lacks_probes = rule->needs && finding.lacks_figures;
        if (!applies) {
            finding_free(&finding);
            if (lacks_probes && !finding.ruled_out)
                *LIST_ADD(&findings->unchecked) = rule;
            continue;
        }
        if (lacks_probes)
            say(&finding, " `cuprobe run %s` measures what that costs.", rule->needs);
        *LIST_ADD(&findings->found) = finding;
    }
}

static bool comes_before(const Finding *a, const Finding *b)
{
    return a->severity != b->severity ? a->severity < b->severity
                                      : a->severity == SEVERITY_ADVICE && a->gain > b->gain;
}

// By insertion, so that warnings keep the order of their table.
static void rank(Findings *findings)
{
    Finding *items = findings->found.items;
    size_t advice = 0;
    for (size_t i = 0; i < findings->found.count; i++) {
        Finding moving = items[i];
        size_t at = i;
        for (; at > 0 && comes_before(&moving, &items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = moving;
        advice += moving.severity == SEVERITY_ADVICE;
    }
    for (; advice > MOST_ADVICE; advice--)
        finding_free(&items[--findings->found.count]);
}

void examine_result(Findings *findings, const Result *result, const Results *references)
{
    if (result_is_published(result) || !fact(result->environment, "gpu"))
        return;
    apply_rules(findings, machine_rules, result, find_recording(result, references));
    apply_rules(findings, usage_rules, result, NULL);
    rank(findings);
}

void examine_comparison(Findings *findings, const Result *first, const Result *other)
{
    apply_rules(findings, comparison_rules, other, first);
}

void examine_for_warnings(Findings *findings, const Result *result, const char *name)
{
    Findings own = {0};
    examine_result(&own, result, &(Results){0});
    for (size_t i = 0; i < own.found.count && own.found.items[i].severity == SEVERITY_WARNING;
         i++) {
        Finding *kept = LIST_ADD(&findings->found);
        *kept = own.found.items[i];
        kept->summary = (Text){0};
        say(kept, "%s: %s", name, own.found.items[i].summary.data);
        own.found.items[i].evidence = (Strings){0};
    }
    findings_free(&own);
}

void findings_to_json(json_t *object, const Findings *findings)
{
    json_t *found = json_array();
    json_t *unchecked = json_array();
    for (size_t i = 0; i < findings->found.count; i++) {
        const Finding *finding = &findings->found.items[i];
        json_array_append_new(found,
                              json_pack("{ss ss so so ss ss}", "id", finding->rule->id, "severity",
                                        severity_names[finding->severity], "summary",
                                        json_text(finding->summary.data), "evidence",
                                        json_texts(&finding->evidence), "cause",
                                        finding->rule->cause, "remedy", finding->rule->remedy));
    }
    for (size_t i = 0; i < findings->unchecked.count; i++) {
        const Rule *rule = findings->unchecked.items[i];
        Phrase command = phrase("cuprobe run %s", rule->needs);
        json_array_append_new(unchecked,
                              json_pack("{ss ss}", "id", rule->id, "command", command.text));
    }
    fact_set(object, "findings", found);
    fact_set(object, "unchecked", unchecked);
}

void findings_free(Findings *findings)
{
    for (size_t i = 0; i < findings->found.count; i++)
        finding_free(&findings->found.items[i]);
    free(findings->found.items);
    free((void *)findings->unchecked.items);
    *findings = (Findings){0};
}
