// What is wrong with a machine, or could be better, and what to do about it.
#ifndef CUPROBE_ANALYSIS_FINDINGS_H
#define CUPROBE_ANALYSIS_FINDINGS_H

#include "result/result.h"

typedef enum { SEVERITY_WARNING, SEVERITY_ADVICE } Severity;
extern const char *const severity_names[2];

typedef struct Rule Rule;

typedef struct {
    const Rule *rule;
    Severity severity;
    Text summary;       // what was seen, with the figures
    Strings evidence;   // the ids of those figures
    double gain;        // the factor that the remedy was measured to bring; advice is ranked by it
    bool ruled_out;     // by what is known already, so that no further probe is worth running
    bool lacks_figures; // the rule read one that the run did not include
    const Result *result;
    const Result *other; // the earlier of a comparison, else a recording of the same GPU or NULL
} Finding;

struct Rule {
    const char *id; // scripts rely on it
    Severity severity;
    // A pure function of the finding's results, which fills in the rest if it is true.
    bool (*applies)(Finding *finding);
    const char *needs; // the probe to run for its figures; or NULL
    const char *cause;
    const char *remedy;
};

// Each table ends with a rule without an id.
extern const Rule machine_rules[], usage_rules[], comparison_rules[];

typedef struct {
    LIST(Finding) found;          // warnings, then the few best pieces of advice
    LIST(const Rule *) unchecked; // for want of their probes
} Findings;

// The built-in recording of the same GPU model on the same platform; NULL if there is none.
const Result *find_recording(const Result *result, const Results *references);
// Whether a figure is one by which a machine is called normal beside a recording.
bool tells_normality(const char *id);

// The results must outlive the findings.
void examine_result(Findings *findings, const Result *result, const Results *references);
void examine_comparison(Findings *findings, const Result *first, const Result *other);
// Adds only the warnings about one of several results, each starting with its name.
void examine_for_warnings(Findings *findings, const Result *result, const char *name);
// Adds "findings" and "unchecked" to an object.
void findings_to_json(json_t *object, const Findings *findings);
void findings_free(Findings *findings);

// For rules. The figure of an id, which so becomes evidence; NaN if there is none.
double cite(Finding *finding, const char *id);
// The same for a figure that the rule can do without.
double cite_optional(Finding *finding, const char *id);
// Whether the run included a case, even if it was skipped or --filter now hides it.
bool was_run(const Result *result, const char *id);
// For rules. Adds to the summary, and is true.
bool say(Finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
