// The loops that anybody would write with nvcc, without any of cuprobe's machinery. Each prints the
// id of the cuprobe figure that it should agree with, and its median in ns. accuracy.py runs it.
#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "../../kernels/common.cuh"
#include "../../kernels/transfer.cu"

#define CHECK(call) check((int)(call), #call)

__global__ void nothing()
{
}

__global__ void run_for(u64 ns)
{
    for (u64 start = now_ns(); now_ns() - start < ns;) {
    }
}

__global__ void step(u32 *state, uint4 *out)
{
    u32 x = *state = *state * 1664525U + 1013904223U;
    *out = make_uint4(x, x, x, x);
}

static inline void check(int status, const char *call)
{
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", call, status);
        std::exit(1);
    }
}

static double host_ns()
{
    static const auto start = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
        .count();
}

template <typename Work> static double time_of(Work work, int times = 1)
{
    double start = host_ns();
    for (int i = 0; i < times; i++)
        work();
    return (host_ns() - start) / times;
}

static void print(const std::string &id, double ns)
{
    std::printf("%s %.3f\n", id.c_str(), ns);
}

template <typename Sample>
static void print_median(const std::string &id, int rounds, Sample sample)
{
    std::vector<double> values;
    sample();
    for (int i = 0; i < rounds; i++)
        values.push_back(sample());
    std::sort(values.begin(), values.end());
    CHECK(cudaGetLastError());
    print(id, values[values.size() / 2]);
}

static void start_up(const char *cubin_path)
{
    // Read just before the load, it would leave free heap that spares the driver four page faults.
    std::ifstream file(cubin_path, std::ios::binary);
    std::string cubin(std::istreambuf_iterator<char>(file), {});
    CUdevice device;
    CUcontext context;
    print("context.init", time_of([] { CHECK(cuInit(0)); }));
    print("context.create", time_of([&] {
              CHECK(cuDeviceGet(&device, 0));
              CHECK(cuDevicePrimaryCtxRetain(&context, device));
              CHECK(cuCtxSetCurrent(context));
          }));
    CUmodule module;
    print("module.load", time_of([&] { CHECK(cuModuleLoadData(&module, cubin.data())); }));
}

template <typename Launch, typename Wait>
static void launches(const std::string &api, Launch launch, Wait wait)
{
    print_median("launch.issue/api=" + api, 60, [&] {
        launch();
        double ns = time_of(launch, 64);
        wait();
        return ns;
    });
    print_median("launch.roundtrip/api=" + api, 600,
                 [&] { return time_of([&] { launch(), wait(); }); });
    print_median("launch.sustained/api=" + api, 3,
                 [&] { return time_of([&] { time_of(launch, 1280), wait(); }) / 1280; });
}

static void launch_family(cudaStream_t stream)
{
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, (const void *)nothing));
    auto wait = [&] { CHECK(cudaStreamSynchronize(stream)); };
    launches(
        "driver",
        [&] { CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr)); },
        [&] { CHECK(cuStreamSynchronize(stream)); });
    launches(
        "runtime",
        [&] { CHECK(cudaLaunchKernel((const void *)nothing, 1, 1, nullptr, 0, stream)); }, wait);
    launches(
        "chevron", [&] { nothing<<<1, 1, 0, stream>>>(); }, wait);
}

static void copies(const char *memory, void *host, void *device, size_t bytes)
{
    int batch = bytes > 4 ? 1 : 32;
    for (bool up : {true, false}) {
        auto copy = [&] {
            CHECK(up ? cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice)
                     : cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
        };
        print_median(
            std::string(up ? "copy.h2d" : "copy.d2h") +
                "/api=runtime/bytes=" + std::to_string(bytes) + "/memory=" + memory,
            bytes > 4 ? 7 : 40, [&] {
                return time_of([&] { time_of(copy, batch), CHECK(cudaStreamSynchronize(0)); }) /
                       batch;
            });
    }
}

static void copy_family(char *device)
{
    const size_t bytes = 32 << 20;
    void *pinned;
    std::vector<char> pageable(4096, 1);
    CHECK(cudaMallocHost(&pinned, bytes));
    copies("pageable", pageable.data(), device, 4);
    copies("pinned", pinned, device, 4);
    copies("pinned", pinned, device, bytes);
    print_median("workload.gather/api=runtime/values=200/way=each", 7, [&] {
        size_t at = 0;
        return time_of(
            [&] {
                CHECK(cudaMemcpy(&pageable[at], device + at, 4, cudaMemcpyDeviceToHost)), at += 4;
            },
            200);
    });
}

template <typename Work> static double by_events(Work work)
{
    static cudaEvent_t start, stop;
    if (!start)
        CHECK(cudaEventCreate(&start)), CHECK(cudaEventCreate(&stop));
    float ms;
    CHECK(cudaEventRecord(start, 0));
    work();
    CHECK(cudaEventRecord(stop, 0));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&ms, start, stop));
    return ms * 1e6;
}

static void waits_and_graphs(cudaStream_t stream)
{
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    print_median("wait.call/api=runtime/on=event", 30, [&] {
        return time_of(
            [&] {
                CHECK(cudaLaunchKernel((const void *)nothing, 1, 1, nullptr, 0, stream));
                CHECK(cudaEventRecord(event, stream));
                CHECK(cudaEventSynchronize(event));
            },
            16);
    });
    print_median("submit.flush/pending=0", 300,
                 [&] { return time_of([&] { CHECK(cuStreamQuery(stream)); }); });
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < 64; i++)
        nothing<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    print_median("graph.launch/api=runtime/nodes=64", 40, [&] {
        return time_of([&] {
            CHECK(cudaGraphLaunch(executable, stream)), CHECK(cudaStreamSynchronize(stream));
        });
    });
    print_median("method.launch/api=chevron/clock=events", 20, [] {
        double sum = 0;
        for (int i = 0; i < 16; i++)
            sum += by_events([] { nothing<<<1, 1>>>(); });
        return sum / 16;
    });
}

static void memory_and_loop(char *device, size_t bytes, cudaStream_t stream)
{
    int multiprocessors;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    fill_pattern<<<4096, 256>>>((u32 *)device, bytes / 4);
    print_median("memory.read/bytes=2147483648/memory=device", 7, [&] {
        return by_events([&] {
            sum_words<<<32 * multiprocessors, 512>>>((uint4 *)device, bytes / 16,
                                                     (u32 *)(device + bytes));
        });
    });
    print_median("alloc.device/api=runtime/bytes=16777216", 30, [] {
        void *memory;
        return time_of([&] { CHECK(cudaMalloc(&memory, 16 << 20)), CHECK(cudaFree(memory)); });
    });
    uint4 result;
    print_median("loop.iteration/download=16/kernels=1/upload=0/way=runtime/work=0", 20, [&] {
        return time_of(
            [&] {
                step<<<1, 1>>>((u32 *)device, (uint4 *)(device + 4096));
                CHECK(cudaMemcpy(&result, device + 4096, sizeof result, cudaMemcpyDeviceToHost));
            },
            64);
    });
    uint4 *pinned;
    CHECK(cudaMallocHost(&pinned, sizeof *pinned));
    print_median("loop.iteration/download=16/kernels=1/upload=0/way=pinned/work=0", 20, [&] {
        return time_of(
            [&] {
                step<<<1, 1, 0, stream>>>((u32 *)device, (uint4 *)(device + 4096));
                CHECK(cudaMemcpyAsync(pinned, device + 4096, sizeof result, cudaMemcpyDeviceToHost,
                                      stream));
                CHECK(cudaStreamSynchronize(stream));
                result = *pinned;
            },
            64);
    });
}

static void queries()
{
    int value;
    size_t available, total;
    cudaDeviceProp properties;
    print_median("query.attribute/api=runtime/of=clock_rate", 15, [&] {
        // As in a program, the query before has not only just ended.
        for (double end_ns = host_ns() + 20e3; host_ns() < end_ns;) {
        }
        return time_of([&] { CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrClockRate, 0)); });
    });
    print_median("query.memory/api=runtime", 15,
                 [&] { return time_of([&] { CHECK(cudaMemGetInfo(&available, &total)); }); });
    print_median("query.properties/api=runtime", 15, [&] {
        return time_of([&] { CHECK(cudaGetDeviceProperties(&properties, 0)); }, 8);
    });
}

static void stream_operations(char *device, cudaStream_t stream)
{
    auto wait = [&] { CHECK(cudaStreamSynchronize(stream)); };
    cudaHostFn_t do_nothing = [](void *) {};
    print_median("stream.host_function/api=runtime", 15, [&] {
        return time_of(
            [&] {
                CHECK(cudaLaunchKernel((const void *)nothing, 1, 1, nullptr, 0, stream));
                CHECK(cudaLaunchHostFunc(stream, do_nothing, nullptr)), wait();
            },
            8);
    });
    print_median("stream.memset/api=runtime/bytes=1048576", 30, [&] {
        return time_of([&] { CHECK(cudaMemsetAsync(device, 1, 1 << 20, stream)), wait(); }, 8);
    });
}

// The kernel is as long as cuprobe makes it.
static void busy_gpu(char *device)
{
    const size_t bytes = 4 << 20;
    void *pinned;
    cudaStream_t busy;
    CHECK(cudaMallocHost(&pinned, bytes));
    CHECK(cudaStreamCreate(&busy));
    auto copy = [&] { CHECK(cudaMemcpy(pinned, device, bytes, cudaMemcpyDeviceToHost)); };
    print_median("busy.call/api=runtime/call=default_stream", 3, [&] {
        std::memset(pinned, 0, bytes);
        double idle_ns = time_of(copy);
        std::memset(pinned, 0, bytes);
        run_for<<<1, 1, 0, busy>>>(2e6 + 4 * idle_ns);
        return time_of(copy);
    });
}

static void managed_memory(char *device, cudaStream_t stream)
{
    const size_t words = 1 << 19;
    for (bool prefetches : {false, true}) {
        std::string way = prefetches ? "prefetch" : "fault";
        print_median("managed.gpu/api=runtime/bytes=2097152/way=" + way, 5, [&] {
            u32 *shared;
            CHECK(cudaMallocManaged(&shared, 4 * words));
            for (u32 i = 0; i < words; i++)
                shared[i] = i * 2654435762U + 0x01020305U;
            double ns = time_of([&] {
                if (prefetches)
                    CHECK(cudaMemPrefetchAsync(shared, 4 * words, {cudaMemLocationTypeDevice, 0}, 0,
                                               stream));
                check_pattern<<<words / 256 + 1, 256, 0, stream>>>(shared, 4 * words,
                                                                   (u32 *)device);
                CHECK(cudaStreamSynchronize(stream));
            });
            CHECK(cudaFree(shared));
            return ns;
        });
    }
}

static void two_contexts(char *device, cudaStream_t stream)
{
    const size_t bytes = 32 << 20;
    CUcontext own, second;
    CUdeviceptr there;
    CHECK(cuCtxGetCurrent(&own));
    CHECK(cuCtxCreate(&second, nullptr, 0, 0));
    CHECK(cuMemAlloc(&there, bytes));
    CHECK(cuCtxSetCurrent(own));
    auto copy = [&] {
        CHECK(cuMemcpyPeerAsync(there, second, (CUdeviceptr)device, own, bytes, stream));
    };
    print_median("peer.copy/api=driver/bytes=33554432", 5, [&] {
        return time_of([&] { time_of(copy, 4), CHECK(cuStreamSynchronize(stream)); }) / 4;
    });
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return std::fprintf(stderr, "usage: plain CUBIN\n"), 2;
    const size_t bytes = 2ULL << 30;
    cudaStream_t stream;
    char *device;
    start_up(argv[1]);
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    launch_family(stream);
    waits_and_graphs(stream);
    print_median("alloc.block/api=runtime/bytes=1048576", 30, [&] {
        return time_of([&] { CHECK(cudaMalloc(&device, 1 << 20)), CHECK(cudaFree(device)); });
    });
    CHECK(cudaMalloc(&device, bytes + 16));
    copy_family(device);
    memory_and_loop(device, bytes, stream);
    queries();
    stream_operations(device, stream);
    busy_gpu(device);
    managed_memory(device, stream);
    two_contexts(device, stream);
}
