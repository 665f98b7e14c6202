// What keeps a loop's steps from being captured: waits and pageable copies between their launches,
// and kernels, grids or GPU addresses that change from one step to the next. A scalar argument that
// changes cannot be seen, as other bytes differ between steps that a graph can hold.
#include "trace/predict/prediction.h"

#include <math.h>

enum { MOST_COMPARED_STEPS = 256, DISTANT_PAIRS = 32 };
enum { LIBRARY_LAUNCHES = 1, LIBRARY_WAITS = 2 };

// ---- Libraries

// Each of transformers' looks at a mask's values first asks whether a capture is under way.
bool is_skipped_in_capture(const Trace *trace, const Event *call)
{
    return makes_host_wait(call->kind) &&
           same_text(trace->frames.items[call->stack].file, "transformers/masking_utils.py");
}

static bool stops_capture(const Trace *trace, const Event *call)
{
    if (is_skipped_in_capture(trace, call))
        return false;
    return call->flags & FLAG_COUNTS_AS_WAIT || synchronises_implicitly(trace, call) ||
           (is_copy(call->kind) && call->flags & FLAG_PAGEABLE && !(call->flags & FLAG_IN_GRAPH));
}

// The user's line, and the library's function that it called; 0 if the call is not made so. A
// module that the user wrote is entered through PyTorch, and its own lines are then the user's.
static uint64_t library_call_of(const Trace *trace, uint32_t stack)
{
    const Frame *frames = trace->frames.items;
    const Frame *entry = NULL;
    for (; stack && !is_users_frame(&frames[stack]); stack = frames[stack].parent)
        entry = frames[stack].kind == FRAME_PYTHON ? &frames[stack] : entry;
    return entry
               ? hash_word(hash_word((uintptr_t)entry->file, (uintptr_t)entry->function), stack) | 1
               : 0;
}

// A wait in a few of a loop's steps, as for a log line, leaves the others as they are.
static void find_library_calls(const ProcessAnalysis *process, Obstacles *obstacles)
{
    Index waits = {0};
    FOR_EACH_GROUP (group, process) {
        const Event *call = &group->first;
        const Phase *phase = phase_of(process->analysis, call);
        uint64_t key = is_steady_phase(phase) ? library_call_of(process->trace, call->stack) : 0;
        uint64_t kinds = is_launch(call->kind) ? LIBRARY_LAUNCHES : 0;
        if (key && stops_capture(process->trace, call) &&
            (double)index_add(&waits, key, group->events) >=
                CHANGING_SHARE * (double)phase->loop.count)
            kinds |= LIBRARY_WAITS;
        if (key)
            index_set(&obstacles->library_calls, key,
                      index_add(&obstacles->library_calls, key, 0) | kinds);
    }
    index_free(&waits);
}

bool is_in_waiting_library(const Trace *trace, const Obstacles *obstacles, const Event *call)
{
    uint64_t kinds = 0;
    return obstacles->library_calls.count > 0 &&
           index_find(&obstacles->library_calls, library_call_of(trace, call->stack), &kinds) &&
           kinds == (LIBRARY_LAUNCHES | LIBRARY_WAITS);
}

// ---- Steps

typedef struct {
    const ProcessAnalysis *process;
    const Loop *loop;
    Obstacles *obstacles;
    Index positions[OBSTACLE_KINDS];
    double steps, pairs, pairs_with_addresses, steps_with[OBSTACLE_KINDS];
    Index seen_addresses; // by token and addresses
    double addresses, new_addresses;
} Comparer;

static void note(Comparer *comparer, ObstacleKind kind, const Event *call)
{
    CallList *calls = &comparer->obstacles->calls[kind];
    uint64_t at = calls->count;
    if (!index_find(&comparer->positions[kind], token_of(call), &at)) {
        index_set(&comparer->positions[kind], token_of(call), at);
        LIST_ADD(calls)->call = call;
    }
    calls->items[at].count++;
    calls->items[at].ns += (double)call->ns;
}

// Where threads run the loop side by side, a step has only its own lane's calls.
static Calls calls_of_step(const Comparer *comparer, const Step *step, Calls *launches)
{
    const ProcessAnalysis *process = comparer->process;
    Calls calls = {0};
    launches->count = 0;
    Calls listed = calls_in(process, step->time);
    FOR_EACH (Event *const, at, &listed) {
        Event *call = *at;
        if (comparer->loop->lanes > 1 &&
            process->analysis->accounts[call->thread].lane != step->lane)
            continue;
        *LIST_ADD(&calls) = call;
        if (counts_as(call, COUNT_LAUNCHES))
            *LIST_ADD(launches) = call;
    }
    return calls;
}

static void find_waits(Comparer *comparer, const Calls *calls, const Calls *launches)
{
    const Trace *trace = comparer->process->trace;
    size_t seen = 0;
    size_t in_a_row = 0;
    size_t longest = 0;
    bool has[OBSTACLE_KINDS] = {false};
    FOR_EACH (Event *const, at, calls) {
        const Event *call = *at;
        bool stops = stops_capture(trace, call) && call->kind != CALL_LAUNCH;
        seen += counts_as(call, COUNT_LAUNCHES);
        in_a_row = stops || is_in_waiting_library(trace, comparer->obstacles, call)
                       ? 0
                       : in_a_row + counts_as(call, COUNT_LAUNCHES);
        longest = MAX(longest, in_a_row);
        if (!stops || !((seen > 0 && seen < launches->count) ||
                        is_in_waiting_library(trace, comparer->obstacles, call)))
            continue;
        ObstacleKind kind = call->kind == CALL_COPY_TO_DEVICE && call->flags & FLAG_PAGEABLE
                                ? OBSTACLE_PAGEABLE_COPY
                                : OBSTACLE_WAIT;
        note(comparer, kind, call);
        comparer->steps_with[kind] += !has[kind];
        has[kind] = true;
    }
    comparer->obstacles->captured_share += (double)longest / fmax((double)launches->count, 1);
    comparer->steps++;
}

// A line that launches another kernel than before has been given another shape. But one line makes
// a whole backward pass, so that holds only where the steps have as many launches, or the grid has
// changed too.
static ObstacleKind difference_of(const Event *earlier, const Event *later, bool are_as_long)
{
    bool is_same_work = earlier->kernel == later->kernel && earlier->shape == later->shape;
    bool is_in_place = later->stack && (are_as_long || earlier->shape != later->shape);
    if (!is_same_work &&
        (earlier->stack != later->stack || (!is_in_place && earlier->kernel != later->kernel)))
        return OBSTACLE_SEQUENCE;
    if (!is_same_work)
        return OBSTACLE_SHAPE;
    bool are_known = later->kind == CALL_LAUNCH && earlier->addresses && later->addresses;
    return are_known && earlier->addresses != later->addresses ? OBSTACLE_ADDRESS : OBSTACLE_KINDS;
}

static void compare_steps(Comparer *comparer, const Calls *earlier, const Calls *later)
{
    bool differs[OBSTACLE_KINDS + 1] = {false};
    bool has_addresses = false;
    size_t count = MIN(earlier->count, later->count);
    for (size_t i = 0; i < count && !differs[OBSTACLE_SEQUENCE]; i++) {
        const Event *call = later->items[i];
        ObstacleKind kind = difference_of(earlier->items[i], call, earlier->count == later->count);
        kind = i + 1 == count && earlier->count != later->count ? OBSTACLE_SEQUENCE : kind;
        differs[kind] = true;
        if (kind != OBSTACLE_KINDS)
            note(comparer, kind, call);
        if (call->kind != CALL_LAUNCH || !call->addresses || !earlier->items[i]->addresses)
            continue;
        has_addresses = true;
        comparer->addresses++;
        index_add(&comparer->seen_addresses, hash_word(i, earlier->items[i]->addresses), 1);
        comparer->new_addresses +=
            index_add(&comparer->seen_addresses, hash_word(i, call->addresses), 1) == 1;
    }
    comparer->pairs++;
    comparer->pairs_with_addresses += has_addresses;
    for (ObstacleKind kind = 0; kind < OBSTACLE_KINDS; kind++)
        comparer->steps_with[kind] += differs[kind];
}

// A framework's allocator takes turns among a few blocks, which a capture's own pool puts an end
// to. Only addresses that are new again and again, beside shapes that change, show memory that
// grows.
static bool is_obstacle(const Comparer *comparer, ObstacleKind kind)
{
    double pairs = kind == OBSTACLE_ADDRESS ? comparer->pairs_with_addresses : comparer->pairs;
    double least_share = kind == OBSTACLE_SEQUENCE ? CHANGING_SEQUENCE_SHARE : CHANGING_SHARE;
    bool has_allocator = same_text(comparer->obstacles->api, "pytorch") ||
                         same_text(comparer->obstacles->api, "cupy");
    if (kind == OBSTACLE_ADDRESS && has_allocator &&
        (comparer->new_addresses < NEW_ADDRESS_SHARE * comparer->addresses ||
         comparer->obstacles->calls[OBSTACLE_SHAPE].count == 0))
        return false;
    if (kind < OBSTACLE_SHAPE)
        return comparer->steps_with[kind] >= CHANGING_SHARE * comparer->steps;
    return comparer->steps_with[kind] >= fmax(least_share * pairs, fmin(pairs, 2));
}

// A wait of a few steps, as before a loop that comes back, is left out beside one of most steps.
static void drop_rare_waits(CallList *calls)
{
    double most = 0;
    size_t kept = 0;
    FOR_EACH (const SomeCalls, some, calls)
        most = fmax(most, some->count);
    FOR_EACH (const SomeCalls, some, calls)
        if (some->count >= CHANGING_SHARE * fmin(most, 1))
            calls->items[kept++] = *some;
    calls->count = kept;
}

// It leaves the count in a step that has the obstacle.
static void settle(Comparer *comparer, ObstacleKind kind)
{
    CallList *calls = &comparer->obstacles->calls[kind];
    double steps = comparer->steps_with[kind];
    FOR_EACH (SomeCalls, some, calls) {
        some->count /= steps;
        some->ns /= steps;
    }
    if (kind < OBSTACLE_SHAPE)
        drop_rare_waits(calls);
    if (!is_obstacle(comparer, kind))
        calls->count = 0;
    FOR_EACH (const SomeCalls, some, calls)
        if (kind == OBSTACLE_SHAPE || kind == OBSTACLE_ADDRESS)
            index_set(&comparer->obstacles->changing, token_of(some->call), 1);
    index_free(&comparer->positions[kind]);
}

static bool has_addresses(const Calls *launches)
{
    return launches->count > 0 && launches->items[launches->count - 1]->addresses;
}

static void compare_loop(Comparer *comparer)
{
    Calls launches[2] = {{0}, {0}};
    const Step *before = NULL;
    FOR_EACH (const Step, step, &comparer->loop->steps) {
        if (!step->is_whole || step->untimed_launches ||
            step->lane != comparer->loop->steps.items[0].lane) {
            before = step->lane == comparer->loop->steps.items[0].lane ? NULL : before;
            continue;
        }
        Calls former = launches[0];
        launches[0] = launches[1];
        launches[1] = former;
        Calls calls = calls_of_step(comparer, step, &launches[1]);
        if (comparer->steps < MOST_COMPARED_STEPS)
            find_waits(comparer, &calls, &launches[1]);
        if (before && (comparer->pairs < MOST_COMPARED_STEPS || has_addresses(&launches[1])))
            compare_steps(comparer, &launches[0], &launches[1]);
        free((void *)calls.items);
        before = step;
    }
    free((void *)launches[0].items);
    free((void *)launches[1].items);
}

// A shape can also stay for many steps and then change. A capture has only one of them.
static void compare_distant_steps(const Comparer *near)
{
    const Step *steps = near->loop->steps.items;
    size_t half = near->loop->steps.count / 2;
    Obstacles found = {0};
    Comparer far = {near->process, near->loop, .obstacles = &found};
    Calls launches[2] = {{0}, {0}};
    for (size_t i = 0; i < half; i += half / DISTANT_PAIRS + 1) {
        if (!steps[i].is_whole || !steps[i + half].is_whole)
            continue;
        free((void *)calls_of_step(&far, &steps[i], &launches[0]).items);
        free((void *)calls_of_step(&far, &steps[i + half], &launches[1]).items);
        compare_steps(&far, &launches[0], &launches[1]);
    }
    if (far.steps_with[OBSTACLE_SHAPE] >= fmax(CHANGING_SEQUENCE_SHARE * far.pairs, 2)) {
        CallList none = near->obstacles->calls[OBSTACLE_SHAPE];
        near->obstacles->calls[OBSTACLE_SHAPE] = found.calls[OBSTACLE_SHAPE];
        found.calls[OBSTACLE_SHAPE] = none;
        far.obstacles = near->obstacles;
        settle(&far, OBSTACLE_SHAPE);
    }
    for (ObstacleKind kind = 0; kind < OBSTACLE_KINDS; kind++)
        index_free(&far.positions[kind]);
    index_free(&far.seen_addresses);
    obstacles_free(&found);
    free((void *)launches[0].items);
    free((void *)launches[1].items);
}

Obstacles find_obstacles(const ProcessAnalysis *process)
{
    Obstacles obstacles = {.api = api_of_process(process)};
    Comparer comparer = {process, &lead_phase_of(process)->loop, .obstacles = &obstacles};
    find_library_calls(process, &obstacles);
    compare_loop(&comparer);
    for (ObstacleKind kind = 0; kind < OBSTACLE_KINDS; kind++)
        settle(&comparer, kind);
    if (obstacles.calls[OBSTACLE_SHAPE].count == 0)
        compare_distant_steps(&comparer);
    obstacles.captured_share = comparer.steps > 0 ? obstacles.captured_share / comparer.steps : NAN;
    obstacles.has_compared_addresses = comparer.pairs_with_addresses > 0;
    index_free(&comparer.seen_addresses);
    return obstacles;
}

bool has_obstacles(const Obstacles *obstacles)
{
    for (ObstacleKind kind = 0; kind < OBSTACLE_KINDS; kind++)
        if (obstacles->calls[kind].count > 0)
            return true;
    return false;
}

void obstacles_free(Obstacles *obstacles)
{
    for (ObstacleKind kind = 0; kind < OBSTACLE_KINDS; kind++)
        free(obstacles->calls[kind].items);
    index_free(&obstacles->changing);
    index_free(&obstacles->library_calls);
}
