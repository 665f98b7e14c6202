// Starts the user's program as a shell would: with cuprobe's streams, signals and process group.
#include "recorder/linux/parts.h"

#include "base/units.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127, STATUS_OF_SIGNALS = 128 };

static sigset_t awaited, inherited_mask;

static void hold_signals(void)
{
    static const int signals[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&awaited, signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
}

void release_signals(void)
{
    // A Ctrl-C that ended the program must not end its report.
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

static void become_program(char *const *program, const Strings *variables, int failure_pipe)
{
    for (size_t i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
    os_undo_start();
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    execvp(program[0], program);
    int cause = errno;
    (void)!write(failure_pipe, &cause, sizeof cause);
    _exit(STATUS_NOT_FOUND);
}

pid_t start_program(char *const *program, const Strings *variables, Ending *ending, Error *error)
{
    int ends[2] = {-1, -1};
    hold_signals();
    pid_t id = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (id == 0)
        become_program(program, variables, ends[1]);
    int cause = id < 0 ? errno : 0;
    close(ends[1]);
    if (id > 0 && read(ends[0], &cause, sizeof cause) > 0)
        waitpid(id, NULL, 0);
    close(ends[0]);
    if (!cause)
        return id;
    release_signals();
    ending->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    error_set(error, "cannot run %s: %s.", program[0], strerror(cause));
    return -1;
}

bool wait_for_program(pid_t program, uint64_t timeout_ns, Ending *ending)
{
    siginfo_t sent;
    struct timespec timeout = {(time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND)};
    int received = sigtimedwait(&awaited, &sent, &timeout);
    // What the terminal sends, and what the program sends to its group, has reached it already.
    if (received > 0 && received != SIGCHLD && sent.si_code != SI_KERNEL && sent.si_pid != program)
        kill(program, received);
    int status = 0;
    if (waitpid(program, &status, WNOHANG) != program)
        return false;
    int by_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    *ending =
        (Ending){false, by_signal ? STATUS_OF_SIGNALS + by_signal : WEXITSTATUS(status), by_signal};
    return true;
}

void pass_on_signal(const Ending *ending)
{
    sigset_t own;
    if (!ending->signal)
        return;
    // The program's core file is the one that the user wants.
    prctl(PR_SET_DUMPABLE, 0);
    fflush(NULL);
    signal(ending->signal, SIG_DFL);
    sigemptyset(&own);
    sigaddset(&own, ending->signal);
    sigprocmask(SIG_UNBLOCK, &own, NULL);
    raise(ending->signal);
}
