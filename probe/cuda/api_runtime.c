#include "cuda/api.h"

#include <string.h>

// Some functions have changed their parameters and kept their names. 0 after a fault.
static int runtime_version(void)
{
    static int version;
    if (!version)
        RUNTIME(cudaRuntimeGetVersion(&version));
    return version;
}

static bool launch_kernel(const Launch *launch)
{
    return RUNTIME(cudaLaunchKernel(launch->kernel->key, launch->grid, launch->block,
                                    launch->arguments, launch->shared_bytes, launch->stream));
}

// The caller of a kernel pushes the configuration, and the kernel's host stub pops it and launches.
static bool launch_chevron(const Launch *launch)
{
    dim3 grid = launch->grid;
    dim3 block = launch->block;
    size_t shared = 0;
    CUstream stream = NULL;
    int pushed =
        (int)runtime.__cudaPushCallConfiguration(grid, block, launch->shared_bytes, launch->stream);
    if (!call_succeeded(LIBRARY_RUNTIME, pushed, "__cudaPushCallConfiguration") ||
        !RUNTIME(__cudaPopCallConfiguration(&grid, &block, &shared, &stream)))
        return false;
    const Kernel *kernel = launch->kernel;
    if (kernel->handle)
        return RUNTIME(
            __cudaLaunchKernel(kernel->handle, grid, block, launch->arguments, shared, stream));
    return RUNTIME(cudaLaunchKernel(kernel->key, grid, block, launch->arguments, shared, stream));
}

static bool launch_ex(const Launch *launch)
{
    cudaLaunchConfig_t config = {launch->grid,   launch->block,     launch->shared_bytes,
                                 launch->stream, launch->attribute, launch->attribute != NULL};
    return HAS(runtime, cudaLaunchKernelExC) &&
           RUNTIME(cudaLaunchKernelExC(&config, launch->kernel->key, launch->arguments));
}

static bool launch_cooperative(const Launch *launch)
{
    return RUNTIME(cudaLaunchCooperativeKernel(launch->kernel->key, launch->grid, launch->block,
                                               launch->arguments, launch->shared_bytes,
                                               launch->stream));
}

static bool create_stream(CUstream *stream)
{
    return RUNTIME(cudaStreamCreateWithFlags(stream, CU_STREAM_NON_BLOCKING));
}

static bool destroy_stream(CUstream stream)
{
    return RUNTIME(cudaStreamDestroy(stream));
}

static bool wait_for_stream(CUstream stream)
{
    return RUNTIME(cudaStreamSynchronize(stream));
}

static bool wait_for_context(void)
{
    return RUNTIME(cudaDeviceSynchronize());
}

static bool query(CUstream stream)
{
    return query_says_done(LIBRARY_RUNTIME, runtime.cudaStreamQuery(stream), "cudaStreamQuery");
}

static bool make_stream_wait(CUstream stream, CUevent event)
{
    return RUNTIME(cudaStreamWaitEvent(stream, event, 0));
}

static bool launch_host_function(CUstream stream, CUhostFn function, void *argument)
{
    return RUNTIME(cudaLaunchHostFunc(stream, function, argument));
}

static bool create_event(CUevent *event, unsigned flags)
{
    return RUNTIME(cudaEventCreateWithFlags(event, flags));
}

static bool destroy_event(CUevent event)
{
    return RUNTIME(cudaEventDestroy(event));
}

static bool record(CUevent event, CUstream stream)
{
    return RUNTIME(cudaEventRecord(event, stream));
}

static bool wait_for_event(CUevent event)
{
    return RUNTIME(cudaEventSynchronize(event));
}

static bool query_event(CUevent event)
{
    return query_says_done(LIBRARY_RUNTIME, runtime.cudaEventQuery(event), "cudaEventQuery");
}

static bool copy_sync(const Copy *copy)
{
    return RUNTIME(cudaMemcpy(copy->to, copy->from, copy->bytes, (cudaMemcpyKind)copy->direction));
}

static bool copy_async(const Copy *copy, CUstream stream)
{
    return RUNTIME(cudaMemcpyAsync(copy->to, copy->from, copy->bytes,
                                   (cudaMemcpyKind)copy->direction, stream));
}

static bool copy_peer(const PeerEnd *to, const PeerEnd *from, size_t bytes, CUstream stream)
{
    return RUNTIME(
        cudaMemcpyPeerAsync(to->memory, to->gpu, from->memory, from->gpu, bytes, stream));
}

static bool fill(void *memory, unsigned char value, size_t bytes)
{
    return RUNTIME(cudaMemset(memory, value, bytes));
}

static bool fill_async(void *memory, unsigned char value, size_t bytes, CUstream stream)
{
    return RUNTIME(cudaMemsetAsync(memory, value, bytes, stream));
}

static bool allocate_device(void **memory, size_t bytes)
{
    return RUNTIME(cudaMalloc(memory, bytes));
}

static bool free_device(void *memory)
{
    return RUNTIME(cudaFree(memory));
}

static bool allocate_pinned(void **memory, size_t bytes, unsigned flags)
{
    return RUNTIME(cudaHostAlloc(memory, bytes, flags));
}

static bool free_pinned(void *memory)
{
    return RUNTIME(cudaFreeHost(memory));
}

static bool register_host(void *memory, size_t bytes, unsigned flags)
{
    return RUNTIME(cudaHostRegister(memory, bytes, flags));
}

static bool unregister_host(void *memory)
{
    return RUNTIME(cudaHostUnregister(memory));
}

static bool allocate_pooled(void **memory, size_t bytes, CUstream stream)
{
    return RUNTIME(cudaMallocAsync(memory, bytes, stream));
}

static bool free_pooled(void *memory, CUstream stream)
{
    return RUNTIME(cudaFreeAsync(memory, stream));
}

static bool allocate_managed(void **memory, size_t bytes)
{
    return RUNTIME(cudaMallocManaged(memory, bytes, CU_MEM_ATTACH_GLOBAL));
}

static cudaMemLocation location_of(int gpu)
{
    return gpu == CU_DEVICE_CPU ? (cudaMemLocation){CU_MEM_LOCATION_TYPE_HOST, 0}
                                : (cudaMemLocation){CU_MEM_LOCATION_TYPE_DEVICE, gpu};
}

static bool prefetch(void *memory, size_t bytes, int gpu, CUstream stream)
{
    typedef cudaError_t (*Cuda12Prefetch)(const void *, size_t, int, CUstream);
    if (runtime_version() >= 13000)
        return RUNTIME(cudaMemPrefetchAsync(memory, bytes, location_of(gpu), 0, stream));
    Cuda12Prefetch call = (Cuda12Prefetch)(void (*)(void))runtime.cudaMemPrefetchAsync;
    return !fault() && call_succeeded(LIBRARY_RUNTIME, call(memory, bytes, gpu, stream),
                                      "cudaMemPrefetchAsync");
}

static bool advise(void *memory, size_t bytes, CUmem_advise advice, int gpu)
{
    typedef cudaError_t (*Cuda12Advise)(const void *, size_t, cudaMemoryAdvise, int);
    if (runtime_version() >= 13000)
        return RUNTIME(cudaMemAdvise(memory, bytes, advice, location_of(gpu)));
    Cuda12Advise call = (Cuda12Advise)(void (*)(void))runtime.cudaMemAdvise;
    return !fault() &&
           call_succeeded(LIBRARY_RUNTIME, call(memory, bytes, advice, gpu), "cudaMemAdvise");
}

static bool export_memory(CUipcMemHandle *handle, void *memory)
{
    cudaIpcMemHandle_t own = {{0}};
    bool exported = RUNTIME(cudaIpcGetMemHandle(&own, memory));
    memcpy(handle, &own, sizeof own);
    return exported;
}

static bool open_memory(void **memory, const CUipcMemHandle *handle)
{
    cudaIpcMemHandle_t own;
    memcpy(&own, handle, sizeof own);
    return RUNTIME(cudaIpcOpenMemHandle(memory, own, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
}

static bool close_memory(void *memory)
{
    return RUNTIME(cudaIpcCloseMemHandle(memory));
}

static bool get_attribute(int *value, CUdevice_attribute attribute, int gpu)
{
    return RUNTIME(cudaDeviceGetAttribute(value, attribute, gpu));
}

static bool get_memory_info(size_t *free_bytes, size_t *total_bytes)
{
    return RUNTIME(cudaMemGetInfo(free_bytes, total_bytes));
}

static bool get_memory_type(int *type, const void *memory)
{
    // Several times what any release's cudaPointerAttributes takes.
    uint64_t attributes[64];
    if (!RUNTIME(cudaPointerGetAttributes((struct cudaPointerAttributes *)attributes, memory)))
        return false;
    memcpy(type, attributes, sizeof *type);
    return true;
}

static bool begin_capture(CUstream stream)
{
    return RUNTIME(cudaStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

static bool end_capture(CUstream stream, CUgraph *graph)
{
    return RUNTIME(cudaStreamEndCapture(stream, graph));
}

static bool instantiate(CUgraphExec *executable, CUgraph graph)
{
    return RUNTIME(cudaGraphInstantiateWithFlags(executable, graph, 0));
}

static bool launch_graph(CUgraphExec executable, CUstream stream)
{
    return RUNTIME(cudaGraphLaunch(executable, stream));
}

static bool update_graph(CUgraphExec executable, CUgraph graph)
{
    typedef cudaError_t (*Cuda11Update)(CUgraphExec, CUgraph, CUgraphNode *, int *);
    cudaGraphExecUpdateResultInfo info = {0};
    if (runtime_version() >= 12000)
        return RUNTIME(cudaGraphExecUpdate(executable, graph, &info));
    Cuda11Update update = (Cuda11Update)(void (*)(void))runtime.cudaGraphExecUpdate;
    return !fault() &&
           call_succeeded(LIBRARY_RUNTIME, update(executable, graph, &info.errorNode, &info.result),
                          "cudaGraphExecUpdate");
}

static bool destroy_executable(CUgraphExec executable)
{
    return RUNTIME(cudaGraphExecDestroy(executable));
}

static bool destroy_graph(CUgraph graph)
{
    return RUNTIME(cudaGraphDestroy(graph));
}

const Api runtime_api = {.name = "runtime", .launch = launch_kernel, API_FUNCTIONS};
const Api chevron_api = {.name = "chevron", .launch = launch_chevron, API_FUNCTIONS};
