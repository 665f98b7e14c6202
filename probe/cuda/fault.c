#include "cuda/fault.h"

#include "base/list.h"
#include "os/os.h"

#include <string.h>

static Fault first = {.reason = {""}};
// Counted atomically, since launching threads can fail at once.
static volatile long faults;

static const struct {
    int status;
    const char *advice;
} advice[] = {
    {CUDA_ERROR_OUT_OF_MEMORY, "There is too little free memory"},
    {CUDA_ERROR_STUB_LIBRARY, "This is the toolkit's stub library, which only serves to link. Take "
                              "its stubs folder off the library path"},
    {cudaErrorInsufficientDriver, "The runtime is newer than the driver. Update the driver, or "
                                  "give an older runtime with --libraries"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE,
     "The GPU's compute mode is prohibited, or exclusive and the GPU "
     "in use. `nvidia-smi` shows the mode and the processes"},
    {CUDA_ERROR_NO_DEVICE, "No GPU is visible. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"},
    {CUDA_ERROR_INVALID_IMAGE, "That is no valid cubin, fatbin or PTX"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, "The module is for another GPU architecture"},
    {CUDA_ERROR_INVALID_PTX, "The PTX does not compile for this GPU"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "The PTX is from a newer CUDA than the driver's"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "The display's watchdog stopped a kernel"},
    {CUDA_ERROR_SYSTEM_NOT_READY, "A driver daemon is down. On NVSwitch systems, start "
                                  "nvidia-fabricmanager"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "The CUDA library and the kernel driver are of different "
                                        "releases. After a driver upgrade, reboot"},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,
     "A forward-compatibility library was loaded, which this GPU does not support. Take its "
     "compat folder off the library path"},
};

const Fault *fault(void)
{
    return faults ? &first : NULL;
}

void fault_clear(void)
{
    faults = 0;
}

static void keep(bool is_skip, int status, Text *reason)
{
    if (os_atomic_add(&faults, 1) == 0) {
        first.is_skip = is_skip;
        first.status = status;
        error_set(&first.reason, "%s", text_string(reason));
    }
    text_free(reason);
}

PRINTF_LIKE(2, 0) static void keep_formatted(bool is_skip, const char *format, va_list arguments)
{
    Text reason = {0};
    text_vprintf(&reason, format, arguments);
    keep(is_skip, 0, &reason);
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
           status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

const char *status_advice(int status)
{
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (advice[i].status == status)
            return advice[i].advice;
    return NULL;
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
    if (status_advice(status))
        text_printf(&reason, ". %s", status_advice(status));
    keep(is_limitation(status), status, &reason);
}
