#include "worker/start.h"

#include "harness/images.h"
#include "harness/worker_state.h"
#include "os/os.h"

static double elapsed_since(uint64_t start_ns)
{
    return (double)(os_now_ns() - start_ns);
}

static bool timed_load(Library library)
{
    uint64_t start_ns = os_now_ns();
    bool loaded = load_chosen_library(library);
    worker.startup.library_ns = elapsed_since(start_ns);
    return loaded;
}

bool timed_init(void)
{
    uint64_t start_ns = os_now_ns();
    bool initialised = DRIVER(cuInit(0));
    worker.startup.init_ns = elapsed_since(start_ns);
    return initialised;
}

bool timed_open(Device *device)
{
    unsigned flags = (unsigned)fact_count(worker.job, "context_flags");
    uint64_t start_ns = os_now_ns();
    bool opened = device_open(device, flags);
    worker.startup.create_ns = elapsed_since(start_ns);
    return opened;
}

static bool start_runtime(Device *device)
{
    if (!timed_load(LIBRARY_RUNTIME))
        return false;
    uint64_t start_ns = os_now_ns();
    bool initialised = device_use_runtime(device);
    worker.startup.first_call_ns = elapsed_since(start_ns);
    return initialised;
}

static bool start_driver(Device *device)
{
    return timed_load(LIBRARY_DRIVER) && timed_init() && timed_open(device);
}

// The later probes need the driver's functions, whichever API made the start.
static bool attach_driver(Device *device)
{
    Startup startup = worker.startup;
    bool attached = start_driver(device);
    worker.startup = startup;
    return attached;
}

bool timed_start(Device *device, void (*announce)(void))
{
    bool by_runtime = fact_is_true(worker.job, "start_by_runtime");
    ModuleSteps *core = &worker.startup.core;
    *core = (ModuleSteps){.loader = by_runtime ? LOADER_RUNTIME : LOADER_MODULE,
                          .image = image_if_made(IMAGE_CORE),
                          .kernel = "empty",
                          .launch = true,
                          .after_first_launch = announce};
    if (!(by_runtime ? start_runtime(device) : start_driver(device)) ||
        (core->image && !time_module_steps(core)))
        return false;
    if (!core->image)
        announce();
    worker.startup.resident_bytes = (double)os_resident_bytes();
    return (!by_runtime || attach_driver(device)) && driver_api.create_stream(&device->stream);
}
