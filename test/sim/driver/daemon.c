#include "driver/gpu.h"

// It spins only this long after an alert, since it shares few CPUs with the host it serves.
#define ALERT_NS 2000000U
#define NAP_NS 200000U

static uint64_t alert_until_ns;

static void run(void)
{
    for (;;) {
        sim_lock();
        uint64_t now_ns = sim_real_ns();
        sim_gpu()->advance(now_ns, now_ns);
        bool alert = now_ns < alert_until_ns;
        SimFunction serve = sim_profiler()->serve;
        sim_unlock();
        if (serve)
            serve();
        if (alert)
            sim_yield();
        else
            sim_real_sleep(NAP_NS);
    }
}

void daemon_start(void)
{
    sim_start_daemon(run);
}

void daemon_alert(uint64_t now_ns)
{
    alert_until_ns = now_ns + ALERT_NS;
}
