// A process cannot open its own IPC handles, so a child of the worker owns some memory for it.
#ifndef CUPROBE_HARNESS_IPC_OWNER_H
#define CUPROBE_HARNESS_IPC_OWNER_H

#include "base/units.h"
#include "cuda/abi.h"

// Followed by the driver's path and the GPU's ordinal.
#define IPC_OWNER_FLAG "--own-ipc-memory"
// The memory starts with IPC_PATTERN_BYTES of the test data.
#define IPC_BYTES (2 * MIB)
enum { IPC_PATTERN_BYTES = 16 };

// The child stays until the family ends. NULL after a fault.
const CUipcMemHandle *foreign_memory(int gpu);
// Turns such a failure of the present case into a skip.
void skip_if_ipc_is_refused(void);
// The child's main function. Gives the exit status.
int own_ipc_memory(const char *driver_path, const char *ordinal);

#endif
