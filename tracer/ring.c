#include "tracer.h"

#include <string.h>

static Map written;
static _Atomic unsigned remarks;

static bool has_room(Thread *thread, uint64_t records)
{
    uint32_t capacity = thread->ring->capacity;
    // cuprobe's cache line is read only when the ring looks full.
    if (RARELY(thread->head + records - thread->known_tail > capacity))
        thread->known_tail = atomic_load_explicit(&thread->ring->tail, memory_order_acquire);
    return thread->head + records - thread->known_tail <= capacity;
}

static Record *next_record(Thread *thread)
{
    return &thread->ring->records[thread->head++ & (thread->ring->capacity - 1)];
}

static void publish(Thread *thread)
{
    atomic_store_explicit(&thread->ring->head, thread->head, memory_order_release);
}

// cuprobe has read the line, and the driver's next fence would wait until it is taken back.
static void claim_line(const Record *record)
{
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*record));
#else
    __builtin_prefetch(record, 1);
#endif
}

void publish_record(Thread *thread)
{
    publish(thread);
    claim_line(&thread->ring->records[(thread->head + 1) & (thread->ring->capacity - 1)]);
}

bool write_record(Thread *thread, const Record *record)
{
    if (RARELY(!has_room(thread, 1)))
        return false;
    *next_record(thread) = *record;
    publish_record(thread);
    return true;
}

Record *begin_call_record(Thread *thread)
{
    return RARELY(thread->has_overflow || !has_room(thread, 1)) ? NULL : next_record(thread);
}

static bool write_bytes(Thread *thread, Record record, const char *text, size_t length)
{
    size_t bytes = length < LONGEST_RECORD_TEXT ? length : LONGEST_RECORD_TEXT;
    if (!has_room(thread, 1 + records_for_text(bytes)))
        return false;
    record.text_bytes = (uint16_t)bytes;
    *next_record(thread) = record;
    for (size_t at = 0; at < bytes; at += sizeof(Record)) {
        char *part = (char *)next_record(thread);
        memcpy(part, text + at, bytes - at < sizeof(Record) ? bytes - at : sizeof(Record));
        if (at + sizeof(Record) == bytes && length > bytes)
            memset(part + sizeof(Record) - 3, '.', 3);
    }
    publish(thread);
    return true;
}

bool write_text(Thread *thread, Record record, const char *text)
{
    return write_bytes(thread, record, text, strlen(text));
}

RARE static void write_overflow(Thread *thread)
{
    if (!has_room(thread, 2 * TRACED_COUNT))
        return;
    for (unsigned i = 0; i < 2 * TRACED_COUNT; i++) {
        Overflow *overflow = &thread->ring->overflow[i / 2][i % 2];
        if (overflow->count) {
            *next_record(thread) = record_of_overflow(overflow, (uint16_t)(i / 2));
            *overflow = (Overflow){0};
        }
    }
    publish(thread);
    thread->has_overflow = false;
}

RARE static void add_to_overflow(Thread *thread, const Record *record, uint32_t count)
{
    bool failed = status_is_failure(record->status);
    Overflow *overflow = &thread->ring->overflow[record->function][failed];
    *overflow = (Overflow){overflow->count + count, overflow->ticks + record->end - record->start,
                           overflow->bytes + (record->kind == CALL_LAUNCH ? 0 : record->bytes),
                           record->end, failed ? record->status : 0};
    thread->has_overflow = true;
}

RARE static void write_call_in_full_ring(Thread *thread, Record record)
{
    if (thread->has_overflow)
        write_overflow(thread);
    if (thread->has_overflow || !write_record(thread, &record))
        add_to_overflow(thread, &record, 1);
}

void write_call(Thread *thread, Record record)
{
    if (RARELY(thread->has_overflow || !write_record(thread, &record)))
        write_call_in_full_ring(thread, record);
}

void write_counted(Thread *thread)
{
    Ring *ring = thread->ring;
    uint32_t count = ring->counted;
    if (count == 0)
        return;
    thread->launches += count;
    thread->unwaited += count;
    ring->counted = 0;
    if (thread->has_overflow ||
        !write_record(thread, &(Record){RECORD_COUNTED, .object = thread->routine,
                                        .bytes = ring->first_counted, .count = count}))
        add_to_overflow(thread,
                        &(Record){.function = TRACED_cuLaunchKernel,
                                  .start = thread->last_end,
                                  .end = thread->last_end},
                        count);
    ring->first_counted = thread->position;
}

bool is_wanted(const Thread *thread)
{
    return RELAXED(&thread->ring->is_recorded) && (!*control->range || RELAXED(&open_ranges) > 0);
}

void write_own_time(Thread *thread, uint64_t start)
{
    Record record = {
        .function = TRACED_TRACER, .kind = CALL_TRACER, .start = start, .end = ticks()};
    write_counted(thread);
    if (is_wanted(thread))
        write_call(thread, record);
}

void write_remark(Thread *thread, Remark remark, int status)
{
    if (thread && !(remarks & 1U << remark) &&
        write_record(thread, &(Record){.type = RECORD_REMARK,
                                       .status = (uint16_t)remark,
                                       .count = (uint32_t)status}))
        remarks |= 1U << remark;
}

uint64_t write_bytes_once(Thread *thread, RecordType type, const void *bytes, size_t count)
{
    uint64_t hash = type;
    for (size_t at = 0; at < count; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at,
               count - at < sizeof word ? count - at : sizeof word);
        hash = mix(hash, word);
    }
    // The lowest bit is left to the tables that keep these, and the next keeps it from being 0.
    hash = (hash & ~(uint64_t)7) | 2 | (type == RECORD_PYTHON_STACK ? HASH_OF_PYTHON_STACK : 0);
    _Atomic uint64_t *is_written = map_place(&written, hash);
    if (!is_written || RELAXED(is_written))
        return is_written ? hash : 0;
    if (!write_bytes(thread, (Record){.type = (uint8_t)type, .object = hash}, bytes, count))
        return 0;
    *is_written = true;
    return hash;
}

uint64_t write_once(Thread *thread, RecordType type, const char *text)
{
    return write_bytes_once(thread, type, text, strlen(text));
}

void forget_remarks(void)
{
    remarks = 0;
}
