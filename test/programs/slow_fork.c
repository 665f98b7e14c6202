// Preloaded, it delays every fork, as a busy machine delays one now and then.
#include <pthread.h>
#include <time.h>

static void pause_before_fork(void)
{
    nanosleep(&(struct timespec){0, 300000000}, NULL);
}

__attribute__((constructor)) static void delay_forks(void)
{
    pthread_atfork(pause_before_fork, NULL, NULL);
}
