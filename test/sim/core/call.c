// The way into and out of every exported function.
#include "core/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static SimThread *caller;
static SimGpu gpu;
static SimProfiler profiler;
static uint64_t last_return_ns;

int sim_enter(SimExport *function)
{
    SimThread *thread = sim_thread_storage(sizeof *thread);
    if (thread->depth++ > 0)
        return 0;
    sim_lock();
    caller = thread;
    sim_begin_call(thread);
    bool counts = !thread->under_runtime || function->of_profiler;
    if (counts)
        sim_trace(function);
    if (gpu.busy)
        gpu.advance(thread->now_ns, thread->now_ns);
    return counts ? sim_fault(function->name) : 0;
}

int sim_leave(int status)
{
    SimThread *thread = caller;
    if (--thread->depth > 0)
        return status;
    if (gpu.busy)
        gpu.advance(thread->now_ns, thread->now_ns);
    if (!thread->under_runtime)
        last_return_ns = sim_later(last_return_ns, thread->now_ns);
    if (thread->in_driver)
        gpu.last_call_ns = sim_later(gpu.last_call_ns, thread->now_ns);
    thread->in_driver = false;
    sim_unlock();
    sim_catch_up(thread);
    return status;
}

void sim_step_out(void)
{
    SimThread *thread = caller;
    thread->under_runtime = true;
    if (sim_time_is_virtual())
        return;
    thread->depth = 0;
    sim_unlock();
    sim_catch_up(thread);
}

int sim_step_in(int status)
{
    SimThread *thread = sim_thread_storage(sizeof *thread);
    thread->under_runtime = false;
    if (thread->depth > 0)
        return status;
    thread->depth = 1;
    sim_lock();
    caller = thread;
    thread->now_ns = sim_real_ns();
    thread->asleep = false;
    return status;
}

SimProfiler *sim_profiler(void)
{
    return &profiler;
}

void sim_unsafe(const char *use)
{
    fprintf(stderr, "Simulated CUDA: unsafe: %s\n", use);
    fflush(stderr);
    abort();
}

SimThread *sim_caller(void)
{
    return caller;
}

SimGpu *sim_gpu(void)
{
    return &gpu;
}

uint64_t sim_pause_ns(void)
{
    uint64_t active_ns = sim_later(last_return_ns, gpu.last_work_ns);
    return gpu.busy || caller->now_ns < active_ns ? 0 : caller->now_ns - active_ns;
}

void *sim_open_driver(const void *neighbour)
{
    void *library = sim_library_open(sim_is_windows() ? "nvcuda.dll" : "libcuda.so.1", neighbour);
    return library && sim_library_function(library, "simulated_library") ? library : NULL;
}

void *sim_allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count ? count : 1, bytes);
    if (!memory)
        abort();
    return memory;
}

void *sim_resize(void *memory, size_t count, size_t bytes)
{
    memory = realloc(memory, count * bytes);
    if (!memory)
        abort();
    return memory;
}

char *sim_copy_text(const char *text, size_t length)
{
    return memcpy(sim_allocate(length + 1, 1), text, length);
}

// FNV-1a.
uint64_t sim_hash(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001B3U;
    return hash;
}
