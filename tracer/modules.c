// dladdr would search the symbols too, which takes milliseconds in a large library.
#include "tracer.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uintptr_t address;
    const char *prefix;
    Module *found;
} Wanted;

bool module_is(const Module *module, const char *prefix)
{
    const char *slash = strrchr(module->path, '/');
    return strncmp(slash ? slash + 1 : module->path, prefix, strlen(prefix)) == 0;
}

long release_in_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *tail = strstr(slash ? slash : path, ".so.");
    return tail ? strtol(tail + strlen(".so."), NULL, 10) : 0;
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    const Wanted *wanted = argument;
    Module module = {info->dlpi_addr, UINTPTR_MAX, 0, info->dlpi_name};
    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        uintptr_t start = info->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD) {
            module.start = start < module.start ? start : module.start;
            module.end = start + header->p_memsz;
        }
    }
    *wanted->found = module;
    return wanted->prefix ? module_is(&module, wanted->prefix)
                          : wanted->address >= module.start && wanted->address < module.end;
}

bool find_module(const void *address, Module *module)
{
    return dl_iterate_phdr(visit, &(Wanted){(uintptr_t)address, NULL, module});
}

bool find_module_named(const char *prefix, Module *module)
{
    return dl_iterate_phdr(visit, &(Wanted){0, prefix, module});
}
