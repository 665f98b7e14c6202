// The text of cuprobe's own modules. The caller frees it.
#ifndef CUPROBE_CUDA_OWN_MODULES_H
#define CUPROBE_CUDA_OWN_MODULES_H

#include <stdint.h>

// The PTX is for a machine without NVRTC. It suits every GPU and driver that cuprobe runs on.
typedef enum { AS_CUDA_C, AS_PTX } Language;

// The module of the start-up, and that of the other kernels.
char *core_module(Language language);
char *kernels_module(Language language);
// The kernels that set a graph's condition. Only a driver with conditional nodes can load them.
char *conditional_module(Language language);
// The kernel of a dependent launch, for DEPENDENT_ARCHITECTURE and later.
char *dependent_module(Language language);
// A module of `count` small kernels. The first is named "empty" and has no parameters.
char *generated_module(uint64_t count, Language language);

// The oldest driver, that of CUDA 11.4, is the last for the oldest GPU.
enum { OLDEST_ARCHITECTURE = 35, DEPENDENT_ARCHITECTURE = 90 };
#define OLDEST_PTX_VERSION "7.4"
#define DEPENDENT_PTX_VERSION "7.8"

#endif
