// What NVML says about a GPU. Whatever it cannot or will not tell is unknown, and never an error.
#ifndef CUPROBE_CUDA_MONITOR_H
#define CUPROBE_CUDA_MONITOR_H

#include "base/facts.h"

// Initialises the loaded NVML, if there is one. Call it before the others.
void monitor_start(void);
// The driver's release, such as "580.178.04", and NVML's own version.
json_t *monitor_driver_version(void);
json_t *monitor_own_version(void);

// Adds how the GPU is set up to its facts: persistence mode, display, MIG, driver model, ...
void monitor_add_settings(json_t *gpu);
// Sets the facts that hold only now in `state`: link, clocks, throttling and other processes.
// Call it with a context, and with copies in flight, as an idle link slows down.
void monitor_read_state(const json_t *gpu, json_t *state);

#endif
