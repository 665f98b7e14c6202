// What the host pays for the small calls that programs make between their launches.
#include "probes/probes.h"

#include "harness/transfer.h"

enum { CALL_BATCH = 32, CALL_BYTES = 16 };

typedef struct {
    enum { MEMSET, DEVICE_COPY, EVENT_RECORD, EVENT_QUERY } of;
    Transfer transfer;
    CUevent event;
} Caller;

static bool set_up_call(Trial *trial)
{
    Caller *caller = trial->state;
    trial->batch = CALL_BATCH;
    caller->of = id_is(trial->id, "of", "memset")         ? MEMSET
                 : id_is(trial->id, "of", "device_copy")  ? DEVICE_COPY
                 : id_is(trial->id, "of", "event_record") ? EVENT_RECORD
                                                          : EVENT_QUERY;
    if (caller->of <= DEVICE_COPY)
        return transfer_set_up(trial->device, &caller->transfer, ON_DEVICE, MEMORY_DEVICE, ANY_NODE,
                               CALL_BYTES);
    return driver_api.create_event(&caller->event, CU_EVENT_DISABLE_TIMING) &&
           driver_api.record(caller->event, trial->device->stream) &&
           driver_api.wait(trial->device->stream);
}

static inline void call_once(const Caller *caller, CUstream stream)
{
    switch (caller->of) {
    case MEMSET:
        DRIVER(cuMemsetD8Async(device_address(caller->transfer.copy.to), 0, CALL_BYTES, stream));
        break;
    case DEVICE_COPY:
        driver_api.copy_async(&caller->transfer.copy, stream);
        break;
    case EVENT_RECORD:
        driver_api.record(caller->event, stream);
        break;
    default:
        driver_api.query_event(caller->event);
    }
}

// As for launches, the first call into an idle stream is not timed, and nor is the draining.
static void sample_call(Trial *trial)
{
    CUstream stream = trial->device->stream;
    call_once(trial->state, stream);
    timer_start(trial);
    for (int i = 0; i < trial->batch; i++)
        call_once(trial->state, stream);
    timer_stop(trial);
    driver_api.wait(stream);
}

static bool verify_call(Trial *trial)
{
    const Caller *caller = trial->state;
    if (caller->of != DEVICE_COPY)
        return true;
    if (transfer_prepare(&caller->transfer))
        sample_call(trial);
    return !fault() && transfer_check(&caller->transfer);
}

static void tear_down_call(Trial *trial)
{
    const Caller *caller = trial->state;
    if (caller->event)
        driver_api.destroy_event(caller->event);
}

const Probe submit_call = {
    .name = "submit.call",
    .question = "How long does the host spend in a memset, a copy on the GPU, or an event's calls?",
    .timed = "32 asynchronous memsets or copies of 16 bytes, records of an event, or queries of a "
             "finished one, divided by 32; the stream drains off the clock.",
    .cases = "of={memset,device_copy,event_record,event_query}",
    .state_bytes = sizeof(Caller),
    .set_up = set_up_call,
    .verify = verify_call,
    .sample = sample_call,
    .tear_down = tear_down_call,
};
