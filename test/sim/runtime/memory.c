#include "runtime/runtime.h"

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
    sim_spend(sim_settings()->runtime_copy_surcharge);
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
    sim_spend(sim_settings()->runtime_copy_surcharge);
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER_CALL(cuMemcpyHtoDAsync_v2, (uintptr_t)to, from, bytes, stream);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER_CALL(cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, bytes, stream);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER_CALL(cuMemcpyDtoDAsync_v2, (uintptr_t)to, (uintptr_t)from, bytes, stream);
    return INVALID_DIRECTION;
}
