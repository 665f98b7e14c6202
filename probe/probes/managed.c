// Managed memory, beside explicit copies. Each sample has an allocation of its own, since some
// platforms move all managed memory at every launch.
#include "probes/probes.h"

#include "catalog/sweep.h"
#include "harness/buffers.h"
#include "harness/launcher.h"
#include "harness/pattern.h"
#include "harness/signals.h"

#include <string.h>

enum { PAGE_BYTES = 4096, EXCHANGES = 8 };

typedef struct {
    enum { FRESH, FAULT, PREFETCH, ADVISE, COPY } way;
    size_t bytes;
    char *host, *device; // the same address unless the way is COPY
    const Kernel *kernel;
} Shared;

static bool set_up_shared(Trial *trial, size_t bytes, const char *kernel)
{
    static const char *const ways[] = {"fresh", "fault", "prefetch", "advise", "copy"};
    Device *device = trial->device;
    Shared *shared = trial->state;
    while (!id_is(trial->id, "way", ways[shared->way]))
        shared->way++;
    shared->bytes = bytes;
    shared->kernel = find_kernel(device, kernel, trial->api);
    if (!shared->kernel || !signals_set_up(device))
        return false;
    if (shared->way != COPY)
        return device_supports(device, "managed_memory") &&
               make_room(device, MEMORY_DEVICE, bytes) &&
               (shared->way <= FAULT || device_supports(device, "concurrent_managed_access"));
    const Buffer *host = shared_buffer(device, MEMORY_PINNED, bytes);
    const Buffer *on_device = host ? shared_buffer(device, MEMORY_DEVICE, bytes) : NULL;
    shared->host = host ? host->host : NULL;
    shared->device = on_device ? on_device->device : NULL;
    return on_device != NULL;
}

// The advice keeps the pages on the host, where the GPU then reaches them over the link.
static void with_memory(Trial *trial, void (*use)(Trial *trial, Shared *shared))
{
    Shared *shared = trial->state;
    const Api *api = trial->api;
    void *memory = NULL;
    if (shared->way != COPY && !api->allocate_managed(&memory, shared->bytes))
        return;
    if (memory)
        shared->host = shared->device = memory;
    if (shared->way != ADVISE ||
        (api->advise(memory, shared->bytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU) &&
         api->advise(memory, shared->bytes, CU_MEM_ADVISE_SET_ACCESSED_BY, trial->device->ordinal)))
        use(trial, shared);
    if (memory)
        api->free_device(memory);
}

static void move(const Trial *trial, const Shared *shared, Direction direction, size_t bytes)
{
    CUstream stream = trial->device->stream;
    bool up = direction == TO_DEVICE;
    if (shared->way == PREFETCH)
        trial->api->prefetch(shared->device, bytes, up ? trial->device->ordinal : CU_DEVICE_CPU,
                             stream);
    if (shared->way == COPY)
        trial->api->copy_async(&(Copy){direction, up ? shared->device : shared->host,
                                       up ? shared->host : shared->device, bytes},
                               stream);
}

static void run_kernel(const Trial *trial, const Shared *shared, size_t threads, void **arguments)
{
    trial->api->launch(&LAUNCH_1D(shared->kernel, threads > 1 ? blocks_for(threads) : 1,
                                  threads > 1 ? 256 : 1, trial->device->stream, arguments));
}

static void write_on_gpu(Trial *trial, Shared *shared)
{
    uint64_t words = shared->bytes / 4;
    timer_start(trial);
    run_kernel(trial, shared, words, (void *[]){(void *)&shared->device, &words});
    trial->api->wait(trial->device->stream);
    timer_stop(trial);
    if (!fault())
        pattern_check_device(trial->device, shared->device, shared->bytes);
}

static void read_on_gpu(Trial *trial, Shared *shared)
{
    Device *device = trial->device;
    uint64_t bytes = shared->bytes;
    volatile uint32_t *wrong = &device->signals_on_device->marked;
    if (shared->way == COPY)
        clear_device(device, shared->device, bytes);
    pattern_fill_host(shared->host, bytes);
    device->signals->marked = 0;
    timer_start(trial);
    move(trial, shared, TO_DEVICE, bytes);
    run_kernel(trial, shared, bytes / 4,
               (void *[]){(void *)&shared->device, &bytes, (void *)&wrong});
    trial->api->wait(device->stream);
    timer_stop(trial);
    if (device->signals->marked)
        fail_case("the kernel did not read what the host had written");
}

static bool set_up_gpu(Trial *trial)
{
    return set_up_shared(trial, id_number(trial->id, "bytes", 0),
                         id_is(trial->id, "way", "fresh") ? "fill_pattern" : "check_pattern");
}

static void sample_gpu(Trial *trial)
{
    with_memory(trial, id_is(trial->id, "way", "fresh") ? write_on_gpu : read_on_gpu);
}

// A prefetch takes 15% longer in a process that has run other probes, such as memory.read.
static const CaseSetting managed_settings[] = {{"", .apart = "managed_memory"}, {0}};

#define MANAGED                                                                 \
    .needs = NEEDS_KERNELS, .rounds = 2, .repeats = 2, .stride = stride_of_two, \
    .state_bytes = sizeof(Shared), .settings = managed_settings

// Faults and prefetches are served by the driver, on the CPU.
static double calls_of_first_touch(const char *id)
{
    return id_is(id, "way", "copy") || id_is(id, "way", "advise") ? 3 : ANY_CALLS;
}

const Probe managed_gpu = {
    .name = "managed.gpu",
    .question = "What does a kernel pay for its first touch of managed memory?",
    .timed =
        "A kernel over all `bytes`, and its wait. With `way=fresh` it writes a new allocation. "
        "Otherwise it reads what the host wrote: by page faults, after a prefetch, with the "
        "advice to leave the pages on the host, or after an explicit pinned copy.",
    .cases = BOTH_APIS "/bytes=2097152/way={fresh,fault,prefetch,advise,copy} "
                       "api=driver/bytes=65536/way={fault,prefetch,copy}",
    .set_up = set_up_gpu,
    .sample = sample_gpu,
    MANAGED,
    .cpu_calls = calls_of_first_touch,
};

// One byte of each page, so that the time is that of getting the pages.
static void touch_on_host(Trial *trial, Shared *shared)
{
    bool is_fresh = shared->way == FRESH;
    volatile char *pages = shared->host;
    if (shared->way == COPY)
        memset(shared->host, 0, shared->bytes);
    if (!is_fresh && !pattern_fill_device(trial->device, shared->device, shared->bytes))
        return;
    timer_start(trial);
    move(trial, shared, TO_HOST, shared->bytes);
    if (shared->way > FAULT)
        trial->api->wait(trial->device->stream);
    for (size_t at = 0; at < shared->bytes; at += PAGE_BYTES) {
        if (is_fresh)
            pages[at] = 1;
        else
            (void)pages[at];
    }
    timer_stop(trial);
    if (!is_fresh && !fault())
        pattern_check_host(shared->host, shared->bytes);
}

static void sample_host(Trial *trial)
{
    with_memory(trial, touch_on_host);
}

const Probe managed_host = {
    .name = "managed.host",
    .question = "What does the host pay for its first touch of managed memory?",
    .timed =
        "Touching each page of `bytes`. With `way=fresh` the host writes a new allocation. "
        "Otherwise it reads what a kernel wrote: by page faults, after a prefetch, or after an "
        "explicit pinned copy.",
    .cases = BOTH_APIS "/bytes=2097152/way={fresh,fault,prefetch,copy} "
                       "api=driver/bytes=65536/way={fault,prefetch,copy}",
    .set_up = set_up_gpu,
    .sample = sample_host,
    MANAGED,
};

// The host writes the page's first word, and a kernel its second.
static void exchange(Trial *trial, const Shared *shared, uint32_t number)
{
    volatile uint32_t *words = (volatile uint32_t *)(void *)shared->host;
    void *second = shared->device + sizeof *words;
    words[0] = number;
    words[1] = 0;
    move(trial, shared, TO_DEVICE, 2 * sizeof *words);
    run_kernel(trial, shared, 1, (void *[]){(void *)&second, &number});
    move(trial, shared, TO_HOST, 2 * sizeof *words);
    if (trial->api->wait(trial->device->stream) && (words[0] != number || words[1] != number))
        fail_case("the host did not read what the kernel had written");
}

static void go_back_and_forth(Trial *trial, Shared *shared)
{
    exchange(trial, shared, UINT32_MAX);
    timer_start(trial);
    for (int i = 1; i <= trial->batch; i++)
        exchange(trial, shared, (uint32_t)i);
    timer_stop(trial);
}

static bool set_up_exchange(Trial *trial)
{
    trial->batch = EXCHANGES;
    return set_up_shared(trial, PAGE_BYTES, "mark");
}

static void sample_exchange(Trial *trial)
{
    with_memory(trial, go_back_and_forth);
}

const Probe managed_exchange = {
    .name = "managed.exchange",
    .question = "What does a page cost that the host and a kernel write in turns?",
    .timed =
        "The host writes a word, a kernel writes the next one, and the host waits and reads it; "
        "8 times, divided by 8. The page moves by faults, is advised to stay on the host, or "
        "is copied both ways.",
    .cases = BOTH_APIS "/way={fault,advise,copy}",
    .set_up = set_up_exchange,
    .sample = sample_exchange,
    MANAGED,
};
