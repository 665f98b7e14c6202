// Host functions, and values that a stream writes or waits for.
#include "driver/driver.h"

#include <string.h>

enum { ADDRESS, VALUE };
enum { FUNCTION_WORD, ARGUMENT };
// Nothing ends a real wait for a value. This one fails after a minute.
#define LONGEST_WAIT_NS 60e9

static CUresult queue(CUstream handle, Work work)
{
    Stream *stream = stream_find(handle);
    if (!stream)
        return INVALID_HANDLE;
    sim_spend(sim_settings()->copy_issue);
    work.latency_ns = sim_scaled(sim_settings()->start);
    return stream_submit(stream, &work);
}

static double plan_host_function(Work *work)
{
    return sim_settings()->host_function * work->scale;
}

static void run_host_function(Work *work)
{
    CUhostFn function;
    memcpy((void *)&function, &work->arguments[FUNCTION_WORD], sizeof function);
    function(as_pointer(work->arguments[ARGUMENT]));
}

CUresult do_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument)
{
    static const Twin twin = {.plan = plan_host_function, .run = run_host_function};
    Work work = {.twin = &twin, .arguments = {[ARGUMENT] = (uintptr_t)argument}};
    memcpy(&work.arguments[FUNCTION_WORD], (const void *)&function, sizeof function);
    return function ? queue(stream, work) : INVALID_VALUE;
}

static CUresult queue_value(CUstream stream, const Twin *twin, CUdeviceptr address, uint32_t value,
                            unsigned flags)
{
    if (!region_find(address, sizeof value) || flags)
        return INVALID_VALUE;
    return queue(stream, (Work){.twin = twin, .arguments = {address, value}});
}

CUresult do_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value,
                                    unsigned flags)
{
    return queue_value(stream, twin_find("mark"), address, value, flags);
}

static double plan_wait(Work *work)
{
    (void)work;
    return LONGEST_WAIT_NS;
}

static void watch_value(Work *work, uint64_t now_ns)
{
    const volatile uint32_t *word = as_pointer(work->arguments[ADDRESS]);
    if (work->waiting.triggered || *word < work->arguments[VALUE])
        return;
    work->waiting.triggered = true;
    work->due_ns = now_ns + (uint64_t)sim_settings()->host_read;
}

static void end_wait(Work *work)
{
    work->error = work->waiting.triggered ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_TIMEOUT;
}

CUresult do_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value,
                                   unsigned flags)
{
    static const Twin twin = {.plan = plan_wait, .run = end_wait, .watch = watch_value};
    return queue_value(stream, &twin, address, value, flags);
}
