// The host's own memcpy, which bounds every pageable copy.
#include "probes/probes.h"

#include "catalog/sweep.h"
#include "harness/pattern.h"
#include "harness/team.h"
#include "harness/transfer.h"

#include <string.h>

enum { MOST_THREADS = 64 };

typedef struct {
    char *from, *to;
    size_t bytes;
    int threads; // 0 for the calling thread alone
    int batch;
} HostCopy;

// Through a volatile pointer, so that the compiler cannot merge or drop the copies.
static void *(*volatile copy_memory)(void *, const void *, size_t) = memcpy;

static bool set_up_host_copy(Trial *trial)
{
    size_t bytes = id_number(trial->id, "bytes", 1);
    const Buffer *buffer = shared_buffer(trial->device, MEMORY_PAGEABLE, 2 * second_range(bytes));
    if (!buffer)
        return false;
    int threads = id_is(trial->id, "threads", "all") ? MIN(usable_cpus(), MOST_THREADS) : 0;
    trial->batch = batch_for(bytes, MIB, 1, 1024);
    *(HostCopy *)trial->state =
        (HostCopy){buffer->host, buffer->host + second_range(bytes), bytes, threads, trial->batch};
    return true;
}

static void copy_share(void *shared, int member)
{
    const HostCopy *copy = shared;
    size_t shares = (size_t)MAX(copy->threads, 1);
    size_t start = copy->bytes / shares * (size_t)member;
    size_t bytes = (size_t)member + 1 == shares ? copy->bytes - start : copy->bytes / shares;
    for (int i = 0; i < copy->batch; i++)
        copy_memory(copy->to + start, copy->from + start, bytes);
}

static void sample_host_copy(Trial *trial)
{
    HostCopy *copy = trial->state;
    if (copy->threads) {
        team_run(&(Team){copy->threads, copy, NULL, copy_share}, trial);
        return;
    }
    // Other cases have had the caches since. What fits in them is copied once to bring it back.
    if (copy->bytes <= 16 * MIB)
        copy_memory(copy->to, copy->from, copy->bytes);
    timer_start(trial);
    copy_share(copy, 0);
    timer_stop(trial);
}

static bool verify_host_copy(Trial *trial)
{
    const HostCopy *copy = trial->state;
    pattern_fill_host(copy->from, copy->bytes);
    memset(copy->to, 0, copy->bytes);
    sample_host_copy(trial);
    return !fault() && pattern_check_host(copy->to, copy->bytes);
}

static void add_host_copy_cases(Cases *cases)
{
    add_sweep(cases, "", 256 * MIB);
    size_t count = cases->choices->sizes.count;
    add_cases(cases, "threads=all/bytes=%llu",
              (unsigned long long)(count ? cases->choices->sizes.items[count - 1] : 256 * MIB));
}

const Probe copy_h2h = {
    .name = "copy.h2h",
    .question = "How fast does the host copy its own memory?",
    .timed =
        "memcpy between the same two ranges again and again, on one thread or shared among all.",
    .needs = NEEDS_NO_GPU,
    .add_chosen_cases = add_host_copy_cases,
    .rounds = 12,
    .budget_ns = MILLISECOND,
    .state_bytes = sizeof(HostCopy),
    .set_up = set_up_host_copy,
    .verify = verify_host_copy,
    .sample = sample_host_copy,
    .takes_sizes = true,
    .crossings = 2,
    .stride = stride_of_copy,
};
