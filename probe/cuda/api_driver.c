#include "cuda/api.h"

#define SHAPE_OF(launch)                                                                        \
    (launch)->grid.x, (launch)->grid.y, (launch)->grid.z, (launch)->block.x, (launch)->block.y, \
        (launch)->block.z, (launch)->shared_bytes

static bool launch_kernel(const Launch *launch)
{
    return DRIVER(cuLaunchKernel(launch->kernel->function, SHAPE_OF(launch), launch->stream,
                                 launch->arguments, NULL));
}

static bool launch_ex(const Launch *launch)
{
    CUlaunchConfig config = {SHAPE_OF(launch), launch->stream, launch->attribute,
                             launch->attribute != NULL};
    return HAS(driver, cuLaunchKernelEx) &&
           DRIVER(cuLaunchKernelEx(&config, launch->kernel->function, launch->arguments, NULL));
}

static bool launch_cooperative(const Launch *launch)
{
    return DRIVER(cuLaunchCooperativeKernel(launch->kernel->function, SHAPE_OF(launch),
                                            launch->stream, launch->arguments));
}

static bool create_stream(CUstream *stream)
{
    return DRIVER(cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
}

static bool destroy_stream(CUstream stream)
{
    return DRIVER(cuStreamDestroy_v2(stream));
}

static bool wait_for_stream(CUstream stream)
{
    return DRIVER(cuStreamSynchronize(stream));
}

static bool wait_for_context(void)
{
    return DRIVER(cuCtxSynchronize());
}

static bool query(CUstream stream)
{
    return query_says_done(LIBRARY_DRIVER, driver.cuStreamQuery(stream), "cuStreamQuery");
}

static bool make_stream_wait(CUstream stream, CUevent event)
{
    return DRIVER(cuStreamWaitEvent(stream, event, 0));
}

static bool launch_host_function(CUstream stream, CUhostFn function, void *argument)
{
    return DRIVER(cuLaunchHostFunc(stream, function, argument));
}

static bool create_event(CUevent *event, unsigned flags)
{
    return DRIVER(cuEventCreate(event, flags));
}

static bool destroy_event(CUevent event)
{
    return DRIVER(cuEventDestroy_v2(event));
}

static bool record(CUevent event, CUstream stream)
{
    return DRIVER(cuEventRecord(event, stream));
}

static bool wait_for_event(CUevent event)
{
    return DRIVER(cuEventSynchronize(event));
}

static bool query_event(CUevent event)
{
    return query_says_done(LIBRARY_DRIVER, driver.cuEventQuery(event), "cuEventQuery");
}

static bool copy_sync(const Copy *copy)
{
    CUdeviceptr to = device_address(copy->to);
    CUdeviceptr from = device_address(copy->from);
    switch (copy->direction) {
    case TO_DEVICE:
        return DRIVER(cuMemcpyHtoD_v2(to, copy->from, copy->bytes));
    case TO_HOST:
        return DRIVER(cuMemcpyDtoH_v2(copy->to, from, copy->bytes));
    default:
        return DRIVER(cuMemcpyDtoD_v2(to, from, copy->bytes));
    }
}

static bool copy_async(const Copy *copy, CUstream stream)
{
    CUdeviceptr to = device_address(copy->to);
    CUdeviceptr from = device_address(copy->from);
    switch (copy->direction) {
    case TO_DEVICE:
        return DRIVER(cuMemcpyHtoDAsync_v2(to, copy->from, copy->bytes, stream));
    case TO_HOST:
        return DRIVER(cuMemcpyDtoHAsync_v2(copy->to, from, copy->bytes, stream));
    default:
        return DRIVER(cuMemcpyDtoDAsync_v2(to, from, copy->bytes, stream));
    }
}

static bool copy_peer(const PeerEnd *to, const PeerEnd *from, size_t bytes, CUstream stream)
{
    return DRIVER(cuMemcpyPeerAsync(device_address(to->memory), to->context,
                                    device_address(from->memory), from->context, bytes, stream));
}

static bool fill(void *memory, unsigned char value, size_t bytes)
{
    return DRIVER(cuMemsetD8_v2(device_address(memory), value, bytes));
}

static bool fill_async(void *memory, unsigned char value, size_t bytes, CUstream stream)
{
    return DRIVER(cuMemsetD8Async(device_address(memory), value, bytes, stream));
}

static bool allocate_device(void **memory, size_t bytes)
{
    CUdeviceptr address = 0;
    bool allocated = DRIVER(cuMemAlloc_v2(&address, bytes));
    *memory = device_pointer(address);
    return allocated;
}

static bool free_device(void *memory)
{
    return DRIVER(cuMemFree_v2(device_address(memory)));
}

static bool allocate_pinned(void **memory, size_t bytes, unsigned flags)
{
    return DRIVER(cuMemHostAlloc(memory, bytes, flags));
}

static bool free_pinned(void *memory)
{
    return DRIVER(cuMemFreeHost(memory));
}

static bool register_host(void *memory, size_t bytes, unsigned flags)
{
    return DRIVER(cuMemHostRegister_v2(memory, bytes, flags));
}

static bool unregister_host(void *memory)
{
    return DRIVER(cuMemHostUnregister(memory));
}

static bool allocate_pooled(void **memory, size_t bytes, CUstream stream)
{
    CUdeviceptr address = 0;
    bool allocated = DRIVER(cuMemAllocAsync(&address, bytes, stream));
    *memory = device_pointer(address);
    return allocated;
}

static bool free_pooled(void *memory, CUstream stream)
{
    return DRIVER(cuMemFreeAsync(device_address(memory), stream));
}

static bool allocate_managed(void **memory, size_t bytes)
{
    CUdeviceptr address = 0;
    bool allocated = DRIVER(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    *memory = device_pointer(address);
    return allocated;
}

static bool prefetch(void *memory, size_t bytes, int gpu, CUstream stream)
{
    return DRIVER(cuMemPrefetchAsync(device_address(memory), bytes, gpu, stream));
}

static bool advise(void *memory, size_t bytes, CUmem_advise advice, int gpu)
{
    return DRIVER(cuMemAdvise(device_address(memory), bytes, advice, gpu));
}

static bool export_memory(CUipcMemHandle *handle, void *memory)
{
    return DRIVER(cuIpcGetMemHandle(handle, device_address(memory)));
}

static bool open_memory(void **memory, const CUipcMemHandle *handle)
{
    CUdeviceptr address = 0;
    bool opened =
        DRIVER(cuIpcOpenMemHandle_v2(&address, *handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    *memory = device_pointer(address);
    return opened;
}

static bool close_memory(void *memory)
{
    return DRIVER(cuIpcCloseMemHandle(device_address(memory)));
}

static bool get_attribute(int *value, CUdevice_attribute attribute, int gpu)
{
    return DRIVER(cuDeviceGetAttribute(value, attribute, gpu));
}

static bool get_memory_info(size_t *free_bytes, size_t *total_bytes)
{
    return DRIVER(cuMemGetInfo_v2(free_bytes, total_bytes));
}

static bool get_memory_type(int *type, const void *memory)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    return DRIVER(cuPointerGetAttributes(1, &attribute, (void *[]){type}, device_address(memory)));
}

static bool begin_capture(CUstream stream)
{
    return DRIVER(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

static bool end_capture(CUstream stream, CUgraph *graph)
{
    return DRIVER(cuStreamEndCapture(stream, graph));
}

static bool instantiate(CUgraphExec *executable, CUgraph graph)
{
    return DRIVER(cuGraphInstantiateWithFlags(executable, graph, 0));
}

static bool launch_graph(CUgraphExec executable, CUstream stream)
{
    return DRIVER(cuGraphLaunch(executable, stream));
}

static bool update_graph(CUgraphExec executable, CUgraph graph)
{
    CUgraphNode node = NULL;
    CUgraphExecUpdateResult outcome = 0;
    return DRIVER(cuGraphExecUpdate(executable, graph, &node, &outcome));
}

static bool destroy_executable(CUgraphExec executable)
{
    return DRIVER(cuGraphExecDestroy(executable));
}

static bool destroy_graph(CUgraph graph)
{
    return DRIVER(cuGraphDestroy(graph));
}

const Api driver_api = {.name = "driver", .launch = launch_kernel, API_FUNCTIONS};
