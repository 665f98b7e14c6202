// Passes the signals that cuprobe gets on to the program, unless they have reached it already.
//
// A receiver cannot tell whether a signal was sent to it alone, or to its whole process group or
// job. So a second process in the group, the witness, is asked whether it got the signal too.
#include "trace/record/linux/parts.h"

#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// systemd and Slurm signal the processes of a job one after another.
#define WITNESS_WAITS_NS (50 * MILLISECOND)
enum { LONGEST_ANSWER_MS = 2000 };

static sigset_t awaited, inherited_mask;
static pid_t witness;
static int to_witness = -1;

// The shell must see cuprobe stop and go on with its job.
void hold_signals(void)
{
    static const int of_job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigfillset(&awaited);
    for (size_t i = 0; i < COUNT_OF(of_job_control); i++)
        sigdelset(&awaited, of_job_control[i]);
    sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
}

void restore_signal_mask(void)
{
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

static bool take_signal(int number, uint64_t timeout_ns)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    return sigtimedwait(&wanted, NULL, &(struct timespec){0, (long)timeout_ns}) == number;
}

// `pkill -f` must match the witness just when it matches the program, so only the program's words
// stay in its command line.
static void rename_witness(char *const *program)
{
    static const char title[] = "[signals of]";
    char *line = program_invocation_name;
    size_t own_bytes = (uintptr_t)program[0] - (uintptr_t)line;
    prctl(PR_SET_NAME, "signal-witness");
    if (own_bytes >= sizeof title && own_bytes < MIB) {
        memset(line, ' ', own_bytes - 1);
        memcpy(line, title, sizeof title - 1);
    }
}

_Noreturn static void be_witness(int channel, char *const *program)
{
    rename_witness(program);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        close(stream);
    send(channel, &(bool){true}, sizeof(bool), MSG_NOSIGNAL);
    for (int number = 0; read(channel, &number, sizeof number) == sizeof number;) {
        bool has_it = take_signal(number, WITNESS_WAITS_NS);
        send(channel, &has_it, sizeof has_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void end_witness(void)
{
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    if (to_witness >= 0)
        close(to_witness);
    witness = 0;
    to_witness = -1;
}

// A witness that does not answer is ended, and every later signal is passed on.
static bool await_answer(void)
{
    bool answer = false;
    if (poll(&(struct pollfd){to_witness, POLLIN, 0}, 1, LONGEST_ANSWER_MS) != 1 ||
        read(to_witness, &answer, sizeof answer) != sizeof answer)
        end_witness();
    return answer;
}

void start_witness(char *const *program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    witness = fork();
    if (witness == 0) {
        close(ends[0]);
        be_witness(ends[1], program);
    }
    close(ends[1]);
    to_witness = ends[0];
    // Until the witness has its own name, `pkill cuprobe` would pass for a signal to the whole job.
    await_answer();
}

bool is_witness(pid_t pid)
{
    return witness > 0 && pid == witness;
}

static bool witness_has(int number)
{
    if (send(to_witness, &number, sizeof number, MSG_NOSIGNAL) == sizeof number)
        return await_answer();
    end_witness();
    return false;
}

static bool has_reached_program(pid_t program, const siginfo_t *sent)
{
    if (!witness_has(sent->si_signo))
        return false;
    // Two ordinary signals that are pending count as one, so the witness may have got fewer.
    while (sent->si_signo < SIGRTMIN && take_signal(sent->si_signo, 0))
        witness_has(sent->si_signo);
    return getpgid(program) == getpgrp();
}

static bool is_for_program(pid_t program, const siginfo_t *sent)
{
    bool has_sender = sent->si_code <= 0;
    if (sent->si_signo == SIGCHLD || (has_sender && sent->si_pid == getpid()))
        return false;
    // The kernel's SIGXCPU is about cuprobe's own time.
    if (sent->si_signo == SIGXCPU && !has_sender)
        return false;
    return !has_reached_program(program, sent) && !(has_sender && sent->si_pid == program);
}

void pass_on_signals(pid_t program, uint64_t timeout_ns)
{
    siginfo_t sent;
    struct timespec timeout = {(time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND)};
    if (sigtimedwait(&awaited, &sent, &timeout) <= 0 || !is_for_program(program, &sent))
        return;
    if (sent.si_code == SI_QUEUE)
        sigqueue(program, sent.si_signo, sent.si_value);
    else
        kill(program, sent.si_signo);
}

void release_signals(void)
{
    end_witness();
    // A Ctrl-C that ended the program must not end its report.
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    restore_signal_mask();
}

void end_as_program_did(const Ending *ending)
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
