// One of the N process runs of a group: hands a worker the cases that are left, collects what it
// sends, and after a crash starts a new worker to finish them.
#include "supervisor/supervision.h"

#include "catalog/catalog.h"
#include "result/gpu_state.h"

#include <stdlib.h>

enum { MOST_FAILED_STARTS = 2 };

typedef struct {
    Supervision *run;
    const json_t *settings;
    ProcessIndex position;
    Strings cases;
    size_t done;      // the cases before this are reported, or lost
    size_t sent_from; // the first case of the present worker
    bool started;
    Error broken; // why the start failed, if the worker could say
    uint64_t probe_began_ns;
} ProcessRun;

static Strings cases_left(const ProcessRun *current)
{
    return (Strings){current->cases.items + current->done, current->cases.count - current->done};
}

// A worker that replaces a lost one must not time again the cases that the lost one reported.
static void record_parent_time(ProcessRun *current, WorkerSpan span, uint64_t from_ns,
                               uint64_t to_ns)
{
    for (size_t i = current->sent_from; i < current->cases.count; i++)
        if (catalog_find(current->cases.items[i])->span == span)
            collector_add_time(current->run->collector, current->cases.items[i],
                               (double)(to_ns - from_ns), current->position);
}

static void note_time(ProcessRun *current, const char *what, uint64_t now_ns)
{
    if (current->run->settings->verbose) {
        progress_erase();
        fprintf(stderr, "group %zu, process %zu: %s %.1f ms\n", current->run->progress.group,
                current->position.index + 1, what,
                (double)(now_ns - current->probe_began_ns) / MILLISECOND);
    }
    current->probe_began_ns = now_ns;
}

static void note_start(ProcessRun *current, const WorkerProcess *process, const json_t *message)
{
    current->started = true;
    uint64_t entered_ns = fact_count(message, "entered_ns");
    record_parent_time(current, SPAN_UNTIL_MAIN, process->spawned_ns,
                       MAX(entered_ns, process->spawned_ns));
    record_parent_time(current, SPAN_UNTIL_FIRST_KERNEL, process->spawned_ns,
                       process->last_message_ns);
    current->probe_began_ns = process->spawned_ns;
    note_time(current, "start", process->last_message_ns);
}

// Moves past the present probe. With a reason, its cases have failed.
static void end_probe(ProcessRun *current, const char *failure)
{
    Strings ids = cases_of_probe_at(&current->cases, current->done);
    for (size_t i = 0; i < ids.count && failure; i++)
        collector_close(current->run->collector, ids.items[i], STATUS_FAILED, failure);
    current->done += ids.count;
}

static void note_trouble(ProcessRun *current, const char *when, const char *what)
{
    char *problem = format_string("%s, %s.", when, what);
    result_add_problem(current->run->result, problem);
    free(problem);
}

static void listen_to_worker(WorkerProcess *process, const char *event, const json_t *message)
{
    ProcessRun *current = process->listener;
    Supervision *run = current->run;
    if (same_text(event, "started")) {
        note_start(current, process, message);
    } else if (same_text(event, "broken")) {
        current->started = false;
        error_set(&current->broken, "%s", fact_text_or(message, "reason", "the start failed"));
    } else if (same_text(event, "case")) {
        collector_add_case(run->collector, message, current->position);
    } else if (same_text(event, "difference")) {
        collector_add_difference(run->collector, message, current->position);
    } else if (same_text(event, "state")) {
        merge_gpu_state(fact(run->result->environment, "gpu"), message);
        note_time(current, "state", process->last_message_ns);
    } else if (same_text(event, "probe") && current->done < current->cases.count) {
        if (fact(message, "problem"))
            note_trouble(current, "while giving memory back", fact_text(message, "problem"));
        note_time(current, fact_text_or(message, "name", ""), process->last_message_ns);
        end_probe(current, NULL);
    }
    // Drawing at the moment of "started" would compete with the worker's second launch.
    run->progress.share = (double)current->done / (double)current->cases.count;
    if (current->done < current->cases.count && !same_text(event, "started"))
        progress_draw(&run->progress, current->started
                                          ? id_name(current->cases.items[current->done]).text
                                          : "starting");
}

static void apply_settings(json_t *job, const json_t *settings)
{
    json_object_update_new(job, json_deep_copy(settings));
    if (fact_is_true(job, "one_gpu_visible")) {
        const char *kind = fact_is_true(job, "environment.gpu.mig") ? "MIG" : "GPU";
        const char *uuid = fact_text(job, "environment.gpu.uuid");
        fact_set(job, "variables.CUDA_VISIBLE_DEVICES",
                 json_text(phrase("%s%s", kind, uuid + 3).text));
    }
}

static WorkerEnd start_worker(ProcessRun *current, Error *error)
{
    Supervision *run = current->run;
    Strings cases = cases_left(current);
    json_t *job = make_job(run, &cases);

    fact_set(job, "environment", json_incref(run->result->environment));
    // Discovery read the GPU's state before the run. It is read again in the middle and at the end.
    bool last = current->position.index + 1 == current->position.count;
    fact_set(job, "monitor",
             json_boolean(run->progress.group == DEFAULT_GROUP &&
                          (last || current->position.index == current->position.count / 2)));
    apply_settings(job, current->settings);
    current->sent_from = current->done;
    current->started = false;
    current->broken.message = "";
    WorkerProcess process = {.job = job, .listen = listen_to_worker, .listener = current};
    WorkerEnd end = supervise_worker(run, &process, error);
    if (*current->broken.message && end != WORKER_STUCK && end != WORKER_INTERRUPTED) {
        *error = current->broken;
        end = WORKER_LOST;
    }
    if (end == WORKER_DONE) {
        record_parent_time(current, SPAN_OF_EXIT, process.last_message_ns, process.reaped_ns);
        note_time(current, "exit", process.reaped_ns);
    }

    json_decref(job);
    return end;
}

// A lost worker costs the probe that it was in. One that never started costs nothing but a retry,
// unless the next does not start either.
static WorkerEnd finish_cases(ProcessRun *current)
{
    int failed_starts = 0;
    while (current->done < current->cases.count) {
        Error error;
        size_t done_before = current->done;
        WorkerEnd end = start_worker(current, &error);
        if (end == WORKER_STUCK)
            result_add_problem(current->run->result, phrase("%s.", error.message).text);
        if (end == WORKER_STUCK || end == WORKER_INTERRUPTED)
            return end;
        if (end == WORKER_DONE && current->done > done_before)
            continue;
        if (end == WORKER_DONE)
            error_set(&error, "the worker exited without reporting a case");
        if (current->done == current->cases.count) {
            note_trouble(current, "after its last probe", error.message);
        } else if (current->started) {
            end_probe(current, error.message);
        } else if (++failed_starts < MOST_FAILED_STARTS) {
            note_trouble(current, "while a worker started", error.message);
        } else {
            while (current->done < current->cases.count)
                end_probe(current, error.message);
        }
    }
    return WORKER_DONE;
}

WorkerEnd run_process(Supervision *run, const json_t *settings, const Strings *cases,
                      ProcessIndex position)
{
    return finish_cases(&(ProcessRun){run, settings, position, .cases = *cases});
}
