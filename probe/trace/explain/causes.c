#include "trace/explain/causes.h"

#include "os/files.h"

const char *const cause_ids[CAUSE_COUNT] = {
    "unknown",       "own-code",           "framework", "cuda-calls", "data-loading",
    "compiling",     "garbage-collection", "gil",       "no-cpu",     "io",
    "communication", "sleeping",           "imports",   "context",    "loading"};

// Whether a frame decides for all that runs under it, or only where it is the innermost with a row.
// A framework's core is also what a thread sleeps in while the framework's other threads work.
typedef enum { TASK, CODE, CORE } Reach;

// The first row that fits a frame holds. Files and functions are patterns, of which any may fit. A
// Python file is named from its package on, and a binary without its folder. Frames without a row,
// as of the standard library, count for their caller.
static const struct {
    const char *files, *functions;
    Cause cause;
    Reach reach;
} rows[] = {
    {"torch/utils/data/dataloader.py torch/utils/data/_utils/* torchdata/* webdataset/* grain/* "
     "nvidia/dali/* *lightning/loops/fetchers.py lightning/pytorch/loops/fetchers.py "
     "accelerate/data_loader.py tensorflow/python/data/*",
     "*", CAUSE_DATA_LOADING, TASK},
    {"annotation operator NVTX?range", "enumerate(DataLoader)*", CAUSE_DATA_LOADING, TASK},

    {"torch/_dynamo/convert_frame.py torch/_inductor/async_compile.py torch/utils/cpp_extension.py "
     "jax/_src/compiler.py jax/_src/interpreters/mlir.py cupy/cuda/compiler.py "
     "triton/runtime/build.py numba/core/compiler.py *numba/cuda/compiler.py "
     "*numba/cuda/codegen.py",
     "*", CAUSE_COMPILING, TASK},
    {"torch/_inductor/compile_fx.py triton/compiler/* triton/runtime/jit.py "
     "jax/_src/interpreters/pxla.py *numba/*dispatcher.py",
     "compile *.compile compile_* _compile* *._compile_for_args *._do_compile *_init_handles",
     CAUSE_COMPILING, TASK},
    {"torch/_inductor/runtime/triton_heuristics.py triton/runtime/autotuner.py",
     "*autotune_to_one_config *precompile *_bench", CAUSE_COMPILING, TASK},
    {"annotation operator", "*(dynamo_timed)", CAUSE_COMPILING, TASK},

    {"torch/distributed/distributed_c10d.py mpi4py/* horovod/* deepspeed/comm/*",
     "all_* reduce* broadcast* gather* scatter* *barrier send* recv* isend irecv batch_isend_irecv "
     "init_process_group *allreduce* *allgather*",
     CAUSE_COMMUNICATION, TASK},
    {"torch/nn/parallel/distributed.py", "*_distributed_broadcast_coalesced", CAUSE_COMMUNICATION,
     TASK},
    {"annotation operator", "nccl:* gloo:* c10d::* record_param_comms", CAUSE_COMMUNICATION, TASK},
    {"socket.py ssl.py", "*readinto *recv* *send* *.read create_connection", CAUSE_COMMUNICATION,
     TASK},
    {"libmpi* libucp.* libuct.* libfabric.*", "*", CAUSE_COMMUNICATION, TASK},

    {"torch/serialization.py safetensors/* numpy/lib/*npyio*.py numpy/lib/*format*.py h5py/* "
     "shutil.py",
     "*", CAUSE_IO, TASK},

    {"numpy/* scipy/* pandas/* sklearn/* PIL/* cv2/* tokenizers/* torchvision/transforms/* "
     "transformers/tokenization_* transformers/image_* albumentations/*",
     "*", CAUSE_OWN_CODE, CODE},
    {"operator", "*", CAUSE_FRAMEWORK, CORE},
    {"torch/* jax/* jaxlib/* cupy/* cupyx/* tensorflow/* libtorch* libc10* libcublas* libcudnn* "
     "libcufft* libcusolver* libcusparse* libcurand* libthrust*",
     "*", CAUSE_FRAMEWORK, CORE},
    {"torch*/* transformers/* diffusers/* accelerate/* peft/* timm/* *lightning*/* deepspeed/* "
     "vllm/* sglang/* xformers/* flash_attn/* triton/* numba*/* optax/* flax/* equinox/* keras/* "
     "cuda/* pycuda/* warp/* <eval_with_key>* "
     "c????????????????????????????????????????????????????.py",
     "*", CAUSE_FRAMEWORK, CODE},
    {"annotation", "Optimizer.* DistributedDataParallel.* CompiledFunction* Torch-Compiled*",
     CAUSE_FRAMEWORK, CODE},
    {"libcuda.so* libcudart*", "*", CAUSE_CUDA_CALLS, CODE},
};

const char *file_to_match(const Frame *frame)
{
    return frame->file && frame->kind == FRAME_NATIVE ? file_name(frame->file) : frame->file;
}

// The position of the frame's row, plus one; 0 for none.
static uint64_t row_of(const Frame *frame)
{
    const char *file = file_to_match(frame);
    for (size_t i = 0; file && i < COUNT_OF(rows); i++)
        if (matches_word(rows[i].files, file) &&
            matches_word(rows[i].functions, frame->function ? frame->function : ""))
            return i + 1;
    return 0;
}

bool is_known_library(const Frame *frame)
{
    return row_of(frame) > 0;
}

bool is_standard_package(const char *file)
{
    return matches_word("multiprocessing/* concurrent/* asyncio/* logging/* http/* unittest/*",
                        file);
}

bool starts_backward(const Frame *frame)
{
    return frame->is_library && frame->function && frame->file &&
           starts_with(frame->file, "torch/autograd/") && ends_with(frame->function, "backward");
}

static FrameCauses causes_with(FrameCauses caller, const Frame *frame, uint64_t row)
{
    FrameCauses own = caller;
    Reach reach = row ? rows[row - 1].reach : CODE;
    Cause cause = row                     ? rows[row - 1].cause
                  : is_users_frame(frame) ? CAUSE_OWN_CODE
                                          : CAUSE_UNKNOWN;
    // Importing a compiler is no compiling.
    if (reach == TASK && !own.task && !same_text(frame->function, "<module>"))
        own.task = (uint8_t)cause;
    if (reach != TASK && cause)
        own.running = (uint8_t)cause;
    own.is_importing =
        own.is_importing || (frame->file && starts_with(frame->file, "<frozen importlib"));
    own.is_in_backward = own.is_in_backward || starts_backward(frame);
    own.ends_in_runtime = reach == CORE;
    own.ends_in_cpu_library = row && cause == CAUSE_OWN_CODE;
    return own;
}

FrameCauses *find_frame_causes(const Trace *trace)
{
    FrameCauses *causes = allocate(trace->frames.count, sizeof *causes);
    Index known = {0};
    for (size_t i = 1; i < trace->frames.count; i++) {
        const Frame *frame = &trace->frames.items[i];
        uint64_t key = hash_word((uintptr_t)frame->file, (uintptr_t)frame->function);
        uint64_t row = 0;
        if (!is_users_frame(frame) && !index_find(&known, key, &row))
            index_set(&known, key, row = row_of(frame));
        causes[i] = causes_with(causes[frame->parent], frame, row);
    }
    index_free(&known);
    return causes;
}

Cause cause_of_thread(const Thread *thread)
{
    return matches_word("pt_gloo* gloo_* NCCL*", thread->name) ? CAUSE_COMMUNICATION
           : same_text(thread->name, "pt_data_pin")            ? CAUSE_DATA_LOADING
                                                               : CAUSE_UNKNOWN;
}
