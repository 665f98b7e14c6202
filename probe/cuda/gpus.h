// What the driver says about its GPUs, as facts for a result's environment.
#ifndef CUPROBE_CUDA_GPUS_H
#define CUPROBE_CUDA_GPUS_H

#include "base/facts.h"
#include "cuda/fault.h"

// An array with the facts of each visible GPU; NULL after a fault. Needs cuInit, but no context.
json_t *describe_gpus(void);
// The GPU that an index, or a UUID or the start of one, names. Borrowed from `gpus`.
json_t *find_gpu(const json_t *gpus, const char *wanted, Error *error);
// 90 for compute capability 9.0; 0 for no GPU.
int gpu_architecture(const json_t *gpu);
// "lazy" or "eager"; NULL if the driver does not say.
const char *module_loading_mode(void);

#endif
