// The same calls can be two loops: training and evaluation in a profile without lines, or one
// kernel on small and then on large data. Steps are compared in blocks, by their medians, so that
// pauses split nothing.
#include "trace/explain/steps.h"

#include "analysis/statistics.h"

#include <math.h>

enum {
    BLOCK_STEPS = REGIME_STEPS / 2,
    MOST_REGIMES = 3,
    MOST_LOOPS = 12,
    MOST_CHANGES_OF_TIME = 2
};

typedef struct {
    double launches, ns;
} Size;

typedef struct {
    const Steps *steps;
    bool goes_by_time;
    Size sizes[MOST_REGIMES];
    size_t count, changes;
    uint8_t *of_step;
} Regimes;

static Size size_of_step(const Step *step)
{
    return (Size){step->launches + 1, (double)MAX(step->net_ns, 1)};
}

static Size size_of_block(const Step *first)
{
    double launches[BLOCK_STEPS];
    double ns[BLOCK_STEPS];
    for (size_t i = 0; i < BLOCK_STEPS; i++) {
        Size size = size_of_step(&first[i]);
        launches[i] = size.launches;
        ns[i] = size.ns;
    }
    return (Size){median_of(&(Numbers){launches, BLOCK_STEPS}),
                  median_of(&(Numbers){ns, BLOCK_STEPS})};
}

// From 1 on, the two are of different loops.
static double distance(const Regimes *regimes, Size first, Size second)
{
    return fmax(fabs(log(first.launches / second.launches)) / log(REGIME_LAUNCH_FACTOR),
                regimes->goes_by_time ? fabs(log(first.ns / second.ns)) / log(REGIME_TIME_FACTOR)
                                      : 0);
}

static size_t regime_for(Regimes *regimes, Size size, size_t present)
{
    for (size_t i = 0; i < regimes->count; i++)
        if (distance(regimes, size, regimes->sizes[i]) < 1)
            return i;
    if (regimes->count == MOST_REGIMES)
        return present;
    regimes->sizes[regimes->count] = size;
    return regimes->count++;
}

// The change lies within a block of `at`, where fewest steps are then nearer to the other regime.
static size_t place_change(const Regimes *regimes, size_t at, size_t before, size_t after)
{
    size_t best = at - BLOCK_STEPS;
    int lead = 0;
    int best_lead = 0;
    for (size_t i = at - BLOCK_STEPS; i < at + BLOCK_STEPS; i++) {
        Size size = size_of_step(&regimes->steps->items[i]);
        lead += distance(regimes, size, regimes->sizes[before]) <
                        distance(regimes, size, regimes->sizes[after])
                    ? 1
                    : -1;
        best = lead > best_lead ? i + 1 : best;
        best_lead = MAX(lead, best_lead);
    }
    return best;
}

static void find_regimes(Regimes *regimes)
{
    const Steps *steps = regimes->steps;
    size_t present = 0;
    size_t assigned = 0;
    regimes->count = regimes->changes = 0;
    for (size_t at = 0; at + REGIME_STEPS <= steps->count; at += BLOCK_STEPS) {
        Size size = size_of_block(&steps->items[at]);
        Size next = size_of_block(&steps->items[at + BLOCK_STEPS]);
        bool lasts = distance(regimes, size, next) < 0.5;
        bool differs =
            regimes->count == 0 || (distance(regimes, size, regimes->sizes[present]) >= 1 &&
                                    distance(regimes, next, regimes->sizes[present]) >= 1);
        size_t regime = lasts && differs ? regime_for(regimes, next, present) : present;
        if (regime == present)
            continue;
        for (size_t change = place_change(regimes, at, present, regime); assigned < change;)
            regimes->of_step[assigned++] = (uint8_t)present;
        present = regime;
        regimes->changes++;
    }
    while (assigned < steps->count)
        regimes->of_step[assigned++] = (uint8_t)present;
}

// NaN if later changes have left the regime no steps.
static Size size_of_regime(const Regimes *regimes, size_t regime)
{
    Numbers launches = {0};
    Numbers ns = {0};
    for (size_t i = 0; i < regimes->steps->count; i++) {
        if (regimes->of_step[i] != regime)
            continue;
        Size size = size_of_step(&regimes->steps->items[i]);
        numbers_add(&launches, size.launches);
        numbers_add(&ns, size.ns);
    }
    Size usual = {median_of(&launches), median_of(&ns)};
    free(launches.items);
    free(ns.items);
    return usual;
}

// A regime got its size from one block, which a busy host may have slowed. So a regime joins an
// earlier one unless the two also differ over all their steps.
static void join_like_regimes(Regimes *regimes)
{
    uint8_t joins[MOST_REGIMES] = {0};
    for (size_t regime = 0; regime < regimes->count; regime++) {
        Size size = regimes->sizes[regime] = size_of_regime(regimes, regime);
        size_t like = 0;
        while (like < regime && (isnan(regimes->sizes[like].ns) ||
                                 distance(regimes, size, regimes->sizes[like]) >= 1))
            like++;
        joins[regime] = like < regime ? joins[like] : (uint8_t)regime;
    }
    for (size_t i = 0; i < regimes->steps->count; i++)
        regimes->of_step[i] = joins[regimes->of_step[i]];
}

static void split_loop(Loops *loops, size_t position, const Regimes *regimes)
{
    Loop whole = loops->items[position];
    for (size_t regime = 0, parts = 0; regime < regimes->count; regime++) {
        Loop part = {whole.anchor, .lanes = 1, .is_complete = whole.is_complete};
        for (size_t i = 0; i < whole.steps.count; i++)
            if (regimes->of_step[i] == regime)
                *LIST_ADD(&part.steps) = whole.steps.items[i];
        part.count = part.steps.count;
        if (part.count > 0)
            *(parts++ ? LIST_ADD(loops) : &loops->items[position]) = part;
    }
    free(whole.steps.items);
}

// Without a wait, a step's time changes when the queue is full. A time that changes to and fro is
// the host's doing.
void split_regimes(Loops *loops)
{
    for (size_t i = 0, count = loops->count; i < count && loops->count + MOST_REGIMES <= MOST_LOOPS;
         i++) {
        Steps steps = loops->items[i].steps;
        Regimes regimes = {&steps, steps.items[steps.count / 2].waits > 0,
                           .of_step = allocate(steps.count, 1)};
        if (loops->items[i].lanes == 1)
            find_regimes(&regimes);
        if (regimes.goes_by_time && regimes.changes > MOST_CHANGES_OF_TIME) {
            regimes.goes_by_time = false;
            find_regimes(&regimes);
        }
        if (regimes.changes > 0) {
            join_like_regimes(&regimes);
            split_loop(loops, i, &regimes);
        }
        free(regimes.of_step);
    }
}
