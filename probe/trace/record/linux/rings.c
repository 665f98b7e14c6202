// Empties the threads' rings, and hands each record to whatever keeps it.
#include "trace/record/linux/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_BLOCKING_STREAMS = 262144 };

Reader *reader_start(Control *control, int memory_file, pid_t program, uint64_t program_start)
{
    Reader *reader = allocate(1, sizeof *reader);
    *reader =
        (Reader){control,       memory_file,         program,
                 program_start, control->ring_count, .large_ring_count = control->large_ring_count};
    return reader;
}

// ---- Records

// Gives the flag for a call in the record's stream.
static uint16_t follow_stream(Reader *reader, const Source *source, const Record *record)
{
    uint64_t key = hash_word(source->member->entry, record->stream);
    uint64_t is_blocking = 0;
    bool makes_it = record->function == TRACED_cuStreamCreate ||
                    record->function == TRACED_cuStreamCreateWithPriority;
    if (makes_it && reader->blocking_streams.count >= MOST_BLOCKING_STREAMS)
        index_free(&reader->blocking_streams);
    index_find(&reader->blocking_streams, key, &is_blocking);
    if (makes_it || (record->kind == CALL_STREAM_END && is_blocking))
        index_set(&reader->blocking_streams, key, makes_it);
    return is_blocking ? FLAG_BLOCKING_STREAM : 0;
}

static uint64_t launches_in(const Record *record)
{
    if (record->type == RECORD_CALL)
        return record->kind == CALL_LAUNCH;
    return record->type == RECORD_COUNTED ||
                   (record->type == RECORD_OVERFLOW && record->kind == CALL_LAUNCH)
               ? record->count
               : 0;
}

static void take_record(Reader *reader, Source *source, Record *record)
{
    if ((record->type == RECORD_CALL || record->type == RECORD_STREAM) &&
        record->stream > PER_THREAD_STREAM)
        record->flags |= follow_stream(reader, source, record);
    if (record->type == RECORD_REMARK) {
        reader->remarks.is_made[record->status % REMARK_COUNT] = true;
        reader->remarks.cupti_status = MAX(reader->remarks.cupti_status, record->count);
    } else if (record->type == RECORD_PYTHON) {
        source->member->python_runtime = record->object;
        source->member->python_minor = record->status;
    } else if (source->recorded.is_recorded) {
        add_record(reader->recording, source, record);
    }
    source->launches += launches_in(record);
}

// Gives the number of records that it took.
static uint64_t read_record(Reader *reader, Source *source, uint64_t position)
{
    const Record *records = source->ring->records;
    uint64_t mask = source->capacity - 1;
    Record record = records[position & mask];
    if (record.type < RECORD_KERNEL_NAME) {
        take_record(reader, source, &record);
        return 1;
    }
    Text text = {0};
    for (uint64_t i = 1; i <= records_for_text(record.text_bytes); i++)
        text_add_bytes(&text, &records[(position + i) & mask],
                       MIN(sizeof record, record.text_bytes - text.length));
    if (text.data && record.type < RECORD_COMMAND)
        add_name(&reader->names, &record, &text);
    else if (text.data)
        describe_member(source->member, &record, text.data);
    text_free(&text);
    return 1 + records_for_text(record.text_bytes);
}

// ---- Rings

static off_t offset_of(const Reader *reader, const Source *source)
{
    return (off_t)ring_offset((uint64_t)(source - reader->sources), reader->large_ring_count);
}

static size_t bytes_of(const Reader *reader, const Source *source)
{
    return (size_t)(offset_of(reader, source + 1) - offset_of(reader, source));
}

static bool open_source(Reader *reader, Source *source)
{
    Ring *ring = source->ring ? source->ring
                              : mmap(NULL, bytes_of(reader, source), PROT_READ | PROT_WRITE,
                                     MAP_SHARED, reader->memory_file, offset_of(reader, source));
    if (ring == MAP_FAILED)
        return false;
    *source = (Source){ring, bytes_of(reader, source) == LARGE_RING_BYTES ? LARGE_RING : SMALL_RING,
                       .member = member_of_ring(reader, ring)};
    if (reader->recording)
        admit_source(reader->recording, source);
    else
        ring->is_recorded = false;
    return true;
}

static uint64_t drain_source(Reader *reader, Source *source)
{
    Ring *ring = source->ring;
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
    uint64_t waiting = MIN(head - ring->tail, source->capacity);
    for (uint64_t done = 0; done < waiting;)
        done += read_record(reader, source, head - waiting + done);
    if (waiting)
        atomic_store_explicit(&ring->tail, head, memory_order_release);
    return waiting;
}

static void free_source(Reader *reader, Source *source, uint64_t end)
{
    drain_source(reader, source);
    if (reader->recording)
        dismiss_source(reader->recording, source, end);
    if (fallocate(reader->memory_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  offset_of(reader, source), (off_t)bytes_of(reader, source)) != 0)
        memset(source->ring, 0, sizeof(Ring));
    source->capacity = 0;
    reader->control->ring_states[source - reader->sources] = RING_FREE;
}

bool reader_drain(Reader *reader)
{
    bool is_behind = false;
    take_entries(reader);
    for (size_t i = 0; i < reader->ring_count; i++) {
        Source *source = &reader->sources[i];
        uint32_t state = reader->control->ring_states[i];
        if (state < RING_LIVE || !(source->capacity || open_source(reader, source)))
            continue;
        if (state == RING_FINISHED)
            free_source(reader, source, 0);
        else if (drain_source(reader, source) > source->capacity / 4)
            is_behind = true;
    }
    return is_behind;
}

static void beat(const Reader *reader, Ring *ring)
{
    uint32_t next = ring->beat + 1;
    ring->beat_ticks[next % REMEMBERED_BEATS] = present_ticks(reader->control);
    ring->beat = next;
}

void reader_beat(Reader *reader)
{
    FOR_EACH_SOURCE (source, reader) {
        if (!source->recorded.is_recorded)
            continue;
        offer_routine(source);
        beat(reader, source->ring);
    }
}

void reader_silence(Reader *reader)
{
    reader->control->is_recording = reader->control->records_all = false;
    reader_drain(reader);
    FOR_EACH_SOURCE (source, reader) {
        source->ring->is_recorded = false;
        source->ring->routine.until = 0;
        beat(reader, source->ring);
    }
}

static void bury(Reader *reader, size_t at)
{
    Member *member = reader->members.items[at];
    FOR_EACH_SOURCE (source, reader)
        if (source->member == member)
            free_source(reader, source, member->end);
    if (reader->recording)
        dismiss_member(reader->recording, member);
    member_free(member);
    for (reader->members.count--; at < reader->members.count; at++)
        reader->members.items[at] = reader->members.items[at + 1];
}

// A process is found dead before the rings are looked at, so that none of its own is missed.
bool reader_reap(Reader *reader)
{
    bool any_has_rings = false;
    take_entries(reader);
    uint64_t now = present_ticks(reader->control);
    FOR_EACH (Member *, member, &reader->members) {
        if (!(*member)->end && kill((*member)->pid, 0) != 0 && errno == ESRCH)
            (*member)->end = now;
        (*member)->is_gone = (*member)->end != 0;
    }
    reader_drain(reader);
    for (size_t i = reader->members.count; i > 0; i--) {
        const Member *member = reader->members.items[i - 1];
        any_has_rings = any_has_rings || (member->has_rings && !member->end);
        if (member->is_gone)
            bury(reader, i - 1);
    }
    return any_has_rings;
}

// A process that lives on keeps its rings, which it may still be writing to.
void reader_free(Reader *reader)
{
    for (Source *source = reader->sources; source < reader->sources + MOST_RINGS; source++)
        if (source->ring)
            munmap(source->ring, bytes_of(reader, source));
    FOR_EACH (Member *, member, &reader->members)
        member_free(*member);
    free((void *)reader->members.items);
    names_free(&reader->names);
    index_free(&reader->blocking_streams);
    free(reader);
}
