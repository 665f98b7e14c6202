// Which calls wait for a GPU that is busy with other work, and hold up other threads meanwhile.
#include "probes/probes.h"

#include "catalog/sweep.h"
#include "cuda/gpus.h"
#include "cuda/registration.h"
#include "harness/images.h"
#include "harness/launcher.h"
#include "harness/signals.h"
#include "harness/team.h"
#include "harness/transfer.h"

// Too large for a block that the driver already has, or for its staging buffer.
#define BYTES (4 * MIB)
#define SHORTEST_KERNEL_NS (2 * MILLISECOND)
// So that a call that is merely slow cannot pass for one that waits.
enum { KERNEL_TO_IDLE_CALL = 4, MOST_TRIES = 4 };

typedef struct Caller Caller;

typedef struct {
    uint64_t start_ns, ns;
} Span;

// Only `call` is timed, and only it meets the busy GPU. The others may be NULL.
typedef struct {
    const char *name;
    bool (*prepare)(Caller *caller);
    bool (*call)(Caller *caller);
    bool (*clean_up)(Caller *caller);
} Call;

struct Caller {
    Launcher other_launch; // of the other thread, in a stream of its own
    const Call *call;
    Device *device;
    const Api *api;
    CUstream busy;
    void *memory;
    Transfer transfer;
    CUmodule module;
    Registration registration;
    uint64_t kernel_ns; // 0 for an idle GPU
    uint64_t blocked_at_ns;
    Span own, other;
};

static bool allocate_device(Caller *caller)
{
    return caller->api->allocate_device(&caller->memory, BYTES);
}

static bool free_device(Caller *caller)
{
    return caller->api->free_device(caller->memory);
}

static bool use_pool(Caller *caller)
{
    return device_supports(caller->device, "memory_pools") &&
           caller->api->allocate_pooled(&caller->memory, BYTES, caller->busy) &&
           caller->api->free_pooled(caller->memory, caller->busy);
}

static bool allocate_pinned(Caller *caller)
{
    return caller->api->allocate_pinned(&caller->memory, BYTES, 0);
}

static bool free_pinned(Caller *caller)
{
    return caller->api->free_pinned(caller->memory);
}

static bool register_host(Caller *caller)
{
    return device_supports(caller->device, "registered_memory") &&
           caller->api->register_host(caller->transfer.copy.to, BYTES, 0);
}

static bool unregister_host(Caller *caller)
{
    return caller->api->unregister_host(caller->transfer.copy.to);
}

static bool prepare_copy(Caller *caller)
{
    return transfer_prepare(&caller->transfer) && caller->api->wait_for_context();
}

static bool copy_in_busy_stream(Caller *caller)
{
    return caller->api->copy_async(&caller->transfer.copy, caller->busy);
}

static bool copy_in_default_stream(Caller *caller)
{
    return caller->api->copy(&caller->transfer.copy);
}

static bool check_copy(Caller *caller)
{
    return transfer_check(&caller->transfer);
}

static bool fill_in_default_stream(Caller *caller)
{
    caller->transfer.source->pattern_bytes = 0;
    return caller->api->fill((void *)caller->transfer.copy.from, 0, BYTES);
}

static bool load_module(Caller *caller)
{
    const char *kernels = image(IMAGE_KERNELS);
    return kernels &&
           (caller->api == &driver_api ? DRIVER(cuModuleLoadData(&caller->module, kernels))
                                       : register_kernel(&caller->registration, kernels, "spin"));
}

// The runtime loads the kernel in its launch.
static bool launch_first(Caller *caller)
{
    uint64_t cycles = 0;
    Kernel kernel = {.key = &caller->registration};
    return (caller->api != &driver_api ||
            DRIVER(cuModuleGetFunction(&kernel.function, caller->module, "spin"))) &&
           caller->api->launch(&LAUNCH_1D(&kernel, 1, 1, caller->busy, ((void *[]){&cycles})));
}

static bool unload_module(Caller *caller)
{
    if (caller->api == &driver_api)
        return DRIVER(cuModuleUnload(caller->module));
    unregister_kernel(&caller->registration);
    return true;
}

static const Call calls[] = {
    {"allocate", NULL, allocate_device, free_device},
    {"free", allocate_device, free_device, NULL},
    {"pool", NULL, use_pool, NULL},
    {"pin", NULL, allocate_pinned, free_pinned},
    {"unpin", allocate_pinned, free_pinned, NULL},
    {"register", NULL, register_host, unregister_host},
    {"unregister", register_host, unregister_host, NULL},
    {"pageable_upload", prepare_copy, copy_in_busy_stream, check_copy},
    {"pageable_download", prepare_copy, copy_in_busy_stream, check_copy},
    {"pinned_download", prepare_copy, copy_in_busy_stream, check_copy},
    {"default_stream", prepare_copy, copy_in_default_stream, check_copy},
    {"memset", NULL, fill_in_default_stream, NULL},
    {"module_load", NULL, load_module, unload_module},
    {"lazy_load", load_module, launch_first, unload_module},
};

static bool set_up_caller(Trial *trial)
{
    Caller *caller = trial->state;
    const char *id = trial->id;
    caller->call = calls;
    while (!id_is(id, "call", caller->call->name))
        caller->call++;
    caller->device = trial->device;
    caller->api = trial->api;
    if (id_is(id, "call", "lazy_load") && !same_text(module_loading_mode(), "lazy"))
        return SKIP_CASE("kernels are not loaded lazily here");
    bool is_pinned = id_is(id, "call", "pinned_download") || id_is(id, "call", "default_stream");
    return launches_are_asynchronous(trial->device) && launcher_set_up(trial) &&
           transfer_set_up(trial->device, &caller->transfer,
                           id_is(id, "call", "pageable_upload") ? TO_DEVICE : TO_HOST,
                           is_pinned ? MEMORY_PINNED : MEMORY_PAGEABLE, ANY_NODE, BYTES);
}

static void join_context(void *shared, int member)
{
    const Caller *caller = shared;
    if (member > 0 && device_make_current(caller->device))
        launch(&caller->other_launch);
}

// The other thread launches when a call that waits would be in the middle of it.
static void call_or_launch(void *shared, int member)
{
    Caller *caller = shared;
    Span *span = member > 0 ? &caller->other : &caller->own;
    if (member > 0) {
        os_idle_ns(caller->kernel_ns / 3);
    } else if (caller->kernel_ns) {
        caller->blocked_at_ns = os_now_ns();
        stream_block(caller->device, caller->busy, caller->kernel_ns);
    }
    span->start_ns = os_now_ns();
    if (member > 0)
        launch(&caller->other_launch);
    else if (!caller->call->call(caller))
        caller->call = NULL;
    span->ns = os_now_ns() - span->start_ns;
}

// With `kernel_ns`, a kernel runs until the call has returned, or for that long.
static bool make_call(Trial *trial, uint64_t kernel_ns, int threads)
{
    Caller *caller = trial->state;
    const Call *call = caller->call;
    if (call->prepare && !call->prepare(caller))
        return false;
    caller->kernel_ns = kernel_ns;
    caller->other = (Span){0};
    team_run(&(Team){threads, caller, join_context, call_or_launch}, NULL);
    stream_release(trial->device, caller->busy);
    return trial->api->wait_for_context() && caller->call &&
           (!call->clean_up || call->clean_up(caller)) && !fault();
}

// A thread that the system has held up meets too little of the kernel to tell anything.
static bool began_within(const Caller *caller, const Span *span, double least, double most)
{
    double share =
        ((double)span->start_ns - (double)caller->blocked_at_ns) / (double)caller->kernel_ns;
    return share >= least && share <= most;
}

static bool own_was_on_time(const Caller *caller)
{
    return began_within(caller, &caller->own, 0, 0.2);
}

static bool other_was_on_time(const Caller *caller)
{
    return began_within(caller, &caller->other, 0.25, 0.6);
}

// Each try has a longer kernel.
static bool call_beside_kernel(Trial *trial, uint64_t kernel_ns)
{
    const Caller *caller = trial->state;
    int threads = MIN(usable_cpus(), 2);
    for (int i = 0; i < MOST_TRIES && kernel_ns <= kernel_timeout_ns(trial->device);
         i++, kernel_ns *= 2)
        if (!make_call(trial, kernel_ns, threads) ||
            (own_was_on_time(caller) && (threads == 1 || other_was_on_time(caller))))
            break;
    return !fault() &&
           ((caller->kernel_ns && own_was_on_time(caller)) ||
            SKIP_CASE("the CPU is too busy, or the call too slow, for a kernel to outlast it"));
}

static void observe_call(Trial *trial)
{
    const Caller *caller = trial->state;
    uint64_t idle_ns = UINT64_MAX;
    for (int i = 0; i < 2; i++) {
        if (!make_call(trial, 0, 1))
            return;
        idle_ns = MIN(idle_ns, caller->own.ns);
    }
    if (!call_beside_kernel(trial, SHORTEST_KERNEL_NS + KERNEL_TO_IDLE_CALL * idle_ns))
        return;
    trial_record_ns(trial, NULL, (double)caller->own.ns);
    trial_record_ns(trial, "idle", (double)idle_ns);
    trial_record_ns(trial, "kernel", (double)caller->kernel_ns);
    if (other_was_on_time(caller))
        trial_record_ns(trial, "other_thread", (double)caller->other.ns);
}

// Streams share a few hardware queues in the order in which they were made, so these two are made
// together, and stay apart.
static void search_waiting(Trial *trial)
{
    Caller *caller = trial->state;
    CUstream *other = &caller->other_launch.launch.stream;
    bool meets_default_stream = caller->call->call == copy_in_default_stream ||
                                caller->call->call == fill_in_default_stream;
    if (!DRIVER(cuStreamCreate(&caller->busy, meets_default_stream ? 0 : CU_STREAM_NON_BLOCKING)))
        return;
    if (driver_api.create_stream(other)) {
        observe_call(trial);
        driver_api.destroy_stream(*other);
    }
    driver_api.destroy_stream(caller->busy);
}

static void add_calls(Cases *cases)
{
    for (const Call *call = calls; call < calls + COUNT_OF(calls); call++)
        add_cases(cases, "%s/call=%s", call->call == load_module ? "api=driver" : BOTH_APIS,
                  call->name);
}

const Probe busy_call = {
    .name = "busy.call",
    .question = "Which calls wait for a busy GPU, and do they hold up other threads?",
    .timed =
        "One call for 4 MiB, while a kernel runs in a non-blocking stream. The kernel ends when "
        "the call returns, or after the time of the part `kernel`; so a call that waits takes that "
        "long. The part `idle` is the same call with an idle GPU, and `other_thread` is a launch "
        "that another thread makes after a third of the kernel. Asynchronous calls go into the "
        "busy stream. For `default_stream`, a synchronous pinned copy, and for `memset`, that "
        "stream is a blocking one. Not gated.",
    .kind = KIND_SEARCH,
    .needs = NEEDS_KERNELS,
    .not_gated = true,
    .stride = stride_of_two,
    .add_chosen_cases = add_calls,
    .state_bytes = sizeof(Caller),
    .set_up = set_up_caller,
    .sample = search_waiting,
};
