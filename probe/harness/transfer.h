// The two ends of a copy in shared buffers, and the check of what it delivered.
#ifndef CUPROBE_HARNESS_TRANSFER_H
#define CUPROBE_HARNESS_TRANSFER_H

#include "harness/buffers.h"

typedef struct {
    Copy copy;
    Copy by_kernel; // the same ends by the addresses that a kernel needs
    Buffer *source, *destination;
    Device *device;
} Transfer;

// Where the second of two ranges of `bytes` starts in one buffer.
size_t second_range(size_t bytes);

// `host` is the kind of the host's end, if it has one.
bool transfer_set_up(Device *device, Transfer *transfer, Direction direction, MemoryKind host,
                     int node, size_t bytes);
// Both directions at once, between two halves of the same buffers.
bool transfer_set_up_both(Device *device, Transfer *up, Transfer *down, size_t bytes);

// Small synchronous copies have two speeds, a trip over the bus apart, and what the GPU did last
// decides between them: the slower follows a kernel and an asynchronous copy in one stream. This
// restores the speed that a fresh process has.
void settle_copies(Device *device);

// Puts the pattern in the source and zeros in the destination. Copy, wait, then check.
bool transfer_prepare(const Transfer *transfer);
bool transfer_check(const Transfer *transfer);

#endif
