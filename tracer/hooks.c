// A program reaches the driver by linking it, by dlsym, or by cuGetProcAddress, as every runtime
// does. Each way leads to a stub here, and every stub to dispatch.
#include "tracer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { EXPORT_STUBS = 2 * TRACED_TRACER, STATUS_NOT_INITIALIZED = 3, ASKS_FOR_PER_THREAD = 2 };

typedef void *(*Dlsym)(void *handle, const char *name);
typedef void *(*Dlopen)(const char *path, int flags);

// stubs.S has the first, and calls the others.
extern __attribute__((visibility("hidden"))) char stubs[];
Dlsym choose_dlsym(void *handle, const char *name);
Dlopen choose_dlopen(const char *path, int flags);

static Hook hooks[STUB_COUNT];
static _Atomic unsigned hook_count = EXPORT_STUBS;

static Dlsym real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(Dlsym) found;
    for (size_t i = 0; !RELAXED(&found) && i < COUNT_OF(versions); i++)
        found = __extension__(Dlsym) dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return RELAXED(&found);
}

void *find_symbol(void *handle, const char *name)
{
    // Volatile, so that this is no tail call: RTLD_NEXT means what follows the caller's library.
    void *volatile symbol = real_dlsym()(handle, name);
    return symbol;
}

static Dlopen real_dlopen(void)
{
    static _Atomic(Dlopen) found;
    if (!RELAXED(&found))
        found = __extension__(Dlopen) find_symbol(RTLD_NEXT, "dlopen");
    return RELAXED(&found);
}

void *open_library(const char *path, int flags)
{
    return real_dlopen()(path, flags);
}

bool is_stub(const void *address)
{
    return (uintptr_t)address - (uintptr_t)stubs <
               STUB_COUNT * STUB_BYTES + SAMPLING_STUB_COUNT * SAMPLING_STUB_BYTES ||
           is_entry_point(address);
}

const Hook *hook_of_stub(unsigned stub)
{
    return &hooks[stub];
}

static void *stub_of_hook(unsigned number)
{
    void *entry_point = entry_point_for(number);
    if (entry_point)
        return entry_point;
    void *stub = stubs + number * STUB_BYTES;
    return hooks[number].function > TRACED_TRACER ? sampling_stub(hooks[number].real, number, stub)
                                                  : stub;
}

void *hook(const Hook *wanted)
{
    void *real = wanted->real;
    if (!real || is_stub(real))
        return real;
    unsigned count = hook_count;
    for (unsigned i = EXPORT_STUBS; i < count && i < STUB_COUNT; i++)
        if (hooks[i].real == real && hooks[i].function == wanted->function &&
            hooks[i].from_get_address == wanted->from_get_address &&
            hooks[i].is_per_thread == wanted->is_per_thread)
            return stub_of_hook(i);
    unsigned added = count < STUB_COUNT ? hook_count++ : STUB_COUNT;
    if (added >= STUB_COUNT)
        return real;
    hooks[added].function = wanted->function;
    hooks[added].from_get_address = wanted->from_get_address;
    hooks[added].is_per_thread = wanted->is_per_thread;
    hooks[added].real = real;
    return stub_of_hook(added);
}

// The rest of `text` if it starts with `prefix`, else NULL.
static const char *after(const char *text, const char *prefix)
{
    for (; text && *prefix; prefix++)
        text = *text == *prefix ? text + 1 : NULL;
    return text;
}

int function_of_export(const char *name)
{
    if (!after(name, "cu") && !after(name, "__cuda") && !after(name, "nvrtc"))
        return -1;
    for (int i = 0; i < TRACED_COUNT; i++) {
        const char *rest = after(after(name, traced_functions[i].name), traced_functions[i].suffix);
        if (rest && (!*rest || strcmp(rest, "_ptsz") == 0 || strcmp(rest, "_ptds") == 0))
            return i;
    }
    return -1;
}

// ---- The tracer's own exports

static bool names_per_thread_form(const char *name)
{
    return strstr(name, "_pt");
}

void *export_stub(int function, const char *name)
{
    return stubs + (2 * function + names_per_thread_form(name)) * STUB_BYTES;
}

static void *find_in_loaded(const char *path, const char *name)
{
    void *library = *path ? open_library(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = library ? find_symbol(library, name) : NULL;
    if (library)
        dlclose(library);
    return is_stub(symbol) ? NULL : symbol;
}

static long release_of(const void *symbol)
{
    Module module;
    return find_module(symbol, &module) ? release_in_name(module.path) : 0;
}

// What the loader would have bound the caller to. A process can hold several releases of NVRTC and
// CUPTI: the loader takes a global one if it is of the caller's release, and else the caller's own.
static void *find_for_caller(const char *name, const void *caller)
{
    Module module;
    void *own = find_module(caller, &module) ? find_in_loaded(module.path, name) : NULL;
    void *global = find_symbol(RTLD_NEXT, name);
    if (global && (!own || release_of(own) == release_of(global)))
        return global;
    // After a tail call the caller is not the library that links it.
    if (!own && find_module_named(after(name, "nvrtc") ? "libnvrtc." : "libcupti", &module))
        return find_in_loaded(module.path, name);
    return own;
}

static void *find_in_driver(const char *name)
{
    void *global = find_symbol(RTLD_NEXT, name);
    return global ? global : find_in_loaded("libcuda.so.1", name);
}

typedef struct {
    unsigned stub;
    const void *caller;
    void *real;
} Resolution;

static void find_real(void *argument)
{
    Resolution *wanted = argument;
    const TracedFunction *function = &traced_functions[wanted->stub / 2];
    char name[96];
    snprintf(name, sizeof name, "%s%s%s", function->name, function->suffix,
             wanted->stub % 2 ? function->per_thread : "");
    // There is only one driver, so only its functions are kept.
    void *real = function->since ? find_in_driver(name) : NULL;
    hooks[wanted->stub].real = real;
    wanted->real = real ? real : find_for_caller(name, wanted->caller);
}

RARE static void *resolve_export(unsigned stub, const void *caller)
{
    Resolution wanted = {stub, caller, NULL};
    run_on_own_stack(find_real, &wanted);
    return wanted.real;
}

// ---- dlsym and dlopen

static void *hooking_dlsym(void *handle, const char *name)
{
    void *symbol = find_symbol(handle, name);
    Hook wanted = {symbol, (uint16_t)function_of_export(name), false, names_per_thread_form(name)};
    if (!is_stub(symbol))
        return handle == RTLD_DEFAULT ? symbol : hook(&wanted);
    // The tracer's export must not pose as a library that is not there.
    unsigned stub = (unsigned)((char *)symbol - stubs) / STUB_BYTES;
    wanted.real = resolve_export(stub, __builtin_return_address(0));
    return wanted.real ? hook(&wanted) : find_symbol(RTLD_NEXT, name);
}

// Sanitizers call dlsym before the C library works, so the way to the real one calls nothing of it
// until the tracer has started.
Dlsym choose_dlsym(void *handle, const char *name)
{
    if (handle != RTLD_NEXT)
        mend_bindings();
    int function = handle == RTLD_NEXT ? -1 : function_of_export(name);
    bool is_exported = function < TRACED_TRACER;
    return function >= 0 && (handle != RTLD_DEFAULT || is_exported) ? hooking_dlsym : real_dlsym();
}

Dlopen choose_dlopen(const char *path, int flags)
{
    mend_bindings();
    if (path && flags & RTLD_DEEPBIND)
        expect_deep_binding();
    return real_dlopen();
}

// ---- cuGetProcAddress

static int function_of_version(const char *name, int version)
{
    int found = -1;
    // The versions of a function are listed in rising order.
    for (int i = 0; i < TRACED_TRACER; i++)
        if (traced_functions[i].since && traced_functions[i].since <= version &&
            strcmp(traced_functions[i].name, name) == 0)
            found = i;
    return found;
}

// A later release has new names, and may have another signature under an old one.
static bool is_known_version(const Call *call, const void *address)
{
    if ((int)call->arguments[2] <= NEWEST_KNOWN_CUDA)
        return true;
    void *known = NULL;
    Word arguments[ARGUMENT_WORDS] = {call->arguments[0], (Word)&known, NEWEST_KNOWN_CUDA,
                                      call->arguments[3]};
    return (int)make_call(&(Call){.arguments = arguments, .real = call->real}) == 0 &&
           known == address;
}

static Word get_address(const Call *call)
{
    Word status = make_call(call);
    void **address = (void **)call->arguments[1];
    const char *name = (const char *)call->arguments[0];
    if ((int)status != 0 || !address || !*address)
        return status;
    int function = function_of_version(name, (int)call->arguments[2]);
    if (!is_known_version(call, *address))
        *address = hook_unknown(*address, name, function >= 0);
    else if (function >= 0)
        *address = hook(&(Hook){*address, (uint16_t)function, true,
                                call->arguments[3] & ASKS_FOR_PER_THREAD &&
                                    *traced_functions[function].per_thread});
    return status;
}

// ---- Every call

// A CUPTI that is linked statically has no exports to hook, but every CUPTI asks for this first.
static bool is_table_of_tools(const Call *call)
{
    static const char id[] = "\x2c\x8e\x0a\xd8\x07\x10\xab\x4e\x90\xdd\x54\x71\x9f\xe5\xf7\x4b";
    return call->arguments[1] && memcmp((const void *)call->arguments[1], id, sizeof id - 1) == 0;
}

RARE static Word dispatch_unrecorded(const Call *call, CallKind kind)
{
    if (kind == CALL_GET_ADDRESS)
        return get_address(call);
    bool is_tool = kind == CALL_GET_TABLE && is_table_of_tools(call);
    if (kind == CALL_GET_TABLE)
        note_table_user(call->caller);
    if ((kind == CALL_PROFILER || (is_tool && !cupti_holds(call->caller))) && depth == 0)
        yield_to_profiler();
    return make_call(call);
}

Call call_of_stub(unsigned stub, const Word *arguments, const void *caller)
{
    const Hook *entry = &hooks[stub];
    uint16_t function = stub < EXPORT_STUBS ? (uint16_t)(stub / 2) : entry->function;
    bool is_per_thread = stub < EXPORT_STUBS ? stub % 2 : entry->is_per_thread;
    return (Call){entry, function, is_per_thread, arguments, caller, .real = RELAXED(&entry->real)};
}

Word dispatch(unsigned stub, const Word *arguments, const void *caller)
{
    Call call = call_of_stub(stub, arguments, caller);
    CallKind kind = traced_functions[call.function].kind;
    if (!call.real && !(call.real = resolve_export(stub, caller)))
        return STATUS_NOT_INITIALIZED;
    if (kind > CALL_TRACER && kind != CALL_RUNTIME)
        return dispatch_unrecorded(&call, kind);
    Thread *thread = depth ? NULL : this_thread();
    if (kind == CALL_RUNTIME)
        return time_runtime_call(thread, stub, &call);
    call.stream = thread ? stream_of(&call) : 0;
    return thread ? record_call(thread, &call) : make_call(&call);
}
