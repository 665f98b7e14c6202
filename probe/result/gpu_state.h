// The facts of a GPU that change during a run: link, clocks, throttling and other processes.
#ifndef CUPROBE_RESULT_GPU_STATE_H
#define CUPROBE_RESULT_GPU_STATE_H

#include "base/facts.h"

// Folds a later state into a GPU's facts, so that no disturbance is forgotten.
void merge_gpu_state(json_t *gpu, const json_t *state);

#endif
