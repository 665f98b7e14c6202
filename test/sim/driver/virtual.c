// Virtual memory management, for a range that is mapped whole. A handle is its GPU and its size.
#include "driver/driver.h"

enum { GRANULARITY = 2 << 20 };

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (!sim_settings()->virtual_memory)
        return CUDA_ERROR_NOT_SUPPORTED;
    return properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                   properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                   device_gpu(properties->location.id) >= 0
               ? CUDA_SUCCESS
               : INVALID_VALUE;
}

static CUresult spend_step(void)
{
    sim_spend(sim_settings()->virtual_step);
    return CUDA_SUCCESS;
}

CUresult do_cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *properties,
                                          CUmemAllocationGranularity_flags flags)
{
    *bytes = GRANULARITY;
    return flags > 1 ? INVALID_VALUE : check_properties(properties);
}

CUresult do_cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment,
                                CUdeviceptr wanted, unsigned long long flags)
{
    if (bytes == 0 || bytes % GRANULARITY || alignment || wanted || flags)
        return INVALID_VALUE;
    *address = (uintptr_t)sim_pages_allocate(bytes);
    return *address ? spend_step() : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult do_cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    if (region_overlaps(address, bytes))
        return INVALID_VALUE;
    sim_pages_free(as_pointer(address), bytes);
    return spend_step();
}

CUresult do_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                        const CUmemAllocationProp *properties, unsigned long long flags)
{
    CUresult status = bytes % GRANULARITY || flags ? INVALID_VALUE : check_properties(properties);
    if (status)
        return status;
    int gpu = device_gpu(properties->location.id);
    *handle = bytes + (unsigned)gpu;
    return device_memory_take(gpu, bytes) ? spend_step() : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult do_cuMemRelease(CUmemGenericAllocationHandle handle)
{
    device_memory_return((int)(handle % GRANULARITY), (size_t)(handle - handle % GRANULARITY));
    return spend_step();
}

CUresult do_cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                     CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    bool fits = bytes == handle - handle % GRANULARITY && !region_overlaps(address, bytes);
    return fits && !offset && !flags ? spend_step() : INVALID_VALUE;
}

// Only from here on can the GPU reach it.
CUresult do_cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                           size_t count)
{
    if (count != 1 || access->flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        return INVALID_VALUE;
    region_add((Region){.start = (uintptr_t)address, .bytes = bytes, .kind = MAPPED});
    return spend_step();
}

CUresult do_cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    Region *region = region_find(address, bytes);
    if (region && region->kind == MAPPED)
        region_remove(region);
    return spend_step();
}
