#include "gpu.h"

#include <dlfcn.h>

CUcontext context;
CUmodule module;
CUfunction kernel;
CUstream main_stream;
void *kernel_arguments[] = {&kernel_cycles};

#ifdef BY_TABLE
Table table;

static void load_driver(void)
{
    const char *path = getenv("PROGRAM_LIBCUDA");
    void *library = dlopen(path ? path : "libcuda.so.1", RTLD_NOW);
    check(!library, "dlopen");
    fill_table(library);
}
#endif

void start_gpu(void)
{
#ifdef BY_TABLE
    load_driver();
#endif
    CHECK(CU(cuInit)(0)); // site: init
    CHECK(CU(cuDevicePrimaryCtxRetain)(&context, 0));
    CHECK(CU(cuCtxSetCurrent)(context));
    CHECK(CU(cuModuleLoadData)(&module, make_cubin()));
    CHECK(CU(cuModuleGetFunction)(&kernel, module, kernel_name));
    main_stream = make_stream();
}

CUstream make_stream(void)
{
    CUstream stream;
    CHECK(CU(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

void run_steps(CUstream stream, long steps)
{
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < LAUNCHES_PER_STEP; i++)
            LAUNCH(stream); // site: step launch
        WAIT(stream);       // site: step wait
    }
}
