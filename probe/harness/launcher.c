#include "harness/launcher.h"

#include "harness/signals.h"

#include <math.h>
#include <string.h>

enum { CLUSTER_BLOCKS = 2 };

const CaseSetting without_default_stream[] = {{"", .apart = "without_default_stream"}, {0}};

static bool launch_grid(const Launch *launch)
{
    return DRIVER(cuLaunchGrid(launch->kernel->function, (int)launch->grid.x, 1));
}

// The API of CUDA 3 keeps the block's shape and the arguments with the function.
static bool prepare_grid(const Launcher *launcher, const void *arguments, unsigned bytes)
{
    CUfunction function = launcher->launch.kernel->function;
    return HAS(driver, cuLaunchGrid) && HAS(driver, cuFuncSetBlockShape) &&
           HAS(driver, cuParamSetv) && HAS(driver, cuParamSetSize) &&
           DRIVER(cuFuncSetBlockShape(function, (int)launcher->launch.block.x, 1, 1)) &&
           (!bytes || DRIVER(cuParamSetv(function, 0, (void *)arguments, bytes))) &&
           DRIVER(cuParamSetSize(function, bytes));
}

static CUstream stream_of(const Trial *trial)
{
    const char *id = trial->id;
    if (id_is(id, "stream", "per_thread"))
        return CU_STREAM_PER_THREAD;
    return id_is(id, "stream", "default") || id_is(id, "call", "grid") ? NULL
                                                                       : trial->device->stream;
}

static LaunchCall call_of(const Trial *trial)
{
    if (id_is(trial->id, "call", "grid"))
        return launch_grid;
    if (id_is(trial->id, "call", "cooperative"))
        return trial->api->launch_cooperative;
    return id_is(trial->id, "call", "ex") ? trial->api->launch_ex : trial->api->launch;
}

void launcher_set_attribute(Launcher *launcher, const Api *api, int id, dim3 value)
{
    launcher->attribute.id = id;
    memcpy(launcher->attribute.value, &value, sizeof value);
    launcher->launch.attribute = &launcher->attribute;
    launcher->call = api->launch_ex;
}

// A driver that does not know of clusters leaves the fact unknown.
static bool make_cluster(const Trial *trial, Launcher *launcher)
{
    launcher->launch.grid.x = CLUSTER_BLOCKS;
    launcher_set_attribute(launcher, trial->api, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                           (dim3){CLUSTER_BLOCKS, 1, 1});
    return fact_is_true(trial->device->facts, "supports.cluster_launch") ||
           SKIP_CASE("clusters need compute capability 9.0 and a driver for CUDA 11.8");
}

bool launcher_set_up(Trial *trial)
{
    Device *device = trial->device;
    static char argument_bytes[4096];
    Launcher *launcher = trial->state;
    const char *id = trial->id;
    Phrase kernel = phrase("empty");
    if (id_has(id, "args")) {
        kernel = phrase("arguments_%s", id_get(id, "args").text);
        launcher->arguments[0] = argument_bytes;
    } else if (id_has(id, "work")) {
        kernel = phrase("spin");
        launcher->arguments[0] = &launcher->work_cycles;
        if (!cycles_for(device, id_number(id, "work", 0), &launcher->work_cycles))
            return false;
    }
    launcher->call = call_of(trial);
    launcher->launch =
        LAUNCH_1D(find_kernel(device, kernel.text, trial->api), (unsigned)id_number(id, "grid", 1),
                  (unsigned)id_number(id, "block", 1), stream_of(trial),
                  launcher->arguments[0] ? launcher->arguments : NULL);
    return launcher->launch.kernel &&
           (!id_is(id, "call", "cluster") || make_cluster(trial, launcher)) &&
           (!id_is(id, "call", "cooperative") || device_supports(device, "cooperative_launch"));
}

void launcher_refresh(const Launcher *launcher)
{
    if (launcher->call == launch_grid)
        prepare_grid(launcher, NULL, 0);
}

bool launcher_make_mark(const Trial *trial, Launcher *launcher)
{
    Device *device = trial->device;
    if (!signals_set_up(device))
        return false;
    launcher->mark.value = 1;
    launcher->mark.target = &device->signals_on_device->marked;
    launcher->arguments[0] = (void *)&launcher->mark.target;
    launcher->arguments[1] = &launcher->mark.value;
    launcher->launch.arguments = launcher->arguments;
    launcher->launch.kernel = find_kernel(device, "mark", trial->api);
    return launcher->launch.kernel &&
           (launcher->call != launch_grid ||
            prepare_grid(launcher, &launcher->mark,
                         sizeof launcher->mark.target + sizeof launcher->mark.value));
}

bool launcher_verify(Trial *trial)
{
    Launcher marking = *(Launcher *)trial->state;
    // Every thread writes over the bus, so a large grid would take long and prove no more.
    marking.launch.grid.x = MIN(marking.launch.grid.x, CLUSTER_BLOCKS);
    if (!launcher_make_mark(trial, &marking))
        return false;
    trial->device->signals->marked = 0;
    launch_and_wait(trial, &marking);
    return !fault() && (trial->device->signals->marked ||
                        FAIL_CASE("a launch succeeded, but its kernel did not run"));
}

bool launch_named(Device *device, const char *kernel, unsigned grid, unsigned block,
                  void **arguments)
{
    Launch launch =
        LAUNCH_1D(find_kernel(device, kernel, &driver_api), grid, block, device->stream, arguments);
    return launch.kernel && driver_api.launch(&launch);
}

unsigned blocks_for(uint64_t items)
{
    return (unsigned)MIN(items / 256 + 1, 4096);
}

static bool read_clock_rate(Device *device, uint64_t duration_ns, double *cycles_per_ns)
{
    if (!signals_set_up(device))
        return false;
    void *answer = (void *)device->signals_on_device->answers;
    device->signals->answers[1] = 0;
    if (!launch_named(device, "clock_rate", 1, 1, (void *[]){&answer, &duration_ns}) ||
        !driver_api.wait(device->stream))
        return false;
    if (device->signals->answers[1] < duration_ns)
        return FAIL_CASE("the kernel that measures the GPU's clock did not run");
    *cycles_per_ns = (double)device->signals->answers[0] / (double)device->signals->answers[1];
    return true;
}

bool read_gpu_clock(Device *device, double *mhz)
{
    double cycles_per_ns = 0;
    bool was_read = read_clock_rate(device, 20 * MICROSECOND, &cycles_per_ns);
    *mhz = 1000 * cycles_per_ns;
    return was_read;
}

// A new rate counts once two readings in a row agree. The first are long, to warm the GPU up.
static bool follow_clock_rate(Device *device)
{
    enum { MOST_READINGS = 32 };
    uint64_t duration_ns = device->cycles_per_ns > 0 ? 50 * MICROSECOND : MILLISECOND;
    double last = device->cycles_per_ns;
    double rate = 0;
    for (int i = 0; i < MOST_READINGS; i++) {
        if (!read_clock_rate(device, duration_ns, &rate))
            return false;
        if (fabs(rate - last) < 0.02 * rate) {
            device->cycles_per_ns = last;
            device->clock_read_ns = os_now_ns();
            return true;
        }
        last = rate;
    }
    return SKIP_CASE("the GPU's clock keeps changing, so a kernel cannot be given a length");
}

bool cycles_for(Device *device, uint64_t ns, uint64_t *cycles)
{
    if (ns > 0 &&
        (device->cycles_per_ns == 0 || os_now_ns() - device->clock_read_ns > 2 * MILLISECOND) &&
        !follow_clock_rate(device))
        return false;
    *cycles = (uint64_t)((double)ns * device->cycles_per_ns);
    return true;
}
