#include "cuda/compiler.h"

#include "cuda/fault.h"
#include "os/files.h"
#include "os/os.h"
#include "search/search.h"

#include <stdlib.h>

enum { FIRST_VERSION_WITH_CACHE = 12090 };

bool compiler_load(const char *path, Error *error)
{
    if (!library_load(LIBRARY_NVRTC, path, error))
        return false;
    char *folder = folder_of(library_path(LIBRARY_NVRTC));
    char *builtins =
        format_string("%s/%s", folder, builtins_name(library_version(LIBRARY_NVRTC)).text);
    // If it is elsewhere NVRTC may still find it, and says so in its log if not.
    Error ignored;
    os_library_open(builtins, &ignored);
    free(builtins);
    free(folder);
    return true;
}

// A cubin for one of these runs on no other GPU, even of its generation.
static bool is_tegra(int architecture)
{
    static const int tegras[] = {32, 53, 62, 72, 87, 88, 101, 110};
    for (size_t i = 0; i < COUNT_OF(tegras); i++)
        if (tegras[i] == architecture)
            return true;
    return false;
}

// The highest that the loaded NVRTC knows up to `limit`, else its lowest; 0 if it does not say.
static int nearest_architecture(int limit)
{
    int count = 0;
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) != 0 || count <= 0)
        return 0;
    int *known = allocate((size_t)count, sizeof *known);
    int nearest = 0;
    if (nvrtc.nvrtcGetSupportedArchs(known) == 0)
        for (int i = 0; i < count; i++) // in rising order
            if (i == 0 || known[i] == limit || (known[i] < limit && !is_tegra(known[i])))
                nearest = known[i];
    free(known);
    return nearest;
}

bool compiler_choose_target(int gpu_architecture, int driver_version, Target *target, Error *error)
{
    int version = library_version(LIBRARY_NVRTC);
    int nearest = nearest_architecture(gpu_architecture ? gpu_architecture : COMMON_ARCHITECTURE);
    Phrase name = phrase("NVRTC %s", format_version(version).text);
    if (!nearest || !version)
        return FAIL(error,
                    "%s does not answer nvrtcVersion, nvrtcGetNumSupportedArchs or "
                    "nvrtcGetSupportedArchs",
                    library_path(LIBRARY_NVRTC));
    // A cubin runs on later GPUs of the same generation, and on any driver of its major version.
    *target = (Target){nearest, gpu_architecture && nearest / 10 != gpu_architecture / 10};
    if (!gpu_architecture)
        return true;
    if (nearest > gpu_architecture)
        return FAIL(error, "%s compiles for sm_%d and later, and the GPU is sm_%d", name.text,
                    nearest, gpu_architecture);
    if (version / 1000 > driver_version / 1000 || (target->ptx && version > driver_version))
        return FAIL(error, "%s is too new for the driver, which runs CUDA %s", name.text,
                    format_version(driver_version).text);
    return true;
}

static bool nvrtc_succeeded(nvrtcResult status, const char *function, Error *error)
{
    return status == 0 ||
           FAIL(error, "%s failed with %s", function, nvrtc.nvrtcGetErrorString(status));
}

#define NVRTC(function, ...) nvrtc_succeeded(nvrtc.function(__VA_ARGS__), #function, error)

static void append_log(nvrtcProgram program, Error *error)
{
    size_t bytes = 0;
    if (nvrtc.nvrtcGetProgramLogSize(program, &bytes) != 0 || bytes <= 1)
        return;
    char *log = allocate(bytes + 1, 1);
    if (nvrtc.nvrtcGetProgramLog(program, log) == 0)
        error_set(error, "%s:\n%s", error->message, log);
    free(log);
}

static bool take_image(nvrtcProgram program, bool ptx, Text *image, Error *error)
{
    size_t bytes = 0;
    if (!(ptx ? NVRTC(nvrtcGetPTXSize, program, &bytes)
              : NVRTC(nvrtcGetCUBINSize, program, &bytes)))
        return false;
    if (bytes == 0)
        return FAIL(error, "NVRTC made no %s with these options", ptx ? "PTX" : "cubin");
    char *data = allocate(bytes, 1);
    bool taken = ptx ? NVRTC(nvrtcGetPTX, program, data) : NVRTC(nvrtcGetCUBIN, program, data);
    // PTX comes with its terminating zero.
    if (taken)
        text_add_bytes(image, data, bytes - ptx);
    free(data);
    return taken;
}

static bool take_symbol(nvrtcProgram handle, Program *program, Error *error)
{
    const char *symbol = NULL;
    if (!NVRTC(nvrtcGetLoweredName, handle, program->instance, &symbol))
        return false;
    free(program->instance_symbol);
    program->instance_symbol = copy_string(symbol);
    return true;
}

static bool run_compiler(nvrtcProgram handle, const Program *program, Target target, Error *error)
{
    Strings all = {0};
    strings_take(&all, format_string("--gpu-architecture=%s_%d", target.ptx ? "compute" : "sm",
                                     target.architecture));
    // To consult its cache NVRTC would load the driver and call cuInit.
    if (library_version(LIBRARY_NVRTC) >= FIRST_VERSION_WITH_CACHE)
        strings_add(&all, "--no-cache");
    for (size_t i = 0; i < program->options.count; i++)
        strings_add(&all, program->options.items[i]);
    bool compiled =
        NVRTC(nvrtcCompileProgram, handle, (int)all.count, (const char *const *)all.items);
    if (!compiled)
        append_log(handle, error);
    strings_free(&all);
    return compiled;
}

bool compile_program(Program *program, Target target, Text *image, Error *error)
{
    nvrtcProgram handle = NULL;
    if (!library_version(LIBRARY_NVRTC))
        return FAIL(error, "nvrtcVersion failed");
    if (!NVRTC(nvrtcCreateProgram, &handle, program->source, program->name,
               (int)program->headers.count, (const char *const *)program->headers.items,
               (const char *const *)program->header_names.items))
        return false;
    bool compiled =
        (!program->instance || NVRTC(nvrtcAddNameExpression, handle, program->instance)) &&
        run_compiler(handle, program, target, error) &&
        (!program->instance || take_symbol(handle, program, error)) &&
        take_image(handle, target.ptx, image, error);
    nvrtcResult destroyed = nvrtc.nvrtcDestroyProgram(&handle);
    return compiled && nvrtc_succeeded(destroyed, "nvrtcDestroyProgram", error);
}

bool compile(const char *source, const char *name, Target target, const Strings *options,
             Text *image, Error *error)
{
    Program program = {source, name, .options = options ? *options : (Strings){0}};
    return compile_program(&program, target, image, error);
}

bool link_ptx(Text *image)
{
    CUlinkState link = NULL;
    void *cubin = NULL;
    size_t bytes = 0;
    if (DRIVER(cuLinkCreate_v2(0, NULL, NULL, &link))) {
        if (DRIVER(cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, image->data, image->length + 1,
                                    "cuprobe.ptx", 0, NULL, NULL)) &&
            DRIVER(cuLinkComplete(link, &cubin, &bytes))) {
            text_free(image);
            text_add_bytes(image, cubin, bytes);
        }
        DRIVER(cuLinkDestroy(link));
    }
    return !fault();
}

bool compile_ptx(Text *image, Error *error)
{
    bool compiled = link_ptx(image) || FAIL(error, "%s", fault()->reason.message);
    fault_clear();
    return compiled;
}
