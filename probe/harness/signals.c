#include "harness/signals.h"

#include "catalog/catalog.h"
#include "harness/kernels.h"

bool signals_set_up(Device *device)
{
    if (device->signals)
        return true;
    void *host = NULL;
    CUdeviceptr address = 0;
    if (!device_supports(device, "mapped_memory") ||
        !driver_api.allocate_pinned(&host, sizeof(Signals), CU_MEMHOSTALLOC_DEVICEMAP) ||
        !DRIVER(cuMemHostGetDevicePointer_v2(&address, host, 0)))
        return false;
    device->signals = host;
    device->signals_on_device = device_pointer(address);
    return true;
}

bool stream_block(Device *device, CUstream stream, uint64_t timeout_ns)
{
    volatile uint32_t *open = &device->signals_on_device->open;
    volatile uint32_t *expired = &device->signals_on_device->expired;
    void *arguments[] = {(void *)&open, (void *)&expired, &timeout_ns};
    Launch blocker =
        LAUNCH_1D(find_kernel(device, "block_stream", &driver_api), 1, 1, stream, arguments);
    device->signals->open = device->signals->expired = 0;
    os_memory_fence();
    if (!blocker.kernel || !driver_api.launch(&blocker))
        return false;
    driver_api.query(stream);
    return true;
}

bool stream_release(Device *device, CUstream stream)
{
    os_memory_fence();
    device->signals->open = 1;
    return driver_api.wait(stream) && !device->signals->expired;
}

bool launches_are_asynchronous(Device *device)
{

    // A busy host can be too late for one short time-out, but hardly for three ever longer ones.
    for (uint64_t timeout_ns = MILLISECOND; device->launches == LAUNCHES_UNTRIED; timeout_ns *= 4) {
        if (!signals_set_up(device) || !stream_block(device, device->stream, timeout_ns))
            return false;
        bool held = stream_release(device, device->stream);
        if (fault())
            return false;
        if (held || timeout_ns > 10 * MILLISECOND)
            device->launches = held ? LAUNCHES_ASYNCHRONOUS : LAUNCHES_BLOCKING;
    }
    return device->launches == LAUNCHES_ASYNCHRONOUS || SKIP_CASE(LAUNCHES_BLOCK_REASON);
}

bool events_set_up(Device *device)
{
    return launches_are_asynchronous(device) &&
           (device->timing_events[0] || driver_api.create_event(&device->timing_events[0], 0)) &&
           (device->timing_events[1] || driver_api.create_event(&device->timing_events[1], 0));
}

void events_start(Device *device)
{
    stream_block(device, device->stream, kernel_timeout_ns(device));
    driver_api.record(device->timing_events[0], device->stream);
}

double events_elapsed_ns(Device *device, uint64_t pause_ns)
{
    driver_api.record(device->timing_events[1], device->stream);
    driver_api.query(device->stream);
    if (pause_ns)
        keep_cpu_busy(pause_ns);
    if (!stream_release(device, device->stream))
        skip_case("the work could not be queued before the blocked stream timed out");
    return elapsed_ns(device->timing_events[0], device->timing_events[1]);
}

void events_stop(Trial *trial)
{
    trial_record_ns(trial, NULL, events_elapsed_ns(trial->device, 0));
}

double elapsed_ns(CUevent start, CUevent end)
{
    float ms = 0;
    DRIVER(cuEventElapsedTime(&ms, start, end));
    return (double)ms * MILLISECOND;
}
