// What must hold before a driver function is run.
#include "driver/driver.h"

#include <string.h>

enum { NOTHING = 1, INITIALIZED, CURRENT, NO_CAPTURE };

// By the start of the name. Every other function needs a current context.
static const struct {
    const char *prefix;
    int needs;
} exceptions[] = {
    {"cuInit", NOTHING},
    {"cuDriverGetVersion", NOTHING},
    {"cuGetErrorName", NOTHING},
    {"cuGetProcAddress", NOTHING},
    {"cuGetExportTable", NOTHING},
    {"cuDevice", INITIALIZED},
    {"cuCtxCreate", INITIALIZED},
    {"cuCtxDestroy", INITIALIZED},
    {"cuCtxSetCurrent", INITIALIZED},
    {"cuCtxGetCurrent", INITIALIZED},
    {"cuCtxGetDevice_v2", INITIALIZED},
    {"cuCtxSynchronize_v2", INITIALIZED},
    {"cuKernelGetName", INITIALIZED},
    {"cuPointerGetAttributes", INITIALIZED},
    {"cuThreadExchange", INITIALIZED},
    {"cuLibrary", INITIALIZED},
    {"cuModuleGetLoadingMode", INITIALIZED},
    {"cuCtxSynchronize", NO_CAPTURE},
    {"cuMemAlloc_v2", NO_CAPTURE},
    {"cuMemFree_v2", NO_CAPTURE},
    {"cuMemFreeHost", NO_CAPTURE},
    {"cuMemHostAlloc", NO_CAPTURE},
    {"cuMemHostRegister", NO_CAPTURE},
    {"cuMemHostUnregister", NO_CAPTURE},
    {"cuMemcpyHtoD_v2", NO_CAPTURE},
    {"cuMemcpyDtoH_v2", NO_CAPTURE},
    {"cuStreamSynchronize", NO_CAPTURE},
    {"cuStreamQuery", NO_CAPTURE},
    {"cuEventSynchronize", NO_CAPTURE},
    {"cuEventQuery", NO_CAPTURE},
};

static int needs_of(const char *name)
{
    for (size_t i = 0; i < SIM_COUNT(exceptions); i++)
        if (strncmp(name, exceptions[i].prefix, strlen(exceptions[i].prefix)) == 0)
            return exceptions[i].needs;
    return CURRENT;
}

static void note_call(const SimExport *function)
{
    static uint32_t calls;
    SimThread *thread = sim_caller();
    if (thread->now_ns < sim_profiler()->finalized_ns)
        sim_unsafe("a driver call while another thread is in cuptiFinalize");
    thread->in_driver = true;
    thread->per_thread = function->per_thread;
    thread->correlation = ++calls;
}

int library_admit(SimExport *function)
{
    note_call(function);
    if (!function->needs)
        function->needs = needs_of(function->name);
    if (sim_settings()->stub)
        return CUDA_ERROR_STUB_LIBRARY;
    if (function->needs >= INITIALIZED && !driver_initialized())
        return NOT_INITIALIZED;
    if (function->needs < CURRENT)
        return CUDA_SUCCESS;
    if (!current_context())
        return INVALID_CONTEXT;
    wait_if_planted(function->name);
    if (gpu_error() || function->needs < NO_CAPTURE)
        return gpu_error();
    return capture_forbid_unsafe();
}
