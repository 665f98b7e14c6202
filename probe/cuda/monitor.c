#include "cuda/monitor.h"

#include "cuda/libraries.h"

static bool started;

// ASK(name, arguments...) is true if NVML has the function and it answered.
#define ASK(function, ...) (started && nvml.function && nvml.function(__VA_ARGS__) == NVML_SUCCESS)
#define ASK_GPU(function, ...) (handle && ASK(function, handle, __VA_ARGS__))

void monitor_start(void)
{
    started = started || (nvml.nvmlInit_v2 && nvml.nvmlInit_v2() == NVML_SUCCESS);
}

json_t *monitor_driver_version(void)
{
    char version[96] = "";
    return json_text(ASK(nvmlSystemGetDriverVersion, version, sizeof version) ? version : NULL);
}

json_t *monitor_own_version(void)
{
    char version[96] = "";
    return json_text(ASK(nvmlSystemGetNVMLVersion, version, sizeof version) ? version : NULL);
}

// NVML numbers GPUs its own way, and under MIG CUDA's UUID is the instance's: the bus id is safe.
static nvmlDevice_t find_handle(const json_t *gpu)
{
    nvmlDevice_t handle = NULL;
    const char *bus_id = fact_text(gpu, "pci_bus_id");
    return bus_id && ASK(nvmlDeviceGetHandleByPciBusId_v2, bus_id, &handle) ? handle : NULL;
}

// These take the answer by address, as it is written while their arguments are evaluated.
static json_t *number_if(bool answered, const unsigned *answer)
{
    return answered && *answer ? json_integer(*answer) : NULL;
}

static json_t *flag_if(bool answered, const void *answer)
{
    return answered ? json_boolean(*(const unsigned *)answer) : NULL;
}

static const char *model_name(nvmlDriverModel_t model)
{
    static const char *const names[] = {
        [NVML_DRIVER_WDDM] = "wddm", [NVML_DRIVER_WDM] = "tcc", [NVML_DRIVER_MCDM] = "mcdm"};
    return model >= 0 && model < (int)COUNT_OF(names) ? names[model] : NULL;
}

static void add_driver_model(json_t *gpu, nvmlDevice_t handle)
{
    nvmlDriverModel_t current = -1;
    nvmlDriverModel_t pending = -1;
    // Only a driver that predates MCDM lacks the second version, so the first is then unambiguous.
    bool answered = nvml.nvmlDeviceGetDriverModel_v2
                        ? ASK_GPU(nvmlDeviceGetDriverModel_v2, &current, &pending)
                        : ASK_GPU(nvmlDeviceGetDriverModel, &current, &pending);
    fact_set(gpu, "driver_model", json_text(answered ? model_name(current) : NULL));
    fact_set(gpu, "pending_driver_model", json_text(answered ? model_name(pending) : NULL));
}

static const char *virtualization(nvmlDevice_t handle)
{
    static const char *const names[] = {
        "none", [NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH] = "passthrough",
        [NVML_GPU_VIRTUALIZATION_MODE_VGPU] = "vgpu"};
    nvmlGpuVirtualizationMode_t mode = -1;
    bool answered = ASK_GPU(nvmlDeviceGetVirtualizationMode, &mode);
    return answered && mode >= 0 && mode < (int)COUNT_OF(names) ? names[mode] : NULL;
}

void monitor_add_settings(json_t *gpu)
{
    nvmlDevice_t handle = find_handle(gpu);
    nvmlEnableState_t on = 0;
    unsigned value = 0;
    unsigned pending = 0;
    nvmlConfComputeSystemState_t confidential = {0};
    fact_set(gpu, "persistence_mode", flag_if(ASK_GPU(nvmlDeviceGetPersistenceMode, &on), &on));
    fact_set(gpu, "display", flag_if(ASK_GPU(nvmlDeviceGetDisplayActive, &on), &on));
    fact_set(gpu, "mig", flag_if(ASK_GPU(nvmlDeviceGetMigMode, &value, &pending), &value));
    fact_set(gpu, "confidential_computing",
             flag_if(ASK(nvmlSystemGetConfComputeState, &confidential), &confidential.ccFeature));
    fact_set(gpu, "virtualization", json_text(virtualization(handle)));
    add_driver_model(gpu, handle);
    fact_set(gpu, "link.max_generation",
             number_if(ASK_GPU(nvmlDeviceGetMaxPcieLinkGeneration, &value), &value));
    fact_set(gpu, "link.max_width",
             number_if(ASK_GPU(nvmlDeviceGetMaxPcieLinkWidth, &value), &value));
    fact_set(gpu, "clocks.max_sm_mhz",
             number_if(ASK_GPU(nvmlDeviceGetMaxClockInfo, NVML_CLOCK_SM, &value), &value));
    fact_set(gpu, "clocks.max_memory_mhz",
             number_if(ASK_GPU(nvmlDeviceGetMaxClockInfo, NVML_CLOCK_MEM, &value), &value));
}

static json_t *throttling(nvmlDevice_t handle)
{
    static const struct {
        unsigned long long bits;
        const char *name;
    } reasons[] = {
        {nvmlClocksEventReasonSwPowerCap, "power cap"},
        {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"},
        {nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown,
         "heat"},
        {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
    };
    unsigned long long active = 0;
    if (!ASK_GPU(nvmlDeviceGetCurrentClocksEventReasons, &active) &&
        !ASK_GPU(nvmlDeviceGetCurrentClocksThrottleReasons, &active))
        return NULL;
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (active & reasons[i].bits)
            json_array_append_new(names, json_string(reasons[i].name));
    return names;
}

// The list includes this process. Where it is empty NVML cannot see processes, and tells nothing.
static json_t *other_processes(nvmlDevice_t handle)
{
    unsigned count = 0;
    if (!handle || !nvml.nvmlDeviceGetComputeRunningProcesses_v3)
        return NULL;
    nvmlReturn_t status = nvml.nvmlDeviceGetComputeRunningProcesses_v3(handle, &count, NULL);
    return status == NVML_ERROR_INSUFFICIENT_SIZE && count > 0 ? json_integer(count - 1) : NULL;
}

void monitor_read_state(const json_t *gpu, json_t *state)
{
    nvmlDevice_t handle = find_handle(gpu);
    unsigned value = 0;
    fact_set(state, "link.generation",
             number_if(ASK_GPU(nvmlDeviceGetCurrPcieLinkGeneration, &value), &value));
    fact_set(state, "link.width",
             number_if(ASK_GPU(nvmlDeviceGetCurrPcieLinkWidth, &value), &value));
    fact_set(state, "clocks.sm_mhz",
             number_if(ASK_GPU(nvmlDeviceGetClockInfo, NVML_CLOCK_SM, &value), &value));
    fact_set(state, "clocks.memory_mhz",
             number_if(ASK_GPU(nvmlDeviceGetClockInfo, NVML_CLOCK_MEM, &value), &value));
    fact_set(state, "throttling", throttling(handle));
    fact_set(state, "other_processes", other_processes(handle));
}
