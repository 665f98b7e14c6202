// Threads reach the same virtual moment at different real ones, so the lock cannot simply be held.
// Instead each span of time has a budget of lock time, and a launch waits for a span with some
// left.
#include "driver/driver.h"

#include <string.h>

enum { SPAN_NS = 16384, SPANS = 16384 };

static struct {
    uint64_t number, taken_ns;
} spans[SPANS];

static uint64_t *taken_ns(uint64_t number)
{
    if (spans[number % SPANS].number != number) {
        spans[number % SPANS].number = number;
        spans[number % SPANS].taken_ns = 0;
    }
    return &spans[number % SPANS].taken_ns;
}

static uint64_t locked_from_ns, locked_until_ns;

static bool is_listed(const char *list, const char *name)
{
    const char *at = *list ? strstr(list, name) : NULL;
    return at && (at[strlen(name)] == '+' || !at[strlen(name)]);
}

void wait_if_planted(const char *function)
{
    bool locks = is_listed(sim_settings()->locking_calls, function);
    uint64_t start_ns = sim_caller()->now_ns;
    if (!(locks || is_listed(sim_settings()->waiting_calls, function)) ||
        !gpu_has_work_of(current_context()))
        return;
    context_wait(current_context());
    locked_from_ns = start_ns;
    locked_until_ns = locks ? sim_caller()->now_ns : 0;
}

void spend_contended(double cost_ns)
{
    if (sim_caller()->now_ns >= locked_from_ns)
        sim_wait_until(locked_until_ns, false);
    double serial_ns = sim_settings()->launch_serial;
    uint64_t number = sim_caller()->now_ns / SPAN_NS;
    while (*taken_ns(number) >= SPAN_NS)
        number++;
    sim_wait_until(number * SPAN_NS, false);
    uint64_t owed_ns = sim_scaled(serial_ns < cost_ns ? serial_ns : cost_ns);
    for (; owed_ns > 0; number++) {
        uint64_t *taken = taken_ns(number);
        uint64_t share_ns = owed_ns < SPAN_NS - *taken ? owed_ns : SPAN_NS - *taken;
        *taken += share_ns;
        owed_ns -= share_ns;
    }
    sim_spend(cost_ns);
}
