#include "worker/prepare.h"

#include "catalog/catalog.h"
#include "harness/images.h"
#include "harness/worker_state.h"

#include <stdlib.h>
#include <string.h>

// Takes over `source`.
static bool make_image(const char *name, char *source, Target target, Error *error)
{
    Text made = {0};
    bool saved = (compile(source, "cuprobe.cu", target, NULL, &made, error) ||
                  FAIL(error, "cannot compile cuprobe's kernels with %s: %s",
                       library_path(LIBRARY_NVRTC), error->message)) &&
                 image_save(name, &made, error);
    text_free(&made);
    free(source);
    return saved;
}

bool prepare_kernels(const Strings *cases, unsigned needs, Target target, Error *error)
{
    bool prepared = !takes_nvrtc(needs) || make_image(IMAGE_CORE, core_source(), target, error);
    if (prepared && (needs & NEEDS_KERNELS) == NEEDS_KERNELS)
        prepared = make_image(IMAGE_KERNELS, kernels_source(), target, error);
    for (size_t i = 0; i < cases->count && prepared; i++) {
        const char *id = cases->items[i];
        // A file's PTX is loaded after cuprobe's own, which starts the driver's compiler.
        Phrase name = image_name(id_with(id, "file", NULL).text);
        if ((catalog_needs(id) & NEEDS_OWN_IMAGE) != NEEDS_OWN_IMAGE ||
            (id_has(id, "file") && !id_has(id, "cache")) || image_if_made(name.text))
            continue;
        uint64_t kernels = id_number(id, "kernels", 0);
        Target wanted = {target.architecture, target.ptx || id_is(id, "image", "ptx")};
        char *source = kernels ? generated_source(kernels) : core_source();
        // The start has cached core.cu's PTX. A further kernel makes this load miss the cache.
        if (target.ptx && !kernels) {
            char *other = format_string("%sKERNEL unseen() {}\n", source);
            free(source);
            source = other;
        }
        prepared = make_image(name.text, source, wanted, error);
    }
    return prepared;
}

// Drivers before CUDA 12.4 cannot list a module's kernels.
static json_t *first_kernel_name(CUmodule module)
{
    unsigned count = 0;
    if (!driver.cuModuleGetFunctionCount || !driver.cuModuleEnumerateFunctions ||
        !driver.cuFuncGetName || !DRIVER(cuModuleGetFunctionCount(&count, module)) || count == 0)
        return NULL;
    CUfunction *functions = allocate(count, sizeof(CUfunction));
    const char *first = NULL;
    const char *name = NULL;
    // The first by name, since the order of the list is not promised.
    if (DRIVER(cuModuleEnumerateFunctions(functions, count, module)))
        for (unsigned i = 0; i < count && DRIVER(cuFuncGetName(&name, functions[i])); i++)
            if (!first || strcmp(name, first) < 0)
                first = name;
    free(functions);
    return json_text(first);
}

static bool try_loading(const Text *made, json_t *answer, Error *error)
{
    const size_t log_bytes = MIB;
    char *log = allocate(log_bytes + 1, 1);
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, device_pointer(log_bytes)};
    CUmodule module = NULL;
    if (DRIVER(cuModuleLoadDataEx(&module, made->data, COUNT_OF(options), options, values))) {
        fact_set(answer, "first_kernel", first_kernel_name(module));
        DRIVER(cuModuleUnload(module));
    }
    bool loaded =
        !fault() || FAIL(error, "%s does not load on this GPU, of compute capability %s: %s.%s%s%s",
                         fact_text(worker.job, "module.path"),
                         fact_shown(worker.environment, "gpu.compute_capability").text,
                         fault()->reason.message, *log ? "\n" : "", log,
                         strlen(log) + 1 >= log_bytes ? "\n(The rest of the log is cut.)" : "");
    free(log);
    fault_clear();
    return loaded;
}

static bool compile_module(const ModuleFile *file, Target target, Text *made, Error *error)
{
    const char *path = fact_text(worker.job, "module.path");
    return compile(file->content.data, path, target, &file->options, made, error) ||
           FAIL(error, "%s does not compile: %s", path, error->message);
}

bool prepare_module(Target target, bool has_context, json_t *answer, Error *error)
{
    ModuleFile file;
    if (!read_job_module(&file, error))
        return false;
    Text native = {0};
    Text ptx = {0};
    bool prepared = true;
    if (file.form == MODULE_SOURCE)
        prepared = compile_module(&file, target, &native, error) &&
                   compile_module(&file, (Target){target.architecture, true}, &ptx, error) &&
                   image_save("file-ptx", &ptx, error);
    const Text *made = file.form == MODULE_SOURCE ? &native : &file.content;
    prepared = prepared && image_save(file.form == MODULE_PTX ? "file-ptx" : "file", made, error) &&
               (!has_context || try_loading(made, answer, error));
    text_free(&native);
    text_free(&ptx);
    module_file_free(&file);
    return prepared;
}
