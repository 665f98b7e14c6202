// The simulated driver's objects, and what its files offer each other.
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "core/core.h"
#include "driver/functions.h"
#include "driver/gpu.h"

DRIVER_FUNCTIONS(SIM_DECLARE)
MORE_DRIVER_FUNCTIONS(SIM_DECLARE)

struct Context {
    CUcontext handle;
    CUcontext displaced; // current again once this one is destroyed
    int gpu;
    uint32_t id;
    unsigned flags;
    Stream *legacy;
    uint64_t free_ns;          // when its last work finished
    uint64_t blocking_free_ns; // the same, of the streams that the legacy one waits for
    bool has_launched;
};

typedef struct {
    char *name;
    const Twin *twin;
    Context *context; // NULL in a library
    CUfunction handle;
    CUkernel kernel_handle;
    bool loaded;
    int allowed_shared_bytes; // dynamic, where more than the default was asked for
    Shape legacy_block;
    uint64_t legacy_arguments[4]; // each at a multiple of eight bytes
    unsigned legacy_bytes;
} Function;

// ---- handles.c: handles that can be told from stale ones

typedef enum {
    FREE,
    CONTEXT,
    STREAM,
    EVENT,
    MODULE,
    LIBRARY,
    LINK,
    FUNCTION,
    KERNEL,
    GRAPH,
    EXEC
} Kind;

void *handle_create(Kind kind, void *object, const Context *owner);
// NULL if the handle is stale or of another kind.
void *handle_object(Kind kind, const void *handle);
void handle_destroy(const void *handle);
// Calls `destroy` on each handle of a kind that a context owns.
void handle_destroy_owned(Kind kind, const Context *owner, void (*destroy)(void *handle));

// ---- device.c

bool driver_initialized(void);
int driver_version(void);
// The GPU behind a visible device; -1 if there is none.
int device_gpu(CUdevice device);
CUdevice device_of_gpu(int gpu);
bool variable_is(const char *name, const char *value);

// ---- context.c

Context *current_context(void);

// ---- stream.c

Stream *stream_create(Context *context, bool blocking);
void stream_destroy(void *handle);
// In the current context; knows the legacy and per-thread handles. NULL if there is none.
Stream *stream_find(CUstream handle);
// Queues a copy of the work, or captures it. Pay for the call first.
CUresult stream_submit(Stream *stream, const Work *work);
// These block until work is done, and return the GPU's error.
CUresult stream_wait(Stream *stream);
CUresult context_wait(Context *context);
// Ends a wait for work that finished at `done_ns`, as the context's policy has it.
CUresult finish_wait(uint64_t done_ns);

// ---- event.c

void event_destroy(void *handle);

// ---- graph.c

CUresult capture_add(Stream *stream, const Work *work);
void capture_abandon(Stream *stream);

// ---- capture.c: which streams capture, and what that rules out. A refusal spoils the capture.

void capture_begin(Stream *stream, Graph *graph, CUstreamCaptureMode mode);
// Returns the graph, if there was one.
Graph *capture_end(Stream *stream);
// Refuses a wait for, or a query of, a stream that captures or takes turns with one that does.
CUresult capture_forbid(Stream *stream);
// Refuses a call that the capture modes of this thread and the others call unsafe.
CUresult capture_forbid_unsafe(void);
CUresult capture_forbid_in(const Context *context);

// ---- allocate.c, pool.c

// Takes from a GPU's free memory; false if there is too little.
bool device_memory_take(int gpu, size_t bytes);
void device_memory_return(int gpu, size_t bytes);
void free_owned_memory(const Context *owner);
// What every synchronisation does.
void pool_release(int gpu);
void pool_forget(int gpu, size_t bytes);

// ---- peer.c

// Of a copy between these GPUs; 0 if they are the same.
double peer_bandwidth(int from, int to);

// ---- module.c

void module_destroy(void *handle);
void function_load(Function *function);

// ---- image.c

// Checks a cubin or PTX against driver and GPU and pays for the JIT. Sets *log on bad PTX.
CUresult image_accept(const char *image, const char **log);
// The PTX of an image of either kind.
const char *image_text(const char *image);
// The name of the first kernel at or after `text`; NULL if there is none. A name in single
// quotes may hold any other character.
const char *image_next_kernel(const char *text, size_t *length);

// ---- contention.c

// Spends a launch's cost, part of it in a lock that all threads share.
void spend_contended(double cost_ns);
// Waits for the GPU if the settings say that this function does, and may hold that lock meanwhile.
void wait_if_planted(const char *function);

#endif
