// Records wait in a queue, in the order of their calls, and go into the client's buffer once done.
#include "cupti/cupti.h"

#include <pthread.h>
#include <string.h>

// Under the simulator's lock. A ticket is a record's number, and picks its place in the ring.
static Record *ring;
static uint64_t first = 1, next = 1, capacity;
static size_t dropped;

// These belong to whoever has the turn.
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_turn;
static CuptiRequest request_buffer;
static CuptiComplete complete_buffer;
static struct {
    uint8_t *start;
    size_t bytes, used, records, most_records;
} buffer;

// A record's name outlives its module.
static const char *keep_name(const char *name)
{
    static char **names;
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return names[i];
    names = sim_resize(names, count + 1, sizeof *names);
    return names[count++] = sim_copy_text(name, strlen(name));
}

// Doubling leaves a record where it is or moves it by the old capacity, so both halves get all.
static void grow(void)
{
    uint64_t before = capacity;
    capacity = before ? 2 * before : 1024;
    ring = sim_resize(ring, capacity, sizeof *ring);
    memcpy(ring + before, ring, before * sizeof *ring);
}

uint64_t buffers_add(const SimActivity *activity, SimPlace place)
{
    if (next - first == capacity)
        grow();
    Record *record = &ring[next & (capacity - 1)];
    *record = (Record){.activity = *activity, .place = place};
    if (activity->name)
        record->activity.name = keep_name(activity->name);
    return next++;
}

void buffers_finish(uint64_t ticket, uint64_t start_ns, uint64_t end_ns)
{
    if (ticket < first)
        return;
    ring[ticket & (capacity - 1)].start_ns = start_ns;
    ring[ticket & (capacity - 1)].end_ns = end_ns;
}

size_t buffers_take_dropped(void)
{
    size_t count = dropped;
    dropped = 0;
    return count;
}

void buffers_register(CuptiRequest request, CuptiComplete complete)
{
    bool replaces = request_buffer && (request != request_buffer || complete != complete_buffer);
    if (replaces && (buffer.start || first != next))
        sim_unsafe("cuptiActivityRegisterCallbacks while buffers of the earlier client are out");
    request_buffer = request;
    complete_buffer = complete;
}

void buffers_forget(void)
{
    first = next;
    request_buffer = NULL;
    complete_buffer = NULL;
    memset(&buffer, 0, sizeof buffer);
}

void buffers_take_turn(void)
{
    if (has_turn)
        sim_unsafe("flushing, registering or finalising from a buffer's callback");
    pthread_mutex_lock(&turn);
    has_turn = true;
}

void buffers_end_turn(void)
{
    has_turn = false;
    pthread_mutex_unlock(&turn);
}

static void deliver(void)
{
    if (buffer.start)
        complete_buffer(NULL, 0, buffer.start, buffer.bytes, buffer.used);
    memset(&buffer, 0, sizeof buffer);
}

static bool has_room(size_t bytes)
{
    return buffer.start && buffer.used + bytes <= buffer.bytes &&
           (buffer.most_records == 0 || buffer.records < buffer.most_records);
}

static void store(const Record *record)
{
    size_t bytes = record_bytes(record->activity.kind);
    if (!has_room(bytes) && request_buffer) {
        deliver();
        request_buffer(&buffer.start, &buffer.bytes, &buffer.most_records);
    }
    if (has_room(bytes)) {
        record_write(buffer.start + buffer.used, record);
        buffer.used += bytes;
        buffer.records++;
        return;
    }
    sim_lock();
    dropped++;
    sim_unlock();
}

// A wait runs the GPU ahead of the clock, so work with an end may still be unfinished.
static bool take_first(Record *record, uint64_t now_ns, bool forced)
{
    sim_lock();
    *record = ring[first & (capacity - 1)];
    bool done = record->end_ns && record->end_ns <= now_ns;
    first += done || forced;
    sim_unlock();
    if (!done)
        record->end_ns = 0;
    return done || forced;
}

// Returns whether all the records that there were at its start are stored.
static bool drain(bool forced)
{
    sim_lock();
    uint64_t count = next - first, now_ns = sim_real_ns();
    if (sim_gpu()->busy)
        sim_gpu()->advance(now_ns, now_ns);
    sim_unlock();
    for (Record record; count > 0 && take_first(&record, now_ns, forced); count--)
        store(&record);
    return count == 0;
}

void buffers_serve(void)
{
    buffers_take_turn();
    drain(false);
    buffers_end_turn();
}

// As in the real one, an unfinished record holds back the buffer that it belongs in.
void buffers_flush(bool forced)
{
    buffers_take_turn();
    if (drain(forced))
        deliver();
    buffers_end_turn();
}
