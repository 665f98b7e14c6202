// Included by the programs of unchanged.py, which describes LOOP_SECONDS and CALLS_FILE.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#define CHECK(call) check((int)(call), #call)

static inline void check(int status, const char *call)
{
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", call, status);
        std::exit(1);
    }
}

static inline double now_seconds()
{
    auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now.time_since_epoch()).count();
}

// Returns the number of steps. The first is off the clock, since it may load a module.
template <typename Step> static long repeat(Step step, double share = 1)
{
    const char *seconds = std::getenv("LOOP_SECONDS");
    long steps = 1;
    step();
    double end = now_seconds() + share * (seconds ? std::atof(seconds) : 2);
    for (; now_seconds() < end; steps++)
        step();
    return steps;
}

static inline void made(const char *functions, long calls)
{
    if (const char *path = std::getenv("CALLS_FILE"))
        std::ofstream(path, std::ios::app) << functions << ' ' << calls << '\n';
}

static inline void agree(const char *what, long found, long expected)
{
    if (found != expected) {
        std::fprintf(stderr, "%s is %ld and should be %ld\n", what, found, expected);
        std::exit(1);
    }
    std::printf("%s is right\n", what);
    std::fflush(stdout);
}
