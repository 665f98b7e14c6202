// The loops that anybody would write with nvcc, without any of cuprobe's machinery. Each prints the
// id of the cuprobe figure that it should agree with, its median in ns, and for some
// what that adds to the driver's call. accuracy.py runs it, for one slice of the loops at a time.
#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "../../kernels/common.cuh"
#include "../../kernels/loop.cu"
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

static double median_of(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

// The first milliseconds of a loop are slower than the rest.
template <typename Sample> static void warm_up(Sample sample)
{
    double end_ns = host_ns() + 10e6;
    do
        sample();
    while (host_ns() < end_ns);
}

template <typename Sample>
static void print_median(const std::string &id, int rounds, Sample sample)
{
    std::vector<double> values;
    warm_up(sample);
    for (int i = 0; i < rounds; i++)
        values.push_back(sample());
    CHECK(cudaGetLastError());
    print(id, median_of(values));
}

struct Start {
    double init_ns, create_ns, load_ns;
    CUfunction empty;
    cudaStream_t stream;
};

static Start start_up(const char *cubin_path)
{
    // Read just before the load, it would leave free heap that spares the driver four page faults.
    std::ifstream file(cubin_path, std::ios::binary);
    std::string cubin(std::istreambuf_iterator<char>(file), {});
    Start start;
    CUdevice device;
    CUcontext context;
    CUmodule module;
    start.init_ns = time_of([] { CHECK(cuInit(0)); });
    start.create_ns = time_of([&] {
        CHECK(cuDeviceGet(&device, 0));
        CHECK(cuDevicePrimaryCtxRetain(&context, device));
        CHECK(cuCtxSetCurrent(context));
    });
    start.load_ns = time_of([&] { CHECK(cuModuleLoadData(&module, cubin.data())); });
    CHECK(cuModuleGetFunction(&start.empty, module, "empty"));
    CHECK(cudaStreamCreateWithFlags(&start.stream, cudaStreamNonBlocking));
    return start;
}

// The APIs take turns in each round, so that none is measured in a better moment than another.
// `time` is given a launch and a wait.
template <typename Time>
static void print_by_each_api(const std::string &probe, int rounds, const Start &start, Time time)
{
    cudaStream_t stream = start.stream;
    auto by_driver = [&] {
        CHECK(cuLaunchKernel(start.empty, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
    };
    auto by_runtime = [&] {
        CHECK(cudaLaunchKernel((const void *)nothing, 1, 1, nullptr, 0, stream));
    };
    auto by_chevron = [&] { nothing<<<1, 1, 0, stream>>>(); };
    auto wait = [&] { CHECK(cudaStreamSynchronize(stream)); };
    const char *const apis[] = {"driver", "runtime", "chevron"};
    const std::function<double()> samples[] = {
        [&] { return time(by_driver, [&] { CHECK(cuStreamSynchronize(stream)); }); },
        [&] { return time(by_runtime, wait); }, [&] { return time(by_chevron, wait); }};
    std::vector<double> values[3], added[3];
    int order[] = {0, 1, 2};
    warm_up([&] { samples[0](), samples[1](), samples[2](); });
    for (int round = 0; round < rounds; round++) {
        for (int api : order)
            values[api].push_back(samples[api]());
        for (int api : order)
            added[api].push_back(values[api].back() - values[0].back());
        std::next_permutation(order, order + 3);
    }
    CHECK(cudaGetLastError());
    for (int api = 0; api < 3; api++)
        std::printf("%s/api=%s %.3f %.3f\n", probe.c_str(), apis[api], median_of(values[api]),
                    median_of(added[api]));
}

static void launches(const Start &start)
{
    print_by_each_api("launch.issue", 96, start, [](auto launch, auto wait) {
        launch();
        double ns = time_of(launch, 64);
        wait();
        return ns;
    });
    print_by_each_api("launch.roundtrip", 600, start,
                      [](auto launch, auto wait) { return time_of([&] { launch(), wait(); }); });
    print_by_each_api("launch.sustained", 3, start, [](auto launch, auto wait) {
        return time_of([&] { time_of(launch, 1280), wait(); }) / 1280;
    });
}

static char *device_memory(size_t bytes)
{
    char *memory;
    CHECK(cudaMalloc(&memory, bytes));
    return memory;
}

// A small copy has two speeds, as docs/method.md says. This is how cuprobe gets the quicker one.
static void settle_copies(void *device, cudaStream_t stream)
{
    CHECK(cudaMemsetAsync(device, 0, 4, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void copies(const char *memory, void *host, void *device, size_t bytes, cudaStream_t stream)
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
                if (batch > 1)
                    settle_copies(device, stream), copy(), CHECK(cudaStreamSynchronize(0));
                return time_of([&] { time_of(copy, batch), CHECK(cudaStreamSynchronize(0)); }) /
                       batch;
            });
    }
}

static void copy_family(cudaStream_t stream)
{
    const size_t bytes = 32 << 20;
    char *device = device_memory(bytes);
    void *pinned;
    std::vector<char> pageable(4096, 1);
    CHECK(cudaMallocHost(&pinned, bytes));
    copies("pageable", pageable.data(), device, 4, stream);
    copies("pinned", pinned, device, 4, stream);
    copies("pinned", pinned, device, bytes, stream);
}

static void gather(char *device, cudaStream_t stream)
{
    std::vector<char> pageable(4096, 1);
    print_median("workload.gather/api=runtime/values=200/way=each", 7, [&] {
        size_t at = 0;
        settle_copies(device, stream);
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
}

static void launch_between_events()
{
    print_median("method.launch/api=chevron/clock=events", 20, [] {
        double sum = 0;
        for (int i = 0; i < 16; i++)
            sum += by_events([] { nothing<<<1, 1>>>(); });
        return sum / 16;
    });
}

static void memory_read()
{
    const size_t bytes = 2ULL << 30;
    char *device = device_memory(bytes + 16);
    int multiprocessors;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    fill_pattern<<<4096, 256>>>((u32 *)device, bytes / 4);
    print_median("memory.read/bytes=2147483648/memory=device", 7, [&] {
        return by_events([&] {
            sum_words<<<32 * multiprocessors, 512>>>((uint4 *)device, bytes / 16,
                                                     (u32 *)(device + bytes));
        });
    });
    CHECK(cudaFree(device));
}

static void allocation(const char *probe, size_t bytes)
{
    print_median(probe + ("/api=runtime/bytes=" + std::to_string(bytes)), 30,
                 [&] { return time_of([&] { CHECK(cudaFree(device_memory(bytes))); }); });
}

// One step of cuprobe's kernel, without work, that writes 16 bytes.
static Loop loop_in(char *device)
{
    return {nullptr, (uint4 *)(device + 4096), (u32 *)device, 0, 0, 1, 1};
}

static void plain_loop(char *device)
{
    Loop loop = loop_in(device);
    uint4 result;
    auto iterate = [&] {
        loop_step<<<1, 1>>>(loop);
        CHECK(cudaMemcpy(&result, loop.output, sizeof result, cudaMemcpyDeviceToHost));
    };
    print_median("loop.iteration/download=16/kernels=1/upload=0/way=runtime/work=0", 20,
                 [&] { return time_of(iterate, 64); });
}

// cuprobe runs this way through the driver API.
static void pinned_loop(char *device, cudaStream_t stream)
{
    Loop loop = loop_in(device);
    void *arguments[] = {&loop};
    CUfunction step;
    uint4 *pinned;
    CHECK(cudaGetFuncBySymbol(&step, (const void *)loop_step));
    CHECK(cudaMallocHost(&pinned, sizeof *pinned));
    auto iterate = [&] {
        CHECK(cuLaunchKernel(step, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
        CHECK(cuMemcpyDtoHAsync(pinned, (CUdeviceptr)loop.output, sizeof *pinned, stream));
        CHECK(cuStreamSynchronize(stream));
        // The host needs each result, and the kernel never writes a zero.
        CHECK(*(volatile u32 *)pinned == 0);
    };
    print_median("loop.iteration/download=16/kernels=1/upload=0/way=pinned/work=0", 20,
                 [&] { return time_of(iterate, 64); });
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
        return time_of([&] { CHECK(cudaGetDeviceProperties(&properties, 0)); }, 256);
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

static void overview_slice(const Start &start)
{
    print("context.init", start.init_ns);
    print("context.create", start.create_ns);
    print("module.load", start.load_ns);
    launches(start);
    copy_family(start.stream);
}

static void streams_slice(const Start &start)
{
    waits_and_graphs(start.stream);
    queries();
    stream_operations(device_memory(1 << 20), start.stream);
}

static void default_stream_slice(const Start &start)
{
    launch_between_events();
    allocation("alloc.block", 1 << 20);
    char *device = device_memory(8192);
    allocation("alloc.device", 16 << 20);
    gather(device, start.stream);
    plain_loop(device);
}

static void pinned_loop_slice(const Start &start)
{
    pinned_loop(device_memory(8192), start.stream);
}

static void memory_slice(const Start &start)
{
    memory_read();
    char *device = device_memory(32 << 20);
    busy_gpu(device);
    managed_memory(device, start.stream);
    two_contexts(device, start.stream);
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)(const Start &)> slices = {
        {"overview", overview_slice},
        {"streams", streams_slice},
        {"default-stream", default_stream_slice},
        {"pinned-loop", pinned_loop_slice},
        {"memory", memory_slice}};
    if (argc != 3 || !slices.count(argv[2]))
        return std::fprintf(stderr, "usage: plain CUBIN SLICE\n"), 2;
    slices.at(argv[2])(start_up(argv[1]));
}
