// The calls in which steps are looked for. Threads that call at the same time are in lanes of their
// own, so that one's calls do not fall into another's steps at random.
#include "trace/explain/steps.h"

// A thread that starts after another has ended takes its place, as with a thread for each step.
static void assign_lanes(const ProcessAnalysis *process)
{
    Account *accounts = process->analysis->accounts;
    Index last_calls = {0};
    Index assigned = {0};
    int64_t free_from_ns[MOST_LANES];
    for (size_t i = 0; i < MOST_LANES; i++)
        free_from_ns[i] = INT64_MIN;
    for (size_t i = 0; i < process->calls.count; i++)
        if (marks_steps(process->calls.items[i]))
            index_set(&last_calls, process->calls.items[i]->thread, i);
    for (size_t i = 0; i < process->calls.count; i++) {
        const Event *call = process->calls.items[i];
        uint16_t lane = 0;
        if (!marks_steps(call) || index_add(&assigned, call->thread, 1) > 1)
            continue;
        while (lane < MOST_LANES - 1 && free_from_ns[lane] > call->start_ns)
            lane++;
        free_from_ns[lane] = process->calls.items[index_add(&last_calls, call->thread, 0)]->end_ns;
        accounts[call->thread].lane = lane;
    }
    index_free(&last_calls);
    index_free(&assigned);
}

typedef struct {
    Index tokens;
    LIST(uint16_t) first_lanes; // by token
    size_t next[MOST_LANES];    // the position for each lane's next item
    // Launches that are other lanes' own: all so far, and up to each lane's last item.
    uint64_t launches, launches_seen[MOST_LANES];
} Builder;

static Item item_of(Builder *builder, const Event *call, uint16_t lane)
{
    uint64_t token = builder->tokens.count;
    if (!index_find(&builder->tokens, token_of(call), &token)) {
        index_set(&builder->tokens, token_of(call), token);
        *LIST_ADD(&builder->first_lanes) = lane;
    }
    bool is_own = builder->first_lanes.items[token] == lane;
    bool follows_turn =
        is_own && builder->launches - builder->launches_seen[lane] >= CALLS_OF_A_TURN;
    builder->launches += is_own && is_launch(call->kind);
    builder->launches_seen[lane] = builder->launches;
    return (Item){call, (uint32_t)token, lane,
                  .interacts = follows_turn || crosses_link(call->kind) || is_wait(call->kind) ||
                               call->kind == CALL_POLL};
}

static void count_items(Sequence *sequence)
{
    Item *items = sequence->items.items;
    items[sequence->items.count] = (Item){.starts_run = true};
    items[0].runs = items[0].launches = items[0].interactions = items[0].cold_calls = 0;
    for (size_t i = 1; i <= sequence->items.count; i++) {
        const Item *before = &items[i - 1];
        items[i].starts_run = items[i].starts_run || items[i].lane != before->lane ||
                              items[i].call->segment != before->call->segment;
        items[i].runs = before->runs + items[i].starts_run;
        items[i].launches = before->launches + is_launch(before->call->kind);
        items[i].interactions = before->interactions + before->interacts;
        items[i].cold_calls = before->cold_calls + is_cold_call(sequence->trace, before->call);
    }
}

Sequence read_sequence(const ProcessAnalysis *process)
{
    const Account *accounts = process->analysis->accounts;
    Builder builder = {0};
    Sequence sequence = {.trace = process->trace};
    assign_lanes(process);
    FOR_EACH (Event *const, call, &process->calls) {
        sequence.items.count += marks_steps(*call);
        if (accounts[(*call)->thread].lane + 1 < MOST_LANES)
            builder.next[accounts[(*call)->thread].lane + 1] += marks_steps(*call);
    }
    for (size_t lane = 1; lane < MOST_LANES; lane++)
        builder.next[lane] += builder.next[lane - 1];
    sequence.items.items = allocate(sequence.items.count + 1, sizeof(Item));
    FOR_EACH (Event *const, call, &process->calls) {
        uint16_t lane = accounts[(*call)->thread].lane;
        if (marks_steps(*call))
            sequence.items.items[builder.next[lane]++] = item_of(&builder, *call, lane);
    }
    sequence.token_count = (uint32_t)builder.tokens.count;
    count_items(&sequence);
    index_free(&builder.tokens);
    free(builder.first_lanes.items);
    return sequence;
}

void remove_from_sequence(Sequence *sequence, const Intervals *merged)
{
    size_t kept = 0;
    bool follows_removed = false;
    FOR_EACH (Item, item, &sequence->items) {
        bool is_removed = interval_at(merged, item->call->start_ns);
        item->starts_run = item->starts_run || follows_removed;
        if (!is_removed)
            sequence->items.items[kept++] = *item;
        follows_removed = is_removed;
    }
    sequence->items.count = kept;
    count_items(sequence);
}
