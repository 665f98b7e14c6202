// Loops of launches, with one habit each.
#include "scenarios.h"

void play_steps(long count, long second)
{
    start_gpu();
    for (long step = 0; step < count; step++) {
        run_steps(main_stream, 1);
        work_for_us((double)second);
    }
}

void play_launches(long count, long second)
{
    (void)second;
    start_gpu();
    for (long i = 0; i < count; i++)
        LAUNCH(main_stream); // site: launches
    CHECK(CU(cuCtxSynchronize)());
}

void play_polls(long count, long second)
{
    (void)second;
    start_gpu();
    for (long step = 0; step < count; step++) {
        LAUNCH(main_stream);
        CUresult status = CUDA_ERROR_NOT_READY;
        while (status == CUDA_ERROR_NOT_READY)
            status = CU(cuStreamQuery)(main_stream); // site: poll
        check(status, "cuStreamQuery");
    }
}

void play_queries(long count, long second)
{
    (void)second;
    start_gpu();
    const CUdevice_attribute slow = CU_DEVICE_ATTRIBUTE_CLOCK_RATE;
    const CUdevice_attribute quick = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
    for (long step = 0; step < count; step++) {
        int value;
        CHECK(CU(cuDeviceGetAttribute)(&value, slow, 0));  // site: slow query
        CHECK(CU(cuDeviceGetAttribute)(&value, quick, 0)); // site: quick query
        run_steps(main_stream, 1);
    }
}

void play_events(long count, long second)
{
    (void)second;
    start_gpu();
    CUstream other = make_stream();
    CUevent event;
    CHECK(CU(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING));
    for (long step = 0; step < count; step++) {
        LAUNCH(main_stream);
        CHECK(CU(cuEventRecord)(event, main_stream));
        CHECK(CU(cuStreamWaitEvent)(other, event, 0));
        LAUNCH(other);
        CHECK(CU(cuEventRecord)(event, other));
        CHECK(CU(cuEventSynchronize)(event)); // site: event wait
    }
}

void play_late_module(long count, long second)
{
    (void)second;
    // Each run compiles, and leaves no file behind.
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    start_gpu();
    run_steps(main_stream, count / 2);
    CHECK(CU(cuModuleLoadData)(&module, make_ptx())); // site: module
    CHECK(CU(cuModuleGetFunction)(&kernel, module, kernel_name));
    run_steps(main_stream, count - count / 2);
}

void play_library(long count, long second)
{
    (void)second;
    start_gpu();
    CUlibrary library;
    CUkernel handle;
    CHECK(CU(cuLibraryLoadData)(&library, make_cubin(), NULL, NULL, 0, NULL, NULL, 0));
    CHECK(CU(cuLibraryGetKernel)(&handle, library, kernel_name));
    kernel = (CUfunction)handle;
    run_steps(main_stream, count);
}

void play_failures(long count, long second)
{
    (void)second;
    start_gpu();
    CUresult launch = 0, allocation = 0, copy = 0;
    for (long step = 0; step < count; step++) {
        CUdeviceptr memory;
        launch = LAUNCH_BY(cuLaunchKernel, NULL, main_stream);    // site: failed launch
        allocation = CU(cuMemAlloc_v2)(&memory, (size_t)1 << 50); // site: failed allocation
        copy = CU(cuMemcpyHtoD_v2)(0, &step, sizeof step);        // site: failed copy
        run_steps(main_stream, 1);
    }
    printf("statuses: %d %d %d\n", launch, allocation, copy);
}

// Whoever waits for the GPU before the host opens the gate makes the kernel's time run out.
void play_blocked(long count, long second)
{
    start_gpu();
    CUfunction block;
    void *pinned;
    CHECK(CU(cuModuleGetFunction)(&block, module, "block_stream"));
    CHECK(CU(cuMemHostAlloc)(&pinned, 8, CU_MEMHOSTALLOC_DEVICEMAP));
    volatile uint32_t *open = pinned, *expired = open + 1;
    uint64_t timeout_ns = 5000000000;
    void *arguments[] = {&open, &expired, &timeout_ns};
    for (long step = 0; step < count && !*expired; step++) {
        *open = 0;
        CHECK(CU(cuLaunchKernel)(block, 1, 1, 1, 1, 1, 1, 0, main_stream, arguments, NULL));
        for (long i = 0; i < second; i++)
            LAUNCH(main_stream); // site: blocked launch
        *open = 1;
        WAIT(main_stream);
    }
    check((int)*expired, "block_stream, whose time ran out");
}
