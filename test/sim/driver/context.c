#include "driver/driver.h"

#include <stdlib.h>

static struct {
    CUcontext primary;
    unsigned primary_flags;
    int contexts;
} gpus[SIM_MAX_GPUS];

Context *current_context(void)
{
    return handle_object(CONTEXT, sim_caller()->context);
}

static CUresult create(CUcontext *handle, int gpu, unsigned flags)
{
    const SimSettings *settings = sim_settings();
    if (settings->prohibited || (settings->exclusive && gpus[gpu].contexts > 0))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    if (!device_memory_take(gpu, settings->context_memory))
        return CUDA_ERROR_OUT_OF_MEMORY;
    static uint32_t created;
    Context *context = sim_allocate(1, sizeof *context);
    context->id = ++created;
    context->gpu = gpu;
    context->flags = flags;
    context->legacy = stream_create(context, true);
    *handle = context->handle = handle_create(CONTEXT, context, NULL);
    gpus[gpu].contexts++;
    sim_gpu()->contexts++;
    gpu_start();
    sim_spend(settings->context);
    return CUDA_SUCCESS;
}

CUresult do_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device)
{
    int gpu = device_gpu(device);
    if (gpu < 0)
        return INVALID_DEVICE;
    CUresult status = CUDA_SUCCESS;
    if (gpus[gpu].primary)
        sim_spend(sim_settings()->call);
    else
        status = create(&gpus[gpu].primary, gpu, gpus[gpu].primary_flags);
    *handle = gpus[gpu].primary;
    return status;
}

CUresult do_cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    int gpu = device_gpu(device);
    if (gpu < 0)
        return INVALID_DEVICE;
    gpus[gpu].primary_flags = flags;
    Context *primary = handle_object(CONTEXT, gpus[gpu].primary);
    if (primary)
        primary->flags = flags;
    return CUDA_SUCCESS;
}

CUresult do_cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device)
{
    int gpu = device_gpu(device);
    CUresult status = gpu < 0 ? INVALID_DEVICE : create(handle, gpu, flags);
    if (status)
        return status;
    ((Context *)handle_object(CONTEXT, *handle))->displaced = sim_caller()->context;
    sim_caller()->context = *handle;
    return CUDA_SUCCESS;
}

CUresult do_cuCtxDestroy_v2(CUcontext handle)
{
    Context *context = handle_object(CONTEXT, handle);
    if (!context || handle == gpus[context->gpu].primary)
        return INVALID_CONTEXT;
    while (gpu_has_work_of(context))
        sim_wait_until(gpu_step(), false);
    handle_destroy_owned(STREAM, context, stream_destroy);
    handle_destroy_owned(EVENT, context, event_destroy);
    handle_destroy_owned(MODULE, context, module_destroy);
    free_owned_memory(context);
    device_memory_return(context->gpu, sim_settings()->context_memory);
    gpus[context->gpu].contexts--;
    sim_gpu()->contexts--;
    if (sim_caller()->context == handle)
        sim_caller()->context = context->displaced;
    handle_destroy(handle);
    free(context);
    sim_spend(sim_settings()->context_destroy);
    return CUDA_SUCCESS;
}

CUresult do_cuCtxSetCurrent(CUcontext handle)
{
    if (handle && !handle_object(CONTEXT, handle))
        return INVALID_CONTEXT;
    sim_caller()->context = handle;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

CUresult do_cuCtxGetCurrent(CUcontext *handle)
{
    if (!handle)
        return INVALID_VALUE;
    *handle = sim_caller()->context;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

static Context *given_or_current(CUcontext handle)
{
    return handle ? handle_object(CONTEXT, handle) : current_context();
}

CUresult do_cuCtxGetDevice_v2(CUdevice *device, CUcontext handle)
{
    const Context *context = given_or_current(handle);
    if (!context || !device)
        return context ? INVALID_VALUE : INVALID_CONTEXT;
    *device = device_of_gpu(context->gpu);
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

CUresult do_cuCtxGetDevice(CUdevice *device)
{
    return do_cuCtxGetDevice_v2(device, NULL);
}

CUresult do_cuCtxSynchronize_v2(CUcontext handle)
{
    Context *context = given_or_current(handle);
    CUresult status = context ? capture_forbid_in(context) : INVALID_CONTEXT;
    if (status)
        return status;
    // A wait follows the policy of the current context.
    CUcontext current = sim_caller()->context;
    sim_caller()->context = context->handle;
    status = context_wait(context);
    sim_caller()->context = current;
    pool_release(context->gpu);
    return status;
}

CUresult do_cuCtxSynchronize(void)
{
    return do_cuCtxSynchronize_v2(NULL);
}
