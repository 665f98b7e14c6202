#include "os/os.h"

#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

// NTP slews this clock by at most 0.05%. The raw one costs a system call before Linux 5.3.
uint64_t os_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t os_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void os_idle_ns(uint64_t duration_ns)
{
    struct timespec pause = {(time_t)(duration_ns / 1000000000U),
                             (long)(duration_ns % 1000000000U)};
    nanosleep(&pause, NULL);
}
