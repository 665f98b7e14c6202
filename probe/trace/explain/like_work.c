// CUPTI slows the host, so only samples of the GPU's work are timed. But it does not change the
// work, so the rest takes the mean time of the likest work that was: from the same place in the
// step if possible, from the latest sample, and from the same phase.
#include "trace/explain/analysis.h"

#include <math.h>

enum { MOST_KEYS = 8 };

typedef struct {
    double count, bytes;
    double work_ns, running_ns;
} Mean;

typedef struct {
    ProcessAnalysis *process;
    Index positions;
    LIST(Mean) means;
} Means;

typedef struct {
    uint64_t items[MOST_KEYS];
    size_t count;
} Keys;

// Where a call is: the token of the work before it, and the number of the latest sample.
typedef struct {
    uint64_t before, sample;
    bool is_sampled;
} Place;

static void move_on(Place *place, const Event *call)
{
    place->sample += call->flags & FLAG_UNDER_CUPTI && !place->is_sampled;
    place->is_sampled = call->flags & FLAG_UNDER_CUPTI;
}

// One kernel runs on many shapes. Its grid and the kernel before it tell them apart best.
static void add_keys_of_call(Keys *keys, const Event *call, const Place *place, bool is_listed)
{
    uint64_t token = hash_word(hash_word(token_of(call), call->bytes / call->count), call->phase);
    uint64_t shaped = hash_word(token, (uint64_t)call->shape << 32 |
                                           (call->kind == CALL_GRAPH_LAUNCH ? call->addresses : 0));
    if (is_listed) {
        keys->items[keys->count++] = hash_word(hash_word(shaped, place->before), place->sample);
        keys->items[keys->count++] = hash_word(shaped, 1);
    }
    keys->items[keys->count++] = hash_word(hash_word(token, place->sample), 2);
    keys->items[keys->count++] = hash_word(token, 3);
}

static uint64_t key_of_kernel(const Event *event)
{
    bool is_graph =
        event->kind == CALL_GRAPH_LAUNCH || (event->on_gpu && event->flags & FLAG_IN_GRAPH);
    return hash_word(is_graph ? CALL_GRAPH_LAUNCH : event->kind, is_graph ? 0 : event->kernel);
}

static void add_keys_of_kernel(Keys *keys, const Event *event)
{
    keys->items[keys->count++] = hash_word(key_of_kernel(event), event->phase + 4U);
    keys->items[keys->count++] = key_of_kernel(event);
}

static uint64_t key_in_window(const Event *event, size_t window)
{
    return hash_word(hash_word(key_of_kernel(event), window), 5);
}

static void learn(Means *means, const Keys *keys, Mean more)
{
    for (size_t i = 0; i < keys->count; i++) {
        uint64_t at = means->means.count;
        index_find(&means->positions, keys->items[i], &at);
        if (at >= means->means.count) {
            index_set(&means->positions, keys->items[i], at);
            (void)LIST_ADD(&means->means);
        }
        Mean *mean = &means->means.items[at];
        *mean = (Mean){mean->count + more.count, mean->bytes + more.bytes,
                       mean->work_ns + more.work_ns, mean->running_ns + more.running_ns};
    }
}

// Of one such call; its count is 0 if nothing like it was timed.
static Mean recall(const Means *means, const Keys *keys, const Event *call)
{
    for (size_t i = 0; i < keys->count; i++) {
        uint64_t at = means->means.count;
        index_find(&means->positions, keys->items[i], &at);
        if (at >= means->means.count || means->means.items[at].count == 0)
            continue;
        Mean like = means->means.items[at];
        double scale = is_launch(call->kind) || !call->bytes
                           ? 1
                           : ((double)call->bytes / call->count + COPY_OVERHEAD_BYTES) /
                                 (like.bytes / like.count + COPY_OVERHEAD_BYTES);
        return (Mean){1, 0, scale * like.work_ns / like.count,
                      scale * like.running_ns / like.count};
    }
    return (Mean){0};
}

// ---- Learning

// A launch whose kernel is unknown, as when it overflowed a ring, takes the mean of all.
static void learn_record(Means *means, const Event *work, size_t window, double launches)
{
    Keys keys = {{key_in_window(work, window)}, 1};
    double ns = (double)work->ns;
    add_keys_of_kernel(&keys, work);
    if (work->kind == CALL_LAUNCH && work->kernel && !(work->flags & FLAG_IN_GRAPH))
        keys.items[keys.count++] = key_of_kernel(&(Event){.kind = CALL_LAUNCH});
    learn(means, &keys,
          (Mean){launches, (double)work->bytes,
                 fmax(ns - launches * means->process->empty_kernel_ns, 0), ns});
}

static void learn_records(Means *means)
{
    const Process *source = means->process->process;
    for (size_t i = 0; i < source->windows.count; i++) {
        Index graph_launches = {0};
        FOR_EACH (const Event, work, &source->windows.items[i].events)
            if (work->on_gpu)
                learn_record(means, work, i,
                             !(work->flags & FLAG_IN_GRAPH) ||
                                 index_add(&graph_launches, work->correlation, 1) == 1);
        FOR_EACH (const Total, total, &source->windows.items[i].totals)
            if (total->sum.on_gpu)
                learn_record(means, &total->sum, i,
                             total->sum.flags & FLAG_IN_GRAPH &&
                                     total->sum.kind != CALL_GRAPH_LAUNCH
                                 ? 0
                                 : total->sum.count);
        index_free(&graph_launches);
    }
}

// A kernel's first launch can take longer than its others.
static void learn_calls(Means *means)
{
    Place place = {0};
    FOR_EACH (const Operation, operation, &means->process->operations) {
        const Event *call = operation->call;
        Keys keys = {0};
        if (!has_work(operation))
            continue;
        move_on(&place, call);
        add_keys_of_call(&keys, call, &place, true);
        if (operation->work_time == TIME_RECORDED && !(call->flags & FLAG_FIRST_USE))
            learn(means, &keys,
                  (Mean){1, (double)call->bytes, operation->work_ns, operation->running_ns});
        place.before = token_of(call);
    }
}

// ---- Estimating

// A part of a step can have only the longest or the shortest of a kernel's launches. So a loop with
// no more than that in its samples takes the kernel's mean in all phases.
static void add_keys_to_recall(const Means *means, Keys *keys, const Event *call,
                               const Place *place, bool is_listed)
{
    const Phase *phase = phase_of(means->process->analysis, call);
    if (phase->kind == PHASE_LOOP && phase->sampled_calls * phase->loop.count < phase->work_calls) {
        keys->items[keys->count++] = key_of_kernel(call);
        return;
    }
    add_keys_of_call(keys, call, place, is_listed);
    add_keys_of_kernel(keys, call);
}

static void add_to_group(const Means *means, const Event *call, Mean each)
{
    CallGroup *group = &means->process->analysis->groups.items[call->group];
    group->work_ns += each.running_ns * call->count;
    group->unknown += each.count > 0 ? 0 : call->count;
}

static void estimate_operation(const Means *means, Operation *operation, const Place *place)
{
    Keys keys = {0};
    Mean like = {1, 0, operation->work_ns, operation->running_ns};
    if (operation->work_time != TIME_RECORDED) {
        add_keys_to_recall(means, &keys, operation->call, place, true);
        like = recall(means, &keys, operation->call);
        operation->work_ns = (float)like.work_ns;
        operation->running_ns = (float)like.running_ns;
        operation->work_time = like.count > 0 ? TIME_OF_LIKE_WORK : TIME_UNKNOWN;
    }
    add_to_group(means, operation->call, like);
}

// A window's own records are best where it has them all.
static void estimate_totals(const Means *means, size_t position, const Place *place)
{
    FOR_EACH (const Total, total, &means->process->process->windows.items[position].totals) {
        const Event *sum = &total->sum;
        Keys keys = {{key_in_window(sum, position)}, (sum->flags & FLAG_UNDER_CUPTI) != 0};
        if (!reaches_gpu(sum))
            continue;
        add_keys_to_recall(means, &keys, sum, place, false);
        add_to_group(means, sum, recall(means, &keys, sum));
    }
}

void estimate_work(ProcessAnalysis *process)
{
    const Process *source = process->process;
    Means means = {.process = process};
    Place place = {0};
    size_t window = 0;
    learn_records(&means);
    learn_calls(&means);
    FOR_EACH (Operation, operation, &process->operations) {
        if (!has_work(operation))
            continue;
        for (; window < source->windows.count &&
               source->windows.items[window].start_ns < operation->call->start_ns;
             window++)
            estimate_totals(&means, window, &place);
        move_on(&place, operation->call);
        estimate_operation(&means, operation, &place);
        place.before = token_of(operation->call);
    }
    for (; window < source->windows.count; window++)
        estimate_totals(&means, window, &place);
    index_free(&means.positions);
    free(means.means.items);
}
