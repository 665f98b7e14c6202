// The causes of a process's idle time, each with its sites.
#include "trace/summary/parts.h"

#include "trace/explain/blame.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

enum { MOST_SITES = 10, MOST_LIBRARIES = 6 };

static bool is_chosen(const ProcessAnalysis *process, BlameChoice choice, const Blame *blame)
{
    const Phase *phase = &process->analysis->phases.items[blame->phase];
    return (choice.phase ? phase == choice.phase : is_explained(phase)) &&
           (blame->is_in_slow_step || !choice.only_slow_steps);
}

// ---- The library's code under a site

// Its package has a folder. The standard library only does what its caller asks for.
static bool is_worth_naming(const Frame *frame)
{
    if (frame->kind != FRAME_PYTHON)
        return frame->function != NULL;
    return frame->file && strchr(frame->file, '/') && !only_forwards(frame) &&
           !is_standard_package(frame->file);
}

typedef struct {
    uint32_t frame;
    double ns;
} Callee;

typedef struct {
    const Trace *trace;
    LIST(Callee) callees;
    Index positions;
    double ns;
} HotPath;

// A function counts once for each stack, however often it is in it.
static void add_to_path(HotPath *path, uint32_t stack, double ns)
{
    const Frame *frames = path->trace->frames.items;
    Index seen = {0};
    path->ns += ns;
    for (; stack && !is_users_frame(&frames[stack]); stack = frames[stack].parent) {
        uint64_t key = hash_word((uintptr_t)frames[stack].file, (uintptr_t)frames[stack].function);
        uint64_t at = path->callees.count;
        if (!is_worth_naming(&frames[stack]) || index_add(&seen, key, 1) > 1)
            continue;
        if (!path->callees.items || !index_find(&path->positions, key, &at)) {
            index_set(&path->positions, key, at);
            *LIST_ADD(&path->callees) = (Callee){stack, 0};
        }
        path->callees.items[at].ns += ns;
    }
    index_free(&seen);
}

// A transform's class says what a loader's worker does. What runs the transforms, and an image's or
// a tensor's own methods, serve them all alike.
static bool is_transform(const Frame *frame)
{
    return frame->function && strchr(frame->function, '.') &&
           !matches_word("PIL/* numpy/* torch/*", frame->file) &&
           !starts_with(frame->function, "Compose.");
}

// The deepest function that has much of the time, or else the largest transform, with its "ns";
// NULL if there is none. It frees the path.
static json_t *hot_frame_of(HotPath *path, bool prefers_transforms)
{
    const Frame *frames = path->trace->frames.items;
    const Callee *deepest = NULL;
    const Callee *transform = NULL;
    FOR_EACH (const Callee, callee, &path->callees) {
        if (callee->ns >= HOT_FRAME_SHARE * path->ns &&
            (!deepest || frames[callee->frame].depth > frames[deepest->frame].depth))
            deepest = callee;
        if (prefers_transforms && is_transform(&frames[callee->frame]) &&
            callee->ns >= HOT_TRANSFORM_SHARE * path->ns &&
            (!transform || callee->ns > transform->ns))
            transform = callee;
    }
    const Callee *best = transform ? transform : deepest;
    json_t *frame = best ? frame_to_json(path->trace, best->frame) : NULL;
    if (frame)
        fact_set(frame, "ns", json_figure(round(best->ns)));
    free(path->callees.items);
    index_free(&path->positions);
    return frame;
}

// "torch.optim" for PyTorch's parts, and else the package.
static json_t *library_of(const Trace *trace, uint32_t stack)
{
    const Frame *frames = trace->frames.items;
    while (stack && !is_users_frame(&frames[stack]) &&
           !(frames[stack].kind == FRAME_PYTHON && is_worth_naming(&frames[stack])))
        stack = frames[stack].parent;
    if (!stack || is_users_frame(&frames[stack]))
        return NULL;
    const char *file = frames[stack].file;
    const char *part = starts_with(file, "torch/") && strchr(file + strlen("torch/"), '/')
                           ? file + strlen("torch/")
                           : NULL;
    return json_text(part ? phrase("torch.%.*s", (int)strcspn(part, "/"), part).text
                          : phrase("%.*s", (int)strcspn(file, "/"), file).text);
}

static json_t *libraries_of(const ProcessAnalysis *process, BlameChoice choice)
{
    Rows rows = {0};
    FOR_EACH (const Blame, blame, &process->blames) {
        json_t *name = blame->cause == CAUSE_FRAMEWORK && is_chosen(process, choice, blame)
                           ? library_of(process->trace, blame->stack)
                           : NULL;
        if (!json_is_string(name))
            continue;
        json_t *row = row_for(
            &rows, hash_bytes(HASH_START, json_string_value(name), json_string_length(name)));
        fact_set(row, "name", name);
        add_to_row(row, "ns", round(blame->ns));
    }
    return finish_rows(&rows, "ns", MOST_LIBRARIES);
}

// ---- Sites

// Without a stack that has a frame of the user's, the call after the gap shows where it is.
static uint32_t stack_of(const Trace *trace, const Blame *blame)
{
    const Frame *frames = trace->frames.items;
    const Event *call = blame->at ? blame->at : blame->before;
    bool is_placed = blame->stack && (frames[blame->stack].kind != FRAME_NATIVE ||
                                      is_users_frame(&frames[site_of(trace, blame->stack).frame]));
    return is_placed || !call || !call->stack ? blame->stack : stack_of_call(trace, call);
}

static uint32_t caller_of(const Trace *trace, uint32_t frame)
{
    const Frame *frames = trace->frames.items;
    uint32_t caller = frames[frame].parent;
    while (caller &&
           (!is_users_frame(&frames[caller]) || frames[caller].function == frames[frame].function))
        caller = frames[caller].parent;
    return is_users_frame(&frames[frame]) ? caller : 0;
}

typedef struct {
    uint32_t frame;
    double ns;
    const Blame *heaviest;
    HotPath path;
} Place;

static json_t *place_to_json(const Trace *trace, Place *place)
{
    const Blame *blame = place->heaviest;
    uint32_t caller = caller_of(trace, site_of(trace, stack_of(trace, blame)).frame);
    json_t *site = frame_to_json(trace, place->frame);
    json_t *via = hot_frame_of(&place->path, false);
    fact_set(site, "ns", json_figure(round(place->ns)));
    if (via && !same_text(fact_text(via, "function"), trace->frames.items[place->frame].function))
        json_object_set(site, "via", via);
    json_decref(via);
    if (caller)
        fact_set(site, "caller", frame_to_json(trace, caller));
    if (blame->is_in_call && blame->at) {
        fact_set(site, "call", json_string(trace->functions.items[blame->at->function].name));
    } else if (!blame->stack || trace->frames.items[blame->stack].kind == FRAME_NATIVE) {
        fact_set(site, "after_call",
                 blame->before ? call_to_json(trace, blame->before, false) : NULL);
        fact_set(site, "before_call", blame->at ? call_to_json(trace, blame->at, false) : NULL);
        fact_set(site, "is_sampled",
                 json_boolean(stack_of(trace, blame) == blame->stack && blame->stack));
    }
    return site;
}

static int by_time(const void *a, const void *b)
{
    const Place *left = a;
    const Place *right = b;
    return left->ns != right->ns
               ? compare_numbers(right->ns, left->ns)
               : (left->heaviest > right->heaviest) - (left->heaviest < right->heaviest);
}

json_t *sites_of_cause(const ProcessAnalysis *process, BlameChoice choice, Cause cause, size_t most)
{
    const Trace *trace = process->trace;
    LIST(Place) places = {0};
    Index positions = {0};
    FOR_EACH (const Blame, blame, &process->blames) {
        if (blame->cause != cause || !is_chosen(process, choice, blame))
            continue;
        uint32_t frame = site_of(trace, stack_of(trace, blame)).frame;
        uint64_t key = hash_word(line_key(&trace->frames.items[frame]),
                                 !frame && blame->at ? blame->at->function + 1U : 0);
        uint64_t at = places.count;
        // The calls round a wait for the GIL are not its holder's.
        if ((!frame && !blame->at && !blame->before) || (cause == CAUSE_GIL && !blame->stack))
            continue;
        if (!places.items || !index_find(&positions, key, &at)) {
            index_set(&positions, key, at);
            *LIST_ADD(&places) = (Place){frame, 0, blame, {.trace = trace}};
        }
        Place *place = &places.items[at];
        place->ns += blame->ns;
        place->heaviest = blame->ns > place->heaviest->ns ? blame : place->heaviest;
        add_to_path(&place->path, blame->stack, blame->ns);
    }
    SORT_BY(&places, by_time);
    json_t *rows = json_array();
    for (size_t i = 0; i < places.count; i++) {
        if (i < most)
            json_array_append_new(rows, place_to_json(trace, &places.items[i]));
        else
            json_decref(hot_frame_of(&places.items[i].path, false));
    }
    free(places.items);
    index_free(&positions);
    return rows;
}

// ---- Causes

static bool is_among_launching_threads(const ProcessAnalysis *process, BlameChoice choice)
{
    double lead_ns = 0;
    FOR_EACH (const Blame, blame, &process->blames)
        if (blame->cause == CAUSE_GIL && is_chosen(process, choice, blame))
            lead_ns += blame->holder_launches ? blame->ns : -blame->ns;
    return lead_ns > 0;
}

static void add_to_line(Rows *lines, const Trace *trace, uint32_t frame, double ns)
{
    json_t *row = row_for(lines, line_key(&trace->frames.items[frame]));
    json_object_update_new(row, frame_to_json(trace, frame));
    add_to_row(row, "ns", ns);
}

// The kind that runs for most of the sleep, with its time and the place where it has most of that.
static json_t *meanwhile_to_json(const ProcessAnalysis *process, BlameChoice choice)
{
    const Trace *trace = process->trace;
    double ns[MEANWHILE_CHILD + 1] = {0};
    Rows lines = {0};
    FOR_EACH (const Blame, blame, &process->blames)
        if (blame->cause == CAUSE_SLEEPING && is_chosen(process, choice, blame))
            ns[blame->meanwhile] += blame->ns;
    Meanwhile most =
        ns[MEANWHILE_CHILD] > ns[MEANWHILE_THREAD] ? MEANWHILE_CHILD : MEANWHILE_THREAD;
    if (ns[most] < 1)
        return NULL;
    FOR_EACH (const Blame, blame, &process->blames) {
        uint32_t frame = site_of(trace, blame->meanwhile_stack).frame;
        if (blame->cause != CAUSE_SLEEPING || blame->meanwhile != most || !frame ||
            !is_chosen(process, choice, blame))
            continue;
        add_to_line(&lines, trace, frame, round(blame->ns));
    }
    return json_pack("{sb so so}", "is_child", most == MEANWHILE_CHILD, "ns",
                     json_figure(round(ns[most])), "sites", finish_rows(&lines, "ns", MOST_SITES));
}

static json_t *cause_to_json(const ProcessAnalysis *process, BlameChoice choice, Cause cause,
                             double ns, size_t most_sites)
{
    json_t *row = json_pack("{ss so so}", "cause", cause_ids[cause], "ns", json_figure(round(ns)),
                            "sites", sites_of_cause(process, choice, cause, most_sites));
    if (cause == CAUSE_FRAMEWORK && most_sites > 1)
        fact_set(row, "libraries", libraries_of(process, choice));
    json_t *meanwhile = cause == CAUSE_SLEEPING ? meanwhile_to_json(process, choice) : NULL;
    if (meanwhile)
        fact_set(row, "meanwhile", meanwhile);
    if (cause == CAUSE_NO_CPU)
        fact_set(row, "reason", json_string(reason_for_no_cpu(process)));
    if (cause == CAUSE_GIL && is_among_launching_threads(process, choice))
        fact_set(row, "reason", json_string("launching-threads"));
    return row;
}

json_t *causes_to_json(const ProcessAnalysis *process, BlameChoice choice, size_t most_causes,
                       size_t most_sites)
{
    double ns[CAUSE_COUNT] = {0};
    json_t *rows = json_array();
    FOR_EACH (const Blame, blame, &process->blames)
        ns[blame->cause] += is_chosen(process, choice, blame) ? blame->ns : 0;
    while (json_array_size(rows) < most_causes) {
        Cause largest = 0;
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
            largest = ns[cause] > ns[largest] ? cause : largest;
        if (ns[largest] < 1)
            break;
        json_array_append_new(rows,
                              cause_to_json(process, choice, largest, ns[largest], most_sites));
        ns[largest] = 0;
    }
    return rows;
}

// What the workers do is named by a library's function, or else by the user's own line.
static json_t *workers_to_json(const ProcessAnalysis *process)
{
    const Trace *trace = process->trace;
    const Workers *workers = &process->workers;
    HotPath path = {.trace = trace};
    Rows lines = {0};
    FOR_EACH (const Blame, blame, &workers->work) {
        add_to_line(&lines, trace, site_of(trace, blame->stack).frame, blame->ns);
        add_to_path(&path, blame->stack, blame->ns);
    }
    double busy_ns = path.ns;
    return json_pack("{so so so so? so}", "count", json_figure(workers->count), "busy_share",
                     json_figure(workers->busy_share), "busy_ns", json_figure(busy_ns), "via",
                     hot_frame_of(&path, true), "sites", finish_rows(&lines, "ns", MOST_SITES));
}

static json_t *first_launches_to_json(const ProcessAnalysis *process)
{
    Amount launches = {0};
    FOR_EACH_GROUP (group, process)
        if (group->first.phase == process->first_phase && group->first.kind == CALL_LAUNCH &&
            group->first.flags & FLAG_FIRST_USE)
            launches = (Amount){launches.count + group->count, launches.ns + group->total_ns};
    return json_pack("{sI sI}", "count", (json_int_t)launches.count, "ns", (json_int_t)launches.ns);
}

void add_idle_time(const ProcessAnalysis *process, json_t *summary)
{
    const Phase *start_up = &process->analysis->phases.items[process->first_phase];
    const CpuLimits *cpus = &process->process->cpus;
    fact_set(summary, "idle",
             causes_to_json(process, (BlameChoice){NULL, false}, CAUSE_COUNT, MOST_SITES));
    fact_set(summary, "start_up",
             start_up->ns == 0 ? NULL
                               : json_pack("{sI so}", "ns", (json_int_t)start_up->ns, "idle",
                                           causes_to_json(process, (BlameChoice){start_up, false},
                                                          CAUSE_COUNT, MOST_SITES)));
    if (start_up->ns > 0)
        fact_set(summary, "start_up.first_launches", first_launches_to_json(process));
    fact_set(summary, "workers", process->workers.count > 0 ? workers_to_json(process) : NULL);
    fact_set(summary, "cpus",
             cpus->allowed == 0 ? NULL
                                : json_pack("{sI sI so}", "allowed", (json_int_t)cpus->allowed,
                                            "of_host", (json_int_t)cpus->of_host, "quota",
                                            json_figure(cpus->quota > 0 ? cpus->quota : NAN)));
    fact_set(summary, "api", json_string(api_of_process(process)));
    fact_set(summary, "idle_stacks", idle_stacks_to_json(process));
}
