#include "analysis/busy.h"

#include "analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

const BusyCall busy_calls[] = {
    {"allocate", "cudaMalloc", {"cuMemAlloc", "cudaMalloc"}},
    {"free", "cudaFree", {"cuMemFree", "cudaFree"}},
    {"pool", "cudaMallocAsync and cudaFreeAsync", {0}},
    {"pin", "cudaHostAlloc", {"cuMemAllocHost", "cu*HostAlloc", "cudaMallocHost"}},
    {"unpin", "cudaFreeHost", {"cu*FreeHost"}},
    {"register", "cudaHostRegister", {"cu*HostRegister"}},
    {"unregister", "cudaHostUnregister", {"cu*HostUnregister"}},
    {"pageable_upload", "cudaMemcpyAsync from pageable memory", {0}},
    {"pageable_download", "cudaMemcpyAsync to pageable memory", {0}},
    {"pinned_download", "cudaMemcpyAsync to pinned memory", {0}},
    {"default_stream", "cudaMemcpy, in the default stream", {0}},
    {"memset", "cudaMemset, in the default stream", {0}},
    {"module_load", "cuModuleLoadData", {"cuModuleLoad*"}},
    {"lazy_load", "a kernel's lazy load", {0}},
    {0},
};

const BusyCall *busy_call_of(const char *function)
{
    for (const BusyCall *call = busy_calls; call->call; call++)
        if (matches_any(function, call->functions))
            return call;
    return NULL;
}

Phrase busy_id(const BusyCall *call, const char *api)
{
    return make_id("busy.call/api=%s/call=%s", api, call->call);
}

static BusyAnswer outlasts(const Result *result, const char *id, const char *part, double share)
{
    const Measurement *call = result ? result_ok(result, id_with(id, "part", part).text) : NULL;
    const Measurement *kernel = call ? result_ok(result, id_with(id, "part", "kernel").text) : NULL;
    // Each process has a kernel of its own length.
    Numbers ratios = {0};
    for (size_t i = 0; kernel && i < MIN(call->processes.count, kernel->processes.count); i++)
        numbers_add(&ratios, call->processes.items[i] / kernel->processes.items[i]);
    double ratio = median_of(&ratios);
    free(ratios.items);
    return isnan(ratio) ? BUSY_UNKNOWN : ratio > share ? BUSY_YES : BUSY_NO;
}

// The kernel is over four times as long as the call alone, and has begun a little before it.
BusyAnswer waits_for_busy_gpu(const Result *result, const char *id)
{
    return outlasts(result, id, NULL, 0.7);
}

// The other thread comes after a third of the kernel, and is held for the rest or hardly at all.
BusyAnswer holds_up_other_threads(const Result *result, const char *id)
{
    return outlasts(result, id, "other_thread", 0.33);
}
