// Starts the user's program as a shell would: with cuprobe's streams, signals and process group.
#include "trace/record/linux/parts.h"

#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127, STATUS_OF_SIGNALS = 128 };

static void become_program(char *const *program, const Strings *variables, int to_parent)
{
    // let_program_start sends this byte.
    (void)!read(to_parent, &(char){0}, 1);
    for (size_t i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
    os_undo_start();
    restore_signal_mask();
    execvp(program[0], program);
    int cause = errno;
    (void)!write(to_parent, &cause, sizeof cause);
    _exit(STATUS_NOT_FOUND);
}

// Gives the errno of the child's exec, or 0.
//
// A signal to the job would be lost if it found the witness and no child, and would come twice if
// it found the program and no witness. So the witness starts between the child's fork and its exec.
static int let_program_start(char *const *program, pid_t child, int to_child)
{
    int cause = 0;
    start_witness(program);
    send(to_child, &(char){0}, 1, MSG_NOSIGNAL);
    if (read(to_child, &cause, sizeof cause) > 0)
        waitpid(child, NULL, 0);
    return cause;
}

pid_t start_program(char *const *program, const Strings *variables, Ending *ending, Error *error)
{
    int ends[2] = {-1, -1};
    hold_signals();
    pid_t id = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (id == 0) {
        close(ends[0]);
        become_program(program, variables, ends[1]);
    }
    int cause = id < 0 ? errno : 0;
    close(ends[1]);
    if (id > 0)
        cause = let_program_start(program, id, ends[0]);
    close(ends[0]);
    if (!cause)
        return id;
    release_signals();
    ending->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    error_set(error, "cannot run %s: %s.", program[0], strerror(cause));
    return -1;
}

void wait_for_end(Program *program)
{
    while (program->ending.is_running)
        wait_for_program(program->pid, 60 * SECOND, &program->ending);
}

bool wait_for_program(pid_t program, uint64_t timeout_ns, Ending *ending)
{
    pass_on_signals(program, timeout_ns);
    int status = 0;
    if (waitpid(program, &status, WNOHANG) != program)
        return false;
    int by_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    *ending =
        (Ending){false, by_signal ? STATUS_OF_SIGNALS + by_signal : WEXITSTATUS(status), by_signal};
    return true;
}
