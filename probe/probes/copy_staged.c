// The driver stages a small pageable upload and returns. This finds how small.
#include "probes/probes.h"

#include "harness/signals.h"
#include "harness/transfer.h"

// Step 0 is 1 KiB, and every two steps double it: the last is 16 MiB.
enum { LAST_STEP = 28 };

static size_t bytes_at(int step)
{
    return (size_t)(step % 2 ? 1536 : 1024) << step / 2;
}

static bool set_up_staged(Trial *trial)
{
    Device *device = trial->device;
    return transfer_set_up(device, trial->state, TO_DEVICE, MEMORY_PAGEABLE, ANY_NODE,
                           bytes_at(LAST_STEP)) &&
           launches_are_asynchronous(device);
}

// A call that waits for the blocked stream returns only at its time-out, which is long enough to
// stage at 1 GB/s. A host that was held up looks the same, so a wait must happen twice.
static bool returns_at_once(const Trial *trial, size_t bytes)
{
    Device *device = trial->device;
    Transfer transfer = *(const Transfer *)trial->state;
    transfer.copy.bytes = bytes;
    bool returned = false;
    for (int attempt = 0; attempt < 2 && !returned && transfer_prepare(&transfer); attempt++) {
        stream_block(device, device->stream, MILLISECOND + bytes);
        trial->api->copy_async(&transfer.copy, device->stream);
        returned = stream_release(device, device->stream);
        if (fault() || !transfer_check(&transfer))
            break;
    }
    return returned;
}

static void search_staged(Trial *trial)
{
    int returns = -1;
    int waits = LAST_STEP + 1;
    while (waits - returns > 1 && !fault()) {
        int middle = (returns + waits) / 2;
        *(returns_at_once(trial, bytes_at(middle)) ? &returns : &waits) = middle;
    }
    if (returns == LAST_STEP)
        skip_case("even %s returned at once", format_bytes((double)bytes_at(LAST_STEP)).text);
    trial_record(trial, NULL, UNIT_BYTES, returns < 0 ? 0 : (double)bytes_at(returns));
}

const Probe copy_staged = {
    .name = "copy.staged",
    .question = "Up to what size is an asynchronous pageable upload really asynchronous?",
    .timed =
        "Nothing: it bisects, at two sizes an octave, for the largest upload whose call returns "
        "while its stream is blocked. 0 means that even 1 KiB waits.",
    .kind = KIND_SEARCH,
    .needs = NEEDS_KERNELS,
    .state_bytes = sizeof(Transfer),
    .set_up = set_up_staged,
    .sample = search_staged,
};
