// Device memory by way of virtual memory management, which only the driver API has.
#include "probes/probes.h"

#include "harness/buffers.h"
#include "harness/pattern.h"

typedef struct {
    size_t bytes;
    CUmemAllocationProp properties;
    bool verifies;
} Mapping;

static bool set_up_mapping(Trial *trial)
{
    Mapping *mapping = trial->state;
    size_t granularity = 0;
    mapping->bytes = id_number(trial->id, "bytes", 0);
    mapping->properties =
        (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                              .location = {CU_MEM_LOCATION_TYPE_DEVICE, trial->device->ordinal}};
    return device_supports(trial->device, "virtual_memory") &&
           make_room(trial->device, MEMORY_DEVICE, mapping->bytes) &&
           DRIVER(cuMemGetAllocationGranularity(&granularity, &mapping->properties,
                                                CU_MEM_ALLOC_GRANULARITY_MINIMUM)) &&
           ((granularity > 0 && mapping->bytes % granularity == 0) ||
            SKIP_CASE("this GPU maps memory in steps of %s",
                      format_bytes((double)granularity).text));
}

// The end of the range shows that all of it is there.
static void write_and_read(Device *device, CUdeviceptr end)
{
    enum { BYTES = 4096 };
    void *memory = device_pointer(end - BYTES);
    if (pattern_fill_device(device, memory, BYTES))
        pattern_check_device(device, memory, BYTES);
}

static void map_and_unmap(Trial *trial, CUdeviceptr address, CUmemGenericAllocationHandle memory)
{
    const Mapping *mapping = trial->state;
    CUmemAccessDesc access = {mapping->properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (!DRIVER(cuMemMap(address, mapping->bytes, 0, memory, 0)))
        return;
    timer_split(trial, "map");
    if (DRIVER(cuMemSetAccess(address, mapping->bytes, &access, 1)) && mapping->verifies)
        write_and_read(trial->device, address + mapping->bytes);
    timer_split(trial, "set_access");
    DRIVER(cuMemUnmap(address, mapping->bytes));
    timer_split(trial, "unmap");
}

static void sample_mapping(Trial *trial)
{
    const Mapping *mapping = trial->state;
    CUdeviceptr address = 0;
    CUmemGenericAllocationHandle memory = 0;
    timer_start(trial);
    if (!DRIVER(cuMemAddressReserve(&address, mapping->bytes, 0, 0, 0)))
        return;
    timer_split(trial, "reserve");
    if (DRIVER(cuMemCreate(&memory, mapping->bytes, &mapping->properties, 0))) {
        timer_split(trial, "create");
        map_and_unmap(trial, address, memory);
        DRIVER(cuMemRelease(memory));
    }
    DRIVER(cuMemAddressFree(address, mapping->bytes));
    timer_split(trial, "release");
    timer_stop(trial);
}

static bool verify_mapping(Trial *trial)
{
    Mapping *mapping = trial->state;
    mapping->verifies = true;
    sample_mapping(trial);
    mapping->verifies = false;
    return !fault();
}

const Probe alloc_virtual = {
    .name = "alloc.virtual",
    .question = "What does each step of virtual memory management cost?",
    .timed =
        "The parts `reserve`, `create`, `map`, `set_access`, `unmap`, and `release`, which frees "
        "the memory and the addresses. The runtime API has no such calls.",
    .cases = "api=driver/bytes={2097152,16777216,268435456}",
    .rounds = 6,
    .repeats = 2,
    .state_bytes = sizeof(Mapping),
    .set_up = set_up_mapping,
    .verify = verify_mapping,
    .sample = sample_mapping,
};
