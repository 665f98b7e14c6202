// For --range: the tracer is NVTX's tool, and follows the ranges of that name.
#include "tracer.h"

#include <string.h>
#include <wchar.h>

// From NVTX's nvtxTypes.h.
enum { TABLE_OF_CALLBACKS = 1, MODULE_CORE = 1, MODULE_CORE2 = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE = 2, MESSAGE_REGISTERED = 3 };
enum { START_EX = 4, START_A, START_W, END, PUSH_EX, PUSH_A, PUSH_W, POP };
enum {
    DOMAIN_START_EX = 2,
    DOMAIN_END,
    DOMAIN_PUSH_EX,
    DOMAIN_POP,
    REGISTER_A = 10,
    REGISTER_W,
    CREATE_A,
    CREATE_W
};

typedef void (*Callback)(void);
typedef struct {
    size_t bytes;
    int (*get_table)(int module, Callback ***table, unsigned *last);
} Callbacks;

typedef struct {
    uint64_t before_message[4];
    int32_t message_type;
    const void *message;
} Attributes;

// Range ids, and the handles of registered strings.
enum { OTHER = 1, WANTED = 2 };

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(const void *(*get)(uint32_t));

atomic_int open_ranges;
// The thread's pushed ranges, and the level of the outermost wanted one; 0 for none.
static THREAD_LOCAL int level, wanted_level;

static uint64_t rate_ascii(const char *name)
{
    return name && strcmp(name, control->range) == 0 ? WANTED : OTHER;
}

static uint64_t rate_wide(const wchar_t *name)
{
    const char *wanted = control->range;
    for (; name && *wanted && *name == (wchar_t)*wanted; name++)
        wanted++;
    return name && !*name && !*wanted ? WANTED : OTHER;
}

static uint64_t rate(const Attributes *range)
{
    int type = range ? range->message_type : 0;
    return type == MESSAGE_ASCII  ? rate_ascii(range->message)
           : type == MESSAGE_WIDE ? rate_wide(range->message)
           : type == MESSAGE_REGISTERED && (uintptr_t)range->message == WANTED ? WANTED
                                                                               : OTHER;
}

static void change_ranges(int change)
{
    Thread *thread = this_thread();
    bool opens = change > 0;
    if (atomic_fetch_add(&open_ranges, change) == !opens && thread)
        write_record(thread, &(Record){.type = RECORD_RANGE, .status = opens, .start = ticks()});
}

static uint64_t start(uint64_t rating)
{
    if (rating == WANTED)
        change_ranges(1);
    return rating;
}

static void end(uint64_t id)
{
    if (id == WANTED)
        change_ranges(-1);
}

static int push(uint64_t rating)
{
    if (!wanted_level && start(rating) == WANTED)
        wanted_level = level + 1;
    return level++;
}

static int pop(void)
{
    if (level == 0)
        return -1;
    if (level == wanted_level) {
        wanted_level = 0;
        end(WANTED);
    }
    return --level;
}

// NOLINTBEGIN(bugprone-macro-parentheses): parameter lists
#define CALLBACK(type, name, parameters, value) \
    static type name parameters                 \
    {                                           \
        return value;                           \
    }
#define DOMAIN __attribute__((unused)) const void *domain
// NOLINTEND(bugprone-macro-parentheses)

CALLBACK(uint64_t, start_ex, (const Attributes *range), start(rate(range)))
CALLBACK(uint64_t, start_ascii, (const char *name), start(rate_ascii(name)))
CALLBACK(uint64_t, start_wide, (const wchar_t *name), start(rate_wide(name)))
CALLBACK(int, push_ex, (const Attributes *range), push(rate(range)))
CALLBACK(int, push_ascii, (const char *name), push(rate_ascii(name)))
CALLBACK(int, push_wide, (const wchar_t *name), push(rate_wide(name)))
CALLBACK(uint64_t, domain_start, (DOMAIN, const Attributes *range), start(rate(range)))
CALLBACK(int, domain_end, (DOMAIN, uint64_t id), (end(id), 0))
CALLBACK(int, domain_push, (DOMAIN, const Attributes *range), push(rate(range)))
CALLBACK(uint64_t, register_ascii, (DOMAIN, const char *name), rate_ascii(name))
CALLBACK(uint64_t, register_wide, (DOMAIN, const wchar_t *name), rate_wide(name))
CALLBACK(uint64_t, create_domain, (void), OTHER)

static void fill_table(const Callbacks *callbacks, int module, const Callback *ours, size_t count)
{
    Callback **table = NULL;
    unsigned last = 0;
    if (callbacks->get_table(module, &table, &last))
        for (size_t i = 1; i < count && i <= last; i++)
            if (ours[i] && table[i])
                *table[i] = ours[i];
}

int InitializeInjectionNvtx2(const void *(*get)(uint32_t))
{
    static const Callback core[] = {
        [START_EX] = (Callback)start_ex,  [START_A] = (Callback)start_ascii,
        [START_W] = (Callback)start_wide, [END] = (Callback)end,
        [PUSH_EX] = (Callback)push_ex,    [PUSH_A] = (Callback)push_ascii,
        [PUSH_W] = (Callback)push_wide,   [POP] = (Callback)pop};
    static const Callback domains[] = {
        [DOMAIN_START_EX] = (Callback)domain_start, [DOMAIN_END] = (Callback)domain_end,
        [DOMAIN_PUSH_EX] = (Callback)domain_push,   [DOMAIN_POP] = (Callback)pop,
        [REGISTER_A] = (Callback)register_ascii,    [REGISTER_W] = (Callback)register_wide,
        [CREATE_A] = (Callback)create_domain,       [CREATE_W] = (Callback)create_domain};
    const Callbacks *callbacks = get(TABLE_OF_CALLBACKS);
    if (!this_thread() || !callbacks)
        return 0;
    fill_table(callbacks, MODULE_CORE, core, COUNT_OF(core));
    fill_table(callbacks, MODULE_CORE2, domains, COUNT_OF(domains));
    return 1;
}
