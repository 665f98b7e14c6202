// Ranges, told to a tool as NVTX 3 tells them: the tool puts its functions into our slots.
#include "scenarios.h"

#include <dlfcn.h>

enum { CALLBACKS_TABLE = 1, VERSION_TABLE = 3 };
enum { CORE_MODULE = 1, DOMAINS_MODULE = 5 };
enum { RANGE_PUSH_A = 9, RANGE_POP = 11, SLOTS = 16 };

typedef void (*Slot)(void);
typedef const void *(*GetTable)(uint32_t id);

static Slot core[SLOTS], domains[SLOTS];

// A tool gets the slots' addresses, with NULL for slot 0 and after the last.
static int get_slots(int which, Slot ***addresses, unsigned *count)
{
    static Slot *lists[2][SLOTS + 1];
    if (which != CORE_MODULE && which != DOMAINS_MODULE)
        return 0;
    Slot **list = lists[which == DOMAINS_MODULE];
    for (int i = 1; i < SLOTS; i++)
        list[i] = which == CORE_MODULE ? &core[i] : &domains[i];
    if (addresses)
        *addresses = list;
    if (count)
        *count = SLOTS;
    return 1;
}

static void ignore_version(uint32_t version)
{
    (void)version;
}

static const void *get_table(uint32_t id)
{
    static const struct {
        size_t bytes;
        int (*get_slots)(int, Slot ***, unsigned *);
    } callbacks = {sizeof callbacks, get_slots};
    static const struct {
        size_t bytes;
        uint32_t version, reserved;
        void (*set_tool_version)(uint32_t);
    } version = {sizeof version, 3, 0, ignore_version};
    if (id == CALLBACKS_TABLE)
        return &callbacks;
    return id == VERSION_TABLE ? &version : NULL;
}

static void attach_tool(void)
{
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    void *address = library ? dlsym(library, "InitializeInjectionNvtx2") : NULL;
    int (*initialize)(GetTable);
    memcpy(&initialize, &address, sizeof address);
    if (!initialize || !initialize(get_table))
        memset(core, 0, sizeof core);
}

static void push(const char *name)
{
    if (core[RANGE_PUSH_A])
        ((int (*)(const char *))core[RANGE_PUSH_A])(name);
}

static void pop(void)
{
    if (core[RANGE_POP])
        ((int (*)(void))core[RANGE_POP])();
}

void play_nvtx(long count, long second)
{
    (void)second;
    attach_tool();
    push("setup");
    start_gpu();
    run_steps(main_stream, count);
    pop();
    push("solve");
    for (long step = 0; step < 2 * count; step++) {
        push("step");
        run_steps(main_stream, 1);
        pop();
    }
    pop();
    run_steps(main_stream, count);
}
