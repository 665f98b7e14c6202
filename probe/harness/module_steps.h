// Times each step of a module from its load to its unload, through any of the three ways to load.
#ifndef CUPROBE_HARNESS_MODULE_STEPS_H
#define CUPROBE_HARNESS_MODULE_STEPS_H

#include "cuda/api.h"

typedef enum { LOADER_MODULE, LOADER_LIBRARY, LOADER_RUNTIME } Loader;

typedef enum {
    STEP_LOAD,
    STEP_LOOKUP,
    STEP_FIRST_LAUNCH,
    STEP_SECOND_LAUNCH,
    STEP_UNLOAD,
    STEP_COUNT,
} Step;

typedef struct {
    Loader loader;
    const void *image;
    const char *kernel; // NULL for no look-up
    bool launch;        // the kernel has no parameters, and is ours to launch
    void (*after_first_launch)(void);
    double step_ns[STEP_COUNT];
} ModuleSteps;

bool time_module_steps(ModuleSteps *steps);

#endif
