#include "os/os.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct OsScratch {
    char *path;
    pid_t janitor;
    int lifeline;
};

struct OsLock {
    int file;
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

// Nothing runs in a process that gets SIGKILL, so a second one waits for the lifeline to close.
// Workers inherit the lifeline, so it closes only when the last of them is gone too.
static void start_janitor(OsScratch *scratch)
{
    int ends[2];
    if (pipe(ends) != 0)
        return;
    scratch->janitor = fork();
    if (scratch->janitor == 0) {
        setsid();
        signal(SIGTERM, SIG_IGN);
        close(ends[1]);
        for (int stream = 0; stream <= 2; stream++)
            if (stream != ends[0])
                close(stream);
        char byte;
        while (read(ends[0], &byte, 1) < 0 && errno == EINTR)
            continue;
        remove_tree(scratch->path);
        _exit(0);
    }
    close(ends[0]);
    scratch->lifeline = ends[1];
}

OsScratch *os_scratch_create(Error *error)
{
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", "."};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || !*parents[i])
            continue;
        char *path = format_string("%s/cuprobe-XXXXXX", parents[i]);
        if (mkdtemp(path)) {
            OsScratch *scratch = allocate(1, sizeof *scratch);
            *scratch = (OsScratch){.path = path, .lifeline = -1};
            start_janitor(scratch);
            return scratch;
        }
        error_set(error, "cannot make a temporary folder: %s. Set TMPDIR to a writable one.",
                  strerror(errno));
        free(path);
    }
    return NULL;
}

const char *os_scratch_path(const OsScratch *scratch)
{
    return scratch->path;
}

void os_scratch_remove(OsScratch *scratch)
{
    remove_tree(scratch->path);
    if (scratch->janitor > 0) {
        kill(scratch->janitor, SIGKILL);
        waitpid(scratch->janitor, NULL, 0);
    }
    if (scratch->lifeline >= 0)
        close(scratch->lifeline);
    free(scratch->path);
    free(scratch);
}

// The empty file stays: removing it would let two processes lock two files of one name.
// It is readable by all, as users share a GPU, and flock needs no more.
OsLock *os_lock_try(const char *name, bool *busy)
{
    const char *folder = getenv("CUPROBE_LOCK_DIR");
    char *path = format_string("%s/cuprobe-%s.lock", folder && *folder ? folder : "/tmp", name);
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    // Linux refuses O_CREAT on another user's file in /tmp.
    int file = open(path, flags);
    if (file < 0) {
        mode_t mask = umask(0);
        file = open(path, flags | O_CREAT, 0444);
        umask(mask);
    }
    free(path);
    *busy = false;
    if (file < 0)
        return NULL;
    if (flock(file, LOCK_EX | LOCK_NB) != 0) {
        *busy = errno == EWOULDBLOCK;
        close(file);
        return NULL;
    }
    OsLock *lock = allocate(1, sizeof *lock);
    lock->file = file;
    return lock;
}

void os_lock_release(OsLock *lock)
{
    close(lock->file);
    free(lock);
}
