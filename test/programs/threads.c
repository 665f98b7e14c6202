// Several threads, or two processes.
#include "scenarios.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 256 };

static void *work(void *steps)
{
    CHECK(CU(cuCtxSetCurrent)(context));
    CUstream stream = make_stream();
    run_steps(stream, *(const long *)steps);
    CHECK(CU(cuStreamDestroy_v2)(stream));
    return NULL;
}

static void run_threads(long count, long steps)
{
    pthread_t threads[MOST_THREADS];
    if (count > MOST_THREADS)
        usage("at most 256 threads");
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &steps));
    for (long i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL));
}

void play_threads(long count, long second)
{
    start_gpu();
    run_threads(second, count);
}

void play_short_threads(long count, long second)
{
    (void)second;
    start_gpu();
    for (long i = 0; i < count; i++)
        run_threads(1, 1);
}

void play_fork(long count, long second)
{
    (void)second;
    pid_t child = fork();
    check(child < 0, "fork");
    start_gpu();
    run_steps(main_stream, count);
    // As Python's forked workers end.
    if (child == 0)
        _exit(0);
    int status;
    check(waitpid(child, &status, 0) != child, "waitpid");
    check(status, "the child");
}
