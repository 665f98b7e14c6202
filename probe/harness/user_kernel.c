#include "harness/user_kernel.h"

#include "cuda/registration.h"
#include "harness/images.h"
#include "harness/user_buffers.h"
#include "harness/worker_state.h"

#include <stdlib.h>
#include <string.h>

// A kernel gets more only if it is allowed to beforehand.
#define DEFAULT_SHARED_BYTES (48 * KIB)

static struct {
    KernelLaunch asked;
    Kernel kernel;
    Registration registration;
    Launch launch;
    bool needs_more_shared;
} user;

static bool check_block(void)
{
    int most = 0;
    Dimensions block = user.asked.block;
    return DRIVER(cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                     user.kernel.function)) &&
           (block.x * block.y * block.z <= (unsigned)most ||
            FAIL_CASE("the kernel's registers or its __launch_bounds__ allow %d threads in a "
                      "block, and --block has %u",
                      most, block.x * block.y * block.z));
}

static bool allow_shared_memory(void)
{
    int fixed = 0;
    int asked = (int)user.asked.shared_bytes;
    if (!DRIVER(
            cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, user.kernel.function)))
        return false;
    user.needs_more_shared = fixed + asked > (int)DEFAULT_SHARED_BYTES;
    return !user.needs_more_shared ||
           driver.cuFuncSetAttribute(user.kernel.function,
                                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     asked) == CUDA_SUCCESS ||
           FAIL_CASE("this GPU gives no block %s of shared memory, which is --shared and the "
                     "kernel's own together",
                     format_bytes(fixed + asked).text);
}

static void *lay_out(Device *device, const Argument *argument, size_t position)
{
    char *bytes = allocate(argument->bytes, 1);
    for (size_t i = 0; i < argument->values.count && !fault(); i++) {
        const Value *value = &argument->values.items[i];
        uint64_t bits =
            value->buffer_bytes ? make_user_buffer(device, value, position) : value->bits;
        memcpy(bytes + value->offset, &bits, value->bytes);
    }
    return bytes;
}

static bool set_up(Device *device, const char *symbol)
{
    Error error;
    CUmodule module = NULL;
    const KernelLaunch *asked = &user.asked;
    if (!launch_from_json(&user.asked, fact(worker.job, "kernel"), true, &error))
        return FAIL_CASE("%s", error.message);
    if (!image(IMAGE_USER_KERNEL) || !DRIVER(cuModuleLoadData(&module, image(IMAGE_USER_KERNEL))) ||
        !DRIVER(cuModuleGetFunction(&user.kernel.function, module, symbol)) || !check_block() ||
        !allow_shared_memory())
        return false;
    user.launch = (Launch){&user.kernel,
                           {asked->grid.x, asked->grid.y, asked->grid.z},
                           {asked->block.x, asked->block.y, asked->block.z},
                           (unsigned)asked->shared_bytes,
                           device->stream,
                           .arguments = allocate(asked->arguments.count + 1, sizeof(void *))};
    for (size_t i = 0; i < asked->arguments.count; i++)
        user.launch.arguments[i] = lay_out(device, &asked->arguments.items[i], i + 1);
    return !fault();
}

static bool register_with_runtime(const char *symbol)
{
    return register_kernel(&user.registration, image(IMAGE_USER_KERNEL), symbol) &&
           load_registered_kernel(&user.registration) &&
           (!user.needs_more_shared ||
            RUNTIME(cudaFuncSetAttribute(&user.registration,
                                         cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         (int)user.asked.shared_bytes))) &&
           use_registered_kernel(&user.registration, &user.kernel);
}

const Launch *user_launch(Device *device, const char *symbol, const Api *api)
{
    static Fault failure;
    if (failure.reason.message) {
        (failure.is_skip ? skip_case : fail_case)("%s", failure.reason.message);
        return NULL;
    }
    if ((user.launch.kernel || set_up(device, symbol)) &&
        (api == &driver_api || user.kernel.key || register_with_runtime(symbol)))
        return &user.launch;
    failure = *fault();
    return NULL;
}

void explain_kernel_fault(void)
{
    static const struct {
        int status;
        const char *cause;
    } causes[] = {
        {CUDA_ERROR_ILLEGAL_ADDRESS,
         "The kernel read or wrote outside its memory. Most likely a buffer is too small for the "
         "grid or for a size among the arguments, or --shared is missing"},
        {CUDA_ERROR_MISALIGNED_ADDRESS,
         "The kernel used an address that is not aligned for its type. Check the order of the "
         "arguments, and their strides and offsets"},
        {CUDA_ERROR_ASSERT, "An assert in the kernel failed, and has printed its line. Buffers "
                            "hold zeros unless --arg fills them"},
        {CUDA_ERROR_HARDWARE_STACK_ERROR, "The kernel overran its stack, most likely by recursion"},
        {CUDA_ERROR_ILLEGAL_INSTRUCTION,
         "The kernel ran an instruction that is not allowed. It may need a cooperative launch, or "
         "descriptors in its arguments, which cuprobe does not make"},
        {CUDA_ERROR_LAUNCH_FAILED,
         "The kernel stopped itself, or used memory that is not its own. Check --shared and the "
         "buffers' sizes. A kernel that synchronises its grid needs a cooperative launch, which "
         "cuprobe does not make"},
        {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
         "The block needs more registers or shared memory than the GPU has. Make --block smaller"},
        {CUDA_ERROR_INVALID_VALUE,
         "The kernel may require a certain block or cluster size. Check --block and --grid"},
    };
    for (size_t i = 0; fault() && !fault()->has_advice && i < COUNT_OF(causes); i++) {
        if (fault()->status == causes[i].status) {
            const char *reason = fault()->reason.message;
            fault_clear();
            fail_case("%s. %s", reason, causes[i].cause);
        }
    }
}
