// Like the real runtime, it takes cuGetProcAddress by name and all else through that, itself too.
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

Driver driver;

#define FIELD(need, type, name, parameters) {#name, &driver.name},
static const struct {
    const char *name;
    void *field;
} fields[] = {MORE_DRIVER_FUNCTIONS(FIELD) DRIVER_FUNCTIONS(FIELD)};

static bool uses_second_form(void)
{
    return library_version >= 12000 && driver.cuGetProcAddress_v2;
}

static void take_by_name(void *library, const char *name, void *field)
{
    SimFunction function = sim_library_function(library, name);
    memcpy(field, &function, sizeof function);
}

static bool open_driver(void)
{
    // A static runtime lies in a program, which is not beside the driver; the core is.
    void *library = sim_open_driver(library_is_static ? (void *)sim_gpu() : (void *)&driver);
    if (library && library_version >= 12000)
        take_by_name(library, "cuGetProcAddress_v2", &driver.cuGetProcAddress_v2);
    if (library && !uses_second_form())
        take_by_name(library, "cuGetProcAddress", &driver.cuGetProcAddress);
    return library != NULL;
}

// Asks for the version that brought in the export. One that the driver is too old for stays NULL.
static cudaError_t look_up(const char *name, void *field)
{
    char base[64];
    snprintf(base, sizeof base, "%.*s", (int)sim_base_length(name), name);
    int version = sim_versions(name).since;
    if (version > library_version)
        return CUDA_SUCCESS;
    void *address = NULL;
    CUresult status = uses_second_form()
                          ? driver.cuGetProcAddress_v2(base, &address, version, 0, NULL)
                          : driver.cuGetProcAddress(base, &address, version, 0);
    if (address)
        memcpy(field, &address, sizeof address);
    return status == INVALID_VALUE || status == NOT_FOUND ? CUDA_SUCCESS : status;
}

cudaError_t connect_driver(void)
{
    static bool connected;
    if (connected)
        return CUDA_SUCCESS;
    sim_step_out();
    cudaError_t status = open_driver() ? CUDA_SUCCESS : cudaErrorInsufficientDriver;
    for (size_t i = 0; i < SIM_COUNT(fields) && !status; i++)
        status = look_up(fields[i].name, fields[i].field);
    sim_step_in(status);
    connected = !status;
    return status;
}
