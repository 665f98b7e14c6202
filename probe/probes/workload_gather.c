// A million small results that the host needs, and the ways to fetch them.
#include "probes/probes.h"

#include "harness/launcher.h"
#include "harness/transfer.h"

#include <stdlib.h>

enum { VALUE_BYTES = 4 };

typedef struct {
    Transfer transfer;
    void (*fetch)(Trial *trial);
    CUdeviceptr *to, *from;
    size_t *sizes;
} Gather;

static Copy value_copy(const Gather *gather, int index)
{
    const Copy *all = &gather->transfer.copy;
    size_t at = (size_t)index * VALUE_BYTES;
    return (Copy){TO_HOST, (char *)all->to + at, (const char *)all->from + at, VALUE_BYTES};
}

static void fetch_each(Trial *trial)
{
    for (int i = 0; i < trial->batch; i++) {
        Copy copy = value_copy(trial->state, i);
        trial->api->copy(&copy);
    }
}

static void fetch_async(Trial *trial)
{
    for (int i = 0; i < trial->batch; i++) {
        Copy copy = value_copy(trial->state, i);
        trial->api->copy_async(&copy, trial->device->stream);
    }
    trial->api->wait(trial->device->stream);
}

static void fetch_batch(Trial *trial)
{
    const Gather *gather = trial->state;
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0;
    size_t failed = 0;
    DRIVER(cuMemcpyBatchAsync(gather->to, gather->from, gather->sizes, (size_t)trial->batch,
                              &attributes, &first, 1, &failed, trial->device->stream));
    trial->api->wait(trial->device->stream);
}

// The kernel that makes the values writes them straight to the host.
static void fetch_mapped(Trial *trial)
{
    Gather *gather = trial->state;
    uint64_t values = (uint64_t)trial->batch;
    launch_named(trial->device, "fill_pattern", blocks_for(values), 256,
                 (void *[]){&gather->transfer.by_kernel.to, &values});
    trial->api->wait(trial->device->stream);
}

static void fetch_all(Trial *trial)
{
    const Gather *gather = trial->state;
    trial->api->copy(&gather->transfer.copy);
}

static bool list_copies(Gather *gather, int count)
{
    gather->to = allocate((size_t)count, sizeof *gather->to);
    gather->from = allocate((size_t)count, sizeof *gather->from);
    gather->sizes = allocate((size_t)count, sizeof *gather->sizes);
    for (int i = 0; i < count; i++) {
        Copy copy = value_copy(gather, i);
        gather->to[i] = device_address(copy.to);
        gather->from[i] = device_address(copy.from);
        gather->sizes[i] = copy.bytes;
    }
    return HAS(driver, cuMemcpyBatchAsync);
}

static bool set_up_gather(Trial *trial)
{
    static const struct {
        const char *name;
        void (*fetch)(Trial *trial);
        MemoryKind memory;
    } ways[] = {{"each", fetch_each, MEMORY_PAGEABLE},
                {"async", fetch_async, MEMORY_PINNED},
                {"batch", fetch_batch, MEMORY_PINNED},
                {"mapped", fetch_mapped, MEMORY_PINNED},
                {"single", fetch_all, MEMORY_PAGEABLE}};
    Gather *gather = trial->state;
    size_t way = 0;
    while (way + 1 < COUNT_OF(ways) && !id_is(trial->id, "way", ways[way].name))
        way++;
    gather->fetch = ways[way].fetch;
    trial->batch = (int)id_number(trial->id, "values", 1);
    return transfer_set_up(trial->device, &gather->transfer, TO_HOST, ways[way].memory, ANY_NODE,
                           (size_t)trial->batch * VALUE_BYTES) &&
           (gather->fetch != fetch_batch || list_copies(gather, trial->batch)) &&
           (gather->fetch != fetch_mapped || device_supports(trial->device, "mapped_memory"));
}

static bool verify_gather(Trial *trial)
{
    const Gather *gather = trial->state;
    if (transfer_prepare(&gather->transfer))
        gather->fetch(trial);
    return !fault() && transfer_check(&gather->transfer);
}

static void sample_gather(Trial *trial)
{
    const Gather *gather = trial->state;
    settle_copies(trial->device);
    timer_start(trial);
    gather->fetch(trial);
    timer_stop(trial);
}

static void tear_down_gather(Trial *trial)
{
    const Gather *gather = trial->state;
    free(gather->to);
    free(gather->from);
    free(gather->sizes);
}

static const CaseSetting gather_settings[] = {{"way=mapped", .needs = NEEDS_KERNELS}, {0}};

const Probe workload_gather = {
    .name = "workload.gather",
    .question = "What is the quickest way to get a million 4-byte values to the host?",
    .timed = "Fetching `values` of them, divided by their number: a synchronous copy each; pinned "
             "and asynchronous; one cuMemcpyBatchAsync; written by the kernel to mapped memory; or "
             "one pageable copy of all.",
    .cases =
        BOTH_APIS "/values=200/way=each " BOTH_APIS "/values=500/way=async "
                  "api=driver/values=1000/way=batch api=driver/values=1000000/way=mapped " BOTH_APIS
                  "/values=1000000/way=single",
    .rounds = 3,
    .budget_ns = 8 * MILLISECOND,
    .state_bytes = sizeof(Gather),
    .set_up = set_up_gather,
    .verify = verify_gather,
    .sample = sample_gather,
    .tear_down = tear_down_gather,
    .settings = gather_settings,
};
