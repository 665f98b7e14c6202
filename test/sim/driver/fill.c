#include "driver/driver.h"

#include <string.h>

enum { ADDRESS, VALUE, BYTES };

static uint32_t fill(void *memory, size_t bytes, uint32_t value)
{
    memset(memory, (int)value, bytes);
    return 0;
}

static double plan_fill(Work *work)
{
    return traffic_ns(work->arguments[ADDRESS], 0, work->arguments[BYTES]) * work->scale;
}

static void run_fill(Work *work)
{
    const uint64_t *given = work->arguments;
    if (region_find(given[ADDRESS], given[BYTES]))
        bulk_pass(fill, as_pointer(given[ADDRESS]), (size_t)given[BYTES], (uint32_t)given[VALUE]);
    else
        work->error = ILLEGAL_ADDRESS;
}

static const Twin fill_twin = {.plan = plan_fill, .run = run_fill};

CUresult do_cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream handle)
{
    const SimSettings *settings = sim_settings();
    Stream *stream = stream_find(handle);
    if (!stream || bytes == 0)
        return stream ? CUDA_SUCCESS : INVALID_HANDLE;
    if (!region_find(address, bytes))
        return INVALID_VALUE;
    if (!stream->capture)
        sim_spend(settings->copy_issue);
    Work work = {.twin = &fill_twin,
                 .arguments = {[ADDRESS] = address, [VALUE] = value, [BYTES] = bytes},
                 .latency_ns = sim_scaled(settings->start),
                 .gap_ns = sim_scaled(settings->copy_gap),
                 .activity = {.kind = SIM_MEMSET, .bytes = bytes}};
    return stream_submit(stream, &work);
}

CUresult do_cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t bytes)
{
    CUresult status = do_cuMemsetD8Async(address, value, bytes, NULL);
    gpu_flush();
    return status;
}
