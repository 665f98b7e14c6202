// Streams, and waiting for them.
#include "driver/driver.h"

#include <stdlib.h>

#define STREAM_LEGACY ((CUstream)0x1)

Stream *stream_create(Context *context, bool blocking)
{
    static uint32_t next_id = 7; // where a real profile's start
    Stream *stream = sim_allocate(1, sizeof *stream);
    stream->id = next_id++;
    stream->context = context;
    stream->blocking = blocking;
    stream->handle = handle_create(STREAM, stream, context);
    return stream;
}

void stream_destroy(void *handle)
{
    Stream *stream = handle_object(STREAM, handle);
    capture_abandon(stream);
    handle_destroy(handle);
    stream->handle = NULL;
    if (!stream->head)
        free(stream);
}

static Stream *find_in(const Context *context, CUstream handle)
{
    Stream *stream = handle_object(STREAM, handle);
    return stream && stream->context == context ? stream : NULL;
}

Stream *stream_find(CUstream handle)
{
    Context *context = current_context();
    if (!handle && sim_caller()->per_thread)
        handle = CU_STREAM_PER_THREAD;
    if (!handle || handle == STREAM_LEGACY)
        return context->legacy;
    if (handle != CU_STREAM_PER_THREAD)
        return find_in(context, handle);
    if (!find_in(context, sim_caller()->own_stream))
        sim_caller()->own_stream = stream_create(context, true)->handle;
    return find_in(context, sim_caller()->own_stream);
}

CUresult stream_submit(Stream *stream, const Work *work)
{
    if (stream->capture)
        return capture_add(stream, work);
    Work queued = *work;
    queued.takes_slot = true;
    gpu_catch_up();
    gpu_enqueue(stream, &queued);
    return CUDA_SUCCESS;
}

CUresult finish_wait(uint64_t done_ns)
{
    const SimSettings *settings = sim_settings();
    unsigned flags = current_context()->flags;
    bool asleep = flags & CU_CTX_SCHED_BLOCKING_SYNC;
    double wake_ns = flags & CU_CTX_SCHED_YIELD ? settings->yield_wake : 0;
    if (asleep)
        wake_ns = settings->blocking_wake;
    if (done_ns <= sim_caller()->now_ns)
        wake_ns = 0;
    sim_spend(settings->query);
    sim_wait_until(done_ns + sim_scaled(settings->wait + wake_ns), asleep && wake_ns > 0);
    return gpu_error();
}

CUresult stream_wait(Stream *stream)
{
    gpu_flush();
    while (stream->head)
        gpu_step();
    return finish_wait(stream->free_ns);
}

CUresult context_wait(Context *context)
{
    gpu_flush();
    while (gpu_has_work_of(context))
        gpu_step();
    return finish_wait(context->free_ns);
}

CUresult do_cuStreamCreate(CUstream *handle, unsigned flags)
{
    if (!handle || flags > CU_STREAM_NON_BLOCKING)
        return INVALID_VALUE;
    *handle = stream_create(current_context(), !flags)->handle;
    sim_spend(sim_settings()->stream_create);
    return CUDA_SUCCESS;
}

CUresult do_cuStreamDestroy_v2(CUstream handle)
{
    if (!handle_object(STREAM, handle))
        return INVALID_HANDLE;
    gpu_flush();
    stream_destroy(handle);
    sim_spend(sim_settings()->stream_destroy);
    return CUDA_SUCCESS;
}

CUresult do_cuStreamSynchronize(CUstream handle)
{
    Stream *stream = stream_find(handle);
    CUresult status = stream ? capture_forbid(stream) : INVALID_HANDLE;
    if (status)
        return status;
    // An empty piece of work takes its turn after the blocking streams.
    if (stream == stream->context->legacy && gpu_has_blocking_work(stream->context))
        gpu_enqueue(stream, &(Work){.twin = twin_find("")});
    status = stream_wait(stream);
    pool_release(stream->context->gpu);
    return status;
}

CUresult do_cuStreamQuery(CUstream handle)
{
    Stream *stream = stream_find(handle);
    CUresult status = stream ? capture_forbid(stream) : INVALID_HANDLE;
    if (status)
        return status;
    gpu_flush();
    sim_spend(sim_settings()->query);
    gpu_catch_up();
    bool done = !stream->head && stream->free_ns <= sim_caller()->now_ns;
    return done ? gpu_error() : CUDA_ERROR_NOT_READY;
}
