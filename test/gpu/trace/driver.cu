// For unchanged.py: a program that links the driver and has no runtime.
#include <cuda.h>

#include "common.cu"

static const char PTX[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry add_one(.param .u64 counter)
{
    .reg .u64 address;
    ld.param.u64 address, [counter];
    red.add.u32 [address], 1;
    ret;
}
)";

static CUfunction load_kernel()
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, PTX));
    CHECK(cuModuleGetFunction(&kernel, module, "add_one"));
    return kernel;
}

int main()
{
    CUfunction kernel = load_kernel();
    CUdeviceptr counter;
    unsigned value = 0;
    void *arguments[] = {&counter};
    CHECK(cuMemAlloc(&counter, sizeof value));
    CHECK(cuMemcpyHtoD(counter, &value, sizeof value));
    long steps = repeat([&] {
        for (int i = 0; i < 37; i++)
            CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)); // site driver
        CHECK(cuStreamSynchronize(0));
    });
    CHECK(cuMemcpyDtoH(&value, counter, sizeof value));
    agree("the counter", value, 37 * steps);
    made("cuLaunchKernel", 37 * steps);
    made("cuStreamSynchronize", steps);
    made("cuMemcpyHtoD", 1);
    made("cuModuleLoadData", 1);
}
