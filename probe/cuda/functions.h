// Every function that cuprobe takes from NVIDIA's libraries, once, under its exact export name:
// X(need, return type, name, parameters). An OPTIONAL one is absent from some of CUDA 11.8 to 13.
// The types come from abi.h, or from NVIDIA's headers in the test that checks these lists.
#ifndef CUPROBE_CUDA_FUNCTIONS_H
#define CUPROBE_CUDA_FUNCTIONS_H

// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(REQUIRED, CUresult, cuInit, (unsigned)) \
    X(REQUIRED, CUresult, cuDriverGetVersion, (int *)) \
    X(REQUIRED, CUresult, cuGetErrorName, (CUresult, const char **)) \
    X(REQUIRED, CUresult, cuDeviceGetCount, (int *)) \
    X(REQUIRED, CUresult, cuDeviceGet, (CUdevice *, int)) \
    X(REQUIRED, CUresult, cuDeviceGetName, (char *, int, CUdevice)) \
    X(REQUIRED, CUresult, cuDeviceGetUuid_v2, (CUuuid *, CUdevice)) \
    X(OPTIONAL, CUresult, cuDeviceGetLuid, (char *, unsigned *, CUdevice)) \
    X(REQUIRED, CUresult, cuDeviceGetPCIBusId, (char *, int, CUdevice)) \
    X(REQUIRED, CUresult, cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice)) \
    X(REQUIRED, CUresult, cuDeviceCanAccessPeer, (int *, CUdevice, CUdevice)) \
    X(REQUIRED, CUresult, cuDeviceTotalMem_v2, (size_t *, CUdevice)) \
    X(REQUIRED, CUresult, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice)) \
    X(REQUIRED, CUresult, cuDevicePrimaryCtxSetFlags_v2, (CUdevice, unsigned)) \
    X(REQUIRED, CUresult, cuCtxCreate_v2, (CUcontext *, unsigned, CUdevice)) \
    X(REQUIRED, CUresult, cuCtxDestroy_v2, (CUcontext)) \
    X(REQUIRED, CUresult, cuCtxSetCurrent, (CUcontext)) \
    X(REQUIRED, CUresult, cuCtxSynchronize, (void)) \
    X(REQUIRED, CUresult, cuCtxEnablePeerAccess, (CUcontext, unsigned)) \
    X(REQUIRED, CUresult, cuCtxDisablePeerAccess, (CUcontext)) \
    X(REQUIRED, CUresult, cuModuleLoadData, (CUmodule *, const void *)) \
    X(REQUIRED, CUresult, cuModuleLoadDataEx, (CUmodule *, const void *, unsigned, CUjit_option *, void **)) \
    X(REQUIRED, CUresult, cuModuleGetFunction, (CUfunction *, CUmodule, const char *)) \
    X(REQUIRED, CUresult, cuModuleUnload, (CUmodule)) \
    X(OPTIONAL, CUresult, cuModuleGetLoadingMode, (CUmoduleLoadingMode *)) \
    X(OPTIONAL, CUresult, cuModuleGetFunctionCount, (unsigned *, CUmodule)) \
    X(OPTIONAL, CUresult, cuModuleEnumerateFunctions, (CUfunction *, unsigned, CUmodule)) \
    X(OPTIONAL, CUresult, cuFuncGetName, (const char **, CUfunction)) \
    X(REQUIRED, CUresult, cuFuncGetAttribute, (int *, CUfunction_attribute, CUfunction)) \
    X(REQUIRED, CUresult, cuFuncSetAttribute, (CUfunction, CUfunction_attribute, int)) \
    X(OPTIONAL, CUresult, cuLibraryLoadData, (CUlibrary *, const void *, CUjit_option *, void **, unsigned, CUlibraryOption *, void **, unsigned)) \
    X(OPTIONAL, CUresult, cuLibraryGetKernel, (CUkernel *, CUlibrary, const char *)) \
    X(OPTIONAL, CUresult, cuKernelGetFunction, (CUfunction *, CUkernel)) \
    X(OPTIONAL, CUresult, cuLibraryUnload, (CUlibrary)) \
    X(REQUIRED, CUresult, cuLinkCreate_v2, (unsigned, CUjit_option *, void **, CUlinkState *)) \
    X(REQUIRED, CUresult, cuLinkAddData_v2, (CUlinkState, CUjitInputType, void *, size_t, const char *, unsigned, CUjit_option *, void **)) \
    X(REQUIRED, CUresult, cuLinkComplete, (CUlinkState, void **, size_t *)) \
    X(REQUIRED, CUresult, cuLinkDestroy, (CUlinkState)) \
    X(REQUIRED, CUresult, cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **)) \
    X(OPTIONAL, CUresult, cuLaunchKernelEx, (const CUlaunchConfig *, CUfunction, void **, void **)) \
    X(REQUIRED, CUresult, cuLaunchCooperativeKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **)) \
    X(OPTIONAL, CUresult, cuFuncSetBlockShape, (CUfunction, int, int, int)) \
    X(OPTIONAL, CUresult, cuParamSetv, (CUfunction, int, void *, unsigned)) \
    X(OPTIONAL, CUresult, cuParamSetSize, (CUfunction, unsigned)) \
    X(OPTIONAL, CUresult, cuLaunchGrid, (CUfunction, int, int)) \
    X(REQUIRED, CUresult, cuStreamCreate, (CUstream *, unsigned)) \
    X(REQUIRED, CUresult, cuStreamDestroy_v2, (CUstream)) \
    X(REQUIRED, CUresult, cuStreamSynchronize, (CUstream)) \
    X(REQUIRED, CUresult, cuStreamQuery, (CUstream)) \
    X(REQUIRED, CUresult, cuStreamWaitEvent, (CUstream, CUevent, unsigned)) \
    X(OPTIONAL, CUresult, cuStreamWaitValue32_v2, (CUstream, CUdeviceptr, uint32_t, unsigned)) \
    X(OPTIONAL, CUresult, cuStreamWriteValue32_v2, (CUstream, CUdeviceptr, uint32_t, unsigned)) \
    X(REQUIRED, CUresult, cuLaunchHostFunc, (CUstream, CUhostFn, void *)) \
    X(REQUIRED, CUresult, cuEventCreate, (CUevent *, unsigned)) \
    X(REQUIRED, CUresult, cuEventDestroy_v2, (CUevent)) \
    X(REQUIRED, CUresult, cuEventRecord, (CUevent, CUstream)) \
    X(REQUIRED, CUresult, cuEventSynchronize, (CUevent)) \
    X(REQUIRED, CUresult, cuEventQuery, (CUevent)) \
    X(REQUIRED, CUresult, cuEventElapsedTime, (float *, CUevent, CUevent)) \
    X(REQUIRED, CUresult, cuMemGetInfo_v2, (size_t *, size_t *)) \
    X(REQUIRED, CUresult, cuMemAlloc_v2, (CUdeviceptr *, size_t)) \
    X(REQUIRED, CUresult, cuMemFree_v2, (CUdeviceptr)) \
    X(REQUIRED, CUresult, cuMemHostAlloc, (void **, size_t, unsigned)) \
    X(REQUIRED, CUresult, cuMemFreeHost, (void *)) \
    X(REQUIRED, CUresult, cuMemHostRegister_v2, (void *, size_t, unsigned)) \
    X(REQUIRED, CUresult, cuMemHostUnregister, (void *)) \
    X(REQUIRED, CUresult, cuMemHostGetDevicePointer_v2, (CUdeviceptr *, void *, unsigned)) \
    X(REQUIRED, CUresult, cuMemAllocAsync, (CUdeviceptr *, size_t, CUstream)) \
    X(REQUIRED, CUresult, cuMemFreeAsync, (CUdeviceptr, CUstream)) \
    X(REQUIRED, CUresult, cuDeviceGetDefaultMemPool, (CUmemoryPool *, CUdevice)) \
    X(REQUIRED, CUresult, cuMemPoolSetAttribute, (CUmemoryPool, CUmemPool_attribute, void *)) \
    X(REQUIRED, CUresult, cuMemPoolTrimTo, (CUmemoryPool, size_t)) \
    X(REQUIRED, CUresult, cuMemAllocManaged, (CUdeviceptr *, size_t, unsigned)) \
    X(REQUIRED, CUresult, cuMemPrefetchAsync, (CUdeviceptr, size_t, CUdevice, CUstream)) \
    X(REQUIRED, CUresult, cuMemAdvise, (CUdeviceptr, size_t, CUmem_advise, CUdevice)) \
    X(REQUIRED, CUresult, cuMemGetAllocationGranularity, (size_t *, const CUmemAllocationProp *, CUmemAllocationGranularity_flags)) \
    X(REQUIRED, CUresult, cuMemAddressReserve, (CUdeviceptr *, size_t, size_t, CUdeviceptr, unsigned long long)) \
    X(REQUIRED, CUresult, cuMemAddressFree, (CUdeviceptr, size_t)) \
    X(REQUIRED, CUresult, cuMemCreate, (CUmemGenericAllocationHandle *, size_t, const CUmemAllocationProp *, unsigned long long)) \
    X(REQUIRED, CUresult, cuMemRelease, (CUmemGenericAllocationHandle)) \
    X(REQUIRED, CUresult, cuMemMap, (CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long)) \
    X(REQUIRED, CUresult, cuMemUnmap, (CUdeviceptr, size_t)) \
    X(REQUIRED, CUresult, cuMemSetAccess, (CUdeviceptr, size_t, const CUmemAccessDesc *, size_t)) \
    X(REQUIRED, CUresult, cuIpcGetMemHandle, (CUipcMemHandle *, CUdeviceptr)) \
    X(REQUIRED, CUresult, cuIpcOpenMemHandle_v2, (CUdeviceptr *, CUipcMemHandle, unsigned)) \
    X(REQUIRED, CUresult, cuIpcCloseMemHandle, (CUdeviceptr)) \
    X(REQUIRED, CUresult, cuPointerGetAttributes, (unsigned, CUpointer_attribute *, void **, CUdeviceptr)) \
    X(REQUIRED, CUresult, cuMemsetD8_v2, (CUdeviceptr, unsigned char, size_t)) \
    X(REQUIRED, CUresult, cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream)) \
    X(REQUIRED, CUresult, cuMemcpyHtoD_v2, (CUdeviceptr, const void *, size_t)) \
    X(REQUIRED, CUresult, cuMemcpyDtoH_v2, (void *, CUdeviceptr, size_t)) \
    X(REQUIRED, CUresult, cuMemcpyDtoD_v2, (CUdeviceptr, CUdeviceptr, size_t)) \
    X(REQUIRED, CUresult, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream)) \
    X(REQUIRED, CUresult, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream)) \
    X(REQUIRED, CUresult, cuMemcpyDtoDAsync_v2, (CUdeviceptr, CUdeviceptr, size_t, CUstream)) \
    X(REQUIRED, CUresult, cuMemcpyPeerAsync, (CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream)) \
    X(OPTIONAL, CUresult, cuMemcpyBatchAsync, (CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *, size_t *, size_t, size_t *, CUstream)) \
    X(REQUIRED, CUresult, cuStreamBeginCapture_v2, (CUstream, CUstreamCaptureMode)) \
    X(REQUIRED, CUresult, cuStreamEndCapture, (CUstream, CUgraph *)) \
    X(OPTIONAL, CUresult, cuStreamBeginCaptureToGraph, (CUstream, CUgraph, const CUgraphNode *, const CUgraphEdgeData *, size_t, CUstreamCaptureMode)) \
    X(REQUIRED, CUresult, cuGraphCreate, (CUgraph *, unsigned)) \
    X(OPTIONAL, CUresult, cuGraphConditionalHandleCreate, (CUgraphConditionalHandle *, CUgraph, CUcontext, unsigned, unsigned)) \
    X(OPTIONAL, CUresult, cuGraphAddNode, (CUgraphNode *, CUgraph, const CUgraphNode *, size_t, CUgraphNodeParams *)) \
    X(REQUIRED, CUresult, cuGraphInstantiateWithFlags, (CUgraphExec *, CUgraph, unsigned long long)) \
    X(REQUIRED, CUresult, cuGraphLaunch, (CUgraphExec, CUstream)) \
    X(REQUIRED, CUresult, cuGraphExecUpdate, (CUgraphExec, CUgraph, CUgraphNode *, CUgraphExecUpdateResult *)) \
    X(REQUIRED, CUresult, cuGraphExecDestroy, (CUgraphExec)) \
    X(REQUIRED, CUresult, cuGraphDestroy, (CUgraph))

// These are as CUDA 13 has them. cudaGraphExecUpdate before 12, and cudaMemPrefetchAsync and
// cudaMemAdvise before 13, take the parameters of the driver's functions above.
#define RUNTIME_FUNCTIONS(X) \
    X(REQUIRED, cudaError_t, cudaRuntimeGetVersion, (int *)) \
    X(REQUIRED, const char *, cudaGetErrorName, (cudaError_t)) \
    X(REQUIRED, cudaError_t, cudaSetDevice, (int)) \
    X(REQUIRED, cudaError_t, cudaDeviceSynchronize, (void)) \
    X(REQUIRED, cudaError_t, cudaDeviceGetAttribute, (int *, cudaDeviceAttr, int)) \
    X(REQUIRED, cudaError_t, cudaGetDeviceProperties, (struct cudaDeviceProp *, int)) \
    X(REQUIRED, void **, __cudaRegisterFatBinary, (void *)) \
    X(REQUIRED, void, __cudaRegisterFunction, (void **, const char *, char *, const char *, int, void *, void *, void *, void *, int *)) \
    X(REQUIRED, void, __cudaRegisterFatBinaryEnd, (void **)) \
    X(REQUIRED, void, __cudaUnregisterFatBinary, (void **)) \
    X(REQUIRED, unsigned, __cudaPushCallConfiguration, (dim3, dim3, size_t, CUstream)) \
    X(REQUIRED, cudaError_t, __cudaPopCallConfiguration, (dim3 *, dim3 *, size_t *, void *)) \
    X(OPTIONAL, cudaError_t, __cudaGetKernel, (CUkernel *, const void *)) \
    X(OPTIONAL, cudaError_t, __cudaLaunchKernel, (CUkernel, dim3, dim3, void **, size_t, CUstream)) \
    X(REQUIRED, cudaError_t, cudaFuncGetAttributes, (struct cudaFuncAttributes *, const void *)) \
    X(REQUIRED, cudaError_t, cudaFuncSetAttribute, (const void *, cudaFuncAttribute, int)) \
    X(REQUIRED, cudaError_t, cudaLaunchKernel, (const void *, dim3, dim3, void **, size_t, CUstream)) \
    X(OPTIONAL, cudaError_t, cudaLaunchKernelExC, (const cudaLaunchConfig_t *, const void *, void **)) \
    X(REQUIRED, cudaError_t, cudaLaunchCooperativeKernel, (const void *, dim3, dim3, void **, size_t, CUstream)) \
    X(REQUIRED, cudaError_t, cudaStreamCreateWithFlags, (CUstream *, unsigned)) \
    X(REQUIRED, cudaError_t, cudaStreamDestroy, (CUstream)) \
    X(REQUIRED, cudaError_t, cudaStreamSynchronize, (CUstream)) \
    X(REQUIRED, cudaError_t, cudaStreamQuery, (CUstream)) \
    X(REQUIRED, cudaError_t, cudaStreamWaitEvent, (CUstream, CUevent, unsigned)) \
    X(REQUIRED, cudaError_t, cudaLaunchHostFunc, (CUstream, cudaHostFn_t, void *)) \
    X(REQUIRED, cudaError_t, cudaEventCreateWithFlags, (CUevent *, unsigned)) \
    X(REQUIRED, cudaError_t, cudaEventDestroy, (CUevent)) \
    X(REQUIRED, cudaError_t, cudaEventRecord, (CUevent, CUstream)) \
    X(REQUIRED, cudaError_t, cudaEventSynchronize, (CUevent)) \
    X(REQUIRED, cudaError_t, cudaEventQuery, (CUevent)) \
    X(REQUIRED, cudaError_t, cudaMalloc, (void **, size_t)) \
    X(REQUIRED, cudaError_t, cudaFree, (void *)) \
    X(REQUIRED, cudaError_t, cudaHostAlloc, (void **, size_t, unsigned)) \
    X(REQUIRED, cudaError_t, cudaFreeHost, (void *)) \
    X(REQUIRED, cudaError_t, cudaHostRegister, (void *, size_t, unsigned)) \
    X(REQUIRED, cudaError_t, cudaHostUnregister, (void *)) \
    X(REQUIRED, cudaError_t, cudaMallocAsync, (void **, size_t, CUstream)) \
    X(REQUIRED, cudaError_t, cudaFreeAsync, (void *, CUstream)) \
    X(REQUIRED, cudaError_t, cudaMallocManaged, (void **, size_t, unsigned)) \
    X(REQUIRED, cudaError_t, cudaMemPrefetchAsync, (const void *, size_t, cudaMemLocation, unsigned, CUstream)) \
    X(REQUIRED, cudaError_t, cudaMemAdvise, (const void *, size_t, cudaMemoryAdvise, cudaMemLocation)) \
    X(REQUIRED, cudaError_t, cudaIpcGetMemHandle, (cudaIpcMemHandle_t *, void *)) \
    X(REQUIRED, cudaError_t, cudaIpcOpenMemHandle, (void **, cudaIpcMemHandle_t, unsigned)) \
    X(REQUIRED, cudaError_t, cudaIpcCloseMemHandle, (void *)) \
    X(REQUIRED, cudaError_t, cudaMemGetInfo, (size_t *, size_t *)) \
    X(REQUIRED, cudaError_t, cudaPointerGetAttributes, (struct cudaPointerAttributes *, const void *)) \
    X(REQUIRED, cudaError_t, cudaMemset, (void *, int, size_t)) \
    X(REQUIRED, cudaError_t, cudaMemsetAsync, (void *, int, size_t, CUstream)) \
    X(REQUIRED, cudaError_t, cudaMemcpy, (void *, const void *, size_t, cudaMemcpyKind)) \
    X(REQUIRED, cudaError_t, cudaMemcpyAsync, (void *, const void *, size_t, cudaMemcpyKind, CUstream)) \
    X(REQUIRED, cudaError_t, cudaMemcpyPeerAsync, (void *, int, const void *, int, size_t, CUstream)) \
    X(REQUIRED, cudaError_t, cudaStreamBeginCapture, (CUstream, cudaStreamCaptureMode)) \
    X(REQUIRED, cudaError_t, cudaStreamEndCapture, (CUstream, CUgraph *)) \
    X(REQUIRED, cudaError_t, cudaGraphInstantiateWithFlags, (CUgraphExec *, CUgraph, unsigned long long)) \
    X(REQUIRED, cudaError_t, cudaGraphLaunch, (CUgraphExec, CUstream)) \
    X(REQUIRED, cudaError_t, cudaGraphExecUpdate, (CUgraphExec, CUgraph, cudaGraphExecUpdateResultInfo *)) \
    X(REQUIRED, cudaError_t, cudaGraphExecDestroy, (CUgraphExec)) \
    X(REQUIRED, cudaError_t, cudaGraphDestroy, (CUgraph))

#define NVRTC_FUNCTIONS(X) \
    X(REQUIRED, nvrtcResult, nvrtcVersion, (int *, int *)) \
    X(REQUIRED, const char *, nvrtcGetErrorString, (nvrtcResult)) \
    X(REQUIRED, nvrtcResult, nvrtcGetNumSupportedArchs, (int *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetSupportedArchs, (int *)) \
    X(REQUIRED, nvrtcResult, nvrtcCreateProgram, (nvrtcProgram *, const char *, const char *, int, const char *const *, const char *const *)) \
    X(REQUIRED, nvrtcResult, nvrtcAddNameExpression, (nvrtcProgram, const char *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetLoweredName, (nvrtcProgram, const char *, const char **)) \
    X(REQUIRED, nvrtcResult, nvrtcCompileProgram, (nvrtcProgram, int, const char *const *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetProgramLogSize, (nvrtcProgram, size_t *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetProgramLog, (nvrtcProgram, char *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetPTXSize, (nvrtcProgram, size_t *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetPTX, (nvrtcProgram, char *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetCUBINSize, (nvrtcProgram, size_t *)) \
    X(REQUIRED, nvrtcResult, nvrtcGetCUBIN, (nvrtcProgram, char *)) \
    X(REQUIRED, nvrtcResult, nvrtcDestroyProgram, (nvrtcProgram *))

#define NVML_FUNCTIONS(X) \
    X(REQUIRED, nvmlReturn_t, nvmlInit_v2, (void)) \
    X(REQUIRED, nvmlReturn_t, nvmlDeviceGetHandleByPciBusId_v2, (const char *, nvmlDevice_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlSystemGetDriverVersion, (char *, unsigned)) \
    X(OPTIONAL, nvmlReturn_t, nvmlSystemGetNVMLVersion, (char *, unsigned)) \
    X(OPTIONAL, nvmlReturn_t, nvmlSystemGetConfComputeState, (nvmlConfComputeSystemState_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetCurrPcieLinkGeneration, (nvmlDevice_t, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetCurrPcieLinkWidth, (nvmlDevice_t, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetMaxPcieLinkGeneration, (nvmlDevice_t, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetMaxPcieLinkWidth, (nvmlDevice_t, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetClockInfo, (nvmlDevice_t, nvmlClockType_t, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetMaxClockInfo, (nvmlDevice_t, nvmlClockType_t, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetCurrentClocksEventReasons, (nvmlDevice_t, unsigned long long *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetCurrentClocksThrottleReasons, (nvmlDevice_t, unsigned long long *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetPersistenceMode, (nvmlDevice_t, nvmlEnableState_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetDisplayActive, (nvmlDevice_t, nvmlEnableState_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetMigMode, (nvmlDevice_t, unsigned *, unsigned *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetVirtualizationMode, (nvmlDevice_t, nvmlGpuVirtualizationMode_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetDriverModel_v2, (nvmlDevice_t, nvmlDriverModel_t *, nvmlDriverModel_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetDriverModel, (nvmlDevice_t, nvmlDriverModel_t *, nvmlDriverModel_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlSystemGetProcessName, (unsigned, char *, unsigned)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetComputeRunningProcesses_v2, (nvmlDevice_t, unsigned *, nvmlProcessInfo_v2_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetGraphicsRunningProcesses_v2, (nvmlDevice_t, unsigned *, nvmlProcessInfo_v2_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetMPSComputeRunningProcesses_v2, (nvmlDevice_t, unsigned *, nvmlProcessInfo_v2_t *)) \
    X(OPTIONAL, nvmlReturn_t, nvmlDeviceGetComputeRunningProcesses_v3, (nvmlDevice_t, unsigned *, nvmlProcessInfo_t *))
// clang-format on

#endif
