// Compiling with NVRTC, which needs no GPU, and with the driver. An architecture is a number: 90
// for sm_90.
#ifndef CUPROBE_CUDA_COMPILER_H
#define CUPROBE_CUDA_COMPILER_H

#include "base/list.h"
#include "cuda/libraries.h"

// Every NVRTC and nvcc knows it.
enum { COMMON_ARCHITECTURE = 75 };

typedef struct {
    int architecture;
    bool ptx; // as opposed to a cubin
} Target;

// Loads NVRTC and the library of built-ins that it would otherwise miss beside itself.
bool compiler_load(const char *path, Error *error);

// What the loaded NVRTC should make for a GPU under a driver: a cubin where it can, else PTX for
// the nearest architecture. With 0 for the GPU, a cubin for an architecture that every NVRTC knows.
bool compiler_choose_target(int gpu_architecture, int driver_version, Target *target, Error *error);

typedef struct {
    const char *source, *name;
    Strings options;
    Strings header_names, headers; // which are found before any file
    const char *instance;          // of a kernel template, such as "scale<float, 2>"; may be NULL
    char *instance_symbol;         // set by a compile; the caller frees it
} Program;

// Never a cache hit, and never initialises the driver. On failure the error holds the log.
bool compile_program(Program *program, Target target, Text *image, Error *error);
// For a source that needs nothing else. `options` may be NULL.
bool compile(const char *source, const char *name, Target target, const Strings *options,
             Text *image, Error *error);

// The driver's own compiler, which needs a current context. Replaces PTX by a cubin for that GPU.
bool compile_ptx(Text *image, Error *error);
// The same within a case, which it fails or skips.
bool link_ptx(Text *image);

#endif
