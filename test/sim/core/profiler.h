// What the driver tells a profiler, which hangs itself in here. Neither library links the other.
#ifndef SIM_PROFILER_H
#define SIM_PROFILER_H

#include "core/platform.h"

// Kinds of work and of memory, by CUPTI's numbers.
enum { SIM_MEMCPY = 1, SIM_MEMSET = 2, SIM_KERNEL = 10 };
enum { SIM_PAGEABLE = 1, SIM_PINNED = 2, SIM_DEVICE = 3 };

typedef struct {
    uint8_t kind; // 0 for work that a profiler does not see
    uint8_t from, to;
    uint32_t graph, node;
    const char *name;
    uint64_t bytes;
    uint64_t head_start_ns; // of a copy that the host has made before the stream comes to it
} SimActivity;

typedef struct {
    uint32_t device, context, stream, correlation;
} SimPlace;

typedef struct {
    // Under the lock. The first returns a ticket for the second, or 0.
    uint64_t (*queued)(const SimActivity *activity, SimPlace place);
    void (*finished)(uint64_t ticket, uint64_t start_ns, uint64_t end_ns);
    // Without the lock, again and again, from the thread that runs the GPU.
    SimFunction serve;
    double launch_ns;      // added to each launch
    uint64_t finalized_ns; // when the last cuptiFinalize returns
} SimProfiler;

#endif
