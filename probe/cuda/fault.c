#include "cuda/fault.h"

#include "base/list.h"
#include "os/os.h"

#include <string.h>

static Fault first = {.reason = {""}};
// Counted atomically, since launching threads can fail at once.
static volatile long faults;

typedef struct {
    int status;
    const char *advice;
} Advice;

// From cuInit these mean something else than later, or something more definite.
static const Advice advice_at_start[] = {
    {CUDA_ERROR_OUT_OF_MEMORY,
     "The driver could not reserve address space, or has too little free memory. Lift `ulimit -v`, "
     "and under ASan set ASAN_OPTIONS=protect_shadow_gap=0"},
    {CUDA_ERROR_NOT_INITIALIZED,
     "The kernel driver could not bring a GPU up. See whether `nvidia-smi` lists every GPU, and "
     "look for NVRM or Xid in the system's log"},
    {CUDA_ERROR_INVALID_DEVICE, "CUDA_VISIBLE_DEVICES may name a GPU twice, or a GPU may have "
                                "dropped out. Compare it with `nvidia-smi -L`"},
    {CUDA_ERROR_OPERATING_SYSTEM,
     "A system call of the driver was refused. In a container or sandbox, check its seccomp "
     "profile, and its access to /dev/nvidia* and /proc"},
    {CUDA_ERROR_NOT_FOUND, "One of the driver's own libraries is missing or of another release. In "
                           "a container, update the NVIDIA Container Toolkit or Docker Desktop"},
    {CUDA_ERROR_NOT_PERMITTED, "This process may not use the GPU. Check the permissions of "
                               "/dev/nvidia*, and restart a container that has lost its GPU"},
    {CUDA_ERROR_NOT_SUPPORTED,
     "The GPU as it is set up offers no CUDA. On a vGPU, check that its profile allows compute, "
     "and on a Jetson that the user is in the group video"},
    {CUDA_ERROR_UNKNOWN, "This often follows a suspend: reload the module nvidia_uvm, or reboot. "
                         "If /dev/nvidia-uvm is missing, run `nvidia-modprobe -c 0 -u`"},
    {0},
};

static const Advice advice_at_any_time[] = {
    {CUDA_ERROR_OUT_OF_MEMORY, "There is too little free memory"},
    {CUDA_ERROR_STUB_LIBRARY, "This is the toolkit's stub library, which only serves to link. Take "
                              "its stubs folder off the library path"},
    {cudaErrorInsufficientDriver, "The runtime is newer than the driver. Update the driver, or "
                                  "give an older runtime with --libraries"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE,
     "The GPU's compute mode is prohibited, or exclusive and the GPU "
     "in use. `nvidia-smi` shows the mode and the processes"},
    {CUDA_ERROR_NO_DEVICE, "No GPU is visible. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"},
    {CUDA_ERROR_DEVICE_NOT_LICENSED, "The vGPU has no licence. `nvidia-smi -q` shows its state"},
    {CUDA_ERROR_INVALID_IMAGE, "That is no valid cubin, fatbin or PTX"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, "The module is for another GPU architecture"},
    {CUDA_ERROR_ECC_UNCORRECTABLE, "The GPU's memory has an uncorrectable error. See `nvidia-smi "
                                   "-q -d ECC`, and have the GPU reset"},
    {CUDA_ERROR_INVALID_PTX, "The PTX does not compile for this GPU"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "The driver's libnvidia-ptxjitcompiler is missing"},
    {CUDA_ERROR_JIT_COMPILATION_DISABLED, "Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "The PTX is from a newer CUDA than the driver's"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "The display's watchdog stopped a kernel"},
    {CUDA_ERROR_SYSTEM_NOT_READY, "A driver daemon is down. On NVSwitch systems, start "
                                  "nvidia-fabricmanager"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "The CUDA library and the kernel driver are of different "
                                        "releases. After a driver upgrade, reboot"},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,
     "A forward-compatibility library was loaded, which this GPU does not support. Take its "
     "compat folder off the library path"},
    {CUDA_ERROR_MPS_CONNECTION_FAILED,
     "The MPS daemon does not answer. Start it, or correct CUDA_MPS_PIPE_DIRECTORY"},
    {CUDA_ERROR_MPS_RPC_FAILURE,
     "A request to the MPS server failed. See its server.log, and restart it"},
    {CUDA_ERROR_MPS_SERVER_NOT_READY,
     "The MPS server is recovering from a client's fault. Try again once its clients have ended"},
    {CUDA_ERROR_MPS_MAX_CLIENTS_REACHED,
     "The MPS server has as many clients as it can take. End one"},
    {CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED,
     "The MPS clients have used up the GPU's connections. Lower their CUDA_DEVICE_MAX_CONNECTIONS"},
    {0},
};

const Fault *fault(void)
{
    return faults ? &first : NULL;
}

void fault_clear(void)
{
    faults = 0;
}

static void keep(bool is_skip, int status, bool has_advice, Text *reason)
{
    if (os_atomic_add(&faults, 1) == 0) {
        first.is_skip = is_skip;
        first.status = status;
        first.has_advice = has_advice;
        error_set(&first.reason, "%s", text_string(reason));
    }
    text_free(reason);
}

PRINTF_LIKE(2, 0) static void keep_formatted(bool is_skip, const char *format, va_list arguments)
{
    Text reason = {0};
    text_vprintf(&reason, format, arguments);
    keep(is_skip, 0, false, &reason);
}

void skip_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_formatted(true, format, arguments);
    va_end(arguments);
}

void fail_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_formatted(false, format, arguments);
    va_end(arguments);
}

// An NVRTC a minor version ahead of the driver makes cubins that load, and PTX that does not.
static bool is_limitation(int status)
{
    return status == CUDA_ERROR_NOT_SUPPORTED || status == CUDA_ERROR_OUT_OF_MEMORY ||
           status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           status == CUDA_ERROR_JIT_COMPILATION_DISABLED ||
           status == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED || status == CUDA_ERROR_TOO_MANY_PEERS ||
           status == cudaErrorCallRequiresNewerDriver;
}

static const char *find_advice(const Advice *table, int status)
{
    while (table->advice && table->status != status)
        table++;
    return table->advice;
}

void fault_note_status(Library library, int status, const char *call)
{
    if (faults)
        return;
    // The stub library cannot even name its error.
    const char *name = NULL;
    if (library == LIBRARY_RUNTIME)
        name = runtime.cudaGetErrorName(status);
    else if (driver.cuGetErrorName(status, &name) != CUDA_SUCCESS)
        name = NULL;
    Text reason = {0};
    text_printf(&reason, "%.*s failed with %s (%d)", (int)strcspn(call, "("), call,
                name ? name : "an error", status);
    const char *advice = starts_with(call, "cuInit(") ? find_advice(advice_at_start, status) : NULL;
    advice = advice ? advice : find_advice(advice_at_any_time, status);
    if (advice)
        text_printf(&reason, ". %s", advice);
    keep(is_limitation(status), status, advice != NULL, &reason);
}
