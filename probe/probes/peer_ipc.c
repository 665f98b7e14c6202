// Sharing device memory with another process.
#include "probes/probes.h"

#include "catalog/sweep.h"
#include "harness/ipc_owner.h"
#include "harness/pattern.h"

// Only an allocation's first export does any work.
static bool export_own_memory(Trial *trial)
{
    CUipcMemHandle handle;
    void *memory = NULL;
    if (!trial->api->allocate_device(&memory, IPC_BYTES))
        return false;
    timer_start(trial);
    trial->api->export_memory(&handle, memory);
    timer_split(trial, "export");
    return trial->api->free_device(memory) && !fault();
}

static void open_foreign_memory(Trial *trial, const CUipcMemHandle *handle)
{
    uint32_t data[IPC_PATTERN_BYTES / sizeof(uint32_t)] = {0};
    void *memory = NULL;
    timer_start(trial);
    if (!trial->api->open_memory(&memory, handle))
        return;
    timer_stop(trial);
    if (trial->api->copy(&(Copy){TO_HOST, data, memory, sizeof data}))
        pattern_check_host(data, sizeof data);
    timer_start(trial);
    trial->api->close_memory(memory);
    timer_split(trial, "close");
}

static void sample_ipc(Trial *trial)
{
    const CUipcMemHandle *handle =
        export_own_memory(trial) ? foreign_memory(trial->device->ordinal) : NULL;
    if (handle)
        open_foreign_memory(trial, handle);
    skip_if_ipc_is_refused();
}

const Probe peer_ipc = {
    .name = "peer.ipc",
    .question = "What does it cost to share device memory with another process?",
    .timed = "Opening the IPC handle of 2 MiB that a second process has on the same GPU. The part "
             "`close` closes it, and `export` makes the handle of a new allocation.",
    .cases = BOTH_APIS,
    .stride = stride_of_two,
    .rounds = 6,
    .budget_ns = 6 * MILLISECOND,
    .sample = sample_ipc,
};
