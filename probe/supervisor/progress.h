// The line on a terminal that says where a run is, and how long it has left.
#ifndef CUPROBE_SUPERVISOR_PROGRESS_H
#define CUPROBE_SUPERVISOR_PROGRESS_H

#include "base/list.h"

#include <stdint.h>

typedef struct {
    size_t workers, finished;
    uint64_t spent_ns;
} GroupProgress;

typedef struct {
    LIST(GroupProgress) groups;
    size_t group;        // of the present worker
    uint64_t started_ns; // of the present worker
    double share;        // of its cases that are done
    uint64_t drawn_ns;
} Progress;

void progress_start_worker(Progress *progress, size_t group);
void progress_end_worker(Progress *progress);
// NaN until there is anything to go by.
double progress_left_ns(const Progress *progress, uint64_t now_ns);
// These draw only on a terminal.
void progress_draw(Progress *progress, const char *activity);
void progress_erase(void);

#endif
