// Chooses the call that marks a loop's steps. Every token that recurs is tried: it is a candidate
// if it cuts its calls into intervals of about the same length, which need not be the same calls.
//
// With loops in loops, the choice starts at the outermost and goes inwards as long as the inner
// loops hold most of its calls, and their passes are whole steps: they launch, and they wait, copy
// or hand over to another thread. So an epoch gives way to its batches, and a batch does not give
// way to its layers.
#include "trace/explain/steps.h"

#include <math.h>
#include <string.h>

enum { MOST_INNER_LOOPS = 8 };

typedef LIST(Candidate) Candidates;

typedef struct {
    const Sequence *sequence;
    const Item *items;
    Candidates candidates;
    uint32_t *positions;
} Search;

// ---- Candidates

// 0 if the two calls are not of one run.
static uint32_t length_at(const Item *items, const Candidate *candidate, size_t at)
{
    const uint32_t *pair = &candidate->positions[at];
    return items[pair[0]].runs == items[pair[1]].runs ? pair[1] - pair[0] : 0;
}

static bool is_ordinary(const Candidate *candidate, uint32_t length)
{
    return length > 0 && LONG_STEP_FACTOR * length >= candidate->length &&
           length <= LONG_STEP_FACTOR * candidate->length;
}

static int by_number(const void *a, const void *b)
{
    return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void find_median_length(const Item *items, Candidate *candidate)
{
    uint32_t *lengths = allocate(candidate->count, sizeof *lengths);
    for (size_t i = 0; i + 1 < candidate->count; i++)
        if (length_at(items, candidate, i))
            lengths[candidate->intervals++] = length_at(items, candidate, i);
    qsort(lengths, candidate->intervals, sizeof *lengths, by_number);
    candidate->length = lengths[candidate->intervals / 2];
    free(lengths);
}

static void add_interval(const Item *from, const Item *to, Candidate *candidate)
{
    uint32_t length = (uint32_t)(to - from);
    candidate->ordinary++;
    candidate->usual +=
        8 * (MAX(length, candidate->length) - MIN(length, candidate->length)) <= candidate->length;
    candidate->complete += to->launches > from->launches && to->interactions > from->interactions;
    candidate->calls += length;
    candidate->launches += to->launches - from->launches;
    candidate->ns += (double)(to->call->start_ns - from->call->start_ns);
}

static bool is_candidate(const Item *items, Candidate *candidate)
{
    find_median_length(items, candidate);
    for (size_t i = 0; i + 1 < candidate->count; i++)
        if (is_ordinary(candidate, length_at(items, candidate, i)))
            add_interval(&items[candidate->positions[i]], &items[candidate->positions[i + 1]],
                         candidate);
    return candidate->ordinary + 1 >= LEAST_REPEATS &&
           (double)candidate->ordinary >= LEAST_REGULAR_SHARE * (double)candidate->intervals;
}

static void find_candidates(Search *search, const bool *barred)
{
    const Sequence *sequence = search->sequence;
    size_t *ends = allocate(sequence->token_count + 1, sizeof *ends);
    search->positions = allocate(sequence->items.count, sizeof *search->positions);
    FOR_EACH (const Item, item, &sequence->items)
        ends[item->token + 1]++;
    for (size_t token = 1; token < sequence->token_count; token++)
        ends[token] += ends[token - 1];
    for (uint32_t i = 0; i < sequence->items.count; i++)
        search->positions[ends[search->items[i].token]++] = i;
    for (size_t token = 0, from = 0; token < sequence->token_count; from = ends[token++]) {
        Candidate candidate = {search->positions + from, .count = ends[token] - from};
        if (!barred[token] && candidate.count >= LEAST_REPEATS &&
            is_candidate(search->items, &candidate))
            *LIST_ADD(&search->candidates) = candidate;
    }
    free(ends);
}

bool is_complete(const Candidate *candidate)
{
    return (double)candidate->complete >= LEAST_REGULAR_SHARE * (double)candidate->ordinary;
}

// ---- The outermost loop

// The last pass has no anchor after it, so the intervals lack its part of any amount.
static double with_last_pass(const Candidate *candidate, double amount)
{
    return amount * (double)(candidate->ordinary + 1) / (double)candidate->ordinary;
}

// A loop that launches nothing is a last resort.
static double coverage_ns(const Candidate *candidate)
{
    return with_last_pass(candidate, candidate->ns + 1) * (candidate->launches > 0 ? 1 : 1e-9);
}

static uint16_t lane_of(const Search *search, const Candidate *candidate)
{
    return search->items[candidate->positions[0]].lane;
}

static int64_t time_of(const Search *search, const Candidate *candidate, size_t at)
{
    return search->items[candidate->positions[at]].call->start_ns;
}

// One pause in its first or last pass is no part of an outer loop's time, but is of an inner one's.
// Likewise the pause after a warm-up is in the loop of a helper thread, whose calls have no line.
static bool covers_as_much(const Search *search, const Candidate *candidate,
                           const Candidate *longest)
{
    size_t within = 0;
    bool has_helper = lane_of(search, candidate) < lane_of(search, longest);
    bool is_outer = lane_of(search, candidate) == lane_of(search, longest) &&
                    candidate->length > longest->length &&
                    with_last_pass(candidate, candidate->calls) >= LIKE_COVERAGE * longest->calls;
    if (coverage_ns(candidate) >= LIKE_COVERAGE * coverage_ns(longest))
        return true;
    for (size_t i = 0; i < longest->count && (is_outer || has_helper); i++)
        within += time_of(search, longest, i) > time_of(search, candidate, 0) &&
                  time_of(search, longest, i) < time_of(search, candidate, candidate->count - 1);
    return candidate->launches > 0 &&
           with_last_pass(candidate, (double)within) >= LIKE_COVERAGE * (double)longest->count;
}

// Of the lanes that have it, the one that called first is the program's own, and not a helper's.
static const Candidate *outermost(const Search *search)
{
    double most_calls = 0;
    const Candidate *longest = search->candidates.items;
    const Candidate *best = NULL;
    FOR_EACH (const Candidate, candidate, &search->candidates)
        longest = coverage_ns(candidate) > coverage_ns(longest) ? candidate : longest;
    FOR_EACH (const Candidate, candidate, &search->candidates)
        if (candidate->calls > most_calls && covers_as_much(search, candidate, longest))
            most_calls = candidate->calls;
    FOR_EACH (const Candidate, candidate, &search->candidates) {
        int earlier = best ? lane_of(search, best) - lane_of(search, candidate) : 1;
        bool is_better = earlier > 0 || (earlier == 0 && candidate->length > best->length);
        if (is_better && candidate->calls >= IRREGULAR_SHARE * most_calls &&
            covers_as_much(search, candidate, longest))
            best = candidate;
    }
    return best;
}

// ---- Inner loops

// The outermost call of a PyTorch module in a stack; 0 if there is none.
static uint32_t model_call_of(const Trace *trace, uint32_t stack)
{
    uint32_t call = 0;
    for (; stack; stack = trace->frames.items[stack].parent)
        call =
            same_text(trace->frames.items[stack].file, "torch/nn/modules/module.py") ? stack : call;
    return call;
}

// A loop that lies within one call of a model is over its layers, even if those wait.
static bool is_over_layers(const Search *search, const Candidate *candidate)
{
    size_t at = candidate->count / 2;
    while (at + 1 < candidate->count &&
           length_at(search->items, candidate, at) != candidate->length)
        at++;
    if (at + 1 >= candidate->count)
        return false;
    const Trace *trace = search->sequence->trace;
    const Item *from = &search->items[candidate->positions[at]];
    uint32_t model_call = model_call_of(trace, from->call->stack);
    for (const Item *item = from; model_call && item < from + candidate->length; item++)
        if (model_call_of(trace, item->call->stack) != model_call)
            return false;
    return model_call != 0;
}

// A line launches other kernels for other shapes, and is still the same part of a step.
static uint64_t place_of(const Trace *trace, const Item *item)
{
    const Frame *frame = &trace->frames.items[item->call->stack];
    return item->call->stack && frame->kind == FRAME_PYTHON ? (uint64_t)item->call->stack << 32
                                                            : item->token;
}

// A call that is made twice in a step cuts it into halves, which have different launches.
static bool has_like_intervals(const Search *search, const Candidate *candidate)
{
    Index intervals_with = {0};
    Index last_interval = {0};
    double recurring = 0;
    for (int counts = 1; counts >= 0; counts--) {
        for (size_t i = 0; i + 1 < candidate->count; i++) {
            uint32_t length = length_at(search->items, candidate, i);
            const Item *from = &search->items[candidate->positions[i]];
            for (const Item *item = from; is_ordinary(candidate, length) && item < from + length;
                 item++) {
                uint64_t place = place_of(search->sequence->trace, item);
                bool is_first = counts && index_add(&last_interval, place, 0) != i + 1;
                double with = (double)index_add(&intervals_with, place, is_first);
                if (is_first)
                    index_set(&last_interval, place, i + 1);
                recurring += !counts && is_launch(item->call->kind) &&
                             with >= LEAST_REGULAR_SHARE * (double)candidate->ordinary;
            }
        }
    }
    index_free(&intervals_with);
    index_free(&last_interval);
    return recurring >= LEAST_INNER_SHARE * candidate->launches;
}

static bool may_be_inner_step(const Search *search, const Candidate *inner, const Candidate *outer)
{
    bool has_many_passes = outer->ordinary + 1 < FEW_STEPS && inner->launches > 0 &&
                           inner->ordinary > MOST_LAYERS * (outer->ordinary + 1);
    return LONG_STEP_FACTOR * inner->length <= outer->length + 1 && inner->length < outer->length &&
           (is_complete(inner) || has_many_passes) && !is_over_layers(search, inner);
}

enum { IN_OUTER = 1, IN_INNER = 2 };

typedef struct {
    double calls, ns;
} Covered;

// Gives what it adds within the outer loop. An interval in which a kernel is loaded may be long.
static Covered mark(const Search *search, const Candidate *candidate, uint8_t *marks, uint8_t bit)
{
    Covered added = {0};
    for (size_t i = 0; i + 1 < candidate->count; i++) {
        uint32_t length = length_at(search->items, candidate, i);
        const Item *from = &search->items[candidate->positions[i]];
        bool is_cold = bit == IN_INNER && from[length].cold_calls > from->cold_calls;
        for (uint32_t k = 0; k < length && (is_cold || is_ordinary(candidate, length)); k++) {
            uint8_t *own = &marks[candidate->positions[i] + k];
            added.calls += *own == IN_OUTER && is_ordinary(candidate, length);
            added.ns += *own == IN_OUTER
                            ? (double)(from[k + 1].call->start_ns - from[k].call->start_ns)
                            : 0;
            *own |= bit;
        }
    }
    return added;
}

static int by_calls(const void *a, const void *b)
{
    const Candidate *left = a;
    const Candidate *right = b;
    return left->calls != right->calls ? compare_numbers(right->calls, left->calls)
                                       : compare_numbers(left->positions[0], right->positions[0]);
}

// NULL if the outer loop's own passes are the steps. The candidates are in the order of by_calls.
static const Candidate *inner_loop(const Search *search, const Candidate *outer)
{
    uint8_t *marks = allocate(search->sequence->items.count, 1);
    const Candidate *largest = NULL;
    Covered covered = {0};
    size_t tried = 0;
    mark(search, outer, marks, IN_OUTER);
    FOR_EACH (const Candidate, inner, &search->candidates) {
        size_t within = 0;
        for (size_t i = 0; i < inner->count; i++)
            within += marks[inner->positions[i]] == IN_OUTER;
        if (4 * within < inner->count || tried == MOST_INNER_LOOPS ||
            !may_be_inner_step(search, inner, outer) ||
            (tried++, !has_like_intervals(search, inner)))
            continue;
        Covered more = mark(search, inner, marks, IN_INNER);
        covered = (Covered){covered.calls + more.calls, covered.ns + more.ns};
        largest = largest ? largest : inner;
    }
    free(marks);
    bool needs_time = largest && outer->ordinary + 1 >= FEW_STEPS &&
                      largest->launches <= TINY_STEP_LAUNCHES * (double)largest->ordinary;
    return covered.calls >= LEAST_INNER_SHARE * outer->calls &&
                   (!needs_time || covered.ns >= LEAST_INNER_SHARE * outer->ns)
               ? largest
               : NULL;
}

// ---- The anchor

static bool is_of_same_loop(const Search *search, const Candidate *other, const Candidate *chosen)
{
    const uint32_t *ends[] = {chosen->positions, chosen->positions + chosen->count - 1};
    uint32_t middle = other->positions[other->count / 2];
    return lane_of(search, other) == lane_of(search, chosen) && middle >= *ends[0] &&
           middle <= *ends[1] && 4 * other->length >= 3 * chosen->length &&
           3 * other->length <= 4 * chosen->length;
}

// A token that is also used elsewhere has more intervals, of which fewer are usual.
static double evenness_of(const Candidate *candidate)
{
    return (double)candidate->ordinary + (double)candidate->usual -
           (double)candidate->intervals / 2;
}

// Of the tokens that mark the same steps equally well, the first is nearest to a step's start.
static const Candidate *first_of_loop(const Search *search, const Candidate *chosen)
{
    double best = 0;
    const Candidate *first = NULL;
    FOR_EACH (const Candidate, other, &search->candidates)
        best = is_of_same_loop(search, other, chosen) ? fmax(best, evenness_of(other)) : best;
    FOR_EACH (const Candidate, other, &search->candidates)
        if (is_of_same_loop(search, other, chosen) && evenness_of(other) >= 0.99 * best &&
            (!first || other->positions[0] < first->positions[0]))
            first = other;
    return first ? first : chosen;
}

// The line's first call marks each time that it runs, unless that call is in a loop over layers.
static const Candidate *first_of_line(const Search *search, const Candidate *outer)
{
    const Candidate *first = outer;
    FOR_EACH (const Candidate, other, &search->candidates)
        first = other->positions[0] < first->positions[0] ? other : first;
    return first != outer && may_be_inner_step(search, first, outer) ? first : outer;
}

bool choose_anchor(const Sequence *sequence, const bool *barred, bool is_of_line, Candidate *anchor)
{
    Search search = {sequence, .items = sequence->items.items};
    find_candidates(&search, barred);
    SORT_BY(&search.candidates, by_calls);
    const Candidate *chosen = outermost(&search);
    if (chosen && is_of_line)
        chosen = first_of_line(&search, chosen);
    for (const Candidate *inner = chosen; inner && !is_of_line; inner = inner_loop(&search, inner))
        chosen = inner;
    if (chosen) {
        *anchor = *first_of_loop(&search, chosen);
        anchor->positions = memcpy(allocate(anchor->count, sizeof(uint32_t)), anchor->positions,
                                   anchor->count * sizeof(uint32_t));
    }
    free(search.candidates.items);
    free(search.positions);
    return chosen != NULL;
}
