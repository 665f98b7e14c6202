// Starting the driver, and what it says about its devices.
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A GPU's UUID is these bytes and its number.
#define UUID_BYTES "simulated gpu\0\0"
#define UUID_TEXT "%s-73696d75-6c61-7465-6420-6770750000%02x"

static bool initialized;
static int visible[SIM_MAX_GPUS], visible_count;

bool driver_initialized(void)
{
    return initialized;
}

int driver_version(void)
{
    return sim_or(sim_settings()->driver_version, library_version);
}

int device_gpu(CUdevice device)
{
    return device >= 0 && device < visible_count ? visible[device] : -1;
}

CUdevice device_of_gpu(int gpu)
{
    CUdevice device = 0;
    while (visible[device] != gpu)
        device++;
    return device;
}

bool variable_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual && strcmp(actual, value) == 0;
}

// Takes an index, or a start of a UUID that only one GPU has.
static int named_gpu(const char *name, size_t length)
{
    int found = -1, matches = 0;
    for (int gpu = 0; gpu < sim_settings()->gpus; gpu++) {
        char index[16], uuid[48];
        snprintf(index, sizeof index, "%d", gpu);
        snprintf(uuid, sizeof uuid, UUID_TEXT, sim_settings()->mig ? "MIG" : "GPU", (unsigned)gpu);
        if ((length == strlen(index) && strncmp(name, index, length) == 0) ||
            (length > 4 && strncmp(name, uuid, length) == 0)) {
            found = gpu;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

// As in the real driver, the list ends at its first bad entry.
static void find_visible_gpus(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (visible_count = 0; visible_count < sim_settings()->gpus; visible_count++) {
        size_t length = list ? strcspn(list, ",") : 0;
        int gpu = list ? named_gpu(list, length) : visible_count;
        if (gpu < 0)
            return;
        visible[visible_count] = gpu;
        if (list)
            list += length + (list[length] == ',');
    }
}

CUresult do_cuInit(unsigned flags)
{
    const SimSettings *settings = sim_settings();
    if (flags != 0)
        return INVALID_VALUE;
    if (initialized || settings->init_error)
        return settings->init_error;
    find_visible_gpus();
    sim_spend(settings->init + settings->init_per_gpu * visible_count);
    if (visible_count == 0)
        return CUDA_ERROR_NO_DEVICE;
    initialized = true;
    return CUDA_SUCCESS;
}

static CUresult answer(int *out, int value)
{
    if (!out)
        return INVALID_VALUE;
    *out = value;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

static CUresult check_query(const void *out, CUdevice device)
{
    sim_spend(sim_settings()->call);
    return device_gpu(device) < 0 ? INVALID_DEVICE : out ? CUDA_SUCCESS : INVALID_VALUE;
}

CUresult do_cuDriverGetVersion(int *version)
{
    return answer(version, driver_version());
}

CUresult do_cuGetErrorName(CUresult status, const char **name)
{
    *name = sim_status_name(status, false);
    return *name ? CUDA_SUCCESS : INVALID_VALUE;
}

CUresult do_cuDeviceGetCount(int *count)
{
    return answer(count, visible_count);
}

CUresult do_cuDeviceGet(CUdevice *device, int ordinal)
{
    return device_gpu(ordinal) < 0 ? INVALID_DEVICE : answer(device, ordinal);
}

CUresult do_cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    CUresult status = check_query(capacity > 0 ? name : NULL, device);
    if (!status)
        snprintf(name, (size_t)capacity, "%s", sim_settings()->name);
    return status;
}

CUresult do_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    CUresult status = check_query(uuid, device);
    if (status)
        return status;
    memcpy(uuid->bytes, UUID_BYTES, sizeof uuid->bytes);
    uuid->bytes[15] = (char)device_gpu(device);
    return CUDA_SUCCESS;
}

CUresult do_cuDeviceGetLuid(char *luid, unsigned *node_mask, CUdevice device)
{
    CUresult status = check_query(node_mask ? luid : NULL, device);
    if (status || !sim_poses_as_windows() || sim_settings()->tcc)
        return sim_or(status, CUDA_ERROR_NOT_SUPPORTED);
    memcpy(luid, UUID_BYTES, 8);
    luid[0] = (char)device_gpu(device);
    *node_mask = 1;
    return CUDA_SUCCESS;
}

CUresult do_cuDeviceGetPCIBusId(char *id, int capacity, CUdevice device)
{
    CUresult status = check_query(capacity > 0 ? id : NULL, device);
    if (!status)
        snprintf(id, (size_t)capacity, "%04X:%02X:00.0", (unsigned)SIM_PCI_DOMAIN,
                 (unsigned)(SIM_FIRST_BUS + device_gpu(device)));
    return status;
}

CUresult do_cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    CUresult status = check_query(bytes, device);
    if (!status)
        *bytes = sim_settings()->memory;
    return status;
}

static int compute_mode(const SimSettings *settings)
{
    if (settings->prohibited)
        return CU_COMPUTEMODE_PROHIBITED;
    return settings->exclusive ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : 0;
}

CUresult do_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    const SimSettings *settings = sim_settings();
    const int attributes[][2] = {
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, (int)(settings->clock_mhz * 1000)},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, settings->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, settings->watchdog},
        {CU_DEVICE_ATTRIBUTE_INTEGRATED, settings->integrated},
        {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, compute_mode(settings)},
        {CU_DEVICE_ATTRIBUTE_TCC_DRIVER, settings->tcc},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, settings->memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, settings->memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, (int)settings->l2},
        {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 2},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, settings->arch / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, settings->arch % 10},
        {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, settings->cooperative},
        {CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, settings->registering},
        {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, settings->pools},
        {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, settings->managed},
        {CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, settings->concurrent_managed},
        {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, settings->virtual_memory},
        {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, settings->arch >= 90},
        {CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 2},
        {CU_DEVICE_ATTRIBUTE_MPS_ENABLED, settings->mps},
    };
    if (device_gpu(device) < 0)
        return INVALID_DEVICE;
    if (attribute == CU_DEVICE_ATTRIBUTE_MPS_ENABLED && driver_version() < 12030)
        return INVALID_VALUE;
    if (attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE)
        sim_spend(settings->clock_rate_query);
    for (size_t i = 0; i < SIM_COUNT(attributes); i++)
        if (attributes[i][0] == attribute)
            return answer(value, attributes[i][1]);
    return INVALID_VALUE;
}
