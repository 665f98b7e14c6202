#include "cuda/gpus.h"

#include "os/os.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *key;
    CUdevice_attribute attribute;
    bool is_flag;
} attributes[] = {
    {"multiprocessors", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, false},
    {"l2_bytes", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, false},
    {"memory_bus_bits", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, false},
    {"memory_clock_khz", CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, false},
    {"copy_engines", CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, false},
    {"integrated", CU_DEVICE_ATTRIBUTE_INTEGRATED, true},
    {"watchdog", CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, true},
    {"tcc", CU_DEVICE_ATTRIBUTE_TCC_DRIVER, true},
    {"mps", CU_DEVICE_ATTRIBUTE_MPS_ENABLED, true},
    {"supports.mapped_memory", CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, true},
    {"supports.registered_memory", CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, true},
    {"supports.memory_pools", CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, true},
    {"supports.cooperative_launch", CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, true},
    {"supports.cluster_launch", CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, true},
    {"supports.managed_memory", CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, true},
    {"supports.concurrent_managed_access", CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, true},
    {"supports.virtual_memory", CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, true},
};

// An older driver refuses an attribute that it does not know; the fact is then unknown.
static void add_attributes(json_t *gpu, CUdevice device)
{
    int value = 0;
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        json_t *known = NULL;
        if (driver.cuDeviceGetAttribute(&value, attributes[i].attribute, device) == CUDA_SUCCESS)
            known = attributes[i].is_flag ? json_boolean(value) : json_integer(value);
        fact_set(gpu, attributes[i].key, known);
    }
    const char *mode = NULL;
    if (driver.cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device) ==
        CUDA_SUCCESS)
        mode = value == CU_COMPUTEMODE_EXCLUSIVE_PROCESS ? "exclusive"
               : value == CU_COMPUTEMODE_PROHIBITED      ? "prohibited"
                                                         : "default";
    fact_set(gpu, "compute_mode", json_text(mode));
}

static json_t *uuid_text(const CUuuid *uuid)
{
    Text text = {0};
    text_add(&text, "GPU");
    for (int i = 0; i < 16; i++) {
        bool group_starts = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text_printf(&text, "%s%02x", group_starts ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
    json_t *value = json_string(text.data);
    text_free(&text);
    return value;
}

static json_t *hardware_scheduling(CUdevice device)
{
    char luid[8];
    unsigned node_mask = 0;
    if (!driver.cuDeviceGetLuid || driver.cuDeviceGetLuid(luid, &node_mask, device) != CUDA_SUCCESS)
        return NULL;
    OsAnswer answer = os_hardware_scheduling(luid);
    return answer == OS_UNKNOWN ? NULL : json_boolean(answer == OS_YES);
}

static void add_slot(json_t *gpu, const char *bus_id)
{
    OsSlot slot = fact_is_true(gpu, "integrated") ? (OsSlot){0} : os_pci_slot(bus_id);
    fact_set(gpu, "link.slot_generation", slot.generation ? json_integer(slot.generation) : NULL);
    fact_set(gpu, "link.slot_width", slot.width ? json_integer(slot.width) : NULL);
}

static json_t *describe_gpu(int index)
{
    CUdevice device = 0;
    char name[256] = "";
    char bus_id[32] = "";
    CUuuid uuid;
    size_t memory_bytes = 0;
    int major = 0;
    int minor = 0;
    if (!DRIVER(cuDeviceGet(&device, index)) ||
        !DRIVER(cuDeviceGetName(name, sizeof name - 1, device)) ||
        !DRIVER(cuDeviceGetUuid_v2(&uuid, device)) ||
        !DRIVER(cuDeviceTotalMem_v2(&memory_bytes, device)) ||
        !DRIVER(
            cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)) ||
        !DRIVER(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)))
        return NULL;
    if (driver.cuDeviceGetPCIBusId(bus_id, sizeof bus_id - 1, device) != CUDA_SUCCESS)
        *bus_id = '\0';
    json_t *gpu =
        json_pack("{so si so so ss sI}", "name", json_text(name), "index", index, "uuid",
                  uuid_text(&uuid), "pci_bus_id", json_text(bus_id), "compute_capability",
                  phrase("%d.%d", major, minor).text, "memory_bytes", (json_int_t)memory_bytes);
    add_attributes(gpu, device);
    int node = os_pci_numa_node(bus_id);
    fact_set(gpu, "numa_node", node >= 0 ? json_integer(node) : NULL);
    fact_set(gpu, "hardware_scheduling", hardware_scheduling(device));
    add_slot(gpu, bus_id);
    fact_set(gpu, "iommu", json_text(os_pci_iommu(bus_id)));
    return gpu;
}

json_t *describe_gpus(void)
{
    int count = 0;
    if (!DRIVER(cuDeviceGetCount(&count)))
        return NULL;
    if (count == 0)
        fault_note_status(LIBRARY_DRIVER, CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount");
    json_t *gpus = json_array();
    for (int i = 0; i < count && !fault(); i++) {
        json_t *gpu = describe_gpu(i);
        if (gpu) {
            fact_set(gpu, "visible_gpus", json_integer(count));
            json_array_append_new(gpus, gpu);
        }
    }
    if (!fault())
        return gpus;
    json_decref(gpus);
    return NULL;
}

static const char *without_prefix(const char *uuid)
{
    return strlen(uuid) >= 4 && uuid[3] == '-' ? uuid + 4 : uuid;
}

static bool is_named(const json_t *gpu, const char *wanted)
{
    if (strlen(wanted) < 4 && strspn(wanted, "0123456789") == strlen(wanted))
        return *wanted && strtoull(wanted, NULL, 10) == fact_count(gpu, "index");
    const char *start = without_prefix(wanted);
    const char *uuid = without_prefix(fact_text_or(gpu, "uuid", ""));
    return *start && same_text_any_case(phrase("%.*s", (int)strlen(start), uuid).text, start);
}

json_t *find_gpu(const json_t *gpus, const char *wanted, Error *error)
{
    json_t *found = NULL;
    int matches = 0;
    Text choices = {0};
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        text_printf(&choices, "\n  %zu  %s  %s", i, fact_shown(gpu, "uuid").text,
                    fact_shown(gpu, "name").text);
        if (is_named(gpu, wanted)) {
            found = gpu;
            matches++;
        }
    }
    if (matches != 1)
        error_set(error, "--device %s names %s GPU. Give an index or a UUID of these:%s", wanted,
                  matches ? "more than one" : "no", text_string(&choices));
    text_free(&choices);
    return matches == 1 ? found : NULL;
}

int gpu_architecture(const json_t *gpu)
{
    return (int)lround(strtod(fact_text_or(gpu, "compute_capability", "0"), NULL) * 10);
}

const char *module_loading_mode(void)
{
    CUmoduleLoadingMode mode = 0;
    if (!driver.cuModuleGetLoadingMode || driver.cuModuleGetLoadingMode(&mode) != CUDA_SUCCESS)
        return NULL;
    return mode == CU_MODULE_LAZY_LOADING    ? "lazy"
           : mode == CU_MODULE_EAGER_LOADING ? "eager"
                                             : NULL;
}
