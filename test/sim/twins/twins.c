#include "twins/twins.h"

#include <math.h>
#include <string.h>

const Twin *twin_find(const char *name)
{
    static const Twin *const lists[] = {core_twins, loop_twins, timing_twins, transfer_twins,
                                        workload_twins};
    static const Twin empty = {.name = ""};
    for (size_t i = 0; *name && i < SIM_COUNT(lists); i++)
        for (const Twin *twin = lists[i]; twin->name; twin++)
            if (strcmp(twin->name, name) == 0)
                return twin;
    return &empty;
}

void *reach(Work *work, uint64_t address, uint64_t bytes, unsigned alignment)
{
    if (bytes > 0 && !region_find(address, bytes))
        work->error = ILLEGAL_ADDRESS;
    else if (bytes > 0 && address % alignment != 0)
        work->error = MISALIGNED_ADDRESS;
    return as_pointer(address);
}

bool on_host(uint64_t address)
{
    return address && !region_is_device(region_find(address, 1));
}

// The GPU is cold for a while after the first kernel that counts cycles.
static double present_mhz(void)
{
    static uint64_t first_ns;
    const SimSettings *settings = sim_settings();
    if (!first_ns)
        first_ns = sim_gpu()->last_work_ns;
    if (settings->idle_mhz > 0 && sim_gpu()->last_work_ns < sim_gpu()->slow_until_ns)
        return settings->idle_mhz;
    bool cold = (double)(sim_gpu()->last_work_ns - first_ns) < settings->cold_for;
    return cold && settings->cold_mhz > 0 ? settings->cold_mhz : settings->sm_mhz;
}

double cycles_ns(double cycles)
{
    return cycles * 1000 / present_mhz();
}

// The slowest leg sets the time. Gigabytes a second are bytes a nanosecond.
double traffic_ns(uint64_t to, uint64_t from, uint64_t bytes)
{
    const SimSettings *settings = sim_settings();
    bool up = on_host(from), down = on_host(to);
    double size = (double)bytes;
    double device_bytes = size * ((to && !down) + (from && !up));
    bool cached = device_bytes <= (double)settings->l2;
    double device_ns =
        device_bytes / (cached ? settings->l2_bandwidth : settings->device_bandwidth);
    double up_ns = up ? size / settings->h2d_pinned_bandwidth * sim_node_penalty(from) : 0;
    double down_ns = down ? size / settings->d2h_pinned_bandwidth * sim_node_penalty(to) : 0;
    return fmax(device_ns, fmax(up_ns, down_ns));
}
