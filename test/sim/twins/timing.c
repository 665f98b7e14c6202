#include "twins/twins.h"

static double plan_spin(Work *work)
{
    return cycles_ns((double)work->arguments[0]);
}

static double plan_clock_rate(Work *work)
{
    return (double)work->arguments[1];
}

static void run_clock_rate(Work *work)
{
    uint64_t *cycles_and_ns = reach(work, work->arguments[0], 16, 8);
    if (work->error)
        return;
    cycles_and_ns[0] = (uint64_t)((double)work->arguments[1] / cycles_ns(1) + 0.5);
    cycles_and_ns[1] = work->arguments[1];
}

enum { OPEN, EXPIRED, TIMEOUT_NS };

static double plan_block(Work *work)
{
    return (double)work->arguments[TIMEOUT_NS];
}

static void watch_block(Work *work, uint64_t now_ns)
{
    if (work->waiting.triggered)
        return;
    const volatile uint32_t *open = reach(work, work->arguments[OPEN], 4, 4);
    if (!work->error && !*open)
        return;
    work->waiting.triggered = true;
    work->due_ns = now_ns + (uint64_t)sim_settings()->host_read;
}

static void run_block(Work *work)
{
    if (work->waiting.triggered)
        return;
    volatile uint32_t *expired = reach(work, work->arguments[EXPIRED], 4, 4);
    if (!work->error)
        *expired = 1;
}

static void run_dependent_step(Work *work)
{
    uint32_t *count = reach(work, work->arguments[0], 4, 4);
    if (!work->error)
        ++*count;
}

const Twin timing_twins[] = {
    {"spin", {8}, plan_spin, NULL, NULL},
    {"clock_rate", {8, 8}, plan_clock_rate, run_clock_rate, NULL},
    {"block_stream", {8, 8, 8}, plan_block, run_block, watch_block},
    {"dependent_step", {8}, NULL, run_dependent_step, NULL},
    {"arguments_16", {16}, NULL, NULL, NULL},
    {"arguments_256", {256}, NULL, NULL, NULL},
    {"arguments_1024", {1024}, NULL, NULL, NULL},
    {"arguments_4096", {4096}, NULL, NULL, NULL},
    {.name = NULL},
};
