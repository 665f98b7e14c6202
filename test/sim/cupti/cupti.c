// CUPTI's exports: what is enabled, what that costs, and what is unsafe.
#include "cupti/cupti.h"

// Declares `status`: a planted failure, or 0. sim_leave must follow.
#define ENTER()                                                          \
    static SimExport function = {.name = __func__, .of_profiler = true}; \
    CUptiResult status = sim_enter(&function)

static bool attached, subscribed;
static unsigned enabled_kinds;

static unsigned bit_of(int kind)
{
    return record_bytes((uint32_t)kind) ? 1U << kind : 0;
}

static uint64_t note_if_enabled(const SimActivity *activity, SimPlace place)
{
    return enabled_kinds & bit_of(activity->kind) ? buffers_add(activity, place) : 0;
}

static void set_kinds(unsigned kinds)
{
    enabled_kinds = kinds;
    SimProfiler *profiler = sim_profiler();
    profiler->queued = kinds ? note_if_enabled : NULL;
    profiler->finished = buffers_finish;
    profiler->serve = attached ? buffers_serve : NULL;
    profiler->launch_ns = sim_settings()->cupti_launch * (kinds ? 1 : attached ? 0.5 : 0);
}

static CUptiResult require(CUptiResult status, bool is_valid)
{
    return status || is_valid ? status : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    ENTER();
    status = require(status, version != NULL);
    if (!status)
        *version = (uint32_t)sim_settings()->cupti_version;
    return sim_leave(status);
}

CUptiResult cuptiGetTimestamp(uint64_t *time_ns)
{
    ENTER();
    status = require(status, time_ns != NULL);
    if (!status)
        *time_ns = timestamp_ns();
    return sim_leave(status);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CuptiCallback callback, void *user)
{
    (void)callback, (void)user;
    ENTER();
    status = require(status, handle != NULL);
    if (!status && subscribed)
        status = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (!status) {
        subscribed = true;
        *handle = (CUpti_SubscriberHandle)&subscribed;
    }
    return sim_leave(status);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    ENTER();
    status = require(status, subscribed && handle == (CUpti_SubscriberHandle)&subscribed);
    if (!status)
        subscribed = false;
    return sim_leave(status);
}

CUptiResult cuptiActivityRegisterCallbacks(CuptiRequest request, CuptiComplete complete)
{
    buffers_take_turn();
    ENTER();
    status = require(status, request && complete);
    if (!status)
        buffers_register(request, complete);
    buffers_end_turn();
    return sim_leave(status);
}

CUptiResult cuptiActivityEnable(int kind)
{
    ENTER();
    if (status)
        return sim_leave(status);
    if (sim_gpu()->captures > 0)
        sim_unsafe("cuptiActivityEnable during a stream capture");
    if (!attached)
        sim_spend(sim_settings()->cupti_attach);
    attached = true;
    set_kinds(enabled_kinds | bit_of(kind));
    return sim_leave(status);
}

CUptiResult cuptiActivityDisable(int kind)
{
    ENTER();
    if (!status)
        set_kinds(enabled_kinds & ~bit_of(kind));
    return sim_leave(status);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    ENTER();
    if (!sim_leave(status))
        buffers_flush(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return status;
}

static CUptiResult next_record(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    size_t offset = 0;
    if (*record) {
        size_t bytes = record_bytes((*record)->kind);
        if (bytes == 0)
            return CUPTI_ERROR_INVALID_KIND;
        offset = (size_t)((uint8_t *)*record - buffer) + bytes;
    }
    if (offset >= valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)(void *)(buffer + offset);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    ENTER();
    sim_leave(status);
    status = require(status, buffer && record);
    return status ? status : next_record(buffer, valid_bytes, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    ENTER();
    status = require(status, count != NULL);
    if (!status)
        *count = buffers_take_dropped();
    return sim_leave(status);
}

static void detach(void)
{
    const SimGpu *gpu = sim_gpu();
    uint64_t now_ns = sim_caller()->now_ns;
    if (gpu->captures > 0)
        sim_unsafe("cuptiFinalize during a stream capture");
    if (gpu->busy || gpu->last_work_ns > now_ns)
        sim_unsafe("cuptiFinalize while GPU work is outstanding");
    if (gpu->last_call_ns > now_ns)
        sim_unsafe("cuptiFinalize while another thread is inside a driver call");
    attached = false;
    set_kinds(0);
    sim_spend(sim_settings()->cupti_attach);
    sim_profiler()->finalized_ns = sim_caller()->now_ns;
}

CUptiResult cuptiFinalize(void)
{
    buffers_take_turn();
    ENTER();
    if (!status && attached)
        detach();
    if (!status) {
        subscribed = false;
        buffers_forget();
    }
    buffers_end_turn();
    return sim_leave(status);
}
