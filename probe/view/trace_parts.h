// The pieces of a trace's report. Each reads the summary, and adds nothing if that lacks its
// figures. The screen gets the first rows of a list, and the `page` all of them.
#ifndef CUPROBE_VIEW_TRACE_PARTS_H
#define CUPROBE_VIEW_TRACE_PARTS_H

#include "report/report.h"

// ---- trace.c
// "222,001"
Phrase shown_count(double count);
// "solver.cu:41, in step". With `page`, nothing of it is left out. The caller frees it.
char *shown_site(const json_t *row, bool page);
// A C++ name without its parameters and, if that is still long, its template's arguments.
Phrase short_name(const char *name);

// ---- trace_account.c
void add_account(Document *document, const json_t *summary, bool page);
void add_step(Document *document, const json_t *summary);

// ---- trace_lists.c
void add_cost_table(Document *document, const json_t *summary, bool page);
void add_runtime_share(Document *document, const json_t *summary, bool page);
void add_site_table(Document *document, const json_t *summary, bool page);
void add_kernel_table(Document *document, const json_t *summary, bool page);
void add_step_timeline(Document *document, const json_t *summary);

#endif
