#include "driver/driver.h"

#include <stdlib.h>

typedef struct {
    bool timed;
    uint64_t recorded, reached; // counts of records, and of the last that the GPU came to
    uint64_t time_ns;
    Work *record; // in its stream, until it is reached
} Event;

enum { HANDLE, RECORD };

static void stamp(Work *work)
{
    Event *event = handle_object(EVENT, as_pointer(work->arguments[HANDLE]));
    if (event && event->recorded == work->arguments[RECORD]) {
        event->reached = event->recorded;
        event->time_ns = work->due_ns;
    }
}

static const Twin record_twin = {.run = stamp};

static bool is_pending(const Event *event)
{
    return event->reached != event->recorded || event->time_ns > sim_caller()->now_ns;
}

void event_destroy(void *handle)
{
    free(handle_object(EVENT, handle));
    handle_destroy(handle);
}

CUresult do_cuEventCreate(CUevent *handle, unsigned flags)
{
    if (!handle || flags > 7)
        return INVALID_VALUE;
    Event *event = sim_allocate(1, sizeof *event);
    event->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *handle = handle_create(EVENT, event, current_context());
    sim_spend(sim_settings()->event_create);
    return CUDA_SUCCESS;
}

CUresult do_cuEventDestroy_v2(CUevent handle)
{
    if (!handle_object(EVENT, handle))
        return INVALID_HANDLE;
    event_destroy(handle);
    sim_spend(sim_settings()->event_destroy);
    return CUDA_SUCCESS;
}

CUresult do_cuEventRecord(CUevent handle, CUstream stream_handle)
{
    Event *event = handle_object(EVENT, handle);
    Stream *stream = stream_find(stream_handle);
    if (!event || !stream)
        return INVALID_HANDLE;
    // In a capture an event only marks a dependency, and takes no time stamp.
    if (stream->capture)
        return CUDA_SUCCESS;
    sim_spend(sim_settings()->event_record);
    Work work = {.twin = &record_twin,
                 .arguments = {[HANDLE] = (uintptr_t)handle, [RECORD] = ++event->recorded},
                 .latency_ns = sim_scaled(sim_settings()->start)};
    CUresult status = stream_submit(stream, &work);
    event->record = stream->tail;
    return status;
}

CUresult do_cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags)
{
    const Event *event = handle_object(EVENT, handle);
    Stream *stream = stream_find(stream_handle);
    if (!event || !stream)
        return INVALID_HANDLE;
    if (flags > 1 || stream->capture)
        return flags > 1 ? INVALID_VALUE : CUDA_SUCCESS;
    sim_spend(sim_settings()->stream_wait_event);
    uint64_t now_ns = sim_caller()->now_ns;
    Work work = {.twin = twin_find(""), .latency_ns = sim_later(event->time_ns, now_ns) - now_ns};
    if (event->reached != event->recorded) {
        work.awaited = event->record;
        event->record->is_awaited = true;
    }
    // Without a slot to wait for, the GPU stands still, so the record cannot end before this is in.
    gpu_enqueue(stream, &work);
    return CUDA_SUCCESS;
}

CUresult do_cuEventSynchronize(CUevent handle)
{
    const Event *event = handle_object(EVENT, handle);
    if (!event)
        return INVALID_HANDLE;
    gpu_flush();
    while (event->reached != event->recorded && !gpu_error())
        gpu_step();
    CUresult status = finish_wait(event->time_ns);
    pool_release(current_context()->gpu);
    return status;
}

CUresult do_cuEventQuery(CUevent handle)
{
    const Event *event = handle_object(EVENT, handle);
    if (!event)
        return INVALID_HANDLE;
    gpu_flush();
    sim_spend(sim_settings()->query);
    gpu_catch_up();
    return sim_or(gpu_error(), is_pending(event) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS);
}

CUresult do_cuEventElapsedTime(float *ms, CUevent start_handle, CUevent end_handle)
{
    const Event *start = handle_object(EVENT, start_handle);
    const Event *end = handle_object(EVENT, end_handle);
    if (!start || !end || !start->timed || !end->timed || !start->recorded || !end->recorded)
        return INVALID_HANDLE;
    if (is_pending(start) || is_pending(end))
        return CUDA_ERROR_NOT_READY;
    *ms = (float)(((double)end->time_ns - (double)start->time_ns) / 1e6);
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

CUresult do_cuEventElapsedTime_v2(float *ms, CUevent start_handle, CUevent end_handle)
{
    return do_cuEventElapsedTime(ms, start_handle, end_handle);
}
