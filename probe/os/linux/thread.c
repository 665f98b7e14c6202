#include "os/os.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

struct OsThread {
    pthread_t handle;
    void (*body)(void *);
    void *argument;
};

struct OsSignal {
    sem_t semaphore;
};

static void *run_body(void *started)
{
    const OsThread *thread = started;
    thread->body(thread->argument);
    return NULL;
}

OsThread *os_thread_start(void (*body)(void *), void *argument)
{
    OsThread *thread = allocate(1, sizeof *thread);
    thread->body = body;
    thread->argument = argument;
    if (pthread_create(&thread->handle, NULL, run_body, thread) == 0)
        return thread;
    free(thread);
    return NULL;
}

void os_thread_join(OsThread *thread)
{
    pthread_join(thread->handle, NULL);
    free(thread);
}

OsSignal *os_signal_create(void)
{
    OsSignal *signal = allocate(1, sizeof *signal);
    sem_init(&signal->semaphore, 0, 0);
    return signal;
}

void os_signal_post(OsSignal *signal)
{
    sem_post(&signal->semaphore);
}

void os_signal_wait(OsSignal *signal)
{
    while (sem_wait(&signal->semaphore) != 0 && errno == EINTR)
        continue;
}

void os_signal_destroy(OsSignal *signal)
{
    sem_destroy(&signal->semaphore);
    free(signal);
}

long os_atomic_add(volatile long *value, long addend)
{
    return __atomic_fetch_add(value, addend, __ATOMIC_SEQ_CST);
}

void os_memory_fence(void)
{
#ifdef __aarch64__
    // The compiler's barrier orders among CPUs only.
    __asm__ volatile("dmb sy" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}
