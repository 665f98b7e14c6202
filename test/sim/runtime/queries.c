#include "runtime/runtime.h"

#include <string.h>

// Their sizes in CUDA 13.0.
enum { PROPERTIES_BYTES = 1008, NAME_BYTES = 256 };

cudaError_t do_cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device)
{
    return DRIVER_CALL(cuDeviceGetAttribute, value, attribute, device);
}

// As before CUDA 13, it asks for the clock too, which is slow.
cudaError_t do_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    int clock_khz;
    memset(properties, 0, PROPERTIES_BYTES);
    cudaError_t status = DRIVER_CALL(cuDeviceGetName, (char *)properties, NAME_BYTES, device);
    return status ? status
                  : do_cudaDeviceGetAttribute(&clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device);
}

cudaError_t do_cudaMemGetInfo(size_t *available, size_t *total)
{
    return DRIVER_CALL(cuMemGetInfo_v2, available, total);
}

cudaError_t do_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                        const void *memory)
{
    CUpointer_attribute type = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *first_member = attributes;
    return DRIVER_CALL(cuPointerGetAttributes, 1, &type, &first_member, (uintptr_t)memory);
}
