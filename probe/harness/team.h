// Host threads that start a timed piece of work together.
#ifndef CUPROBE_HARNESS_TEAM_H
#define CUPROBE_HARNESS_TEAM_H

#include "harness/trial.h"

typedef struct {
    int size;
    void *shared;
    void (*prepare)(void *shared, int member); // may be NULL
    void (*work)(void *shared, int member);
} Team;

// The CPUs that this process can keep busy at once.
int usable_cpus(void);
// Otherwise the case is skipped: it would measure the scheduler.
bool has_cpus(int threads);
// Records the slowest member's time for its work as the figure of `trial`, if there is one.
void team_run(const Team *team, Trial *trial);

#endif
