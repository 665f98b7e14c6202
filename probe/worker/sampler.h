// Runs the cases of one probe in this worker, and sends what they gave to the supervisor.
#ifndef CUPROBE_WORKER_SAMPLER_H
#define CUPROBE_WORKER_SAMPLER_H

#include "catalog/catalog.h"
#include "harness/device.h"

// False if a case failed, after which this process's CUDA state is not to be trusted.
bool run_probe(const Probe *probe, Device *device, const Strings *ids, uint64_t *random_state);

#endif
