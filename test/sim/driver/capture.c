// Which streams capture, and what that rules out.
#include "driver/driver.h"

static Stream *capturing;

void capture_begin(Stream *stream, Graph *graph, CUstreamCaptureMode mode)
{
    stream->capture = graph;
    stream->capture_mode = mode;
    stream->capture_spoiled = false;
    stream->next_capturing = capturing;
    capturing = stream;
    sim_gpu()->captures++;
    if (mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        sim_caller()->capturing = stream->handle;
}

Graph *capture_end(Stream *stream)
{
    Graph *graph = stream->capture;
    if (!graph)
        return NULL;
    Stream **link = &capturing;
    while (*link != stream)
        link = &(*link)->next_capturing;
    *link = stream->next_capturing;
    stream->capture = NULL;
    sim_gpu()->captures--;
    return graph;
}

static CUresult spoil(Stream *stream, CUresult status)
{
    stream->capture_spoiled = true;
    return status;
}

static bool is_held_up_by(const Stream *stream, const Stream *other)
{
    return stream == other->context->legacy && other->blocking;
}

CUresult capture_forbid(Stream *stream)
{
    CUresult status = stream->capture ? spoil(stream, CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
    for (Stream *other = capturing; other; other = other->next_capturing)
        if (is_held_up_by(stream, other))
            status = spoil(other, CAPTURE_IMPLICIT);
    return status;
}

static bool binds_caller(const Stream *stream)
{
    const SimThread *thread = sim_caller();
    if (thread->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return stream->handle == thread->capturing ||
           (stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
            thread->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult capture_forbid_unsafe(void)
{
    CUresult status = CUDA_SUCCESS;
    for (Stream *stream = capturing; stream; stream = stream->next_capturing)
        if (binds_caller(stream))
            status = spoil(stream, CAPTURE_UNSUPPORTED);
    return status;
}

CUresult capture_forbid_in(const Context *context)
{
    CUresult status = CUDA_SUCCESS;
    for (Stream *stream = capturing; stream; stream = stream->next_capturing)
        if (stream->context == context)
            status = spoil(stream, CAPTURE_UNSUPPORTED);
    return status;
}

CUresult do_cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *state)
{
    const Stream *stream = stream_find(handle);
    if (!stream || !state)
        return stream ? INVALID_VALUE : INVALID_HANDLE;
    for (const Stream *other = capturing; other; other = other->next_capturing)
        if (is_held_up_by(stream, other))
            return CAPTURE_IMPLICIT;
    *state = CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream->capture)
        *state = stream->capture_spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                         : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

CUresult do_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    if (!mode || *mode < 0 || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return INVALID_VALUE;
    CUstreamCaptureMode before = sim_caller()->capture_mode;
    sim_caller()->capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
