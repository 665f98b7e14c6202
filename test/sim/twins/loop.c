#include "twins/twins.h"

#include <string.h>

#define STOP UINT64_MAX
// The words after the Loop.
enum { MAILBOX = 6, TIMEOUT_NS };
enum { CONDITION = 6, COUNT, ITERATIONS };

typedef struct {
    uint64_t input, output, state;
    uint64_t work_cycles;
    uint32_t input_vectors, output_vectors, steps;
} Loop;

static Loop loop_of(const Work *work)
{
    Loop loop;
    memcpy(&loop, work->arguments, sizeof loop);
    return loop;
}

static double iteration_ns(const Work *work, uint32_t first_vector)
{
    Loop loop = loop_of(work);
    double memory_ns = traffic_ns(loop.output, 0, 16 * (uint64_t)loop.output_vectors);
    if (loop.input_vectors > first_vector)
        memory_ns += traffic_ns(0, loop.input, 16 * (uint64_t)loop.input_vectors) +
                     (on_host(loop.input) ? sim_settings()->host_read : 0);
    return memory_ns * work->scale + cycles_ns((double)loop.work_cycles * loop.steps);
}

// The first vector goes last, for a host that polls it.
static void write_output(volatile uint32_t *output, uint32_t vectors, uint32_t word)
{
    for (size_t i = 4 * (size_t)vectors; i > 0; i--)
        output[i - 1] = word;
}

static uint32_t iterate(Work *work, uint32_t state, uint32_t first_vector)
{
    Loop loop = loop_of(work);
    uint64_t read_vectors = loop.input_vectors > first_vector ? loop.input_vectors : 0;
    const volatile uint32_t *input = reach(work, loop.input, 16 * read_vectors, 16);
    uint32_t *output = reach(work, loop.output, 16 * (uint64_t)loop.output_vectors, 16);
    if (work->error)
        return state;
    for (size_t i = first_vector; i < loop.input_vectors; i++)
        state += input[4 * i];
    for (uint32_t i = 0; i < loop.steps; i++)
        state = state * 1664525U + 1013904223U;
    write_output(output, loop.output_vectors, state | 1);
    return state;
}

static uint32_t *reach_state(Work *work)
{
    return reach(work, loop_of(work).state, 4, 4);
}

static double plan_step(Work *work)
{
    return iteration_ns(work, 0);
}

static void run_step(Work *work)
{
    uint32_t *state = reach_state(work);
    if (!work->error)
        *state = iterate(work, *state, 0);
}

// `given` is the condition, the count and the iterations.
static void decide(Work *work, const uint64_t *given)
{
    uint32_t *count = reach(work, given[1], 4, 4);
    if (!work->error && !condition_set(given[0], ++*count % (uint32_t)given[2] != 0))
        work->error = ILLEGAL_ADDRESS;
}

static void run_loop_while_step(Work *work)
{
    run_step(work);
    decide(work, work->arguments + CONDITION);
}

static void run_while_step(Work *work)
{
    decide(work, work->arguments);
}

static double plan_resident(Work *work)
{
    const uint32_t *state = reach_state(work);
    if (!work->error)
        work->waiting.state = *state;
    return (double)work->arguments[TIMEOUT_NS];
}

static uint64_t newest_mail(Work *work)
{
    const volatile uint64_t *mailbox = reach(work, work->arguments[MAILBOX], 8, 8);
    return work->error ? STOP : *mailbox;
}

static void watch_resident(Work *work, uint64_t now_ns)
{
    const SimSettings *settings = sim_settings();
    uint64_t mail = work->waiting.triggered ? 0 : newest_mail(work);
    if (mail <= work->waiting.mail)
        return;
    work->waiting.triggered = true;
    work->waiting.mail = mail;
    double delay_ns = settings->host_read * work->scale;
    if (mail != STOP)
        delay_ns += iteration_ns(work, 1) + settings->host_write * work->scale;
    work->due_ns = now_ns + (uint64_t)(delay_ns + 0.5);
}

static void run_resident(Work *work)
{
    uint64_t deadline_ns = work->started_ns + work->arguments[TIMEOUT_NS];
    if (work->waiting.triggered && work->waiting.mail != STOP) {
        work->waiting.state = iterate(work, work->waiting.state + (uint32_t)work->waiting.mail, 1);
        work->waiting.triggered = false;
        work->resumed = !work->error && work->due_ns < deadline_ns;
    }
    if (work->resumed) {
        work->due_ns = deadline_ns;
        return;
    }
    uint32_t *state = reach_state(work);
    if (!work->error)
        *state = work->waiting.state;
}

const Twin loop_twins[] = {
    {"loop_step", {sizeof(Loop)}, plan_step, run_step, NULL},
    {"loop_while_step", {sizeof(Loop), 8, 8, 4}, plan_step, run_loop_while_step, NULL},
    {"while_step", {8, 8, 4}, NULL, run_while_step, NULL},
    {"loop_resident", {sizeof(Loop), 8, 8}, plan_resident, run_resident, watch_resident},
    {.name = NULL},
};
