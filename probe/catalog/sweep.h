// The sizes of the cases that move bytes.
#ifndef CUPROBE_CATALOG_SWEEP_H
#define CUPROBE_CATALOG_SWEEP_H

#include "catalog/catalog.h"

// Adds the case with these parameters at every size from 1 B to `largest`, or at the user's sizes.
void add_sweep(Cases *cases, const char *parameters, uint64_t largest);
// Adds it at the given sizes, "4,65536", or at the user's first, middle and last.
void add_at_sizes(Cases *cases, const char *parameters, const char *sizes);

// As many operations of `bytes` as make up `total_bytes`, within the bounds.
int batch_for(size_t bytes, uint64_t total_bytes, int least, int most);

// For Probe.stride. Large copies take most of a worker's time.
size_t stride_of_copy(const char *id);
size_t stride_of_two(const char *id);

#endif
