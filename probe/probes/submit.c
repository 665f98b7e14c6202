// When a launch reaches the GPU. WDDM may hold launches back until it has a batch, or is asked.
#include "probes/probes.h"

#include "harness/launcher.h"
#include "harness/signals.h"

enum { BURST_LENGTH = 256, LARGEST_BATCH = 512 };
#define HELD_AFTER_NS (20 * MILLISECOND)

static bool set_up_marking(Trial *trial)
{
    return launcher_set_up(trial) && launcher_make_mark(trial, trial->state);
}

static void sample_start(Trial *trial)
{
    Device *device = trial->device;
    bool flush = !id_is(trial->id, "flush", "no");
    uint64_t timeout_ns = flush ? kernel_timeout_ns(device) : HELD_AFTER_NS;
    device->signals->marked = 0;
    timer_start(trial);
    launch(trial->state);
    if (flush)
        trial->api->query(device->stream);
    bool started = !fault() && becomes_set(&device->signals->marked, timeout_ns);
    timer_stop(trial);
    trial->api->wait(device->stream);
    if (!started)
        skip_case("the kernel had not started after %s%s", format_time((double)timeout_ns).text,
                  flush ? "" : ": the driver holds it until a flush");
}

const Probe launch_start = {
    .name = "launch.start",
    .question = "How soon after the call does a kernel run?",
    .timed = "A launch and a flush, until the host sees the kernel's write to mapped memory.",
    .needs = NEEDS_CORE,
    .cases = BOTH_APIS,
    .repeats = 8,
    .state_bytes = sizeof(Launcher),
    .set_up = set_up_marking,
    .verify = launcher_verify,
    .sample = sample_start,
};

const Probe submit_start = {
    .name = "submit.start",
    .question = "Does a kernel start without being flushed?",
    .timed = "A launch, with or without cuStreamQuery, until the host sees the kernel's write. It "
             "is skipped if an unflushed kernel has not started after 20 ms.",
    .needs = NEEDS_CORE,
    .cases = "flush={no,yes}",
    .repeats = 8,
    .state_bytes = sizeof(Launcher),
    .set_up = set_up_marking,
    .verify = launcher_verify,
    .sample = sample_start,
};

static void sample_flush(Trial *trial)
{
    if (id_is(trial->id, "pending", "1"))
        launch(trial->state);
    timer_start(trial);
    trial->api->query(trial->device->stream);
    timer_stop(trial);
    trial->api->wait(trial->device->stream);
}

const Probe submit_flush = {
    .name = "submit.flush",
    .question = "What does a flush cost?",
    .timed = "cuStreamQuery, on an idle stream or right after a launch.",
    .needs = NEEDS_CORE,
    .cases = "pending={0,1}",
    .repeats = 8,
    .state_bytes = sizeof(Launcher),
    .set_up = launcher_set_up,
    .verify = launcher_verify,
    .sample = sample_flush,
};

static bool set_up_burst(Trial *trial)
{
    trial->batch = BURST_LENGTH;
    return launcher_set_up(trial);
}

static void sample_burst(Trial *trial)
{
    timer_start(trial);
    for (int i = 0; i < trial->batch; i++) {
        launch(trial->state);
        timer_lap(trial);
    }
    timer_stop(trial);
    trial->api->wait(trial->device->stream);
}

const Probe submit_burst = {
    .name = "submit.burst",
    .question = "Do some launches of a burst cost more than the others?",
    .timed = "Each of 256 launches into an idle stream. The figure is their mean; the series shows "
             "a spike wherever the driver submits a batch.",
    .needs = NEEDS_CORE,
    .rounds = 7,
    .budget_ns = 20 * MILLISECOND,
    .is_series = true,
    .state_bytes = sizeof(Launcher),
    .set_up = set_up_burst,
    .verify = launcher_verify,
    .sample = sample_burst,
};

static bool start_unflushed(Trial *trial, int launches)
{
    Device *device = trial->device;
    device->signals->marked = 0;
    for (int i = 0; i < launches; i++)
        launch(trial->state);
    // Longest for a single launch, which decides whether there is any batching at all.
    bool started = !fault() && becomes_set(&device->signals->marked,
                                           launches == 1 ? HELD_AFTER_NS : 2 * MILLISECOND);
    trial->api->wait(device->stream);
    return started;
}

static void search_batch(Trial *trial)
{
    int held = 0;
    int enough = 1;
    for (; enough <= LARGEST_BATCH && !start_unflushed(trial, enough); enough *= 2)
        held = enough;
    if (enough > LARGEST_BATCH)
        skip_case("the driver holds more than %d launches until a flush", LARGEST_BATCH);
    while (enough - held > 1 && !fault()) {
        int middle = (held + enough) / 2;
        *(start_unflushed(trial, middle) ? &enough : &held) = middle;
    }
    trial_record(trial, NULL, UNIT_COUNT, enough);
}

const Probe submit_batch = {
    .name = "submit.batch",
    .question = "How many launches does the driver gather before it submits them?",
    .timed = "Nothing: it finds the fewest launches that start without a flush. 1 is no batching.",
    .kind = KIND_SEARCH,
    .needs = NEEDS_CORE,
    .state_bytes = sizeof(Launcher),
    .set_up = set_up_marking,
    .verify = launcher_verify,
    .sample = search_batch,
};
