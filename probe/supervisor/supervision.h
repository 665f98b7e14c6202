// The state of one run, shared by the supervisor's two halves: discovery, and the worker groups.
#ifndef CUPROBE_SUPERVISOR_SUPERVISION_H
#define CUPROBE_SUPERVISOR_SUPERVISION_H

#include "os/os.h"
#include "supervisor/collector.h"
#include "supervisor/process.h"
#include "supervisor/progress.h"
#include "supervisor/supervisor.h"

enum { DEFAULT_GROUP = 0 }; // of the cases without process settings

typedef struct {
    const RunSettings *settings;
    const Strings *cases;
    Result *result;
    OsScratch *scratch;
    OsLock *lock;
    json_t *discovered;
    Phrase tried; // the library that discovery is loading, if a run can do without it
    Collector *collector;
    Progress progress;
    unsigned workers_started;
} Supervision;

// A job with what every worker is told. The caller adds to it and frees it.
json_t *make_job(Supervision *run, const Strings *cases);
// Runs a worker with the run's time-outs, and a JIT cache of its own.
WorkerEnd supervise_worker(Supervision *run, WorkerProcess *process, Error *error);

// Runs cases that have the same process settings once: in one worker, or more if it is lost.
WorkerEnd run_process(Supervision *run, const json_t *settings, const Strings *cases,
                      ProcessIndex position);
// Runs every open case in the workers of its group.
WorkerEnd run_groups(Supervision *run);

#endif
