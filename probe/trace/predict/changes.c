// Each remedy's change in the user's own terms. The code is in advice/, and
// test/gpu/trace/advice.py runs it.
#include "trace/predict/prediction.h"

#include "base/embedded.h"

#define READ_LATER                                                                           \
    "The host reads a result there. If the next step depends on it, read it only every few " \
    "steps, which can change when the loop ends."
#define WAIT_ONLY_FOR_MEMORY                                                                      \
    "A stream keeps its work in order, so the wait is needed only where the host touches memory " \
    "that the work uses."
#define ARGUMENTS_STAY \
    "Every argument stays as it is at the capture, so keep values that change in GPU memory."
#define KEEP_THEM_TOO                                                                           \
    "The same goes for pinned memory, streams and events. Use the buffer in one stream, as no " \
    "free waits for the last step any more."
#define UPDATE_THE_GRAPH                                                                   \
    "Make it once, and keep it. If its arguments change, capture it again and update the " \
    "executable graph, which is far cheaper than instantiating it."
#define SEND_IN_PIECES                                                                            \
    "Send the large copy in pieces of about 1 MiB, so that the small one gets its turn; or send " \
    "the small one first."
#define ROUND_THE_KEYS                                                                           \
    "Triton tunes again for each new value of a key. Round the sizes that are keys, or pad the " \
    "inputs to a few shapes."
#define COPY_ONCE                                                                                  \
    "Copy them up once before the loop, and down once after it. That gives the same results only " \
    "if the host neither reads nor changes them between the steps. If it does, move that work to " \
    "the GPU too."
#define MORE_WORKERS_BEWARE                                                                       \
    "Random augmentations then draw other numbers, and an iterable dataset must divide its data " \
    "among the workers. Workers that are kept do not see changes to the dataset between epochs."

// The first row that fits is taken. conditions.c gives the words, of which one is the name of the
// remedy's longest call. An API without a row gets no code, as another's would be of no use. The
// screen has the code of the first change only, so the words must be clear without it.
static const Change changes[] = {
    {REMEDY_GRAPH, "pytorch", "growing-cache", "graph-generate",
     "The cache grows with each token. With a static one, transformers compiles the step and "
     "replays it as a graph. The first answers then take longer, and rounding can change a token."},
    {REMEDY_GRAPH, "*", "obstructed", NULL, NULL},
    {REMEDY_GRAPH, "pytorch", "lightning", NULL,
     "Lightning runs the step, its hooks and its logging, so that takes a loop of your own."},
    {REMEDY_GRAPH, "pytorch", "trainer", NULL,
     "transformers' Trainer runs the step, so that takes a loop of your own."},
    {REMEDY_GRAPH, "pytorch", "optimiser", "graph-pytorch-optimiser",
     "Capture zero_grad, forward, backward and the optimiser's step as one function. Python's "
     "numbers stay as they are at the capture, so a learning rate that changes must be a tensor. "
     "Call .item() and .cpu() only outside that function. The optimiser then rounds differently."},
    {REMEDY_GRAPH, "pytorch", "*", "graph-pytorch",
     "Capture the step with torch.cuda.graph. Python's numbers stay as they are at the capture."},
    {REMEDY_GRAPH, "cupy", "*", "graph-cupy",
     "Update arrays in place, as by x *= 2. Python's numbers stay as they are at the capture. CuPy "
     "cannot capture cuBLAS (as in @), cuSOLVER, cuSPARSE or cuRAND."},
    {REMEDY_GRAPH, "runtime", "*", "graph-runtime", ARGUMENTS_STAY},
    {REMEDY_GRAPH, "driver", "*", "graph-driver", ARGUMENTS_STAY},
    {REMEDY_BATCH_COPIES, "pytorch", "*", "batch-copies-pytorch", NULL},
    {REMEDY_BATCH_COPIES, "cupy", "*", "batch-copies-cupy", NULL},
    {REMEDY_BATCH_COPIES, "jax", "*", "batch-copies-jax", NULL},
    {REMEDY_BATCH_COPIES, "runtime", "*", "batch-copies-runtime",
     "Keep the values side by side in one buffer, or see cudaMemcpyBatchAsync, from CUDA 12.8."},
    {REMEDY_BATCH_COPIES, "driver", "*", "batch-copies-driver",
     "Keep the values side by side in one buffer, or see cuMemcpyBatchAsync, from CUDA 12.8."},
    {REMEDY_PIN, "runtime driver", "cublas", NULL,
     "cuBLAS makes these copies. Give it variables in pinned memory, as from cudaMallocHost."},
    {REMEDY_PIN, "pytorch", "download", NULL,
     "Make host tensors once with pin_memory=True, and copy_() the GPU's tensors into them. A "
     "library that makes the copies, as torch.save does, can be given those."},
    {REMEDY_PIN, "pytorch", "*", "pin-pytorch", NULL},
    {REMEDY_PIN, "cupy", "*", "pin-cupy", NULL},
    {REMEDY_PIN, "numba", "*", "pin-numba", NULL},
    {REMEDY_PIN, "runtime", "*", "pin-runtime", NULL},
    {REMEDY_PIN, "driver", "*", "pin-driver", NULL},
    {REMEDY_HOIST_ALLOCATION, "pytorch", "*", NULL,
     "Take torch.cuda.empty_cache() out of the loop, and make streams and events once. PyTorch "
     "then reuses its memory, unless PYTORCH_NO_CUDA_MEMORY_CACHING is set."},
    {REMEDY_HOIST_ALLOCATION, "cupy", "*", NULL,
     "Take free_all_blocks() out of the loop, and make streams and events once. CuPy then reuses "
     "its memory."},
    {REMEDY_HOIST_ALLOCATION, "numba", "*", NULL,
     "Make device arrays once, with cuda.device_array, and pass those to the kernels."},
    {REMEDY_HOIST_ALLOCATION, "runtime", "cu*Async", "keep-pool-runtime", NULL},
    {REMEDY_HOIST_ALLOCATION, "driver", "cu*Async", "keep-pool-driver", NULL},
    {REMEDY_HOIST_ALLOCATION, "runtime", "*", "hoist-allocation-runtime", KEEP_THEM_TOO},
    {REMEDY_HOIST_ALLOCATION, "driver", "*", "hoist-allocation-driver", KEEP_THEM_TOO},
    {REMEDY_DROP_WAIT, "*", "cu*Launch*", "unset-blocking", NULL},
    {REMEDY_DROP_WAIT, "runtime driver", "cublas", "pointer-mode-cublas",
     "cuBLAS waits for each result that it gives the host. Read the one that ends the loop only "
     "every few steps, which can add as many steps."},
    {REMEDY_DROP_WAIT, "runtime", "timed", "time-later-runtime",
     "The wait is for an event that is being timed, so the times must be read later."},
    {REMEDY_DROP_WAIT, "*", "timed", NULL,
     "The wait is for an event that is being timed. Give each step events of its own, and read "
     "their times after the loop."},
    {REMEDY_DROP_WAIT, "pytorch", "read", "drop-wait-pytorch", READ_LATER},
    {REMEDY_DROP_WAIT, "cupy", "read", "drop-wait-cupy", READ_LATER},
    {REMEDY_DROP_WAIT, "jax", "read", "drop-wait-jax", READ_LATER},
    {REMEDY_DROP_WAIT, "pytorch", "*", "drop-wait-pytorch", NULL},
    {REMEDY_DROP_WAIT, "cupy", "*", "drop-wait-cupy", NULL},
    {REMEDY_DROP_WAIT, "jax", "*", "drop-wait-jax", NULL},
    {REMEDY_DROP_WAIT, "runtime", "read", "read-later-runtime", READ_LATER},
    {REMEDY_DROP_WAIT, "driver", "read", "read-later-driver", READ_LATER},
    {REMEDY_DROP_WAIT, "*", "read", NULL, READ_LATER},
    {REMEDY_DROP_WAIT, "runtime", "cu*Memcpy*", "pin-runtime",
     "Copy asynchronously, from pinned memory."},
    {REMEDY_DROP_WAIT, "driver", "cu*Memcpy*", "pin-driver",
     "Copy asynchronously, from pinned memory."},
    {REMEDY_DROP_WAIT, "runtime", "*", "drop-wait-runtime", WAIT_ONLY_FOR_MEMORY},
    {REMEDY_DROP_WAIT, "driver", "*", "drop-wait-driver", WAIT_ONLY_FOR_MEMORY},
    {REMEDY_DROP_WAIT, "*", "*", NULL, WAIT_ONLY_FOR_MEMORY},
    {REMEDY_CACHE_QUERY, "pytorch", "cu*MemGetInfo", "memory-info-pytorch", NULL},
    {REMEDY_CACHE_QUERY, "pytorch", "*", "cache-query-pytorch", NULL},
    {REMEDY_CACHE_QUERY, "cupy", "*", "cache-query-cupy", NULL},
    {REMEDY_CACHE_QUERY, "runtime", "cu*MemGetInfo", "memory-info-runtime", NULL},
    {REMEDY_CACHE_QUERY, "driver", "cu*MemGetInfo", "memory-info-driver", NULL},
    {REMEDY_CACHE_QUERY, "runtime", "*", "cache-query-runtime", NULL},
    {REMEDY_CACHE_QUERY, "driver", "*", "cache-query-driver", NULL},
    {REMEDY_PRECOMPILE, "pytorch", "start-up", NULL,
     "Keep ~/.nv and TORCHINDUCTOR_CACHE_DIR between runs: a second run then compiles far less. "
     "Build extensions with TORCH_CUDA_ARCH_LIST."},
    {REMEDY_PRECOMPILE, "pytorch", "*", NULL,
     "Run the model once for each shape before the loop. Keep TORCHINDUCTOR_CACHE_DIR and ~/.nv "
     "between runs, and build extensions with TORCH_CUDA_ARCH_LIST."},
    {REMEDY_PRECOMPILE, "cupy", "*", NULL,
     "Keep CUPY_CACHE_DIR between runs: a second run then compiles nothing."},
    {REMEDY_PRECOMPILE, "numba", "*", "precompile-numba", "A second run then compiles nothing."},
    {REMEDY_PRECOMPILE, "triton", "*", NULL,
     "Keep TRITON_CACHE_DIR between runs, and launch each kernel once before the loop."},
    {REMEDY_PRECOMPILE, "jax", "*", "precompile-jax", NULL},
    {REMEDY_PRECOMPILE, "runtime driver", "nvrtc*", NULL,
     "Compile once, with -arch=sm_XX, and keep what nvrtcGetCUBIN gives in a file. Load that "
     "before the loop."},
    {REMEDY_PRECOMPILE, "runtime", "*", NULL,
     "Build with nvcc -arch=native, so that the driver compiles no PTX. Launch each kernel once "
     "before the loop, or set CUDA_MODULE_LOADING=EAGER."},
    {REMEDY_PRECOMPILE, "driver", "*", NULL,
     "Build with nvcc -cubin -arch=native, so that the driver compiles no PTX, and load the "
     "modules before the loop."},
    {REMEDY_DRIVER_API, "runtime", "*", "driver-api-runtime", NULL},
    {REMEDY_KEEP_ON_GPU, "numba", "*", "keep-on-gpu-numba", COPY_ONCE},
    {REMEDY_KEEP_ON_GPU, "runtime", "*", "keep-on-gpu-runtime", COPY_ONCE},
    {REMEDY_KEEP_ON_GPU, "*", "*", NULL, COPY_ONCE},
    {REMEDY_REUSE_GRAPH, "runtime", "*", "reuse-graph-runtime",
     UPDATE_THE_GRAPH " That saves less."},
    {REMEDY_REUSE_GRAPH, "*", "*", NULL, UPDATE_THE_GRAPH},
    {REMEDY_SPLIT_COPY, "runtime", "*", "split-copy-runtime", SEND_IN_PIECES},
    {REMEDY_SPLIT_COPY, "*", "*", NULL, SEND_IN_PIECES},
    {REMEDY_AVOID_AUTOTUNING, "pytorch", "triton", NULL, ROUND_THE_KEYS},
    {REMEDY_AVOID_AUTOTUNING, "triton", "*", NULL, ROUND_THE_KEYS},
    {REMEDY_AVOID_AUTOTUNING, "pytorch", "*", "no-search-pytorch",
     "cuDNN searches again for each new shape, unless its `benchmark` is off. The kernel that a "
     "rule picks may be slower, and may round differently."},
    {REMEDY_AVOID_AUTOTUNING, "*", "*", NULL,
     "Keep the result of the search, use fewer shapes, or pick the kernel by a rule. The kernel "
     "that a rule picks may be slower, and may round differently."},
    {REMEDY_PARALLEL_LOADING, "pytorch", "restarted-workers", "keep-workers-pytorch",
     "The workers are started again and again. Keep them; they then do not see changes to the "
     "dataset between epochs."},
    {REMEDY_PARALLEL_LOADING, "pytorch", "no-spare-cpu", NULL,
     "There is no CPU to spare for more workers. Make their work cheaper, do it ahead, or move it "
     "to the GPU."},
    {REMEDY_PARALLEL_LOADING, "pytorch", "idle-workers", NULL,
     "The workers are mostly idle, so the time goes to their storage, to handing batches over, or "
     "to waiting for the slowest. Try a larger prefetch_factor."},
    {REMEDY_PARALLEL_LOADING, "pytorch", "trainer", NULL,
     "Set dataloader_num_workers and dataloader_persistent_workers in the "
     "TrainingArguments. " MORE_WORKERS_BEWARE},
    {REMEDY_PARALLEL_LOADING, "pytorch", "*", "parallel-loading-pytorch",
     "Use more workers, and keep them. " MORE_WORKERS_BEWARE},
    {REMEDY_PARALLEL_LOADING, "*", "*", NULL,
     "Make the next batches in other processes while the GPU works on this one."},
    {REMEDY_AVOID_RECOMPILING, "pytorch", "dynamo", "dynamic-shapes-pytorch",
     "Compile for any shape. Such kernels can be slower, and can round differently. "
     "TORCH_LOGS=recompiles says why it compiles again."},
    {REMEDY_AVOID_RECOMPILING, "pytorch", "attention", "no-cudnn-attention-pytorch",
     "cuDNN's attention compiles a kernel for each new length. Take another back end, which rounds "
     "differently."},
    {REMEDY_AVOID_RECOMPILING, "jax", "*", NULL,
     "JAX compiles for each new shape, static argument and function, such as a closure that scan "
     "or jit gets in each call. JAX_LOG_COMPILES=1 lists them. Put the whole step under one "
     "jax.jit that is made once, and pad its inputs to a few shapes."},
    {REMEDY_AVOID_RECOMPILING, "triton", "*", NULL,
     "Triton compiles for each new value of a tl.constexpr. Pass sizes that vary as plain "
     "arguments."},
    {REMEDY_AVOID_RECOMPILING, "*", "*", NULL,
     "Compile one kernel for all shapes, or pad the inputs to a few."},
    {REMEDY_AVOID_GC, "*", "*", "avoid-gc",
     "Freeze what is alive after start-up; cycles among that are then never freed. Take any "
     "gc.collect() out of the loop. If the loop itself makes many objects, raise "
     "gc.set_threshold."},
    {REMEDY_FREE_GIL, "*", "holder-launches", NULL,
     "The threads that launch share one GIL, and take turns. Use a process for each GPU."},
    {REMEDY_FREE_GIL, "*", "*", "free-gil",
     "Run the holder's work in a process of its own. Its function, argument and result are "
     "pickled, and the script needs `if __name__ == \"__main__\":`."},
    {REMEDY_MORE_CPU, "*", "quota", NULL,
     "The cgroup's CPU quota is used up in each period. Raise the container's limit, or use fewer "
     "threads, as by OMP_NUM_THREADS=1."},
    {REMEDY_MORE_CPU, "*", "stopped", NULL,
     "The process is stopped by a signal again and again, as a limiter of CPU time does."},
    {REMEDY_MORE_CPU, "*", "affinity", NULL,
     "Widen its affinity: see taskset, srun's --cpus-per-task, mpirun's --bind-to and "
     "OMP_PROC_BIND. Or run fewer threads on those CPUs."},
    {REMEDY_MORE_CPU, "*", "*", NULL,
     "Other threads take the CPUs. Use fewer workers and threads, as by OMP_NUM_THREADS=1, or a "
     "host with more CPUs."},
    {REMEDY_LESS_COMMUNICATION, "pytorch", "needless-reductions", "no-sync-pytorch",
     "The gradients are also reduced in the steps that only accumulate them. Run those under "
     "no_sync(); the sums then round differently."},
    {REMEDY_LESS_COMMUNICATION, "pytorch", "ddp", NULL,
     "Give each rank more work between two reductions: a larger batch, or more steps under "
     "no_sync(). That changes the training. Between GPUs, use NCCL and not gloo. A rank that is "
     "late makes the others wait."},
    {REMEDY_LESS_COMMUNICATION, "*", "socket", NULL,
     "It waits on a socket. Send each request ahead or from another thread, or send several at "
     "once."},
    {REMEDY_LESS_COMMUNICATION, "*", "*", NULL,
     "Make fewer and larger collectives, or overlap them with other work. A rank that is late "
     "makes the others wait in them."},
    {REMEDY_FEWER_LAUNCHES, "jax", "many-launches", "jit-jax",
     "Compile the step. Its arguments must be arrays, and Python's side effects in it happen only "
     "once. Fused kernels can round differently."},
    {REMEDY_FEWER_LAUNCHES, "pytorch", "anomaly", NULL,
     "Autograd's anomaly detection is on: it keeps a traceback for each operation, and waits to "
     "check each gradient. Take out set_detect_anomaly(True), or Lightning's detect_anomaly."},
    {REMEDY_FEWER_LAUNCHES, "pytorch", "lightning-settings", "fewer-launches-lightning",
     "Fuse the optimiser, which rounds differently, and log less in each step. A larger batch "
     "spreads the same time over more samples, but changes the training."},
    {REMEDY_FEWER_LAUNCHES, "pytorch", "tiny", "use-cpu-pytorch",
     "Its kernels are too small for a GPU. Give each launch far more data, or run on the CPU, "
     "which rounds differently."},
    {REMEDY_FEWER_LAUNCHES, "pytorch", "slow-optimiser", "fused-optimiser-pytorch",
     "Fuse the optimiser, which rounds differently. A larger batch spreads the same time over more "
     "samples, but changes the training."},
    {REMEDY_FEWER_LAUNCHES, "*", "optimiser", NULL,
     "Give each launch more work: put more inputs in a batch, which changes the training."},
    {REMEDY_FEWER_LAUNCHES, "*", "*", NULL,
     "Give each launch more work: put several inputs in one batch."},
    {REMEDY_HOST_WORK, "*", "others-run", NULL,
     "If it waits for the code that runs meanwhile, make that quicker, or run more of it side by "
     "side. If it waits for requests, nothing is wrong."},
    {REMEDY_HOST_WORK, "*", "framework", NULL,
     "The framework works there for over 10 ms at a time without a CUDA call, as an operator does "
     "on data in the host's memory. Move such work to the GPU, or do it ahead in other processes."},
    {REMEDY_HOST_WORK, "*", "sleeping", NULL,
     "If it waits for requests, nothing is wrong. If it waits for data, make that ahead in another "
     "thread or process."},
    {REMEDY_HOST_WORK, "*", "unknown", NULL,
     "The trace does not show what ran there. A profile does with Python's stacks, or with "
     "ranges."},
    {REMEDY_HOST_WORK, "*", "io", NULL,
     "Read ahead or write behind in another thread, or do it less often."},
    {REMEDY_HOST_WORK, "*", "own-code", NULL,
     "Make it quicker, or let it run while the GPU works."},
};

static bool holds(const char *condition, const Strings *words)
{
    FOR_EACH (char *const, word, words)
        if (glob_matches(condition, *word))
            return true;
    return same_text(condition, "*");
}

const Change *find_change(RemedyId remedy, const char *api, const Strings *words)
{
    for (const Change *change = changes; change < changes + COUNT_OF(changes); change++)
        if (change->remedy == remedy && matches_word(change->apis, api) &&
            holds(change->condition, words))
            return change;
    return NULL;
}

const Change *change_like(RemedyId remedy, const char *code, const char *advice)
{
    const Change *found = NULL;
    for (const Change *change = changes; change < changes + COUNT_OF(changes); change++) {
        bool has_code = same_text(code_of(change), code);
        bool has_advice = same_text(change->advice, advice);
        if (change->remedy == remedy && has_code && has_advice)
            return change;
        if (change->remedy == remedy && ((code && has_code) || (advice && has_advice)))
            found = found ? found : change;
    }
    return found;
}

const char *code_of(const Change *change)
{
    return change && change->file
               ? embedded_find(embedded_advice, phrase("%s.txt", change->file).text)->data
               : NULL;
}
