// What is the same for every probe and device of a worker: its job, and the times of its own start.
#ifndef CUPROBE_HARNESS_WORKER_STATE_H
#define CUPROBE_HARNESS_WORKER_STATE_H

#include "base/facts.h"
#include "harness/module_steps.h"

typedef struct {
    double library_ns, init_ns, create_ns;
    double first_call_ns; // in place of the last two, when the runtime makes the start
    double resident_bytes;
    ModuleSteps core; // of core.cu
} Startup;

typedef struct {
    const json_t *job;
    const json_t *environment;
    Startup startup;
} WorkerState;

extern WorkerState worker;

// Loads the copy that discovery chose, unless it is loaded. Notes a fault if it cannot.
bool load_chosen_library(Library library);

// Has `release` called when the last probe of the present family is done.
void at_family_end(void (*release)(void));
void end_family(void);

#endif
