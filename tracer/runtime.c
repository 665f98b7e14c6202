// A shared runtime is hooked in its callers' tables of bound addresses, and not by exports: a
// process may hold several runtimes, and each caller must keep its own.
#include "tracer.h"

#include <link.h>

enum { MOST_RUNTIMES = 64, ALWAYS_TIMED = 32 };
// One call in so many is timed: more at first, and fewer once a function has been seen often.
enum { FIRST_PERIOD = 31, LAST_PERIOD = 1021, CALLS_FOR_LAST_PERIOD = 65536 };

// What a sampling stub of stubs.S reads. It counts `skips` down, and calls `stub` below 0. Several
// threads may count at once and lose a count.
typedef struct {
    void *real;
    volatile int32_t skips;
    _Atomic uint32_t stub;
} SamplingHook;

SamplingHook sampling_hooks[SAMPLING_STUB_COUNT];
extern __attribute__((visibility("hidden"))) char sampling_stubs[];
static _Atomic unsigned sampling_count;

// By the number of the ordinary stub.
static struct {
    SamplingHook *_Atomic hook;
    _Atomic uint32_t seen, unreported;
} samplings[STUB_COUNT];

// The modules that hold a runtime. An entry without a flag is still being filled in.
static struct {
    uintptr_t start, end;
    _Atomic uint8_t flag;
} runtimes[MOST_RUNTIMES];
static _Atomic unsigned runtime_count;

static uint8_t flag_at(uintptr_t address)
{
    unsigned count = RELAXED(&runtime_count);
    for (unsigned i = 0; i < count && i < MOST_RUNTIMES; i++)
        if (runtimes[i].flag && address >= runtimes[i].start && address < runtimes[i].end)
            return runtimes[i].flag;
    return 0;
}

// Of the code that gets its functions from cuGetProcAddress, only NVIDIA's asks for export tables.
// What that code costs inside NVIDIA's other libraries is not the user's to change.
void note_table_user(const void *caller)
{
    static const char *const vendor[] = {"libcublas",   "libcudnn",  "libcufft",    "libcufile",
                                         "libcupti",    "libcurand", "libcusolver", "libcusparse",
                                         "libcutensor", "libnccl",   "libnpp",      "libnv"};
    Module module;
    if (flag_at((uintptr_t)caller) || !find_module(caller, &module))
        return;
    for (size_t i = 0; i < COUNT_OF(vendor); i++)
        if (module_is(&module, vendor[i]))
            return;
    unsigned added = runtime_count++;
    if (added < MOST_RUNTIMES) {
        runtimes[added].start = module.start;
        runtimes[added].end = module.end;
        runtimes[added].flag =
            module_is(&module, "libcudart") ? FLAG_SHARED_RUNTIME : FLAG_STATIC_RUNTIME;
    }
}

RARE static void note_caller(Thread *thread, const void *caller)
{
    thread->runtime_flag = flag_at((uintptr_t)caller);
    thread->caller = caller;
}

uint16_t runtime_flag(Thread *thread, bool from_get_address, const void *caller)
{
    if (from_get_address && RARELY(caller != thread->caller))
        note_caller(thread, caller);
    return from_get_address ? thread->runtime_flag : 0;
}

// ---- Hooking

void *sampling_stub(void *real, unsigned number, void *stub)
{
    SamplingHook *hook = samplings[number].hook;
    unsigned added =
        hook || sampling_count >= SAMPLING_STUB_COUNT ? SAMPLING_STUB_COUNT : sampling_count++;
    if (added < SAMPLING_STUB_COUNT) {
        hook = &sampling_hooks[added];
        hook->real = real;
        hook->stub = number;
        samplings[number].hook = hook;
    }
    return hook ? sampling_stubs + (hook - sampling_hooks) * SAMPLING_STUB_BYTES : stub;
}

static int hook_imports(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    Imports imports;
    Import import;
    if (!read_imports(info, &imports) || !links_library(&imports, "libcudart"))
        return 0;
    while (next_import(&imports, IMPORTS_OF_CALLS, &import)) {
        void *bound = RELAXED(import.place);
        int function =
            flag_at((uintptr_t)bound) == FLAG_SHARED_RUNTIME ? function_of_export(import.name) : -1;
        if (function > TRACED_TRACER)
            rebind(&imports, &import, hook(&(Hook){bound, .function = (uint16_t)function}));
    }
    return 0;
}

void hook_shared_runtime(Thread *thread)
{
    uint64_t start = ticks();
    dl_iterate_phdr(hook_imports, NULL);
    write_own_time(thread, start);
}

// ---- Timing

static uint64_t clock_cost(void)
{
    static _Atomic uint64_t cost;
    if (!RELAXED(&cost)) {
        uint64_t least = UINT64_MAX;
        for (int attempt = 0; attempt < 4; attempt++) {
            uint64_t start = ticks();
            for (int i = 0; i < 31; i++)
                (void)ticks();
            uint64_t each = (ticks() - start) / 32;
            least = each < least ? each : least;
        }
        cost = least ? least : 1;
    }
    return RELAXED(&cost);
}

// The first calls, which set things up, are all timed, so that none of those stands for others.
// Gives the number of calls that this one stands for.
static uint32_t schedule_next(unsigned stub, bool wanted)
{
    uint32_t count = samplings[stub].unreported + 1;
    uint32_t added = wanted && samplings[stub].seen < INT32_MAX ? count : 0;
    uint32_t seen = atomic_fetch_add(&samplings[stub].seen, added) + added;
    uint32_t period = !wanted || seen >= CALLS_FOR_LAST_PERIOD ? LAST_PERIOD
                      : seen >= ALWAYS_TIMED                   ? FIRST_PERIOD
                                                               : 1;
    SamplingHook *hook = samplings[stub].hook;
    samplings[stub].unreported = hook && wanted ? period - 1 : 0;
    if (hook)
        hook->skips = (int32_t)(wanted || control->is_on_standby ? period : FIRST_PERIOD) - 1;
    return count;
}

// The runtime's own time is that of its call, less that of the wrapped calls inside it.
Word time_runtime_call(Thread *thread, unsigned stub, const Call *call)
{
    if (!control)
        return make_call(call);
    bool wanted = thread && is_wanted(thread);
    uint32_t count = schedule_next(stub, wanted);
    if (!wanted || thread->times_runtime)
        return make_call(call);
    // Only the long path of a launch says how long it took.
    thread->beat--;
    thread->times_runtime = true;
    thread->driver_ticks = 0;
    unsigned calls_before = thread->calls;
    uint64_t start = ticks();
    Word status = make_call(call);
    uint64_t end = ticks();
    thread->times_runtime = false;
    // With no wrapped call inside, the driver's time would count as the runtime's.
    unsigned inner_calls = thread->calls - calls_before;
    uint64_t not_own = thread->driver_ticks + (inner_calls + 1) * clock_cost();
    Record record = {RECORD_RUNTIME_CALL,
                     .flags = sampler_is_attached() ? FLAG_UNDER_CUPTI : 0,
                     .function = call->function,
                     .count = count,
                     .start = start + not_own < end ? start + not_own : end,
                     .end = end};
    if (inner_calls > 0 && !write_record(thread, &record))
        samplings[stub].unreported += count;
    return status;
}
