// Streams, events and graphs, which are the driver's own.
#include "runtime/runtime.h"

cudaError_t do_cudaDeviceSynchronize(void)
{
    return DRIVER_CALL(cuCtxSynchronize, );
}

cudaError_t do_cudaStreamCreateWithFlags(CUstream *stream, unsigned flags)
{
    return DRIVER_CALL(cuStreamCreate, stream, flags);
}

cudaError_t do_cudaStreamDestroy(CUstream stream)
{
    return DRIVER_CALL(cuStreamDestroy_v2, stream);
}

cudaError_t do_cudaStreamSynchronize(CUstream stream)
{
    return DRIVER_CALL(cuStreamSynchronize, stream);
}

cudaError_t do_cudaStreamQuery(CUstream stream)
{
    return DRIVER_CALL(cuStreamQuery, stream);
}

cudaError_t do_cudaStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    return DRIVER_CALL(cuStreamWaitEvent, stream, event, flags);
}

cudaError_t do_cudaLaunchHostFunc(CUstream stream, cudaHostFn_t function, void *argument)
{
    return DRIVER_CALL(cuLaunchHostFunc, stream, function, argument);
}

cudaError_t do_cudaEventCreateWithFlags(CUevent *event, unsigned flags)
{
    return DRIVER_CALL(cuEventCreate, event, flags);
}

cudaError_t do_cudaEventDestroy(CUevent event)
{
    return DRIVER_CALL(cuEventDestroy_v2, event);
}

cudaError_t do_cudaEventRecord(CUevent event, CUstream stream)
{
    return DRIVER_CALL(cuEventRecord, event, stream);
}

cudaError_t do_cudaEventSynchronize(CUevent event)
{
    return DRIVER_CALL(cuEventSynchronize, event);
}

cudaError_t do_cudaEventQuery(CUevent event)
{
    return DRIVER_CALL(cuEventQuery, event);
}

cudaError_t do_cudaStreamBeginCapture(CUstream stream, cudaStreamCaptureMode mode)
{
    return DRIVER_CALL(cuStreamBeginCapture_v2, stream, mode);
}

cudaError_t do_cudaStreamEndCapture(CUstream stream, CUgraph *graph)
{
    return DRIVER_CALL(cuStreamEndCapture, stream, graph);
}

cudaError_t do_cudaGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                             unsigned long long flags)
{
    return DRIVER_CALL(cuGraphInstantiateWithFlags, executable, graph, flags);
}

cudaError_t do_cudaGraphLaunch(CUgraphExec executable, CUstream stream)
{
    return DRIVER_CALL(cuGraphLaunch, executable, stream);
}

cudaError_t do_cudaGraphExecDestroy(CUgraphExec executable)
{
    return DRIVER_CALL(cuGraphExecDestroy, executable);
}

cudaError_t do_cudaGraphDestroy(CUgraph graph)
{
    return DRIVER_CALL(cuGraphDestroy, graph);
}

cudaError_t do_cudaGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                                   cudaGraphExecUpdateResultInfo *info)
{
    if (!info)
        return INVALID_VALUE;
    info->errorFromNode = NULL;
    return DRIVER_CALL(cuGraphExecUpdate, executable, graph, &info->errorNode, &info->result);
}
