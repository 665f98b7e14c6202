// The first worker of a run: picks the libraries, finds the GPU and compiles what the cases need.
#ifndef CUPROBE_WORKER_DISCOVERY_H
#define CUPROBE_WORKER_DISCOVERY_H

#include "base/list.h"

// Sends its answer, whose problems are keyed "driver", "device", "nvrtc", "runtime" and "module".
void run_discovery(const Strings *cases);

#endif
