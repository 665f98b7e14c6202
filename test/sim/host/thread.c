// Carries virtual time from thread to thread wherever they meet, so that no effect precedes its
// cause. The build compiles os/*/thread.c with these functions renamed to real_*.
#include "core/core.h"
#include "os/os.h"

#include <stdlib.h>

OsThread *real_os_thread_start(void (*body)(void *), void *argument);
void real_os_thread_join(OsThread *thread);
void real_os_signal_post(OsSignal *signal);
void real_os_signal_wait(OsSignal *signal);
long real_os_atomic_add(volatile long *value, long addend);

typedef struct {
    OsThread *real;
    void (*body)(void *);
    void *argument;
} Thread;

static volatile long running, awaited;

static void run_body(void *started)
{
    const Thread *thread = started;
    sim_acquire(thread);
    thread->body(thread->argument);
    sim_release(thread);
}

OsThread *os_thread_start(void (*body)(void *), void *argument)
{
    Thread *thread = sim_allocate(1, sizeof *thread);
    thread->body = body;
    thread->argument = argument;
    sim_release(thread);
    real_os_atomic_add(&running, 1);
    thread->real = real_os_thread_start(run_body, thread);
    if (thread->real)
        return (OsThread *)thread;
    real_os_atomic_add(&running, -1);
    free(thread);
    return NULL;
}

void os_thread_join(OsThread *thread)
{
    real_os_atomic_add(&awaited, 1);
    real_os_thread_join(((Thread *)thread)->real);
    real_os_atomic_add(&running, -1);
    real_os_atomic_add(&awaited, -1);
    sim_acquire(thread);
    free(thread);
}

// A started thread that sleeps goes on only once it is waited for. So it finds, in real order too,
// what its starter did in the meantime.
void os_idle_ns(uint64_t duration_ns)
{
    while (running > 0 && awaited == 0)
        sim_yield();
    sim_idle_ns(duration_ns);
}

void os_signal_post(OsSignal *signal)
{
    sim_release(signal);
    real_os_signal_post(signal);
}

void os_signal_wait(OsSignal *signal)
{
    real_os_signal_wait(signal);
    sim_acquire(signal);
}

long os_atomic_add(volatile long *value, long addend)
{
    if (addend != 0)
        sim_release(value);
    long before = real_os_atomic_add(value, addend);
    sim_acquire(value);
    return before;
}
