// The start of a CUDA program, step by step, with each step's time in worker.startup.
#ifndef CUPROBE_WORKER_START_H
#define CUPROBE_WORKER_START_H

#include "harness/device.h"

// Up to the end of the first kernel, when it calls `announce`, and then the device's stream.
bool timed_start(Device *device, void (*announce)(void));
// Two of its steps, which discovery takes by itself.
bool timed_init(void);
bool timed_open(Device *device);

#endif
