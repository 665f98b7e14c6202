// Runs a plan in worker processes, one at a time, and makes a result. Loads no CUDA library.
#ifndef CUPROBE_SUPERVISOR_SUPERVISOR_H
#define CUPROBE_SUPERVISOR_SUPERVISOR_H

#include "base/status.h"
#include "catalog/kernel_launch.h"
#include "result/result.h"

typedef struct {
    Strings libraries;
    bool libraries_only;
    const char *device; // an index or a UUID; NULL for the first
    uint64_t processes;
    uint64_t timeout_ns;
    uint64_t seed;
    bool quick;
    bool verbose;
    bool sizes_asked;
    bool allow_sharing;
    bool is_follow_up;   // to a run that has said what the machine lacks
    bool gpu_required;   // even if some cases could do without
    bool shares_workers; // ignores `apart`, for a few cases that do not disturb each other
    bool only_if_idle;   // measure nothing, and wait for nobody, if the GPU is in use
    const char *module_path;
    Strings module_options;
    KernelLaunch kernel; // of that file
} RunSettings;

// With EXIT_USAGE or EXIT_UNAVAILABLE there is an error, and the result is empty. Otherwise the
// result holds what was measured, and its problems say what was not.
ExitStatus measure(const RunSettings *settings, const Strings *cases, Result *result, Error *error);

// What discovery finds: environment, gpus, searched and problems, and the listing of a file that
// the settings name. NULL, with an error, if it crashes.
json_t *discover_machine(const RunSettings *settings, Error *error);

#endif
