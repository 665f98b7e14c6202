// Reads the GPU's state while this process keeps its link busy.
#ifndef CUPROBE_WORKER_GPU_STATE_H
#define CUPROBE_WORKER_GPU_STATE_H

#include "harness/device.h"

//  Leaves no fault: what cannot be read is unknown.
json_t *read_state_under_load(Device *device);

#endif
