// Two reads of the clock are most of what timing a launch costs. So once a thread's launches repeat
// exactly, it is offered their sequence as a routine, and only counts those that follow it. They
// get their stacks and times from the last burst of timed launches, fitted between the calls round
// them that were timed. A launch that leaves the routine is timed, and so is one after each beat.
#include "trace/record/linux/reader.h"

#include "trace/model/thresholds.h"

#include <math.h>
#include <string.h>

enum { REPEATS = 3, LONGEST_HISTORY = 4 * LONGEST_ROUTINE, MOST_COUNTED = 1 << 20 };

typedef struct {
    uint64_t token;   // with that of the wait or copy before it, if there was one
    int64_t gap_ns;   // from the call before it
    int64_t after_ns; // to the next call or end of a range, if that is no launch
    uint32_t fingerprint;
    Event call;
} Launch;
typedef LIST(Launch) Launches;

typedef struct Bursts {
    Launches history; // since the last routine ended
    size_t next_search;
    int64_t last_end_ns, burst_start_ns, patience_ns;
    uint64_t last_token;

    Launches routine;
    bool is_offered, has_failed;
    uint64_t origin, until;
    uint64_t first_pending, pending; // counted launches that have no times yet
    double counted_ns, misplaced_ns;
} Bursts;

// ---- Finding a routine

// The period of the longest end of the history that repeats, and that end's length; 0 for none.
static size_t find_period(const Launches *history, size_t *length)
{
    size_t *border = allocate(history->count, sizeof *border);
    const Launch *last = &history->items[history->count - 1];
    size_t period = 0;
    for (size_t i = 1, same = 0; i < history->count && (last - i)->fingerprint; i++) {
        while (same > 0 && (last - i)->token != (last - same)->token)
            same = border[same - 1];
        border[i] = same += (last - i)->token == (last - same)->token;
        if (i + 1 >= REPEATS * (i + 1 - same) && i + 1 - same <= LONGEST_ROUTINE) {
            period = i + 1 - same;
            *length = i + 1;
        }
    }
    free(border);
    return period;
}

static int64_t median_of_three(int64_t a, int64_t b, int64_t c)
{
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static void take_routine(Bursts *bursts, size_t period)
{
    const Launch *end = bursts->history.items + bursts->history.count;
    bursts->routine.count = 0;
    for (size_t back = period; back > 0; back--) {
        const Launch *third = end - back;
        const Launch *second = third - period;
        const Launch *first = second - period;
        Launch *launch = LIST_ADD(&bursts->routine);
        *launch = *third;
        launch->gap_ns = median_of_three(first->gap_ns, second->gap_ns, third->gap_ns);
        launch->call.ns = median_of_three(first->call.ns, second->call.ns, third->call.ns);
        launch->after_ns = median_of_three(first->after_ns, second->after_ns, third->after_ns);
        launch->call.addresses = 0;
        launch->call.flags |= FLAG_UNTIMED;
    }
}

// A pause that lasts a beat is always seen where it is. Shorter ones would be misplaced, unless
// they come at the same launches each time. Where the thread lost its CPU makes no difference.
static bool is_worth_counting(const Bursts *bursts, size_t length, double share_off_cpu)
{
    const Launches *routine = &bursts->routine;
    const Launch *end = bursts->history.items + bursts->history.count;
    double all_ns = 0;
    double misplaced_ns = 0;
    for (size_t back = 1; back <= length; back++) {
        const Launch *launch = end - back;
        const Launch *usual = &routine->items[routine->count - 1 - (back - 1) % routine->count];
        double ns = (double)(launch->gap_ns + launch->call.ns);
        double usual_ns = (double)(usual->gap_ns + usual->call.ns);
        bool is_misplaced = ns > IRREGULAR_LAUNCH_FACTOR * usual_ns && ns < LONGEST_BEAT_NS;
        misplaced_ns += is_misplaced ? ns - usual_ns : 0;
        all_ns += ns;
    }
    double wall_ns = (double)(end[-1].call.end_ns - (end - length)->call.start_ns);
    return misplaced_ns <= (MOST_MISPLACED_SHARE + share_off_cpu) * all_ns &&
           wall_ns <= SPARSE_LAUNCH_NS * (double)length;
}

static bool find_routine(Bursts *bursts, double share_off_cpu)
{
    size_t length = 0;
    size_t period = find_period(&bursts->history, &length);
    const Launch *end = bursts->history.items + bursts->history.count;
    bool is_known = period == bursts->routine.count && !bursts->has_failed;
    if (period == 0 ||
        !(is_known || length >= LONGEST_HISTORY / 2 ||
          (double)(end[-1].call.end_ns - (end - length)->call.start_ns) >= LEAST_ROUTINE_NS))
        return false;
    take_routine(bursts, period);
    bursts->has_failed = !is_known && !is_worth_counting(bursts, length, share_off_cpu);
    return !bursts->has_failed;
}

void offer_routine(Source *source)
{
    Bursts *bursts = source->recorded.bursts;
    if (!bursts || bursts->is_offered || bursts->pending ||
        bursts->history.count < MAX(bursts->next_search, REPEATS) ||
        bursts->last_end_ns - bursts->burst_start_ns < bursts->patience_ns)
        return;
    size_t timed = bursts->history.count;
    bursts->next_search = timed + timed / 4 + 1;
    if (!find_routine(bursts, recent_share_off_cpu(source)))
        return;
    Ring *ring = source->ring;
    for (size_t i = 0; i < bursts->routine.count; i++)
        ring->fingerprints[i] = bursts->routine.items[i].fingerprint;
    bursts->is_offered = true;
    bursts->counted_ns /= 2;
    bursts->misplaced_ns /= 2;
    ring->routine.length = (uint32_t)bursts->routine.count;
    ring->routine.origin = bursts->origin = source->launches;
    size_t burst = MIN(MAX(timed, LEAST_BURST_LAUNCHES),
                       MAX(REPEATS * bursts->routine.count, USUAL_BURST_LAUNCHES));
    ring->routine.until = bursts->until = source->launches + COUNTED_FOR_EACH_TIMED * burst;
    ring->routine.number = ++source->routines;
}

// ---- While it is offered

// A routine that fails early is looked for ever more rarely.
static void close_offer(Source *source)
{
    Bursts *bursts = source->recorded.bursts;
    bool is_early = source->launches < bursts->origin + (bursts->until - bursts->origin) / 4;
    bursts->patience_ns =
        bursts->has_failed || is_early
            ? (int64_t)fmin(fmax(2 * (double)bursts->patience_ns, LEAST_ROUTINE_NS),
                            LONGEST_PATIENCE_NS)
            : 0;
    bursts->is_offered = false;
    bursts->burst_start_ns = bursts->last_end_ns;
    bursts->history.count = 0;
    bursts->next_search = MAX(REPEATS * bursts->routine.count, LEAST_BURST_LAUNCHES);
}

static void withdraw(Source *source)
{
    source->recorded.bursts->has_failed = true;
    source->recorded.bursts->counted_ns = source->recorded.bursts->misplaced_ns = 0;
    source->ring->routine.until = 0;
}

void follow_routine_end(Source *source, const Record *record)
{
    const Bursts *bursts = source->recorded.bursts;
    if (bursts && bursts->is_offered && record->object == source->routines)
        close_offer(source);
}

void forget_routine(Source *source)
{
    if (source->recorded.bursts)
        source->recorded.bursts->history.count = source->recorded.bursts->next_search = 0;
}

void follow_counted(Recording *recording, Source *source, const Record *record)
{
    Bursts *bursts = source->recorded.bursts;
    if (record->count == 0 || record->count > MOST_COUNTED || !bursts || !bursts->routine.count)
        return;
    if (record->object != source->routines)
        strings_add_once(&recording->trace->problems,
                         "Some launches were counted, but their kernels may be wrong.");
    bursts->first_pending = bursts->pending ? bursts->first_pending : record->bytes;
    bursts->pending = MIN(bursts->pending + record->count, MOST_COUNTED);
}

static const Launch *pending_at(const Bursts *bursts, uint64_t i)
{
    return &bursts->routine.items[(bursts->first_pending + i) % bursts->routine.count];
}

// A host's speed drifts, so a little more time than expected is spread over the launches. Much more
// was a pause, which came after them: a beat during it would have had the next launch timed.
static void place(Recording *recording, Source *source, int64_t by_ns, int64_t next_gap_ns)
{
    Bursts *bursts = source->recorded.bursts;
    double expected_ns = (double)next_gap_ns;
    for (uint64_t i = 0; i < bursts->pending; i++)
        expected_ns += (double)(pending_at(bursts, i)->gap_ns + pending_at(bursts, i)->call.ns);
    double room_ns = (double)MAX(by_ns - bursts->last_end_ns, 0);
    double scale = room_ns / fmax(expected_ns, 1);
    bool has_pause = scale > MOST_DRIFT_FACTOR;
    bursts->counted_ns += room_ns;
    bursts->misplaced_ns +=
        has_pause && room_ns - expected_ns < LONGEST_BEAT_NS ? room_ns - expected_ns : 0;
    scale = has_pause ? 1 : scale;
    double at_ns = (double)bursts->last_end_ns;
    for (uint64_t i = 0; i < bursts->pending; i++) {
        Event call = pending_at(bursts, i)->call;
        call.start_ns = (int64_t)(at_ns += scale * (double)pending_at(bursts, i)->gap_ns);
        call.end_ns = (int64_t)(at_ns += scale * (double)call.ns);
        add_call(recording, source, call);
    }
    bursts->last_end_ns = (int64_t)at_ns;
    bursts->pending = 0;
    if (bursts->counted_ns > LEAST_ROUTINE_NS &&
        bursts->misplaced_ns >
            (2 * MOST_MISPLACED_SHARE + recent_share_off_cpu(source)) * bursts->counted_ns)
        withdraw(source);
}

void place_counted(Recording *recording, Source *source, int64_t by_ns)
{
    Bursts *bursts = source->recorded.bursts;
    if (!bursts)
        return;
    Launch *last = bursts->history.count ? &bursts->history.items[bursts->history.count - 1] : NULL;
    if (last && last->call.end_ns == bursts->last_end_ns)
        last->after_ns = MAX(by_ns - bursts->last_end_ns, 0);
    if (bursts->pending)
        place(recording, source, by_ns, pending_at(bursts, bursts->pending - 1)->after_ns);
}

// It began within a beat of the last timed call, or else it would have been timed itself.
void add_unfinished_launch(Recording *recording, Source *source, int64_t end_ns)
{
    const Bursts *bursts = source->recorded.bursts;
    if (!bursts || !bursts->routine.count)
        return;
    size_t position = (size_t)source->ring->first_counted + source->ring->counted;
    const Launch *usual = &bursts->routine.items[position % bursts->routine.count];
    Event call = usual->call;
    call.start_ns = bursts->last_end_ns + usual->gap_ns;
    call.end_ns = end_ns;
    call.flags &= (uint16_t)~FLAG_UNTIMED;
    if (call.start_ns < call.end_ns)
        add_call(recording, source, call);
}

void follow_end_of_range(Recording *recording, Source *source, int64_t end_ns)
{
    place_counted(recording, source, end_ns);
    if (source->recorded.bursts)
        source->recorded.bursts->last_end_ns = MAX(source->recorded.bursts->last_end_ns, end_ns);
}

// Only its end was timed, and it is known to have been under way at its `start_ns`.
static void place_with_partly_timed(Recording *recording, Source *source, Event *call,
                                    const Launch *usual)
{
    Bursts *bursts = source->recorded.bursts;
    bool has_stalled = (double)(call->end_ns - call->start_ns) >
                       IRREGULAR_LAUNCH_FACTOR * (double)usual->call.ns + SHORT_WAIT_NS;
    if (!has_stalled)
        call->start_ns =
            MAX(MIN(call->start_ns, call->end_ns - usual->call.ns), bursts->last_end_ns);
    if (bursts->pending)
        place(recording, source, call->start_ns, usual->gap_ns);
    if (has_stalled) {
        call->start_ns = MIN(call->start_ns, bursts->last_end_ns + usual->gap_ns);
        call->flags &= (uint16_t)~FLAG_UNTIMED;
    }
}

static void follow_offered(Recording *recording, Source *source, Event *call)
{
    Bursts *bursts = source->recorded.bursts;
    const Launch *usual =
        &bursts->routine.items[(source->launches - bursts->origin) % bursts->routine.count];
    if (call->flags & FLAG_UNTIMED)
        place_with_partly_timed(recording, source, call, usual);
    else if (bursts->pending)
        place(recording, source, call->start_ns, usual->gap_ns);
    if (token_of(call) != token_of(&usual->call))
        withdraw(source);
    if (source->launches >= bursts->until)
        close_offer(source);
}

static void remember(Bursts *bursts, const Event *call, uint32_t fingerprint)
{
    Launches *history = &bursts->history;
    // CUPTI's launches are slower, and a thread counts none of them.
    if (call->flags & (FLAG_UNDER_CUPTI | FLAG_IN_GRAPH | FLAG_FIRST_USE) || !fingerprint) {
        history->count = bursts->next_search = 0;
        return;
    }
    if (history->count == LONGEST_HISTORY + LONGEST_ROUTINE) {
        memmove(history->items, history->items + LONGEST_ROUTINE,
                LONGEST_HISTORY * sizeof *history->items);
        history->count = bursts->next_search = LONGEST_HISTORY;
    }
    Launch *launch = LIST_ADD(history);
    *launch = (Launch){hash_word(hash_word(token_of(call), fingerprint), bursts->last_token),
                       MAX(call->start_ns - bursts->last_end_ns, 0), 0, fingerprint, *call};
    launch->call.ns = call->end_ns - call->start_ns;
}

void follow_timed_call(Recording *recording, Source *source, Event *call, uint32_t fingerprint)
{
    if (!source->recorded.bursts && call->kind == CALL_LAUNCH && recording->counts_launches &&
        source->capacity == LARGE_RING)
        source->recorded.bursts = allocate(1, sizeof(Bursts));
    Bursts *bursts = source->recorded.bursts;
    if (!bursts)
        return;
    if (call->kind == CALL_LAUNCH && bursts->is_offered)
        follow_offered(recording, source, call);
    else if (call->kind != CALL_LAUNCH || bursts->pending)
        place_counted(recording, source, call->start_ns);
    if (call->kind == CALL_LAUNCH && !bursts->is_offered)
        remember(bursts, call, fingerprint);
    if (marks_steps(call))
        bursts->last_token = call->kind == CALL_LAUNCH ? 0 : token_of(call);
    bursts->last_end_ns = call->end_ns;
}

void bursts_free(Source *source)
{
    Bursts *bursts = source->recorded.bursts;
    if (!bursts)
        return;
    free(bursts->history.items);
    free(bursts->routine.items);
    free(bursts);
}
