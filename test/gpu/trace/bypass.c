// Preloaded in front of the tracer, this lets one process take turns with and without it. Each
// function that the runtime asks the driver for becomes a jump. After SIGUSR1 the jumps lead
// straight to the driver, and after SIGUSR2 to the tracer. The calls into a shared runtime that the
// tracer has hooked change with them. It is for x86-64.
#include "../../../tracer/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { JUMPS = 2048, JUMP_BYTES = 8 };

typedef void *(*Dlsym)(void *handle, const char *name);
typedef int (*GetAddress)(const char *name, void **address, int version, uint64_t flags,
                          int *found);

__attribute__((visibility("hidden"), used)) void *volatile targets[JUMPS];
extern __attribute__((visibility("hidden"))) char jumps[];
__asm__(".text\n.balign 8\njumps:\n.set at, 0\n.rept 2048\n"
        "jmp *targets+at(%rip)\n.balign 8\n.set at, at + 8\n.endr");

static void *ways[2][JUMPS]; // through the tracer, and past it
static void *volatile *places[JUMPS];
static _Atomic int jump_count;
static GetAddress get_traced, get_plain;
static Dlsym plain_dlsym, traced_dlsym;

static void add_place(int at, void *volatile *place, void *plain)
{
    places[at] = place;
    ways[0][at] = *place;
    ways[1][at] = plain;
}

static int get_address(const char *name, void **address, int version, uint64_t flags, int *found)
{
    void *plain = NULL;
    int status = get_traced(name, address, version, flags, found);
    if (status != 0 || get_plain(name, &plain, version, flags, found) != 0 || plain == *address)
        return status;
    if (strcmp(name, "cuGetProcAddress") == 0) {
        *address = version >= 12000 ? __extension__(void *) get_address : *address;
    } else if (jump_count < JUMPS) {
        int at = jump_count++;
        targets[at] = *address;
        add_place(at, &targets[at], plain);
        *address = jumps + (size_t)at * JUMP_BYTES;
    }
    return status;
}

__attribute__((visibility("default"))) void *dlsym(void *handle, const char *name)
{
    if (!traced_dlsym) {
        plain_dlsym =
            __extension__(Dlsym) dlvsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym", "GLIBC_2.34");
        traced_dlsym = __extension__(Dlsym) plain_dlsym(RTLD_NEXT, "dlsym");
    }
    if (strcmp(name, "cuGetProcAddress_v2") != 0)
        return traced_dlsym(handle, name);
    get_traced = __extension__(GetAddress) traced_dlsym(handle, name);
    get_plain = __extension__(GetAddress) plain_dlsym(handle, name);
    return get_traced ? __extension__(void *) get_address : NULL;
}

static bool is_in_tracer(const void *address)
{
    Dl_info module;
    Dl_info tracer;
    return dladdr(address, &module) && dladdr(__extension__(void *) traced_dlsym, &tracer) &&
           module.dli_fbase == tracer.dli_fbase;
}

static int add_runtime_calls(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    Imports imports;
    Import import;
    if (!read_imports(info, &imports) || !links_library(&imports, "libcudart"))
        return 0;
    void *library = dlopen(*info->dlpi_name ? info->dlpi_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    while (next_import(&imports, IMPORTS_OF_CALLS, &import) && jump_count < JUMPS) {
        if (!strstr(import.name, "cuda") || !is_in_tracer(*import.place))
            continue;
        // rebind would make system calls for each place, in every timed slice.
        void *page = (void *)((uintptr_t)import.place & -(uintptr_t)getpagesize());
        mprotect(page, 1, PROT_READ | PROT_WRITE);
        add_place(jump_count++, (void *volatile *)import.place, plain_dlsym(library, import.name));
    }
    return 0;
}

// The program is waiting for its input then, and has warmed up.
static void change_ways(int signal)
{
    static bool has_runtime_calls;
    if (!has_runtime_calls)
        dl_iterate_phdr(add_runtime_calls, NULL);
    has_runtime_calls = true;
    for (int i = 0; i < jump_count; i++)
        *places[i] = ways[signal == SIGUSR1][i];
}

__attribute__((constructor)) static void await_signals(void)
{
    struct sigaction action = {.sa_handler = change_ways, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
}
