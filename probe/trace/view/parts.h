// The pieces of a trace's report. Each reads the summary, and adds nothing if that lacks its
// figures. The screen gets the first rows of a list, and the `page` all of them.
#ifndef CUPROBE_TRACE_VIEW_PARTS_H
#define CUPROBE_TRACE_VIEW_PARTS_H

#include "report/report.h"
#include "trace/summary/summary.h"

// ---- words.c

// "222,001"
Phrase shown_count(double count);
// "56 steps", "1 step". The plural is the noun with an s.
Phrase shown_things(double count, const char *noun);
// A C++ name without its parameters, and with as much of the rest as tells it apart.
Phrase short_name(const char *name);
// "solver.cu:41, in step". With `page`, the file keeps its folders. The caller frees it.
char *shown_site(const json_t *row, bool page);
// "cuMemcpy at solver.cu:41, in step; and 2 more". The caller frees it.
char *shown_sites(const json_t *sites, size_t most, bool page, bool with_counts);

typedef struct {
    const char *id;
    const char *label;    // of a row
    const char *activity; // follows "the GPU is idle, mostly"
    const char *noun;     // in a list of what start-up is
} CauseWords;
// `cause` is a row of "idle".
const CauseWords *words_of_cause(const json_t *cause);
// Both name the program's framework, if that is the cause.
Phrase label_of_cause(const json_t *summary, const json_t *cause);
Phrase activity_of_cause(const json_t *summary, const json_t *cause);
// The sum of the rows' "ns".
double total_ns_of(const json_t *rows);
bool is_python_api(const json_t *summary);

// ---- opening.c

// The first sentence. `failure` may be NULL. The caller frees it.
char *opening_of(const json_t *summary, const char *failure);

// ---- idle.c

void add_idle_table(Document *document, const json_t *summary, bool page);
// Where a cause's time is, in words. The caller frees it.
char *place_of_cause(const json_t *summary, const json_t *cause, bool page);
// "3 slow steps take 40% of the loop, mostly ..."; NULL if the phase has none. The caller frees it.
char *shown_pauses(const json_t *summary, const json_t *phase);
// Where much of the run follows its last work on the GPU.
void add_exit(Document *document, const json_t *summary);
void add_start_up(Document *document, const json_t *summary, bool page);

// ---- phases.c

void add_step(Document *document, const json_t *summary);
void add_phase_table(Document *document, const json_t *summary, bool page);

// ---- pictures.c

void add_picture_of_run(Document *document, const json_t *summary);
void add_flame_graph(Document *document, const json_t *summary);
void add_step_timeline(Document *document, const json_t *summary);

// ---- account.c

void add_account(Document *document, const json_t *summary, bool page);

// ---- remedies.c

void add_remedies_of_trace(Document *document, const json_t *summary, bool page);
void add_replay_warning(Document *document, const json_t *summary);
void add_prediction_elsewhere(Document *document, const json_t *summary);
// NULL if none is worth a change.
const json_t *first_advice(const json_t *summary);
// Whether its saving is part of "all together", and so of the budget `overhead`.
bool counts_as_overhead(const json_t *remedy);

// ---- budgets.c

// To both documents, and as outcomes. `file` names the trace among several, and else is NULL.
void add_budgets(Report *report, const json_t *summary, const char *file);

// ---- lists.c

void add_table_of_totals(Document *document, const json_t *summary, bool page);
void add_cost_table(Document *document, const json_t *summary, bool page);
void add_runtime_share(Document *document, const json_t *summary, bool page);
void add_site_table(Document *document, const json_t *summary, bool page);
void add_kernel_table(Document *document, const json_t *summary, bool page);

// ---- notes.c

void add_warnings(Document *document, const json_t *summary, bool page);
// Those that are too short to be among the warnings.
void add_small_stalls(Document *page, const json_t *summary);
// How the figures were taken.
void add_closing(Document *document, const json_t *summary);

// ---- csv_rows.c

void add_csv_rows(Table *rows, const json_t *summary, const char *failure);

// ---- report.c

OutcomeKind outcome_of_trace(const json_t *summary);

#endif
