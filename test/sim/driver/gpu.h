// The GPU's side: memory, queued work, and the engine that runs it in order of time.
#ifndef SIM_GPU_H
#define SIM_GPU_H

#include "core/core.h"

#define NEVER UINT64_MAX

typedef struct Context Context;
typedef struct Graph Graph;
typedef struct Work Work;

typedef struct {
    unsigned x, y, z;
} Shape;

// ---- regions.c: the memory that the GPU can reach

// MAPPED is by virtual memory management, and OPENED by an IPC handle.
typedef enum { DEVICE, POOLED, MAPPED, OPENED, PINNED, REGISTERED } RegionKind;

typedef struct {
    uintptr_t start;
    size_t bytes;
    RegionKind kind;
    Context *owner;
    size_t chain_bytes; // of the ring that link_chain last made in it
    bool freeing;
    bool is_managed, was_prefetched, stays_on_host;
} Region;

// A pointer to a region holds until the next one is added or removed.
void region_add(Region region);
void region_remove(Region *region);
// The region that holds all of the range; NULL if there is none.
Region *region_find(uint64_t address, uint64_t bytes);
bool region_overlaps(uint64_t address, uint64_t bytes);
Region *region_owned_by(const Context *owner);
bool region_is_device(const Region *region);

static inline void *as_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

// ---- Work

// What a kind of work does. Any function may be NULL.
typedef struct {
    const char *name;
    uint16_t parameter_bytes[6];
    // Returns how long the work will take from now, if the host does nothing.
    double (*plan)(Work *work);
    // Makes the effects happen at due_ns. To go on, it moves due_ns and sets `resumed`.
    void (*run)(Work *work);
    // For work that waits on host memory: looks at it, and may move due_ns.
    void (*watch)(Work *work, uint64_t now_ns);
} Twin;

typedef enum { NO_ENGINE, UPLOAD_ENGINE, DOWNLOAD_ENGINE, ENGINES } Engine;

struct Work {
    Work *next;
    struct Stream *stream; // once it is queued
    const Twin *twin;
    uint64_t arguments[10]; // each starts a word
    uint64_t blocks, block_threads;
    double scale;        // the noise of the call that queued it
    uint64_t latency_ns; // from being submitted until it can start
    uint64_t gap_ns;     // from the end of the work before it
    Engine engine;
    void *staged; // owned
    CUresult error;
    bool is_kernel;
    bool takes_slot;
    SimActivity activity;
    const Work *awaited; // in another stream; NULL once that is done
    bool is_awaited;

    uint64_t sequence;
    uint64_t ticket;   // the profiler's, or 0
    uint64_t ready_ns; // NEVER while it is held in a batch
    uint64_t started_ns, due_ns;
    bool resumed;
    struct {
        bool triggered;
        uint64_t mail;
        uint32_t state;
    } waiting;
};

typedef struct Stream {
    CUstream handle; // NULL once destroyed; the engine then frees it after its last work
    Context *context;
    uint32_t id;
    bool blocking;
    Work *head, *tail;
    Work *first_held;
    int slots_taken;
    uint64_t free_ns; // when its last work finished
    struct Stream *next_busy;
    Graph *capture;
    CUstreamCaptureMode capture_mode;
    bool capture_spoiled;
    struct Stream *next_capturing;
} Stream;

// ---- gpu.c

void gpu_start(void);
// Queues a copy of the work, first waiting for a slot if it needs one.
void gpu_enqueue(Stream *stream, const Work *work);
// From a twin's `run`: queues a copy of the work right behind the stream's running work.
void gpu_run_next(Stream *stream, const Work *work);
// Submits what is held in a batch, at the caller's cost.
void gpu_flush(void);
// Runs the GPU up to its next event, however late that is, and returns its time.
uint64_t gpu_step(void);
// Runs the GPU up to the caller's time.
void gpu_catch_up(void);
bool gpu_has_work_of(const Context *context);
// In a stream that the legacy one takes turns with.
bool gpu_has_blocking_work(const Context *context);
// Sticky.
CUresult gpu_error(void);

// ---- graph.c, graph_conditional.c

struct Graph {
    Work *nodes;
    size_t count, capacity;
    uint32_t id;         // of an executable one
    CUgraph body_handle; // if it is a conditional node's body, which the node owns
};

void graph_append(Graph *graph, const Work *work);
// What cudaGraphSetConditional does. False if there is no such condition.
bool condition_set(uint64_t handle, bool value);

// ---- daemon.c: in real time, a thread that runs the GPU between calls

void daemon_start(void);
// Says that work has been queued or run whose effect the host may be polling for.
void daemon_alert(uint64_t now_ns);

// ---- bulk.c: passes over memory. A large one that would change nothing is left out.

// `kind` is what the setting `corrupt` calls this copy.
void bulk_copy(void *to, const void *from, size_t bytes, const char *kind);
typedef uint32_t (*BulkPass)(void *memory, size_t bytes, uint32_t parameter);
uint32_t bulk_pass(BulkPass pass, void *memory, size_t bytes, uint32_t parameter);

// ---- managed.c

// What a kernel pays to fault in the managed memory of its first argument.
double take_managed_pages(const Work *work);

// ---- twins/

// An unknown name gives an empty kernel.
const Twin *twin_find(const char *name);
// How long it takes to read one range and write another; an address of 0 leaves that side out.
double traffic_ns(uint64_t to, uint64_t from, uint64_t bytes);

#endif
