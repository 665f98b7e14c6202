// One interface over the driver API and the runtime API, so that a probe is written once.
// Each function is the API's own call behind one indirect jump; on failure it notes the fault.
#ifndef CUPROBE_CUDA_API_H
#define CUPROBE_CUDA_API_H

#include "cuda/fault.h"

// One kernel of one image, as each API knows it.
typedef struct {
    CUfunction function;
    const void *key; // its registration with the runtime, or NULL
    CUkernel handle; // what nvcc 13's <<<>>> looks up once, or NULL
} Kernel;

typedef struct {
    const Kernel *kernel;
    dim3 grid, block;
    unsigned shared_bytes;
    CUstream stream;
    void **arguments;
    CUlaunchAttribute *attribute; // for launch_ex; may be NULL
} Launch;

#define LAUNCH_1D(kernel, grid, block, stream, arguments) \
    ((Launch){kernel, {grid, 1, 1}, {block, 1, 1}, 0, stream, arguments, NULL})

typedef enum {
    TO_DEVICE = cudaMemcpyHostToDevice,
    TO_HOST = cudaMemcpyDeviceToHost,
    ON_DEVICE = cudaMemcpyDeviceToDevice,
} Direction;

// Device memory is a plain pointer here, as it is in the runtime.
typedef struct {
    Direction direction;
    void *to;
    const void *from;
    size_t bytes;
} Copy;

// A GPU is given by its ordinal, which is also the driver's CUdevice.
typedef struct {
    void *memory;
    int gpu;
    CUcontext context;
} PeerEnd;

typedef bool (*LaunchCall)(const Launch *launch);

typedef struct {
    const char *name;

    LaunchCall launch;
    LaunchCall launch_ex;
    LaunchCall launch_cooperative;

    bool (*create_stream)(CUstream *stream); // non-blocking
    bool (*destroy_stream)(CUstream stream);
    bool (*wait)(CUstream stream);
    bool (*wait_for_context)(void);
    // True when the stream is idle, and after a fault. It also makes WDDM submit what it holds.
    bool (*query)(CUstream stream);
    bool (*make_stream_wait)(CUstream stream, CUevent event);
    bool (*launch_host_function)(CUstream stream, CUhostFn function, void *argument);

    bool (*create_event)(CUevent *event, unsigned flags);
    bool (*destroy_event)(CUevent event);
    bool (*record)(CUevent event, CUstream stream);
    bool (*wait_for_event)(CUevent event);
    bool (*query_event)(CUevent event);

    bool (*copy)(const Copy *copy); // in the default stream, NULL
    bool (*copy_async)(const Copy *copy, CUstream stream);
    bool (*copy_peer)(const PeerEnd *to, const PeerEnd *from, size_t bytes, CUstream stream);
    bool (*fill)(void *memory, unsigned char value, size_t bytes); // in the default stream
    bool (*fill_async)(void *memory, unsigned char value, size_t bytes, CUstream stream);

    bool (*allocate_device)(void **memory, size_t bytes);
    bool (*free_device)(void *memory);
    bool (*allocate_pinned)(void **memory, size_t bytes, unsigned flags);
    bool (*free_pinned)(void *memory);
    bool (*register_host)(void *memory, size_t bytes, unsigned flags);
    bool (*unregister_host)(void *memory);
    bool (*allocate_pooled)(void **memory, size_t bytes, CUstream stream);
    bool (*free_pooled)(void *memory, CUstream stream);

    // free_device frees it. Here `gpu` may also be CU_DEVICE_CPU.
    bool (*allocate_managed)(void **memory, size_t bytes);
    bool (*prefetch)(void *memory, size_t bytes, int gpu, CUstream stream);
    bool (*advise)(void *memory, size_t bytes, CUmem_advise advice, int gpu);

    bool (*export_memory)(CUipcMemHandle *handle, void *memory);
    bool (*open_memory)(void **memory, const CUipcMemHandle *handle);
    bool (*close_memory)(void *memory);

    bool (*get_attribute)(int *value, CUdevice_attribute attribute, int gpu);
    bool (*get_memory_info)(size_t *free_bytes, size_t *total_bytes);
    bool (*get_memory_type)(int *type, const void *memory); // a CU_MEMORYTYPE, or 0 if pageable

    bool (*begin_capture)(CUstream stream);
    bool (*end_capture)(CUstream stream, CUgraph *graph);
    bool (*instantiate)(CUgraphExec *executable, CUgraph graph);
    bool (*launch_graph)(CUgraphExec executable, CUstream stream);
    bool (*update_graph)(CUgraphExec executable, CUgraph graph);
    bool (*destroy_executable)(CUgraphExec executable);
    bool (*destroy_graph)(CUgraph graph);
} Api;

// For the implementations, which give their functions the same names.
#define API_FUNCTIONS                                                                          \
    .launch_ex = launch_ex, .launch_cooperative = launch_cooperative,                          \
    .create_stream = create_stream, .destroy_stream = destroy_stream, .wait = wait_for_stream, \
    .wait_for_context = wait_for_context, .query = query, .create_event = create_event,        \
    .destroy_event = destroy_event, .record = record, .wait_for_event = wait_for_event,        \
    .query_event = query_event, .copy = copy_sync, .copy_async = copy_async,                   \
    .allocate_device = allocate_device, .free_device = free_device,                            \
    .allocate_pinned = allocate_pinned, .free_pinned = free_pinned,                            \
    .register_host = register_host, .unregister_host = unregister_host,                        \
    .allocate_pooled = allocate_pooled, .free_pooled = free_pooled,                            \
    .begin_capture = begin_capture, .end_capture = end_capture, .instantiate = instantiate,    \
    .launch_graph = launch_graph, .update_graph = update_graph,                                \
    .destroy_executable = destroy_executable, .destroy_graph = destroy_graph,                  \
    .make_stream_wait = make_stream_wait, .launch_host_function = launch_host_function,        \
    .copy_peer = copy_peer, .fill = fill, .fill_async = fill_async,                            \
    .allocate_managed = allocate_managed, .prefetch = prefetch, .advise = advise,              \
    .export_memory = export_memory, .open_memory = open_memory, .close_memory = close_memory,  \
    .get_attribute = get_attribute, .get_memory_info = get_memory_info,                        \
    .get_memory_type = get_memory_type

extern const Api driver_api;
extern const Api runtime_api;
// The runtime, launching with the calls that nvcc makes of <<<>>>.
extern const Api chevron_api;

static inline CUdeviceptr device_address(const void *memory)
{
    return (CUdeviceptr)(uintptr_t)memory;
}

static inline void *device_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): never dereferenced
}

// What a query answers: "not ready" is no fault.
static inline bool query_says_done(Library library, int status, const char *call)
{
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY)
        fault_note_status(library, status, call);
    return status != CUDA_ERROR_NOT_READY;
}

#endif
