// Device, pinned and registered memory.
#include "driver/driver.h"

#define MIB 1048576.0

static size_t used_bytes[SIM_MAX_GPUS];

static int small_allocations;

static bool is_small(size_t bytes)
{
    return bytes <= 1 << 20;
}

// Of an allocation or a free, beside the `others` that are small.
static double cost_beside(int others, size_t bytes, double usual_ns)
{
    double reuse_ns = sim_settings()->block_reuse;
    return reuse_ns > 0 && others > 0 && is_small(bytes) ? reuse_ns : usual_ns;
}

static size_t free_bytes(int gpu)
{
    const SimSettings *settings = sim_settings();
    size_t at_start =
        settings->free_memory ? settings->free_memory + settings->context_memory : settings->memory;
    return at_start - used_bytes[gpu];
}

bool device_memory_take(int gpu, size_t bytes)
{
    if (bytes > free_bytes(gpu))
        return false;
    used_bytes[gpu] += bytes;
    return true;
}

void device_memory_return(int gpu, size_t bytes)
{
    used_bytes[gpu] -= bytes;
}

static void release(Region *region)
{
    if (region->kind == DEVICE)
        device_memory_return(region->owner->gpu, region->bytes);
    small_allocations -= region->kind == DEVICE && is_small(region->bytes);
    if (region->kind == POOLED && !region->freeing)
        pool_forget(region->owner->gpu, region->bytes);
    region_remove(region);
}

void free_owned_memory(const Context *owner)
{
    for (Region *region; (region = region_owned_by(owner));)
        release(region);
}

static bool may_free(const Region *region, uint64_t address, RegionKind kind)
{
    return region && region->start == address && !region->freeing &&
           (kind == DEVICE ? region_is_device(region) : region->kind == kind);
}

// Like the real ones, it first waits for all work, which might use the memory.
static CUresult wait_and_free(uint64_t address, RegionKind kind, double cost_ns)
{
    if (!may_free(region_find(address, 1), address, kind))
        return kind == REGISTERED ? NOT_REGISTERED : INVALID_VALUE;
    if (sim_settings()->frees_wait && gpu_has_work_of(current_context()))
        context_wait(current_context());
    release(region_find(address, 1));
    sim_spend(cost_ns);
    return gpu_error();
}

static void add(void *memory, size_t bytes, RegionKind kind)
{
    region_add((Region){
        .start = (uintptr_t)memory, .bytes = bytes, .kind = kind, .owner = current_context()});
}

CUresult do_cuMemGetInfo_v2(size_t *available, size_t *total)
{
    if (available)
        *available = free_bytes(current_context()->gpu);
    if (total)
        *total = sim_settings()->memory;
    sim_spend(sim_settings()->memory_query);
    return CUDA_SUCCESS;
}

CUresult do_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    if (!address || bytes == 0)
        return INVALID_VALUE;
    int gpu = current_context()->gpu;
    void *memory = bytes <= free_bytes(gpu) ? sim_pages_allocate(bytes) : NULL;
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    device_memory_take(gpu, bytes);
    add(memory, bytes, DEVICE);
    *address = (uintptr_t)memory;
    sim_spend(cost_beside(small_allocations, bytes,
                          sim_settings()->allocate +
                              sim_settings()->allocate_per_mib * (double)bytes / MIB));
    small_allocations += is_small(bytes);
    return CUDA_SUCCESS;
}

CUresult do_cuMemFree_v2(CUdeviceptr address)
{
    const Region *region = region_find(address, 1);
    double cost_ns =
        cost_beside(small_allocations - 1, region ? region->bytes : 0, sim_settings()->free);
    return address ? wait_and_free(address, DEVICE, cost_ns) : CUDA_SUCCESS;
}

CUresult do_cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    if (!memory || bytes == 0 || flags > 7)
        return INVALID_VALUE;
    size_t limit = sim_settings()->pin_limit;
    *memory = limit && bytes > limit ? NULL : sim_pages_allocate(bytes);
    if (!*memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    add(*memory, bytes, PINNED);
    sim_spend(sim_settings()->pin + sim_settings()->pin_per_mib * (double)bytes / MIB);
    return CUDA_SUCCESS;
}

CUresult do_cuMemFreeHost(void *memory)
{
    return memory ? wait_and_free((uintptr_t)memory, PINNED, sim_settings()->unpin) : CUDA_SUCCESS;
}

CUresult do_cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
    const SimSettings *settings = sim_settings();
    if (!settings->registering)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!memory || bytes == 0 || flags > 15)
        return INVALID_VALUE;
    if (region_overlaps((uintptr_t)memory, bytes))
        return ALREADY_REGISTERED;
    add(memory, bytes, REGISTERED);
    sim_spend(settings->host_register + settings->host_register_per_mib * (double)bytes / MIB);
    return CUDA_SUCCESS;
}

CUresult do_cuMemHostUnregister(void *memory)
{
    return wait_and_free((uintptr_t)memory, REGISTERED, sim_settings()->host_unregister);
}

CUresult do_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags)
{
    const Region *region = region_find((uintptr_t)memory, 1);
    if (!address || flags != 0 || !region || region_is_device(region))
        return INVALID_VALUE;
    *address = (uintptr_t)memory;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

// As the real one, it says 0 of memory that it does not know.
CUresult do_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address)
{
    if (!attributes || !values)
        return INVALID_VALUE;
    const Region *region = region_find(address, 1);
    unsigned type = region_is_device(region) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = region ? type : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)values[i] = region && region->is_managed;
        else
            return INVALID_VALUE;
    }
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}
