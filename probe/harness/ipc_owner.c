#include "harness/ipc_owner.h"

#include "base/status.h"
#include "harness/pattern.h"
#include "harness/worker_state.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

// The child writes one of these. It is the same executable, so this is no format.
typedef struct {
    CUipcMemHandle handle;
    bool is_skip;
    char reason[256]; // empty if there is a handle
} Answer;

static OsChild *child;
static Answer answer;

// Where there is no IPC, as in some containers and under WSL2, drivers refuse it in many ways.
void skip_if_ipc_is_refused(void)
{
    int status = fault() ? fault()->status : 0;
    if (status != CUDA_ERROR_INVALID_VALUE && status != CUDA_ERROR_INVALID_HANDLE &&
        status != CUDA_ERROR_MAP_FAILED && status != CUDA_ERROR_OPERATING_SYSTEM)
        return;
    Error reason = fault()->reason;
    fault_clear();
    skip_case("the driver refuses IPC here: %s", reason.message);
}

static bool export_memory(const char *driver_path, int ordinal)
{
    uint32_t data[IPC_PATTERN_BYTES / sizeof(uint32_t)];
    Device device = {.ordinal = ordinal};
    void *memory = NULL;
    Error error;
    pattern_fill_host(data, sizeof data);
    return (library_load(LIBRARY_DRIVER, driver_path, &error) || FAIL_CASE("%s", error.message)) &&
           DRIVER(cuInit(0)) && device_open(&device, 0) &&
           driver_api.allocate_device(&memory, IPC_BYTES) &&
           driver_api.copy(&(Copy){TO_DEVICE, memory, data, sizeof data}) &&
           driver_api.wait(NULL) && driver_api.export_memory(&answer.handle, memory);
}

// It ends when it is killed, at the latest with its parent.
int own_ipc_memory(const char *driver_path, const char *ordinal)
{
    FILE *parent = os_take_parent_pipe();
    if (!export_memory(driver_path, (int)strtol(ordinal, NULL, 10))) {
        skip_if_ipc_is_refused();
        answer.is_skip = fault()->is_skip || fault()->status == CUDA_ERROR_DEVICE_UNAVAILABLE;
        snprintf(answer.reason, sizeof answer.reason, "%s", fault()->reason.message);
    }
    bool was_sent = parent && fwrite(&answer, sizeof answer, 1, parent) == 1 && fflush(parent) == 0;
    while (was_sent && !*answer.reason)
        os_signal_wait(os_signal_create());
    return EXIT_UNAVAILABLE;
}

static void stop_child(void)
{
    char ending[64];
    os_child_kill(child);
    os_child_reap(child, 10000, ending, sizeof ending);
    child = NULL;
}

// The supervisor's time-out ends a wait for a child that hangs.
static void read_answer(void)
{
    size_t got = 0;
    for (long more = 0; got < sizeof answer && more >= 0; got += (size_t)MAX(more, 0))
        more = os_child_read(child, (char *)&answer + got, sizeof answer - got, 1000);
    if (got < sizeof answer)
        answer = (Answer){.reason = "it ended without an answer"};
}

static bool start_child(int gpu)
{
    Error error;
    Phrase ordinal = phrase("%d", gpu);
    char *program = os_executable_path();
    child = os_child_start(
        (const char *[]){program, IPC_OWNER_FLAG, library_path(LIBRARY_DRIVER), ordinal.text, NULL},
        &error);
    free(program);
    if (!child)
        return SKIP_CASE("%s", error.message);
    at_family_end(stop_child);
    read_answer();
    return true;
}

const CUipcMemHandle *foreign_memory(int gpu)
{
    if (!child && !start_child(gpu))
        return NULL;
    if (!*answer.reason)
        return &answer.handle;
    (answer.is_skip ? skip_case : fail_case)("in a second process, %s", answer.reason);
    return NULL;
}
