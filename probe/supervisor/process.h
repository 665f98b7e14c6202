// One worker process as the supervisor sees it: started with a job, listened to, and reaped.
#ifndef CUPROBE_SUPERVISOR_PROCESS_H
#define CUPROBE_SUPERVISOR_PROCESS_H

#include "base/facts.h"

typedef enum {
    WORKER_DONE,        // it exited as it should
    WORKER_LOST,        // it crashed, hung or could not be started; another may do better
    WORKER_INTERRUPTED, // by the user
    WORKER_STUCK,       // it cannot be killed, so no other may start
} WorkerEnd;

typedef struct WorkerProcess {
    const char *folder;
    json_t *job;
    uint64_t start_timeout_ns; // until its first message
    uint64_t timeout_ns;       // between later ones
    // Called for each message, and with NULL now and then while none comes.
    void (*listen)(struct WorkerProcess *process, const char *event, const json_t *message);
    void *listener;

    // On the deadline clock.
    uint64_t spawned_ns, last_message_ns, reaped_ns;
} WorkerProcess;

// Unless it is done or interrupted, the error says what became of the worker.
WorkerEnd run_worker(WorkerProcess *process, Error *error);

#endif
