// What a run measured, on which machine. A result owns all that it points to.
#ifndef CUPROBE_RESULT_RESULT_H
#define CUPROBE_RESULT_RESULT_H

#include "base/facts.h"
#include "base/list.h"
#include "base/units.h"
#include "result/match.h"

// A figure and its 95% interval. NaN is unknown: one process gives no interval.
typedef struct {
    double median, low, high;
} Estimate;

typedef enum { STATUS_OK, STATUS_SKIPPED, STATUS_FAILED } Status;
extern const char *const status_names[3];
extern const char *const unit_names[4];

typedef enum { Q_MIN, Q_25, Q_50, Q_75, Q_90, Q_99, Q_MAX, QUANTILE_COUNT } Quantile;
extern const char *const quantile_names[QUANTILE_COUNT];

typedef struct {
    char *id;
    Status status;
    char *reason; // why it was skipped or failed
    Unit unit;    // only times are better lower, and gated
    Estimate figure;
    bool is_bound;                    // published only as "more than" this
    Numbers processes;                // each worker's median, NaN where it gave none
    double quantiles[QUANTILE_COUNT]; // of single operations; NaN where left out
    Numbers series;
    Numbers runs;  // in a pooled result, the median of each run
    Numbers tails; // each worker's p99, where the figure has one
    // How quick the CPU was meanwhile: the yardstick's time beside each of `processes` and of
    // `runs`. Empty or NaN where it is unknown. Only times of the same version compare.
    Numbers yardsticks, run_yardsticks;
    char *yardstick_version;

} Measurement;

// `of` minus `against`, paired within rounds. A case against itself gives the noise floor.
typedef struct {
    char *of;
    char *against;
    Estimate figure;
    Numbers processes;
} Difference;

typedef struct {
    char *label;
    char *created;
    char *tool_version;
    bool complete;
    Strings problems; // why it is not complete
    json_t *settings;
    json_t *environment;
    json_t *origin; // NULL unless it is built in or published: kind, machine, method, source
    LIST(Measurement) measurements;
    LIST(Difference) differences;
    json_t *positions;    // of the measurements, by id
    json_t *pairs;        // the positions of the differences, by `of` and then `against`
    json_t *filtered_out; // the ids that its file has and a selection dropped, as keys
} Result;

typedef LIST(Result) Results;
void results_free(Results *results);

void result_init(Result *result);
void result_free(Result *result);

// The address holds until the next measurement, or difference, is added.
Measurement *result_add(Result *result, const char *id);
Measurement *result_add_copy(Result *result, const Measurement *original);
// With all but its id.
void measurement_replace(Measurement *copy, const Measurement *original);
Difference *result_add_difference(Result *result, const char *of, const char *against);
// Marks the result as incomplete.
void result_add_problem(Result *result, const char *problem);

Measurement *result_find(const Result *result, const char *id);
Difference *result_find_difference(const Result *result, const char *of, const char *against);
// NULL, or NaN, unless the measurement is there and ok.
const Measurement *result_ok(const Result *result, const char *id);
double result_median(const Result *result, const char *id);

// Why it has no figure, or that its figure is a bound; else empty.
const char *measurement_note(const Measurement *measurement);

bool result_has_match(const Result *result, const char *pattern);
// A copy with only what the patterns select.
void result_select(Result *selection, const Result *result, const Strings *patterns);
bool result_is_published(const Result *result);

#endif
