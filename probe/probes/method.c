// One operation timed in the three ways that people time it, so that their figures can be placed.
// As in most such programs, the stream is the default one and the memory pageable.
#include "probes/probes.h"

#include "harness/launcher.h"
#include "harness/signals.h"
#include "harness/transfer.h"

enum { METHOD_BATCH = 16, COPY_BYTES = 40 };

typedef struct {
    Launcher launcher;
    Transfer transfer;
    CUevent start, stop;
} Timed;

static bool set_up_clock(Trial *trial)
{
    Timed *timed = trial->state;
    trial->batch = METHOD_BATCH;
    return !id_is(trial->id, "clock", "events") || (trial->api->create_event(&timed->start, 0) &&
                                                    trial->api->create_event(&timed->stop, 0));
}

static bool set_up_launch(Trial *trial)
{
    Timed *timed = trial->state;
    bool ready = launcher_set_up(trial) && set_up_clock(trial);
    timed->launcher.launch.stream = NULL;
    return ready;
}

static bool set_up_copy(Trial *trial)
{
    Timed *timed = trial->state;
    Direction direction = id_is(trial->id, "direction", "h2d") ? TO_DEVICE : TO_HOST;
    return transfer_set_up(trial->device, &timed->transfer, direction, MEMORY_PAGEABLE, ANY_NODE,
                           COPY_BYTES) &&
           set_up_clock(trial);
}

static void operate(const Trial *trial, const Timed *timed)
{
    if (timed->launcher.call)
        launch(&timed->launcher);
    else if (timed->transfer.copy.bytes)
        trial->api->copy(&timed->transfer.copy);
}

static bool verify_copy(Trial *trial)
{
    Timed *timed = trial->state;
    return transfer_prepare(&timed->transfer) && trial->api->copy(&timed->transfer.copy) &&
           trial->api->wait(NULL) && transfer_check(&timed->transfer);
}

static double time_once(const Trial *trial, const Timed *timed, bool waits)
{
    if (timed->start) {
        trial->api->record(timed->start, NULL);
        operate(trial, timed);
        trial->api->record(timed->stop, NULL);
        trial->api->wait_for_event(timed->stop);
        return elapsed_ns(timed->start, timed->stop);
    }
    uint64_t start_ns = os_now_ns();
    operate(trial, timed);
    if (waits)
        trial->api->wait_for_context();
    return (double)(os_now_ns() - start_ns);
}

static void sample_method(Trial *trial)
{
    bool waits = id_is(trial->id, "clock", "host");
    double sum_ns = 0;
    if (id_is_of(trial->id, "method.copy"))
        settle_copies(trial->device);
    time_once(trial, trial->state, waits);
    for (int i = 0; i < trial->batch; i++)
        sum_ns += time_once(trial, trial->state, waits);
    trial_record_ns(trial, NULL, sum_ns);
    trial->api->wait(NULL);
}

static void tear_down_clock(Trial *trial)
{
    const Timed *timed = trial->state;
    if (timed->start)
        trial->api->destroy_event(timed->start);
    if (timed->stop)
        trial->api->destroy_event(timed->stop);
}

#define TIMED                                                                                      \
    .rounds = 12, .budget_ns = MILLISECOND, .state_bytes = sizeof(Timed), .sample = sample_method, \
    .tear_down = tear_down_clock

const Probe method_empty = {
    .name = "method.empty",
    .question = "What does an event pair read with nothing in it?",
    .timed = "The time between two events recorded one after the other; the mean of 16.",
    .cases = BOTH_APIS "/clock=events",
    .set_up = set_up_clock,
    TIMED,
};

const Probe method_launch = {
    .name = "method.launch",
    .question = "Why do people quote such different figures for one launch?",
    .timed =
        "An empty kernel in the default stream: between two events, by the host's clock with a "
        "device-wide wait, or by the host's clock without one; the mean of 16.",
    .needs = NEEDS_CORE,
    .cases = "api={driver,chevron}/clock={events,host,nowait}",
    .set_up = set_up_launch,
    .verify = launcher_verify,
    TIMED,
};

const Probe method_copy = {
    .name = "method.copy",
    .question = "Why do people quote such different figures for one small copy?",
    .timed = "A synchronous copy of 40 pageable bytes, by the three clocks of method.launch.",
    .cases = BOTH_APIS "/clock={events,host,nowait}/direction={h2d,d2h}",
    .set_up = set_up_copy,
    .verify = verify_copy,
    TIMED,
};
