// The kernels of kernels/, loaded into a device's context at their first use.
#ifndef CUPROBE_HARNESS_KERNELS_H
#define CUPROBE_HARNESS_KERNELS_H

#include "harness/device.h"

// Ready to be launched through `api`; NULL after a fault.
const Kernel *find_kernel(Device *device, const char *name, const Api *api);
// For when the context is gone, and its modules with it.
void forget_kernels(Device *device);

#endif
