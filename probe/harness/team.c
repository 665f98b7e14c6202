#include "harness/team.h"

#include "harness/worker_state.h"

#include <stdlib.h>

typedef struct {
    const Team *team;
    volatile long *missing;
    int index;
    OsThread *thread;
    uint64_t work_ns;
} Member;

int usable_cpus(void)
{
    double allowed = fact_number(worker.environment, "host.cpus_allowed");
    double quota = fact_number(worker.environment, "host.cpu_quota");
    double cpus = quota < allowed ? quota : allowed;
    return cpus >= 1 ? (int)cpus : 1;
}

bool has_cpus(int threads)
{
    return threads <= usable_cpus() ||
           SKIP_CASE("it takes %d CPUs, and this process may use %d", threads, usable_cpus());
}

static void serve(void *argument)
{
    Member *member = argument;
    const Team *team = member->team;
    if (team->prepare)
        team->prepare(team->shared, member->index);
    os_atomic_add(member->missing, -1);
    // Every member either arrives or was never started, so all of them work or none does.
    while (*member->missing > 0)
        continue;
    uint64_t start_ns = os_now_ns();
    if (*member->missing == 0)
        team->work(team->shared, member->index);
    member->work_ns = os_now_ns() - start_ns;
}

void team_run(const Team *team, Trial *trial)
{
    Member *members = allocate((size_t)team->size, sizeof *members);
    volatile long missing = team->size;
    for (int i = team->size - 1; i >= 0; i--) {
        members[i] = (Member){.team = team, .missing = &missing, .index = i};
        if (i > 0)
            members[i].thread = os_thread_start(serve, &members[i]);
        if (i > 0 && !members[i].thread) {
            skip_case("no further thread could be started");
            os_atomic_add(&missing, -2L * team->size);
        }
    }
    serve(&members[0]);
    uint64_t slowest_ns = 0;
    for (int i = 0; i < team->size; i++) {
        if (members[i].thread)
            os_thread_join(members[i].thread);
        slowest_ns = MAX(slowest_ns, members[i].work_ns);
    }
    if (trial)
        trial_record_ns(trial, NULL, (double)slowest_ns);
    free(members);
}
