// What discovery compiles: every image that the run's cases will load.
#ifndef CUPROBE_WORKER_PREPARE_H
#define CUPROBE_WORKER_PREPARE_H

#include "base/facts.h"
#include "cuda/compiler.h"

bool prepare_kernels(const Strings *cases, unsigned needs, Target target, Error *error);
// The job's module. With a context it is loaded once, to refuse a bad one before any measuring,
// and the name of one of its kernels goes into `answer` as first_kernel.
bool prepare_module(Target target, bool has_context, json_t *answer, Error *error);

#endif
