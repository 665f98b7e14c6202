// Sorts the cases into groups with the same process settings, and runs the groups' workers in
// turns.
#include "supervisor/supervision.h"

#include "catalog/catalog.h"

#include <stdlib.h>

// With fewer workers, half of them would give too wide an interval.
enum { LEAST_WORKERS_TO_HALVE = 8 };

typedef struct {
    json_t *settings;
    Strings cases;
} Group;

typedef LIST(Group) Groups;

// Takes over `settings`.
static Group *group_with(Groups *groups, json_t *settings)
{
    for (size_t i = 0; i < groups->count; i++) {
        if (json_equal(groups->items[i].settings, settings)) {
            json_decref(settings);
            return &groups->items[i];
        }
    }
    Group *added = LIST_ADD(groups);
    added->settings = settings;
    return added;
}

static void form_groups(Supervision *run, Groups *groups)
{
    group_with(groups, json_object());
    for (size_t i = 0; i < run->cases->count; i++) {
        const char *id = run->cases->items[i];
        if (!collector_is_open(run->collector, id) || catalog_find(id)->measured_by == BY_DISCOVERY)
            continue;
        json_t *settings = catalog_process_settings(id);
        if (run->settings->shares_workers)
            json_object_del(settings, "apart");
        strings_add(&group_with(groups, settings)->cases, id);
    }
    size_t processes = (size_t)run->settings->processes;
    for (size_t i = 0; i < groups->count; i++) {
        size_t workers =
            i == DEFAULT_GROUP ? processes : MAX((processes + 1) / 2, MIN(processes, 3));
        LIST_ADD(&run->progress.groups)->workers = groups->items[i].cases.count ? workers : 0;
    }
}

// A slow case runs in every second or fourth process, the last included, unless the user chose
// its size.
static bool skips_this_process(const Supervision *run, const char *id, ProcessIndex position)
{
    const Probe *probe = catalog_find(id);
    size_t stride = probe->stride ? probe->stride(id) : 1;
    return (position.count - 1 - position.index) % stride != 0 &&
           position.count >= LEAST_WORKERS_TO_HALVE &&
           !(run->settings->sizes_asked && probe->takes_sizes);
}

static WorkerEnd take_turn(Supervision *run, const Group *group, ProcessIndex position)
{
    Strings cases = {0};
    for (size_t i = 0; i < group->cases.count; i++) {
        const char *id = group->cases.items[i];
        if (collector_is_open(run->collector, id) && !skips_this_process(run, id, position))
            strings_add(&cases, id);
    }
    WorkerEnd end =
        os_interrupted() ? WORKER_INTERRUPTED : run_process(run, group->settings, &cases, position);
    strings_free(&cases);
    return end;
}

// Each group's workers are spread evenly over the run, so that drift cannot pose as the effect of
// a setting.
WorkerEnd run_groups(Supervision *run)
{
    size_t turns = (size_t)run->settings->processes;
    Progress *progress = &run->progress;
    Groups groups = {0};
    WorkerEnd end = WORKER_DONE;
    form_groups(run, &groups);
    for (size_t turn = 0; turn < turns && end == WORKER_DONE; turn++) {
        for (size_t i = 0; i < groups.count && end == WORKER_DONE; i++) {
            ProcessIndex next = {progress->groups.items[i].finished,
                                 progress->groups.items[i].workers};
            if (next.index * turns > turn * next.count || next.index == next.count)
                continue;
            progress_start_worker(progress, i);
            end = take_turn(run, &groups.items[i], next);
            progress_end_worker(progress);
        }
    }
    progress_erase();
    for (size_t i = 0; i < groups.count; i++) {
        json_decref(groups.items[i].settings);
        strings_free(&groups.items[i].cases);
    }
    free(groups.items);
    return end;
}
