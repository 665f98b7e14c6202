#include "tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

Control *control;
bool counts_cycles;
Thread threads[MOST_RINGS];
THREAD_LOCAL int depth;
THREAD_LOCAL Thread *own_thread;

static THREAD_LOCAL bool was_refused;
static char path[64];
static uint64_t token;
static pthread_key_t thread_end;
static struct {
    uint64_t start;
    _Atomic uint32_t number;
    atomic_int large_rings;
    atomic_bool has_unseen_threads;
} process;

// Opened for each mapping, since a program may close any descriptor.
static void *map_shared(size_t offset, size_t bytes)
{
    uint64_t found = 0;
    void *memory = MAP_FAILED;
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file < 0)
        return NULL;
    if (pread(file, &found, sizeof found, 0) == sizeof found && found == token)
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static size_t ring_bytes(uint32_t capacity)
{
    return sizeof(Ring) + capacity * sizeof(Record);
}

static void leave_trace(void *ending)
{
    Thread *thread = ending;
    Ring *ring = thread->ring;
    if (thread != own_thread)
        return;
    own_thread = NULL;
    process.large_rings -= ring->capacity == LARGE_RING;
    munmap(ring, ring_bytes(ring->capacity));
    control->ring_states[thread - threads] = RING_FINISHED;
}

// The rings are the parent's. The child gets its own if it calls CUDA.
static void start_child(void)
{
    own_thread = NULL;
    was_refused = false;
    memset(&process, 0, sizeof process);
    process.start = ticks();
    wipe(threads, sizeof threads);
    forget_remarks();
    sampler_after_fork();
}

static void connect_to_cuprobe(void)
{
    const char *value = getenv(TRACE_VARIABLE);
    char *rest = NULL;
    token = value ? strtoull(value, &rest, 16) : 0;
    if (!token || *rest != ' ' || strlen(rest + 1) >= sizeof path)
        return;
    memcpy(path, rest + 1, strlen(rest + 1) + 1);
    Control *mapped = map_shared(0, CONTROL_BYTES);
    if (!mapped || pthread_key_create(&thread_end, leave_trace) != 0)
        return;
    counts_cycles = mapped->counts_cycles;
    process.start = ticks();
    mapped->entered++;
    pthread_atfork(NULL, NULL, start_child);
    control = mapped;
}

// Another library's constructor may call CUDA before this one has run.
__attribute__((constructor)) static void start_tracer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, connect_to_cuprobe);
    errno = saved;
}

static void write_command(Thread *thread)
{
    char command[4096];
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, command, sizeof command);
    if (file >= 0)
        close(file);
    if (length <= 0)
        return;
    // The arguments become lines, so that the first can be told from the others.
    for (ssize_t i = 0; i < length; i++)
        command[i] = (char)(command[i] ? command[i] : '\n');
    if (length == sizeof command)
        memset(command + length - 4, '.', 3);
    command[length - 1] = '\0';
    write_text(thread, (Record){.type = RECORD_COMMAND}, command);
}

static uint32_t take_capacity(void)
{
    if (process.large_rings >= LARGE_RINGS_OF_PROCESS || control->large_rings >= LARGE_RINGS_OF_ALL)
        return SMALL_RING;
    process.large_rings++;
    control->large_rings++;
    return LARGE_RING;
}

static Thread *start_ring(size_t index)
{
    uint32_t capacity = take_capacity();
    Ring *ring = map_shared(CONTROL_BYTES + index * RING_STRIDE, ring_bytes(capacity));
    if (!ring) {
        control->large_rings -= capacity == LARGE_RING;
        control->ring_states[index] = RING_FREE;
        return NULL;
    }
    uint32_t none = 0;
    bool is_first = !process.number &&
                    atomic_compare_exchange_strong(&process.number, &none, ++control->processes);
    ring->capacity = capacity;
    ring->process = process.number;
    ring->process_start = process.start;
    ring->pid = (uint32_t)getpid();
    ring->tid = (uint32_t)syscall(SYS_gettid);
    prctl(PR_GET_NAME, ring->thread_name);
    Thread *thread = &threads[index];
    *thread = (Thread){.ring = ring};
    control->ring_states[index] = RING_LIVE;
    pthread_setspecific(thread_end, thread);
    if (is_first)
        write_command(thread);
    return thread;
}

Thread *join_trace(void)
{
    if (was_refused)
        return NULL;
    start_tracer();
    int saved = errno;
    for (size_t i = 0; control && i < MOST_RINGS; i++) {
        uint32_t state = RING_FREE;
        if (atomic_compare_exchange_strong(&control->ring_states[i], &state, RING_CLAIMED)) {
            own_thread = start_ring(i);
            break;
        }
    }
    was_refused = !own_thread;
    if (was_refused && control) {
        control->lost_threads++;
        process.has_unseen_threads = true;
    }
    errno = saved;
    return own_thread;
}

bool has_unseen_threads(void)
{
    return process.has_unseen_threads;
}

bool cuprobe_is_gone(void)
{
    return kill(control->cuprobe_pid, 0) != 0 && errno == ESRCH;
}

uint64_t read_slow_ticks(void)
{
    return read_ticks(false);
}
