// A loop of launches and waits through the runtime, in the form that nvcc gives to relax<<<1, 1>>>.
#include "program.h"

RUNTIME_FUNCTIONS(PROTOTYPE)

void relax(uint64_t cycles);
void __device_stub__relax(uint64_t cycles);

// The runtime knows a kernel by the address of its host function.
#define KEY ((const char *)(uintptr_t)relax)

NOT_INLINED void __device_stub__relax(uint64_t cycles)
{
    dim3 grid, block;
    size_t shared_bytes;
    CUstream stream;
    void *arguments[] = {&cycles};
    CHECK(__cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream));
    CHECK(cudaLaunchKernel(KEY, grid, block, arguments, shared_bytes, stream)); // site: stub
}

NOT_INLINED void relax(uint64_t cycles)
{
    __device_stub__relax(cycles);
}

static void **register_kernel(void)
{
    static FatbinWrapper wrapper = {.magic = FATBINC_MAGIC, .version = 1};
    wrapper.data = (const void *)make_cubin();
    void **image = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(image, KEY, NULL, kernel_name, -1, NULL, NULL, NULL, NULL, NULL);
    __cudaRegisterFatBinaryEnd(image);
    return image;
}

NOT_INLINED static void step(long launches, double own_us)
{
    const dim3 one = {1, 1, 1};
    for (long i = 0; i < launches; i++)
        if (__cudaPushCallConfiguration(one, one, 0, NULL) == 0)
            relax(kernel_cycles);   // site: launch
    CHECK(cudaDeviceSynchronize()); // site: wait
    work_for_us(own_us);
}

int main(int argc, char **argv)
{
    (void)argc;
    char **arguments = read_options(argv);
    if (!arguments[0] || !arguments[1] || !arguments[2])
        usage("[--kernel NAME] STEPS LAUNCHES_PER_STEP KERNEL_US [OWN_US]");
    long steps = (long)next_number(&arguments, 0);
    long launches = (long)next_number(&arguments, 0);
    set_kernel_us(next_number(&arguments, 0));
    double own_us = next_number(&arguments, 0);

    void **image = register_kernel();
    CHECK(cudaSetDevice(0)); // site: start
    for (long i = 0; i < steps; i++)
        step(launches, own_us); // site: step
    __cudaUnregisterFatBinary(image);
    printf("solved: %ld steps, %ld launches\n", steps, steps * launches);
    return 0;
}
