// Managed memory. The host's touches cannot be seen, so they cost nothing, and the pages count as
// the host's again once a kernel has used them.
#include "driver/driver.h"

static Region *find_managed(uint64_t address, uint64_t bytes)
{
    Region *region = region_find(address, bytes);
    return region && region->is_managed ? region : NULL;
}

static bool has_any;

double take_managed_pages(const Work *work)
{
    const SimSettings *settings = sim_settings();
    Region *region = has_any ? find_managed(work->arguments[0], 1) : NULL;
    if (!region || region->stays_on_host)
        return 0;
    bool was_prefetched = region->was_prefetched;
    region->was_prefetched = false;
    return was_prefetched ? 0 : settings->fault + (double)region->bytes / settings->fault_bandwidth;
}

CUresult do_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    if (!sim_settings()->managed)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUresult status =
        flags == CU_MEM_ATTACH_GLOBAL ? do_cuMemAlloc_v2(address, bytes) : INVALID_VALUE;
    if (!status)
        has_any = region_find(*address, 1)->is_managed = true;
    return status;
}

static CUresult check_place(const Region *region, CUdevice device)
{
    if (!region)
        return INVALID_VALUE;
    bool exists = device == CU_DEVICE_CPU || device_gpu(device) >= 0;
    return exists && sim_settings()->concurrent_managed ? CUDA_SUCCESS : INVALID_DEVICE;
}

static double plan_prefetch(Work *work)
{
    return (double)work->arguments[0] / sim_settings()->prefetch_bandwidth * work->scale;
}

CUresult do_cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream handle)
{
    static const Twin twin = {.plan = plan_prefetch};
    Region *region = find_managed(address, bytes);
    Stream *stream = stream_find(handle);
    CUresult status = stream ? check_place(region, device) : INVALID_HANDLE;
    if (status)
        return status;
    region->was_prefetched = device != CU_DEVICE_CPU;
    sim_spend(sim_settings()->copy_issue);
    return stream_submit(stream, &(Work){.twin = &twin,
                                         .arguments = {bytes},
                                         .latency_ns = sim_scaled(sim_settings()->start)});
}

CUresult do_cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device)
{
    Region *region = find_managed(address, bytes);
    CUresult status = check_place(region, device);
    if (!status && advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
        region->stays_on_host = device == CU_DEVICE_CPU;
    sim_spend(sim_settings()->call);
    return status;
}
