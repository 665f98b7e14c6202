// The one export whose parameters in CUDA 11 are not those in functions.h.
#include "runtime/runtime.h"

SIM_EXPORT cudaError_t cudaGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                                           CUgraphNode *culprit, CUgraphExecUpdateResult *result);

cudaError_t cudaGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
                                CUgraphExecUpdateResult *result)
{
    static SimExport function = {.name = "cudaGraphExecUpdate"};
    int status = sim_enter(&function);
    if (!status)
        status = library_admit(&function);
    if (!status)
        status = DRIVER_CALL(cuGraphExecUpdate, executable, graph, culprit, result);
    return sim_leave(status);
}
