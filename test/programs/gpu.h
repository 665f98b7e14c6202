// The driver API for the programs: CU(name) is the linked function, or with BY_TABLE a pointer.
#ifndef PROGRAM_GPU_H
#define PROGRAM_GPU_H

#include "driver/functions.h"
#include "program.h"

// clang-format off
#define PER_THREAD_FUNCTIONS(X) \
    X(REQUIRED, CUresult, cuLaunchKernel_ptsz, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **)) \
    X(REQUIRED, CUresult, cuStreamSynchronize_ptsz, (CUstream)) \
    X(REQUIRED, CUresult, cuMemcpyHtoD_v2_ptds, (CUdeviceptr, const void *, size_t)) \
    X(REQUIRED, CUresult, cuMemcpyDtoHAsync_v2_ptsz, (void *, CUdeviceptr, size_t, CUstream))
#define ALL_FUNCTIONS(X) DRIVER_FUNCTIONS(X) MORE_DRIVER_FUNCTIONS(X) PER_THREAD_FUNCTIONS(X)
// clang-format on

#ifdef BY_TABLE
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define POINTER(need, type, name, parameters) type(*name) parameters;
typedef struct {
    ALL_FUNCTIONS(POINTER)
} Table;
extern Table table;
void fill_table(void *library);
#define CU(name) table.name
#else
ALL_FUNCTIONS(PROTOTYPE)
#define CU(name) name
#endif

// Macros, so that the call's line is the scenario's own.
#define LAUNCH_BY(name, function, stream) \
    CU(name)(function, 1, 1, 1, 1, 1, 1, 0, stream, kernel_arguments, NULL)
#define LAUNCH(stream) CHECK(LAUNCH_BY(cuLaunchKernel, kernel, stream))
#define WAIT(stream) CHECK(CU(cuStreamSynchronize)(stream))

enum { LAUNCHES_PER_STEP = 4 };

extern CUcontext context;
extern CUmodule module;
extern CUfunction kernel;
extern CUstream main_stream;
extern void *kernel_arguments[];

// Fills in the above.
void start_gpu(void);
CUstream make_stream(void);
// Each is LAUNCHES_PER_STEP launches and a wait.
void run_steps(CUstream stream, long steps);

#endif
