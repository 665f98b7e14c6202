// Programs that do not simply return.
#include "scenarios.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static void work_and_say(long steps, const char *line)
{
    start_gpu();
    run_steps(main_stream, steps);
    puts(line);
    fflush(stdout);
}

void play_abort(long count, long second)
{
    (void)second;
    work_and_say(count, "aborting");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    abort();
}

void play_exit(long count, long second)
{
    (void)second;
    work_and_say(count, "exiting");
    _exit(7);
}

void play_kill(long count, long second)
{
    (void)second;
    work_and_say(count, "killing");
    raise(SIGKILL);
}

void play_pause(long count, long second)
{
    (void)second;
    work_and_say(count, "pausing");
    for (;;)
        pause();
}

static bool input_is_open(int patience_ms)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char ignored[256];
    return poll(&input, 1, patience_ms) <= 0 || read(STDIN_FILENO, ignored, sizeof ignored) > 0;
}

void play_server(long count, long second)
{
    work_and_say(count, "serving");
    while (input_is_open((int)second))
        run_steps(main_stream, count);
}
