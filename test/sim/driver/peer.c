// Access between GPUs, and IPC handles. Processes share no memory here: a handle carries the first
// bytes of its allocation, and opening it gives a copy of those.
#include "driver/driver.h"

#include <string.h>

enum { ALREADY_ENABLED = 704, NOT_ENABLED = 705 };

typedef struct {
    uint64_t bytes, exporter;
    char start[48];
} Handle;

static bool has_access[SIM_MAX_GPUS][SIM_MAX_GPUS];

double peer_bandwidth(int from, int to)
{
    const SimSettings *settings = sim_settings();
    if (from == to || !has_access[from][to])
        return from == to ? 0 : settings->staged_bandwidth;
    return from == settings->slow_peer || to == settings->slow_peer ? settings->slow_peer_bandwidth
                                                                    : settings->peer_bandwidth;
}

CUresult do_cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    if (device_gpu(device) < 0 || device_gpu(peer) < 0)
        return INVALID_DEVICE;
    *can = device != peer && sim_settings()->peer_access;
    return CUDA_SUCCESS;
}

static CUresult set_access(CUcontext handle, bool on)
{
    const Context *peer = handle_object(CONTEXT, handle);
    if (!peer)
        return INVALID_CONTEXT;
    if (peer->gpu == current_context()->gpu || !sim_settings()->peer_access)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    bool *has = &has_access[current_context()->gpu][peer->gpu];
    if (*has == on)
        return on ? ALREADY_ENABLED : NOT_ENABLED;
    *has = on;
    sim_spend(sim_settings()->allocate);
    return CUDA_SUCCESS;
}

CUresult do_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    return flags ? INVALID_VALUE : set_access(peer, true);
}

CUresult do_cuCtxDisablePeerAccess(CUcontext peer)
{
    return set_access(peer, false);
}

// Tells this process's handles from another's.
static uint64_t own_mark;

CUresult do_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    Handle made = {0};
    const Region *region = region_find(address, sizeof made.start);
    if (!region || region->kind != DEVICE || region->start != address)
        return INVALID_VALUE;
    gpu_catch_up();
    own_mark = own_mark ? own_mark : sim_real_ns();
    made = (Handle){.bytes = region->bytes, .exporter = own_mark};
    memcpy(made.start, as_pointer(address), sizeof made.start);
    memcpy(handle, &made, sizeof made);
    sim_spend(sim_settings()->ipc_export);
    return CUDA_SUCCESS;
}

CUresult do_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    Handle given;
    memcpy(&given, &handle, sizeof given);
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS || given.bytes == 0)
        return INVALID_VALUE;
    if (given.exporter == own_mark)
        return INVALID_CONTEXT;
    void *memory = sim_pages_allocate((size_t)given.bytes);
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (uintptr_t)memcpy(memory, given.start, sizeof given.start);
    region_add((Region){.start = (uintptr_t)memory, .bytes = (size_t)given.bytes, .kind = OPENED});
    sim_spend(sim_settings()->ipc_open);
    return CUDA_SUCCESS;
}

CUresult do_cuIpcCloseMemHandle(CUdeviceptr address)
{
    Region *region = region_find(address, 1);
    if (!region || region->kind != OPENED)
        return INVALID_VALUE;
    region_remove(region);
    sim_spend(sim_settings()->free);
    return CUDA_SUCCESS;
}
