// The data that copies carry: different in every word, so that a misplaced byte shows too.
// Pointers are aligned to 16 bytes, and the pattern starts where they point.
#ifndef CUPROBE_HARNESS_PATTERN_H
#define CUPROBE_HARNESS_PATTERN_H

#include "harness/device.h"

// Of the first `words` 32-bit words, modulo 2^32.
uint32_t pattern_sum(uint64_t words);

void pattern_fill_host(void *memory, size_t bytes);
// These note a fault if a byte is wrong.
bool pattern_check_host(const void *memory, size_t bytes);

bool has_pattern_kernels(const Device *device);
// By kernels where the run has them, else through the host. They wait until they are done.
bool pattern_fill_device(Device *device, void *memory, size_t bytes);
bool pattern_check_device(Device *device, const void *memory, size_t bytes);
bool clear_device(Device *device, void *memory, size_t bytes);

#endif
