// Launching for probes: the launch that an id describes, and proof that it runs.
#ifndef CUPROBE_HARNESS_LAUNCHER_H
#define CUPROBE_HARNESS_LAUNCHER_H

#include "catalog/catalog.h"
#include "harness/kernels.h"
#include "harness/trial.h"

// By default an empty kernel without arguments, one block of one thread, in the device's stream.
// An id changes that with args, work, block, grid, stream and call.
typedef struct {
    LaunchCall call;
    Launch launch;
    CUlaunchAttribute attribute;
    uint64_t work_cycles;
    struct {
        volatile uint32_t *target;
        uint32_t value;
    } mark; // the arguments of the kernel of that name
    void *arguments[2];
} Launcher;

// For a probe that times the GPU between queued kernels. It takes 0.1 to 0.2 µs longer there in a
// process that has launched into both the default stream and others.
extern const CaseSetting without_default_stream[];

// For a probe whose state starts with a Launcher.
bool launcher_set_up(Trial *trial);
// Launches a kernel that writes, in the same way, and looks for what it wrote.
bool launcher_verify(Trial *trial);

// Gives the launch one attribute, whose value is up to three numbers.
void launcher_set_attribute(Launcher *launcher, const Api *api, int id, dim3 value);

// Call it before a sample. Any other launch of the kernel resets cuLaunchGrid's block and
// arguments.
void launcher_refresh(const Launcher *launcher);

static inline void launch(const Launcher *launcher)
{
    launcher->call(&launcher->launch);
}

static inline void launch_and_wait(const Trial *trial, const Launcher *launcher)
{
    launch(launcher);
    trial->api->wait(launcher->launch.stream);
}

// The same launch of the kernel that sets the word `marked` of the signals.
bool launcher_make_mark(const Trial *trial, Launcher *launcher);

// A kernel of kernels/, through the driver, in the device's stream.
bool launch_named(Device *device, const char *kernel, unsigned grid, unsigned block,
                  void **arguments);
// Of 256 threads, for a kernel that strides over `items`.
unsigned blocks_for(uint64_t items);

// By a kernel of 20 µs in the device's stream.
bool read_gpu_clock(Device *device, double *mhz);
// The GPU's cycles in so long. Many GPUs change their clock with the load, so call it before each
// sample: every 2 ms it measures the rate again, with a kernel in the device's stream.
bool cycles_for(Device *device, uint64_t ns, uint64_t *cycles);

#endif
