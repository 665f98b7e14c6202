// Modules, and libraries, which are modules of no context.
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Function *functions;
    size_t count;
} Module;

typedef struct {
    unsigned count;
    const CUjit_option *keys;
    void **values;
} JitOptions;

static bool loading_is_lazy(void)
{
    static int lazy = -1;
    if (lazy < 0)
        lazy = variable_is("CUDA_MODULE_LOADING", "LAZY") ||
               (driver_version() >= 12020 && !variable_is("CUDA_MODULE_LOADING", "EAGER"));
    return lazy;
}

void function_load(Function *function)
{
    if (!function->loaded)
        sim_spend(sim_settings()->kernel_load);
    function->loaded = true;
}

static void write_log(JitOptions options, const char *log)
{
    char *buffer = NULL;
    size_t capacity = 0;
    for (unsigned i = 0; i < options.count; i++) {
        if (options.keys[i] == CU_JIT_ERROR_LOG_BUFFER)
            buffer = options.values[i];
        if (options.keys[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            capacity = (unsigned)(uintptr_t)options.values[i];
    }
    if (buffer && capacity > 0)
        snprintf(buffer, capacity, "%s", log ? log : "");
}

static Module *read_module(const char *image, Context *context)
{
    Module *module = sim_allocate(1, sizeof *module);
    size_t length, capacity = 0;
    for (const char *name = image_text(image); (name = image_next_kernel(name, &length));) {
        if (module->count == capacity)
            module->functions =
                sim_resize(module->functions, capacity = 2 * capacity + 4, sizeof(Function));
        Function *function = &module->functions[module->count++];
        *function = (Function){.name = sim_copy_text(name, length), .context = context};
        function->twin = twin_find(name[-1] == '\'' ? "spin" : function->name);
        if (!loading_is_lazy())
            function_load(function);
    }
    return module;
}

// NULL on failure.
static void *load(Kind kind, const char *image, JitOptions options, CUresult *status)
{
    const char *log = NULL;
    *status = image ? image_accept(image, &log) : INVALID_VALUE;
    write_log(options, log);
    if (*status)
        return NULL;
    sim_spend(sim_settings()->module_load);
    Context *context = kind == MODULE ? current_context() : NULL;
    return handle_create(kind, read_module(image, context), context);
}

static CUresult unload(Kind kind, const void *handle)
{
    Module *module = handle_object(kind, handle);
    if (!module)
        return INVALID_HANDLE;
    for (size_t i = 0; i < module->count; i++) {
        handle_destroy(module->functions[i].handle);
        handle_destroy(module->functions[i].kernel_handle);
        free(module->functions[i].name);
    }
    free(module->functions);
    free(module);
    handle_destroy(handle);
    sim_spend(sim_settings()->module_unload);
    return CUDA_SUCCESS;
}

void module_destroy(void *handle)
{
    unload(MODULE, handle);
}

static CUresult look_up(const Module *module, const char *name, Function **function)
{
    if (!module || !name)
        return module ? INVALID_VALUE : INVALID_HANDLE;
    sim_spend(sim_settings()->call);
    for (size_t i = 0; i < module->count; i++) {
        *function = &module->functions[i];
        if (strcmp((*function)->name, name) == 0)
            return CUDA_SUCCESS;
    }
    return NOT_FOUND;
}

static CUfunction handle_of(Function *function)
{
    if (!function->handle)
        function->handle = handle_create(FUNCTION, function, NULL);
    return function->handle;
}

CUresult do_cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                               CUjit_option *keys, void **values)
{
    CUresult status;
    *module = load(MODULE, image, (JitOptions){count, keys, values}, &status);
    return status;
}

CUresult do_cuModuleLoadData(CUmodule *module, const void *image)
{
    return do_cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult do_cuModuleUnload(CUmodule module)
{
    return unload(MODULE, module);
}

CUresult do_cuModuleGetFunction(CUfunction *handle, CUmodule module, const char *name)
{
    Function *function;
    CUresult status = look_up(handle_object(MODULE, module), name, &function);
    if (status)
        return status;
    function_load(function);
    *handle = handle_of(function);
    return CUDA_SUCCESS;
}

CUresult do_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    *mode = loading_is_lazy() ? CU_MODULE_LAZY_LOADING : CU_MODULE_EAGER_LOADING;
    return CUDA_SUCCESS;
}

CUresult do_cuModuleGetFunctionCount(unsigned *count, CUmodule handle)
{
    const Module *module = handle_object(MODULE, handle);
    if (!module)
        return INVALID_HANDLE;
    *count = (unsigned)module->count;
    return CUDA_SUCCESS;
}

CUresult do_cuModuleEnumerateFunctions(CUfunction *functions, unsigned capacity, CUmodule handle)
{
    const Module *module = handle_object(MODULE, handle);
    if (!module)
        return INVALID_HANDLE;
    for (size_t i = 0; i < module->count && i < capacity; i++)
        functions[i] = handle_of(&module->functions[i]);
    return CUDA_SUCCESS;
}

static CUresult tell_name(const char **name, const Function *function)
{
    if (!function)
        return INVALID_HANDLE;
    *name = function->name;
    return CUDA_SUCCESS;
}

CUresult do_cuFuncGetName(const char **name, CUfunction handle)
{
    return tell_name(name, handle_object(FUNCTION, handle));
}

CUresult do_cuKernelGetName(const char **name, CUkernel handle)
{
    return tell_name(name, handle_object(KERNEL, handle));
}

CUresult do_cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *keys,
                              void **values, unsigned count, CUlibraryOption *library_keys,
                              void **library_values, unsigned library_count)
{
    if (library_count > 0 && (!library_keys || !library_values))
        return INVALID_VALUE;
    CUresult status;
    *library = load(LIBRARY, image, (JitOptions){count, keys, values}, &status);
    return status;
}

CUresult do_cuLibraryUnload(CUlibrary library)
{
    return unload(LIBRARY, library);
}

CUresult do_cuLibraryGetKernel(CUkernel *handle, CUlibrary library, const char *name)
{
    Function *function;
    CUresult status = look_up(handle_object(LIBRARY, library), name, &function);
    if (status)
        return status;
    if (!function->kernel_handle)
        function->kernel_handle = handle_create(KERNEL, function, NULL);
    *handle = function->kernel_handle;
    return CUDA_SUCCESS;
}

CUresult do_cuKernelGetFunction(CUfunction *handle, CUkernel kernel)
{
    Function *function = handle_object(KERNEL, kernel);
    if (!function)
        return INVALID_HANDLE;
    function_load(function);
    *handle = handle_of(function);
    return CUDA_SUCCESS;
}
