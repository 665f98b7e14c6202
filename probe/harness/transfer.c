#include "harness/transfer.h"

#include "base/units.h"
#include "harness/pattern.h"

#include <string.h>

size_t second_range(size_t bytes)
{
    return (bytes + 4095) / 4096 * 4096;
}

static char *address_in(const Buffer *buffer, size_t offset, bool for_kernel)
{
    char *start = for_kernel || !buffer->host ? buffer->device : buffer->host;
    return start ? start + offset : NULL;
}

static void set_ends(Device *device, Transfer *transfer, Direction direction, Buffer *host,
                     Buffer *on_device, size_t bytes, size_t offset)
{
    Buffer *from = direction == TO_DEVICE ? host : on_device;
    Buffer *to = direction == TO_HOST ? host : on_device;
    size_t to_offset = direction == ON_DEVICE ? second_range(bytes) : offset;
    *transfer = (Transfer){
        {direction, address_in(to, to_offset, false), address_in(from, offset, false), bytes},
        {direction, address_in(to, to_offset, true), address_in(from, offset, true), bytes},
        from,
        to,
        device};
}

bool transfer_set_up(Device *device, Transfer *transfer, Direction direction, MemoryKind host_kind,
                     int node, size_t bytes)
{
    bool within_gpu = direction == ON_DEVICE;
    Buffer *on_device =
        shared_buffer(device, MEMORY_DEVICE, within_gpu ? 2 * second_range(bytes) : bytes);
    Buffer *host = !on_device || within_gpu ? on_device
                                            : shared_buffer_on_node(device, host_kind, bytes, node);
    if (host)
        set_ends(device, transfer, direction, host, on_device, bytes, 0);
    return host != NULL;
}

bool transfer_set_up_both(Device *device, Transfer *up, Transfer *down, size_t bytes)
{
    Buffer *on_device = shared_buffer(device, MEMORY_DEVICE, 2 * second_range(bytes));
    Buffer *host = on_device ? shared_buffer(device, MEMORY_PINNED, 2 * second_range(bytes)) : NULL;
    if (!host)
        return false;
    set_ends(device, up, TO_DEVICE, host, on_device, bytes, 0);
    set_ends(device, down, TO_HOST, host, on_device, bytes, second_range(bytes));
    return true;
}

void settle_copies(Device *device)
{

    if (device->settling_word ||
        driver_api.allocate_device(&device->settling_word, sizeof(uint32_t)))
        clear_device(device, device->settling_word, sizeof(uint32_t));
}

// Filling takes longer than most copies, so what the start of a buffer already holds is kept.
static bool fill_source(const Transfer *transfer)
{
    const Copy *copy = &transfer->copy;
    Buffer *source = transfer->source;
    bool at_start = copy->from == address_in(source, 0, false);
    if (at_start && source->pattern_bytes >= copy->bytes)
        return true;
    if (copy->direction == TO_DEVICE)
        pattern_fill_host((void *)copy->from, copy->bytes);
    else if (!pattern_fill_device(transfer->device, (void *)copy->from, copy->bytes))
        return false;
    source->pattern_bytes = at_start ? copy->bytes : 0;
    return true;
}

// The CPU reads write-combined memory a hundred times more slowly than the GPU does, and large
// pinned buffers several times.
static bool is_checked_by_gpu(const Transfer *transfer)
{
    bool is_large = transfer->copy.bytes >= 16 * MIB && has_pattern_kernels(transfer->device);
    return transfer->copy.direction != TO_HOST ||
           (transfer->by_kernel.to &&
            (is_large || transfer->destination->kind == MEMORY_WRITE_COMBINED));
}

bool transfer_prepare(const Transfer *transfer)
{
    const Copy *copy = &transfer->copy;
    if (!fill_source(transfer))
        return false;
    transfer->destination->pattern_bytes = 0;
    if (is_checked_by_gpu(transfer))
        return clear_device(transfer->device, transfer->by_kernel.to, copy->bytes);
    memset(copy->to, 0, copy->bytes);
    return true;
}

bool transfer_check(const Transfer *transfer)
{
    return !is_checked_by_gpu(transfer)
               ? pattern_check_host(transfer->copy.to, transfer->copy.bytes)
               : pattern_check_device(transfer->device, transfer->by_kernel.to,
                                      transfer->copy.bytes);
}
