// A step is 37 launches of a tiny kernel and a wait. overhead.py runs this, and describes what it
// reads and writes. With -DWITH_CUPTI it records itself as a profiler would.
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#define CHECK(call) check((int)(call), #call)

static const int WARM_UP_STEPS = 300, LEAD_IN_STEPS = 5;

static void check(int status, const char *call)
{
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", call, status);
        std::exit(1);
    }
}

#ifdef WITH_CUPTI
#include <cupti.h>

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *bytes = 4 << 20;
    *buffer = (uint8_t *)std::malloc(*bytes);
    *most_records = 0;
}

// Dropping the records unread makes this the least that such a profiler can cost.
static void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t)
{
    std::free(buffer);
}

static void start_profiler()
{
    CHECK(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    for (auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                      CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER})
        CHECK(cuptiActivityEnable(kind));
}
#else
static void start_profiler()
{
}
#endif

__global__ void tiny(unsigned *counter)
{
    ++*counter;
}

static long now_ns()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static void step(unsigned *counter, cudaStream_t stream)
{
    for (int i = 0; i < 37; i++)
        tiny<<<1, 1, 0, stream>>>(counter);
    CHECK(cudaStreamSynchronize(stream));
}

static void pin_this_thread(int core)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores));
}

// Some sandboxes have no VmHWM.
static long peak_kb()
{
    std::ifstream status("/proc/self/status");
    long peak = 0, kb;
    for (std::string word; status >> word;)
        if ((word == "VmHWM:" || word == "VmRSS:") && status >> kb)
            peak = std::max(peak, kb);
    return peak;
}

static void print_figures(std::vector<long> &times, long slices_ns)
{
    std::sort(times.begin(), times.end());
    std::printf("{\"steps\": %zu, \"total_ns\": %ld, \"median_ns\": %ld, \"slices_ns\": %ld, "
                "\"peak_kb\": %ld}\n",
                times.size(), std::accumulate(times.begin(), times.end(), 0L),
                times.at(times.size() / 2), slices_ns, peak_kb());
}

int main()
{
    int core, steps;
    std::cout << "loaded" << std::endl;
    if (!(std::cin >> core))
        return 2;

    unsigned *counter;
    cudaStream_t stream;
    start_profiler();
    CHECK(cudaMalloc(&counter, sizeof *counter));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0; i < WARM_UP_STEPS; i++)
        step(counter, stream);
    // Only now, since threads inherit it from the one that starts them.
    pin_this_thread(core);
    std::cout << "ready" << std::endl;

    std::vector<long> times;
    long slices_ns = 0;
    while (std::cin >> steps) {
        long start = now_ns(), last = start;
        for (int i = -LEAD_IN_STEPS; i < steps; i++) {
            step(counter, stream);
            long now = now_ns();
            if (i >= 0)
                times.push_back(now - last);
            last = now;
        }
        slices_ns += last - start;
        std::cout << "done" << std::endl;
    }
    CHECK(cudaGetLastError());
    print_figures(times, slices_ns);
}
