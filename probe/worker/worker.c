#include "worker/worker.h"

#include "base/status.h"
#include "harness/buffers.h"
#include "harness/worker_state.h"
#include "os/files.h"
#include "os/os.h"
#include "protocol/protocol.h"
#include "worker/discovery.h"
#include "worker/gpu_state.h"
#include "worker/sampler.h"
#include "worker/start.h"

#include <stdlib.h>

static FILE *to_supervisor;
static uint64_t main_entered_ns;

void send_event(const char *event, json_t *fields)
{
    json_t *message = fields ? fields : json_object();
    fact_set(message, "event", json_string(event));
    char *line = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    // With the supervisor gone there is nobody to work for.
    if (!line || fprintf(to_supervisor, "%s\n", line) < 0 || fflush(to_supervisor) != 0)
        _Exit(EXIT_INCOMPLETE);
    free(line);
}

static void announce_start(void)
{
    send_event("started", json_pack("{sI}", "entered_ns", (json_int_t)main_entered_ns));
}

// Stops after a probe that failed: a fresh worker goes on with the rest.
static bool run_cases(Device *device, const Strings *cases)
{
    uint64_t random_state = fact_count(worker.job, "seed");
    for (size_t first = 0, end = 0; first < cases->count; first = end) {
        const Probe *probe = catalog_find(cases->items[first]);
        Strings ids = cases_of_probe_at(cases, first);
        end = first + ids.count;
        bool succeeded =
            probe->measured_by == BY_SUPERVISOR || run_probe(probe, device, &ids, &random_state);
        bool family_ends = end == cases->count || !same_text(id_family(cases->items[end]).text,
                                                             id_family(probe->name).text);
        if (succeeded && family_ends) {
            end_family();
            release_buffers(device);
        }
        json_t *ending = json_pack("{ss}", "name", probe->name);
        if (fault())
            fact_set(ending, "problem", json_text(fault()->reason.message));
        send_event("probe", ending);
        if (!succeeded || fault())
            return false;
    }
    return true;
}

static bool needs_gpu(const Strings *cases)
{
    for (size_t i = 0; i < cases->count; i++)
        if (!(catalog_find(cases->items[i])->needs & NEEDS_NO_GPU))
            return true;
    return false;
}

static void work(const Strings *cases)
{
    // Static, as the runtime keeps pointers into it until the process ends.
    static Device device;
    device.facts = fact(worker.environment, "gpu");
    if (!fact_is_true(worker.job, "one_gpu_visible"))
        device.ordinal = (int)fact_count(device.facts, "index");
    bool on_gpu = needs_gpu(cases);
    if (!on_gpu) {
        announce_start();
    } else if (!timed_start(&device, announce_start)) {
        send_event("broken", json_pack("{so}", "reason", json_text(fault()->reason.message)));
        return;
    }
    if (run_cases(&device, cases) && on_gpu && fact_is_true(worker.job, "monitor"))
        send_event("state", read_state_under_load(&device));
}

int worker_main(const char *job_path, uint64_t entered_ns)
{
    main_entered_ns = entered_ns;
    Text text = {0};
    Error error;
    json_t *job =
        read_file(job_path, 64 * MIB, &text, &error) ? json_loads(text.data, 0, NULL) : NULL;
    text_free(&text);
    to_supervisor = job ? os_take_parent_pipe() : NULL;
    if (!to_supervisor) {
        fputs("cuprobe: " WORKER_FLAG " is for cuprobe's own use.\n", stderr);
        json_decref(job);
        return EXIT_USAGE;
    }
    Strings cases = {0};
    strings_from_json(&cases, fact(job, "cases"));
    worker.job = job;
    worker.environment = fact(job, "environment");
    if (worker.environment)
        work(&cases);
    else
        run_discovery(&cases);
    strings_free(&cases);
    send_event("leaving", NULL);
    return EXIT_DONE;
}
