#include "runtime/runtime.h"

#include <string.h>

enum { INVALID_DIRECTION = 21 };

cudaError_t do_cudaMalloc(void **memory, size_t bytes)
{
    CUdeviceptr address = 0;
    cudaError_t status = bytes ? DRIVER_CALL(cuMemAlloc_v2, &address, bytes) : CUDA_SUCCESS;
    *memory = (void *)(uintptr_t)address;
    return status;
}

cudaError_t do_cudaMallocAsync(void **memory, size_t bytes, CUstream stream)
{
    CUdeviceptr address = 0;
    cudaError_t status =
        bytes ? DRIVER_CALL(cuMemAllocAsync, &address, bytes, stream) : CUDA_SUCCESS;
    *memory = (void *)(uintptr_t)address;
    return status;
}

cudaError_t do_cudaFree(void *memory)
{
    return DRIVER_CALL(cuMemFree_v2, (uintptr_t)memory);
}

cudaError_t do_cudaFreeAsync(void *memory, CUstream stream)
{
    return DRIVER_CALL(cuMemFreeAsync, (uintptr_t)memory, stream);
}

cudaError_t do_cudaHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    return DRIVER_CALL(cuMemHostAlloc, memory, bytes, flags);
}

cudaError_t do_cudaFreeHost(void *memory)
{
    return DRIVER_CALL(cuMemFreeHost, memory);
}

cudaError_t do_cudaHostRegister(void *memory, size_t bytes, unsigned flags)
{
    return DRIVER_CALL(cuMemHostRegister_v2, memory, bytes, flags);
}

cudaError_t do_cudaHostUnregister(void *memory)
{
    return DRIVER_CALL(cuMemHostUnregister, memory);
}

cudaError_t do_cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    sim_spend(sim_settings()->runtime_copy_overhead);
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER_CALL(cuMemcpyHtoD_v2, (uintptr_t)to, from, bytes);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER_CALL(cuMemcpyDtoH_v2, to, (uintptr_t)from, bytes);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER_CALL(cuMemcpyDtoD_v2, (uintptr_t)to, (uintptr_t)from, bytes);
    return INVALID_DIRECTION;
}

cudaError_t do_cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                               CUstream stream)
{
    sim_spend(sim_settings()->runtime_copy_overhead);
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER_CALL(cuMemcpyHtoDAsync_v2, (uintptr_t)to, from, bytes, stream);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER_CALL(cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, bytes, stream);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER_CALL(cuMemcpyDtoDAsync_v2, (uintptr_t)to, (uintptr_t)from, bytes, stream);
    return INVALID_DIRECTION;
}

cudaError_t do_cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                   size_t bytes, CUstream stream)
{
    CUcontext sender;
    CUcontext receiver;
    sim_spend(sim_settings()->runtime_copy_overhead);
    cudaError_t status = DRIVER_CALL(cuDevicePrimaryCtxRetain, &sender, from_device);
    if (!status)
        status = DRIVER_CALL(cuDevicePrimaryCtxRetain, &receiver, to_device);
    return status ? status
                  : DRIVER_CALL(cuMemcpyPeerAsync, (uintptr_t)to, receiver, (uintptr_t)from, sender,
                                bytes, stream);
}

cudaError_t do_cudaMemset(void *memory, int value, size_t bytes)
{
    return DRIVER_CALL(cuMemsetD8_v2, (uintptr_t)memory, (unsigned char)value, bytes);
}

cudaError_t do_cudaMemsetAsync(void *memory, int value, size_t bytes, CUstream stream)
{
    return DRIVER_CALL(cuMemsetD8Async, (uintptr_t)memory, (unsigned char)value, bytes, stream);
}

cudaError_t do_cudaMallocManaged(void **memory, size_t bytes, unsigned flags)
{
    CUdeviceptr address = 0;
    cudaError_t status = DRIVER_CALL(cuMemAllocManaged, &address, bytes, flags);
    *memory = (void *)(uintptr_t)address;
    return status;
}

static CUdevice device_at(cudaMemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_HOST ? CU_DEVICE_CPU : location.id;
}

cudaError_t do_cudaMemPrefetchAsync(const void *memory, size_t bytes, cudaMemLocation location,
                                    unsigned flags, CUstream stream)
{
    if (runtime_version() < 13000)
        return CUDA_ERROR_NOT_SUPPORTED;
    return flags ? INVALID_VALUE
                 : DRIVER_CALL(cuMemPrefetchAsync, (uintptr_t)memory, bytes, device_at(location),
                               stream);
}

cudaError_t do_cudaMemAdvise(const void *memory, size_t bytes, cudaMemoryAdvise advice,
                             cudaMemLocation location)
{
    if (runtime_version() < 13000)
        return CUDA_ERROR_NOT_SUPPORTED;
    return DRIVER_CALL(cuMemAdvise, (uintptr_t)memory, bytes, advice, device_at(location));
}

cudaError_t do_cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *memory)
{
    return DRIVER_CALL(cuIpcGetMemHandle, (CUipcMemHandle *)handle, (uintptr_t)memory);
}

cudaError_t do_cudaIpcOpenMemHandle(void **memory, cudaIpcMemHandle_t handle, unsigned flags)
{
    CUipcMemHandle of_driver;
    CUdeviceptr address = 0;
    memcpy(&of_driver, &handle, sizeof handle);
    cudaError_t status = DRIVER_CALL(cuIpcOpenMemHandle_v2, &address, of_driver, flags);
    *memory = (void *)(uintptr_t)address;
    return status;
}

cudaError_t do_cudaIpcCloseMemHandle(void *memory)
{
    return DRIVER_CALL(cuIpcCloseMemHandle, (uintptr_t)memory);
}
