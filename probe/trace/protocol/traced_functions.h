// Every function that the tracer wraps. The assembler reads this file too, so it has only macros.
//
// X(name, suffix, since, per_thread, kind, stream, bytes, trait): the export is `name` with
// `suffix`, and with `per_thread` after that for the per-thread default stream. cuGetProcAddress
// gives it for `name` from the version `since` on; 0 is for another library than the driver.
// `stream` and `bytes` are positions among its parameters, from 1, or 0 if it has none. `kind` and
// `trait` say what it does, and are explained in calls.h.
//
// Calls of some tens of ns, such as cuCtxGetDevice, are left out: PyTorch makes 17 for a launch.
// test/cli/test_wrapped_functions.py gives the reason for each other function that is left out.
#ifndef CUPROBE_TRACE_PROTOCOL_TRACED_FUNCTIONS_H
#define CUPROBE_TRACE_PROTOCOL_TRACED_FUNCTIONS_H

// The list has every version of its functions up to this release.
#define NEWEST_KNOWN_CUDA 13050
// The stream is in a CUlaunchConfig, the first parameter, and the kernel is the second.
#define IN_CONFIG 99
// The size and both ends are in a CUDA_MEMCPY2D or a CUDA_MEMCPY3D, the first parameter.
#define IN_2D 98
#define IN_3D 97

// clang-format off
#define TRACED_FUNCTIONS(X) \
    X(cuInit, , 2000, , CALL_INIT, 0, 0, 0) \
    X(cuDevicePrimaryCtxRetain, , 7000, , CALL_CONTEXT, 0, 0, 0) \
    X(cuCtxCreate, _v2, 3020, , CALL_CONTEXT, 0, 0, 0) \
    X(cuCtxCreate, _v3, 11040, , CALL_CONTEXT, 0, 0, 0) \
    X(cuCtxCreate, _v4, 12050, , CALL_CONTEXT, 0, 0, 0) \
    X(cuGreenCtxCreate, , 12040, , CALL_CONTEXT, 0, 0, 0) \
    X(cuCtxEnablePeerAccess, , 4000, , CALL_CONTEXT, 0, 0, 0) \
    X(cuCtxDestroy, _v2, 4000, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuCtxDetach, , 2000, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuGreenCtxDestroy, , 12040, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuDevicePrimaryCtxRelease, , 7000, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuDevicePrimaryCtxRelease, _v2, 11000, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuDevicePrimaryCtxReset, , 7000, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuDevicePrimaryCtxReset, _v2, 11000, , CALL_CONTEXT_END, 0, 0, 0) \
    X(cuModuleLoad, , 2000, , CALL_LOAD, 0, 0, 0) \
    X(cuModuleLoadData, , 2000, , CALL_LOAD, 0, 0, 0) \
    X(cuModuleLoadDataEx, , 2010, , CALL_LOAD, 0, 0, 0) \
    X(cuModuleLoadFatBinary, , 2000, , CALL_LOAD, 0, 0, 0) \
    X(cuModuleUnload, , 2000, , CALL_UNLOAD, 0, 0, 0) \
    X(cuLibraryLoadData, , 12000, , CALL_LOAD, 0, 0, 0) \
    X(cuLibraryLoadFromFile, , 12000, , CALL_LOAD, 0, 0, 0) \
    X(cuLibraryGetModule, , 12000, , CALL_LOAD, 0, 0, LOADS_ONCE) \
    X(cuLibraryUnload, , 12000, , CALL_UNLOAD, 0, 0, 0) \
    X(cuKernelGetFunction, , 12000, , CALL_LOAD, 0, 0, LOADS_ONCE) \
    X(cuFuncLoad, , 12040, , CALL_LOAD, 0, 0, 0) \
    X(cuModuleGetFunction, , 2000, , CALL_LOOKUP, 0, 0, 0) \
    X(cuLibraryGetKernel, , 12000, , CALL_LOOKUP, 0, 0, 0) \
    X(cuLinkAddData, , 5050, , CALL_JIT, 0, 0, 0) \
    X(cuLinkAddData, _v2, 6050, , CALL_JIT, 0, 0, 0) \
    X(cuLinkAddFile, , 5050, , CALL_JIT, 0, 0, 0) \
    X(cuLinkAddFile, _v2, 6050, , CALL_JIT, 0, 0, 0) \
    X(cuLinkComplete, , 5050, , CALL_JIT, 0, 0, 0) \
    X(cuLaunchKernel, , 4000, _ptsz, CALL_LAUNCH, 9, 0, 0) \
    X(cuLaunchKernelEx, , 11060, _ptsz, CALL_LAUNCH, IN_CONFIG, 0, 0) \
    X(cuLaunchCooperativeKernel, , 9000, _ptsz, CALL_LAUNCH, 9, 0, 0) \
    X(cuLaunchCooperativeKernelMultiDevice, , 9000, , CALL_LAUNCH, 0, 0, 0) \
    X(cuLaunch, , 2000, , CALL_LAUNCH, 0, 0, 0) \
    X(cuLaunchGrid, , 2000, , CALL_LAUNCH, 0, 0, 0) \
    X(cuLaunchGridAsync, , 2000, , CALL_LAUNCH, 4, 0, RETURNS_EARLY) \
    X(cuGraphLaunch, , 10000, _ptsz, CALL_GRAPH_LAUNCH, 2, 0, 0) \
    X(cuGraphInstantiate, , 10000, , CALL_GRAPH, 0, 0, INSTANTIATES) \
    X(cuGraphInstantiate, _v2, 11000, , CALL_GRAPH, 0, 0, INSTANTIATES) \
    X(cuGraphInstantiateWithFlags, , 11040, , CALL_GRAPH, 0, 0, INSTANTIATES) \
    X(cuGraphInstantiateWithParams, , 12000, _ptsz, CALL_GRAPH, 0, 0, INSTANTIATES) \
    X(cuGraphUpload, , 11010, _ptsz, CALL_GRAPH, 2, 0, 0) \
    X(cuGraphExecUpdate, , 10020, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecUpdate, _v2, 12000, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecKernelNodeSetParams, , 10010, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecKernelNodeSetParams, _v2, 12000, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecMemcpyNodeSetParams, , 10020, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecMemsetNodeSetParams, , 10020, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecNodeSetParams, , 12020, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphConditionalHandleCreate, , 12030, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphExecDestroy, , 10000, , CALL_GRAPH, 0, 0, 0) \
    X(cuGraphDestroy, , 10000, , CALL_GRAPH, 0, 0, 0) \
    X(cuStreamBeginCapture, , 10000, _ptsz, CALL_CAPTURE_BEGIN, 1, 0, 0) \
    X(cuStreamBeginCapture, _v2, 10010, _ptsz, CALL_CAPTURE_BEGIN, 1, 0, 0) \
    X(cuStreamBeginCaptureToGraph, , 12030, _ptsz, CALL_CAPTURE_BEGIN, 1, 0, 0) \
    X(cuStreamBeginRecaptureToGraph, , 13030, _ptsz, CALL_CAPTURE_BEGIN, 1, 0, 0) \
    X(cuStreamBeginCaptureToCig, , 13010, _ptsz, CALL_CAPTURE_BEGIN, 1, 0, 0) \
    X(cuStreamEndCapture, , 10000, _ptsz, CALL_CAPTURE_END, 1, 0, 0) \
    X(cuStreamEndCaptureToCig, , 13010, _ptsz, CALL_CAPTURE_END, 1, 0, 0) \
    X(cuMemcpy, , 4000, _ptds, CALL_COPY_ANY, 0, 3, 0) \
    X(cuMemcpyAsync, , 4000, _ptsz, CALL_COPY_ANY, 4, 3, RETURNS_EARLY) \
    X(cuMemcpyWithAttributesAsync, , 13020, _ptsz, CALL_COPY_ANY, 5, 3, RETURNS_EARLY) \
    X(cuMemcpyHtoD, _v2, 3020, _ptds, CALL_COPY_TO_DEVICE, 0, 3, 0) \
    X(cuMemcpyHtoDAsync, _v2, 3020, _ptsz, CALL_COPY_TO_DEVICE, 4, 3, RETURNS_EARLY) \
    X(cuMemcpyDtoH, _v2, 3020, _ptds, CALL_COPY_TO_HOST, 0, 3, 0) \
    X(cuMemcpyDtoHAsync, _v2, 3020, _ptsz, CALL_COPY_TO_HOST, 4, 3, RETURNS_EARLY) \
    X(cuMemcpyDtoD, _v2, 3020, _ptds, CALL_COPY_ON_DEVICE, 0, 3, 0) \
    X(cuMemcpyDtoDAsync, _v2, 3020, _ptsz, CALL_COPY_ON_DEVICE, 4, 3, RETURNS_EARLY) \
    X(cuMemcpyPeer, , 4000, _ptds, CALL_COPY_OTHER, 0, 5, 0) \
    X(cuMemcpyPeerAsync, , 4000, _ptsz, CALL_COPY_OTHER, 6, 5, RETURNS_EARLY) \
    X(cuMemcpyHtoA, _v2, 3020, _ptds, CALL_COPY_OTHER, 0, 4, 0) \
    X(cuMemcpyAtoH, _v2, 3020, _ptds, CALL_COPY_OTHER, 0, 4, 0) \
    X(cuMemcpyDtoA, _v2, 3020, _ptds, CALL_COPY_OTHER, 0, 4, 0) \
    X(cuMemcpyAtoD, _v2, 3020, _ptds, CALL_COPY_OTHER, 0, 4, 0) \
    X(cuMemcpyAtoA, _v2, 3020, _ptds, CALL_COPY_OTHER, 0, 5, 0) \
    X(cuMemcpyHtoAAsync, _v2, 3020, _ptsz, CALL_COPY_OTHER, 5, 4, RETURNS_EARLY) \
    X(cuMemcpyAtoHAsync, _v2, 3020, _ptsz, CALL_COPY_OTHER, 5, 4, RETURNS_EARLY) \
    X(cuMemcpy2D, _v2, 3020, _ptds, CALL_COPY_ANY, 0, IN_2D, 0) \
    X(cuMemcpy2DUnaligned, _v2, 3020, _ptds, CALL_COPY_ANY, 0, IN_2D, 0) \
    X(cuMemcpy2DAsync, _v2, 3020, _ptsz, CALL_COPY_ANY, 2, IN_2D, RETURNS_EARLY) \
    X(cuMemcpy3D, _v2, 3020, _ptds, CALL_COPY_ANY, 0, IN_3D, 0) \
    X(cuMemcpy3DAsync, _v2, 3020, _ptsz, CALL_COPY_ANY, 2, IN_3D, RETURNS_EARLY) \
    X(cuMemcpy3DPeer, , 4000, _ptds, CALL_COPY_OTHER, 0, 0, 0) \
    X(cuMemcpy3DPeerAsync, , 4000, _ptsz, CALL_COPY_OTHER, 2, 0, RETURNS_EARLY) \
    X(cuMemcpyBatchAsync, , 12080, _ptsz, CALL_COPY_OTHER, 9, 0, RETURNS_EARLY) \
    X(cuMemcpyBatchAsync, _v2, 13000, _ptsz, CALL_COPY_OTHER, 8, 0, RETURNS_EARLY) \
    X(cuMemcpy3DBatchAsync, , 12080, _ptsz, CALL_COPY_OTHER, 5, 0, RETURNS_EARLY) \
    X(cuMemcpy3DBatchAsync, _v2, 13000, _ptsz, CALL_COPY_OTHER, 4, 0, RETURNS_EARLY) \
    X(cuMemcpy3DWithAttributesAsync, , 13020, _ptsz, CALL_COPY_OTHER, 3, 0, RETURNS_EARLY) \
    X(cuFabricCpyBatchAsync, , 13050, _ptsz, CALL_COPY_OTHER, 4, 0, RETURNS_EARLY) \
    X(cuMemBatchDecompressAsync, , 12060, _ptsz, CALL_COPY_OTHER, 5, 0, RETURNS_EARLY) \
    X(cuMemPrefetchAsync, , 8000, _ptsz, CALL_COPY_OTHER, 4, 2, RETURNS_EARLY) \
    X(cuMemPrefetchAsync, _v2, 12020, _ptsz, CALL_COPY_OTHER, 5, 2, RETURNS_EARLY) \
    X(cuMemPrefetchBatchAsync, , 13000, _ptsz, CALL_COPY_OTHER, 8, 0, RETURNS_EARLY) \
    X(cuMemDiscardAndPrefetchBatchAsync, , 13000, _ptsz, CALL_COPY_OTHER, 8, 0, RETURNS_EARLY) \
    X(cuMemsetD8, _v2, 3020, _ptds, CALL_MEMSET, 0, 3, 0) \
    X(cuMemsetD16, _v2, 3020, _ptds, CALL_MEMSET, 0, 0, 0) \
    X(cuMemsetD32, _v2, 3020, _ptds, CALL_MEMSET, 0, 0, 0) \
    X(cuMemsetD2D8, _v2, 3020, _ptds, CALL_MEMSET, 0, 0, 0) \
    X(cuMemsetD2D16, _v2, 3020, _ptds, CALL_MEMSET, 0, 0, 0) \
    X(cuMemsetD2D32, _v2, 3020, _ptds, CALL_MEMSET, 0, 0, 0) \
    X(cuMemsetD8Async, , 3020, _ptsz, CALL_MEMSET, 4, 3, RETURNS_EARLY) \
    X(cuMemsetD16Async, , 3020, _ptsz, CALL_MEMSET, 4, 0, RETURNS_EARLY) \
    X(cuMemsetD32Async, , 3020, _ptsz, CALL_MEMSET, 4, 0, RETURNS_EARLY) \
    X(cuMemsetD2D8Async, , 3020, _ptsz, CALL_MEMSET, 6, 0, RETURNS_EARLY) \
    X(cuMemsetD2D16Async, , 3020, _ptsz, CALL_MEMSET, 6, 0, RETURNS_EARLY) \
    X(cuMemsetD2D32Async, , 3020, _ptsz, CALL_MEMSET, 6, 0, RETURNS_EARLY) \
    X(cuStreamSynchronize, , 2000, _ptsz, CALL_WAIT, 1, 0, AWAITS_STREAM) \
    X(cuCtxSynchronize, , 2000, , CALL_WAIT, 0, 0, 0) \
    X(cuCtxSynchronize, _v2, 13000, , CALL_WAIT, 0, 0, 0) \
    X(cuEventSynchronize, , 2000, , CALL_WAIT_EVENT, 0, 0, AWAITS_EVENT) \
    X(cuStreamQuery, , 2000, _ptsz, CALL_POLL, 1, 0, AWAITS_STREAM) \
    X(cuEventQuery, , 2000, , CALL_POLL, 0, 0, AWAITS_EVENT) \
    X(cuEventRecord, , 2000, _ptsz, CALL_ORDER, 2, 0, RECORDS_EVENT) \
    X(cuEventRecordWithFlags, , 11010, _ptsz, CALL_ORDER, 2, 0, RECORDS_EVENT) \
    X(cuStreamWaitEvent, , 3020, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuCtxRecordEvent, , 12050, , CALL_ORDER, 0, 0, RECORDS_EVENT) \
    X(cuCtxWaitEvent, , 12050, , CALL_ORDER, 0, 0, 0) \
    X(cuGreenCtxRecordEvent, , 12040, , CALL_ORDER, 0, 0, RECORDS_EVENT) \
    X(cuGreenCtxWaitEvent, , 12040, , CALL_ORDER, 0, 0, 0) \
    X(cuLaunchHostFunc, , 10000, _ptsz, CALL_ORDER, 1, 0, CALLS_HOST) \
    X(cuLaunchHostFunc, _v2, 13010, _ptsz, CALL_ORDER, 1, 0, CALLS_HOST) \
    X(cuStreamAddCallback, , 5000, _ptsz, CALL_ORDER, 1, 0, CALLS_HOST) \
    X(cuStreamWaitValue32, , 8000, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWaitValue32, _v2, 11070, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWaitValue64, , 9000, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWaitValue64, _v2, 11070, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWriteValue32, , 8000, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWriteValue32, _v2, 11070, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWriteValue64, , 9000, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamWriteValue64, _v2, 11070, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamBatchMemOp, , 8000, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuStreamBatchMemOp, _v2, 11070, _ptsz, CALL_ORDER, 1, 0, 0) \
    X(cuSignalExternalSemaphoresAsync, , 10000, _ptsz, CALL_ORDER, 4, 0, RETURNS_EARLY) \
    X(cuWaitExternalSemaphoresAsync, , 10000, _ptsz, CALL_ORDER, 4, 0, RETURNS_EARLY) \
    X(cuGraphicsMapResources, , 3000, _ptsz, CALL_ORDER, 3, 0, 0) \
    X(cuGraphicsUnmapResources, , 3000, _ptsz, CALL_ORDER, 3, 0, 0) \
    X(cuStreamAttachMemAsync, , 6000, _ptsz, CALL_ORDER, 1, 0, RETURNS_EARLY) \
    X(cuMemDiscardBatchAsync, , 13000, _ptsz, CALL_ORDER, 5, 0, RETURNS_EARLY) \
    X(cuMemMapArrayAsync, , 11010, _ptsz, CALL_ORDER, 3, 0, RETURNS_EARLY) \
    X(cuMemAlloc, _v2, 3020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemAllocPitch, _v2, 3020, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMemAllocManaged, , 6000, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemAllocHost, _v2, 3020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemHostAlloc, , 2020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemHostRegister, , 4000, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemHostRegister, _v2, 6050, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemAllocAsync, , 11020, _ptsz, CALL_ALLOCATE, 3, 2, RETURNS_EARLY) \
    X(cuMemAllocFromPoolAsync, , 11020, _ptsz, CALL_ALLOCATE, 4, 2, RETURNS_EARLY) \
    X(cuMemPoolCreate, , 11020, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMemAddressReserve, , 10020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemCreate, , 10020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemMap, , 10020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuMemSetAccess, , 10020, , CALL_ALLOCATE, 0, 2, 0) \
    X(cuArrayCreate, _v2, 3020, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuArray3DCreate, _v2, 3020, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMipmappedArrayCreate, , 5000, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMulticastCreate, , 12010, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMemImportFromShareableHandle, , 10020, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMemPoolImportPointer, , 11020, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuImportExternalMemory, , 10000, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuIpcOpenMemHandle, , 4010, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuIpcOpenMemHandle, _v2, 11000, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuStreamCreate, , 2000, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuStreamCreateWithPriority, , 5050, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuGreenCtxStreamCreate, , 12050, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuEventCreate, , 2000, , CALL_ALLOCATE, 0, 0, 0) \
    X(cuMemFree, _v2, 3020, , CALL_FREE, 0, 0, AWAITS_GPU) \
    X(cuMemFreeHost, , 2000, , CALL_FREE, 0, 0, AWAITS_GPU) \
    X(cuMemHostUnregister, , 4000, , CALL_FREE, 0, 0, AWAITS_GPU) \
    X(cuMemFreeAsync, , 11020, _ptsz, CALL_FREE, 2, 0, RETURNS_EARLY) \
    X(cuMemPoolTrimTo, , 11020, , CALL_FREE, 0, 0, 0) \
    X(cuMemPoolDestroy, , 11020, , CALL_FREE, 0, 0, 0) \
    X(cuMemAddressFree, , 10020, , CALL_FREE, 0, 0, 0) \
    X(cuMemRelease, , 10020, , CALL_FREE, 0, 0, 0) \
    X(cuMemUnmap, , 10020, , CALL_FREE, 0, 0, 0) \
    X(cuArrayDestroy, , 2000, , CALL_FREE, 0, 0, 0) \
    X(cuMipmappedArrayDestroy, , 5000, , CALL_FREE, 0, 0, 0) \
    X(cuDestroyExternalMemory, , 10000, , CALL_FREE, 0, 0, 0) \
    X(cuIpcCloseMemHandle, , 4010, , CALL_FREE, 0, 0, 0) \
    X(cuEventDestroy, _v2, 4000, , CALL_FREE, 0, 0, 0) \
    X(cuStreamDestroy, _v2, 4000, , CALL_STREAM_END, 1, 0, 0) \
    X(cuDeviceGetAttribute, , 2000, , CALL_QUERY, 0, 0, ASKS_CONSTANT) \
    X(cuDeviceGetProperties, , 2000, , CALL_QUERY, 0, 0, ASKS_CONSTANT) \
    X(cuMemGetInfo, _v2, 3020, , CALL_QUERY, 0, 0, ASKS_CONSTANT) \
    X(cuEventElapsedTime, , 2000, , CALL_QUERY, 0, 0, READS_EVENT_TIME) \
    X(cuEventElapsedTime, _v2, 12080, , CALL_QUERY, 0, 0, READS_EVENT_TIME) \
    X(cuMemAdvise, , 8000, , CALL_QUERY, 0, 0, 0) \
    X(cuMemAdvise, _v2, 12020, , CALL_QUERY, 0, 0, 0) \
    X(cuGetProcAddress, , 11030, , CALL_GET_ADDRESS, 0, 0, 0) \
    X(cuGetProcAddress, _v2, 12000, , CALL_GET_ADDRESS, 0, 0, 0) \
    X(cuGetExportTable, , 3000, , CALL_GET_TABLE, 0, 0, 0) \
    X(nvrtcCompileProgram, , 0, , CALL_JIT, 0, 0, 0) \
    X(cuptiSubscribe, , 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiSubscribe, _v2, 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiActivityRegisterCallbacks, , 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiActivityRegisterCallbacks, _v2, 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiActivityRegisterTimestampCallback, , 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiActivitySetAttribute, , 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiActivityEnable, , 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiActivityEnable, _v2, 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiProfilerInitialize, , 0, , CALL_PROFILER, 0, 0, 0) \
    X(cuptiFinalize, , 0, , CALL_PROFILER, 0, 0, 0)

// Of a shared runtime. Only their time is taken, so their parameters do not matter.
#define TRACED_RUNTIME_FUNCTIONS(X) \
    X(cudaLaunchKernel) X(__cudaLaunchKernel) X(cudaLaunchKernelExC) \
    X(cudaLaunchCooperativeKernel) X(cudaGraphLaunch) X(cudaMemcpy) X(cudaMemcpyAsync) \
    X(cudaMemcpy2D) X(cudaMemcpy2DAsync) X(cudaMemcpyToSymbol) X(cudaMemcpyFromSymbol) \
    X(cudaMemcpyToSymbolAsync) X(cudaMemcpyFromSymbolAsync) X(cudaMemset) X(cudaMemsetAsync) \
    X(cudaDeviceSynchronize) X(cudaStreamSynchronize) X(cudaEventSynchronize) X(cudaStreamQuery) \
    X(cudaEventQuery) X(cudaEventRecord) X(cudaEventRecordWithFlags) X(cudaStreamWaitEvent) \
    X(cudaMalloc) X(cudaFree) X(cudaMallocAsync) X(cudaFreeAsync) X(cudaHostAlloc) \
    X(cudaMallocHost) X(cudaFreeHost)
// clang-format on

#endif
