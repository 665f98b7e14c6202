// The part of a result's environment that needs no CUDA library.
#ifndef CUPROBE_SUPERVISOR_HOST_H
#define CUPROBE_SUPERVISOR_HOST_H

#include "base/facts.h"

// With every fact about CUDA still unknown.
json_t *describe_host_environment(void);

#endif
