// Takes each of the driver's functions with dlsym.
#include "gpu.h"

#include <dlfcn.h>

static void take(void *library, const char *name, void *field)
{
    void *address = dlsym(library, name);
    memcpy(field, &address, sizeof address);
}

#define TAKE(need, type, name, parameters) take(library, #name, &table.name);

void fill_table(void *library)
{
    ALL_FUNCTIONS(TAKE)
}
