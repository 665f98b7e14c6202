// The user's loop inside a worker: its buffers and launches, which loop.c sets up and verifies, and
// the ways to run one iteration of it, which are in loop_ways.c.
#ifndef CUPROBE_PROBES_LOOP_H
#define CUPROBE_PROBES_LOOP_H

#include "catalog/catalog.h"
#include "harness/captured_graph.h"

enum { VECTOR_BYTES = 16 };

// struct Loop of kernels/loop.cu.
typedef struct {
    const void *input;
    void *output;
    void *state;
    uint64_t work_cycles;
    uint32_t input_vectors, output_vectors, steps;
} KernelLoop;

typedef struct {
    KernelLoop parameters;
    void *arguments[1];
    Launch launch;
} LoopLaunch;

typedef struct Loop Loop;

typedef struct {
    const char *name;
    enum { DATA_PAGEABLE, DATA_PINNED, DATA_MAPPED } data;
    bool fuses; // all kernels into one
    // Runs an iteration to its end, from loop->input to loop->output.
    void (*iterate)(Loop *loop);
    // Around a batch of iterations, off the clock; may be NULL.
    void (*begin)(Loop *loop);
    void (*end)(Loop *loop);
} LoopWay;

struct Loop {
    LoopShape shape;
    const LoopWay *way;
    const Trial *trial;
    const Api *api;
    CUstream stream;
    uint64_t timeout_ns; // for one iteration
    volatile uint32_t *input, *output;
    Copy upload, download; // without bytes if there is none to make
    LoopLaunch first, middle, last;
    uint64_t launches;
    CapturedGraph captured;
    volatile uint64_t *mailbox;
    void *mailbox_on_device;
    uint64_t mail_sent;
};

// NULL if there is none of that name.
const LoopWay *find_loop_way(const char *name);
// Queues an iteration's copies and kernels in the loop's stream.
void queue_iteration(const Loop *loop);

#endif
