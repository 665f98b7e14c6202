// The exports whose parameters in CUDA 11 are not those in functions.h, but the driver's.
#include "runtime/runtime.h"

#define EXPORT(export, parameters, ...)                \
    SIM_EXPORT cudaError_t export parameters;          \
    cudaError_t export parameters                      \
    {                                                  \
        static SimExport function = {.name = #export}; \
        int status = sim_enter(&function);             \
        if (!status)                                   \
            status = library_admit(&function);         \
        if (!status)                                   \
            status = DRIVER_CALL(__VA_ARGS__);         \
        return sim_leave(status);                      \
    }

EXPORT(cudaGraphExecUpdate,
       (CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
        CUgraphExecUpdateResult *result),
       cuGraphExecUpdate, executable, graph, culprit, result)
EXPORT(cudaMemPrefetchAsync, (const void *memory, size_t bytes, int device, CUstream stream),
       cuMemPrefetchAsync, (uintptr_t)memory, bytes, device, stream)
EXPORT(cudaMemAdvise, (const void *memory, size_t bytes, cudaMemoryAdvise advice, int device),
       cuMemAdvise, (uintptr_t)memory, bytes, advice, device)
