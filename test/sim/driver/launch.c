#include "driver/driver.h"

#include <string.h>

enum { CLOCK_DROPS_AFTER_NS = 500000000, CLOCK_RISES_AFTER_NS = 1000000 };

typedef struct {
    CUfunction function;
    Shape grid, block;
    unsigned shared_bytes;
    CUstream stream;
    void **arguments;
    bool cooperative, is_cluster, is_dependent;
} Launch;

static uint64_t volume(Shape shape)
{
    return (uint64_t)shape.x * shape.y * shape.z;
}

static CUresult check_shape(const Launch *launch, const Function *function)
{
    uint64_t threads = volume(launch->block), blocks = volume(launch->grid);
    if (threads == 0 || threads > 1024 || launch->block.z > 64 || blocks == 0 ||
        launch->grid.x > INT32_MAX || launch->grid.y > 65535 || launch->grid.z > 65535 ||
        launch->shared_bytes > (unsigned)sim_or(function->allowed_shared_bytes, 48 << 10))
        return INVALID_VALUE;
    if (!launch->cooperative)
        return CUDA_SUCCESS;
    if (!sim_settings()->cooperative)
        return CUDA_ERROR_NOT_SUPPORTED;
    uint64_t resident = threads < 64 ? 32 : 2048 / threads;
    return blocks > resident * (uint64_t)sim_settings()->multiprocessors ? COOPERATIVE_TOO_LARGE
                                                                         : CUDA_SUCCESS;
}

// Returns their bytes, or -1 if one is missing. Large ones are read but not kept.
static int take_arguments(Work *work, void **arguments)
{
    static char unkept[4096];
    const uint16_t *sizes = work->twin->parameter_bytes;
    int total = 0;
    for (size_t i = 0, word = 0; sizes[i] > 0; word += (sizes[i++] + 7U) / 8) {
        if (!arguments || !arguments[i])
            return -1;
        bool fits = word * 8 + sizes[i] <= sizeof work->arguments;

        memcpy(fits ? (void *)(work->arguments + word) : unkept, arguments[i], sizes[i]);
        total += sizes[i];
    }
    return total;
}

static bool launches_block(void)
{
    static int blocking = -1;
    if (blocking < 0)
        blocking = sim_settings()->serialize || variable_is("CUDA_LAUNCH_BLOCKING", "1");
    return blocking;
}

// A hundredth of the pause, as an H100 shows.
static double wake_up_ns(void)
{
    const SimSettings *settings = sim_settings();
    double pause_ns = (double)sim_pause_ns();
    if (pause_ns < settings->idle_after)
        return 0;
    double *longest_ns = &sim_gpu()->longest_pause_ns;
    double lasting_ns = *longest_ns >= 5 * pause_ns ? settings->after_longer_pause : 0;
    if (pause_ns > *longest_ns)
        *longest_ns = pause_ns;
    return lasting_ns + settings->idle_wake * (pause_ns < 10e6 ? pause_ns / 10e6 : 1);
}

static void pay(const Launch *launch, const Function *function, int argument_bytes)
{
    const SimSettings *settings = sim_settings();
    Context *context = current_context();
    if (!context->has_launched)
        sim_spend(settings->first_launch);
    context->has_launched = true;
    double cost_ns = settings->batch > 0 ? settings->batched_launch : settings->launch;
    cost_ns += settings->argument_byte * argument_bytes;
    if (launch->cooperative)
        cost_ns += settings->cooperative_overhead;
    if (launch->is_cluster)
        cost_ns += settings->cluster_overhead;
    if (launch->function != function->handle)
        cost_ns += settings->handle_overhead;
    spend_contended(cost_ns + sim_profiler()->launch_ns);
}

static Function *find_function(CUfunction handle)
{
    Function *function = handle_object(FUNCTION, handle);
    if (!function)
        function = handle_object(KERNEL, handle);
    bool foreign = function && function->context && function->context != current_context();
    return foreign ? NULL : function;
}

static CUresult queue(const Launch *launch, Function *function, Stream *stream)
{
    Work work = {.twin = function->twin,
                 .blocks = volume(launch->grid),
                 .block_threads = volume(launch->block),
                 .latency_ns = sim_scaled(sim_settings()->start),
                 .gap_ns = sim_scaled(launch->is_dependent ? sim_settings()->dependent_gap
                                                           : sim_settings()->gap),
                 .error = sim_sticks(function->name) ? ILLEGAL_ADDRESS : CUDA_SUCCESS,
                 .is_kernel = true,
                 .activity = {.kind = SIM_KERNEL, .name = function->name}};
    int argument_bytes = take_arguments(&work, launch->arguments);
    if (argument_bytes < 0)
        return INVALID_VALUE;
    if (sim_drops_launches(sim_caller()->under_runtime ? "runtime" : "driver"))
        work.twin = twin_find("");
    if (sim_pause_ns() >= CLOCK_DROPS_AFTER_NS)
        sim_gpu()->slow_until_ns = sim_caller()->now_ns + CLOCK_RISES_AFTER_NS;
    work.latency_ns += sim_scaled(take_managed_pages(&work));
    sim_spend(wake_up_ns());
    function_load(function);
    if (stream->capture)
        return capture_add(stream, &work);
    pay(launch, function, argument_bytes);
    CUresult status = stream_submit(stream, &work);
    return launches_block() ? stream_wait(stream) : status;
}

static CUresult start(Launch launch)
{
    Function *function = find_function(launch.function);
    Stream *stream = stream_find(launch.stream);
    if (!function || !stream)
        return INVALID_HANDLE;
    CUresult status = check_shape(&launch, function);
    if (!status)
        status = sim_fault(function->name);
    return status ? status : queue(&launch, function, stream);
}

CUresult do_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned block_x, unsigned block_y, unsigned block_z,
                           unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    if (extra)
        return CUDA_ERROR_NOT_SUPPORTED;
    Shape grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return start(
        (Launch){function, grid, block, shared_bytes, stream, arguments, .cooperative = false});
}

static CUresult take_attribute(Launch *launch, const CUlaunchAttribute *attribute)
{
    Shape value;
    memcpy(&value, attribute->value, sizeof value);
    launch->is_cluster = attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    launch->is_dependent =
        attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION && value.x;
    bool divides = volume(value) > 0 && launch->grid.x % value.x == 0;
    return !launch->is_cluster || (divides && sim_settings()->arch >= 90) ? CUDA_SUCCESS
                                                                          : INVALID_VALUE;
}

CUresult do_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                             void **extra)
{
    if (!config || (config->numAttrs > 0 && !config->attrs))
        return INVALID_VALUE;
    if (extra || config->numAttrs > 1)
        return CUDA_ERROR_NOT_SUPPORTED;
    Launch launch = {function,
                     {config->gridDimX, config->gridDimY, config->gridDimZ},
                     {config->blockDimX, config->blockDimY, config->blockDimZ},
                     config->sharedMemBytes,
                     config->hStream,
                     .arguments = arguments};
    CUresult status = config->numAttrs ? take_attribute(&launch, config->attrs) : CUDA_SUCCESS;
    return status ? status : start(launch);
}

CUresult do_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned block_x, unsigned block_y,
                                      unsigned block_z, unsigned shared_bytes, CUstream stream,
                                      void **arguments)
{
    Shape grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return start(
        (Launch){function, grid, block, shared_bytes, stream, arguments, .cooperative = true});
}

CUresult do_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return find_function(handle) ? CUDA_SUCCESS : INVALID_HANDLE;
}

CUresult do_cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    Function *function = find_function(handle);
    if (!function)
        return INVALID_HANDLE;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > 227 << 10)
        return INVALID_VALUE;
    function->allowed_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult do_cuFuncSetBlockShape(CUfunction handle, int x, int y, int z)
{
    Function *function = handle_object(FUNCTION, handle);
    if (!function)
        return INVALID_HANDLE;
    function->legacy_block = (Shape){(unsigned)x, (unsigned)y, (unsigned)z};
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

CUresult do_cuParamSetv(CUfunction handle, int offset, void *data, unsigned bytes)
{
    Function *function = handle_object(FUNCTION, handle);
    if (!function)
        return INVALID_HANDLE;
    if (offset < 0 || (size_t)offset + bytes > sizeof function->legacy_arguments)
        return INVALID_VALUE;
    memcpy((char *)function->legacy_arguments + offset, data, bytes);
    return CUDA_SUCCESS;
}

CUresult do_cuParamSetSize(CUfunction handle, unsigned bytes)
{
    Function *function = handle_object(FUNCTION, handle);
    if (!function)
        return INVALID_HANDLE;
    function->legacy_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult do_cuLaunchGrid(CUfunction handle, int width, int height)
{
    Function *function = handle_object(FUNCTION, handle);
    if (!function)
        return INVALID_HANDLE;
    Shape grid = {(unsigned)width, (unsigned)height, 1};
    void *arguments[4] = {0};
    for (unsigned i = 0; i < 4 && 8 * i < function->legacy_bytes; i++)
        arguments[i] = &function->legacy_arguments[i];
    return start((Launch){handle, grid, function->legacy_block, .arguments = arguments});
}
