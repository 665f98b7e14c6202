// Takes each of the driver's functions with cuGetProcAddress, all for one version.
#include "gpu.h"

#include <dlfcn.h>

static CUresult (*first_form)(const char *, void **, int, uint64_t);
static CUresult (*second_form)(const char *, void **, int, uint64_t, int *);
static int version;

// What this version lacks stays NULL.
static void take(const char *name, void *field)
{
    char base[64];
    snprintf(base, sizeof base, "%.*s", (int)strcspn(name, "_"), name);
    uint64_t flags = strstr(name, "_pt") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    void *address = NULL;
    if (version >= 12000)
        CHECK(second_form(base, &address, version, flags, NULL));
    else
        first_form(base, &address, version, flags);
    memcpy(field, &address, sizeof address);
}

static CUresult synchronize_current(void)
{
    return table.cuCtxSynchronize_v2(NULL);
}

#define TAKE(need, type, name, parameters) take(#name, &table.name);

void fill_table(void *library)
{
    char *setting[] = {getenv("PROGRAM_CUDA_VERSION"), NULL}, **rest = setting;
    version = (int)next_number(&rest, 13000);
    void *address = dlsym(library, version >= 12000 ? "cuGetProcAddress_v2" : "cuGetProcAddress");
    check(!address, "dlsym");
    memcpy(&first_form, &address, sizeof address);
    memcpy(&second_form, &address, sizeof address);
    ALL_FUNCTIONS(TAKE)
    // From CUDA 13 on, that name gives a function that takes a context.
    if (version >= 13000)
        table.cuCtxSynchronize = synchronize_current;
}
