// cuprobe-sim's replacement for os/*/clock.c.
#include "core/core.h"
#include "os/os.h"

// The core looks for this export to learn that time is virtual, even before the clock is read.
SIM_EXPORT void simulated_clock(void);
void simulated_clock(void)
{
}

uint64_t os_now_ns(void)
{
    return sim_now_ns();
}

uint64_t os_cpu_ns(void)
{
    return sim_cpu_ns();
}

const char os_yardstick_version[] = "simulated";

uint64_t os_yardstick_ns(void)
{
    return sim_yardstick_ns();
}
