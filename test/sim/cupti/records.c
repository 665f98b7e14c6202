// The bytes of a record: CUpti_ActivityKernel10, Memcpy6 and Memset4. What is not set here is 0.
#include "cupti/cupti.h"

#include <string.h>
#include <time.h>

// Offsets. All kinds have their times in one place, and a fill has the others of a copy.
enum { START = 16, END = 24 };
enum { KERNEL_DEVICE = 40, KERNEL_CORRELATION = 92, KERNEL_NAME = 104 };
enum { KERNEL_NODE = 144, KERNEL_GRAPH = 156 };
enum { COPY_KIND = 4, COPY_FROM = 5, COPY_TO = 6, COPY_BYTES = 8, COPY_DEVICE = 32 };
enum { COPY_CORRELATION = 44, COPY_NODE = 64, COPY_GRAPH = 72, COPY_COUNT = 88 };
enum { FILL_MEMORY = 50 };

size_t record_bytes(uint32_t kind)
{
    return kind == SIM_KERNEL ? 216 : kind == SIM_MEMCPY ? 96 : kind == SIM_MEMSET ? 88 : 0;
}

uint64_t timestamp_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

// From the quickest of several tries, because one may be interrupted.
static uint64_t clock_offset_ns(void)
{
    static uint64_t offset_ns, error_ns = UINT64_MAX;
    static int tries;
    for (; tries < 8; tries++) {
        uint64_t before_ns = sim_real_ns(), stamp_ns = timestamp_ns(), after_ns = sim_real_ns();
        if (after_ns - before_ns < error_ns) {
            error_ns = after_ns - before_ns;
            offset_ns = stamp_ns - before_ns - error_ns / 2;
        }
    }
    return offset_ns;
}

static void put32(uint8_t *to, uint32_t value)
{
    memcpy(to, &value, sizeof value);
}

static void put64(uint8_t *to, uint64_t value)
{
    memcpy(to, &value, sizeof value);
}

static void put_place(uint8_t *to, SimPlace place)
{
    put32(to, place.device);
    put32(to + 4, place.context);
    put32(to + 8, place.stream);
}

static uint8_t copy_kind(const SimActivity *copy)
{
    if (copy->from != SIM_DEVICE)
        return CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    return copy->to == SIM_DEVICE ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                                  : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
}

static void write_details(uint8_t *to, const SimActivity *activity)
{
    if (activity->kind == SIM_KERNEL) {
        put64(to + KERNEL_NAME, (uintptr_t)activity->name);
        return;
    }
    put64(to + COPY_BYTES, activity->bytes);
    if (activity->kind == SIM_MEMSET) {
        to[FILL_MEMORY] = SIM_DEVICE;
        return;
    }
    to[COPY_KIND] = copy_kind(activity);
    to[COPY_FROM] = activity->from;
    to[COPY_TO] = activity->to;
    put64(to + COPY_COUNT, 1);
}

void record_write(uint8_t *to, const Record *record)
{
    const SimActivity *activity = &record->activity;
    bool kernel = activity->kind == SIM_KERNEL;
    memset(to, 0, record_bytes(activity->kind));
    put32(to, activity->kind);
    if (record->end_ns) {
        put64(to + START, record->start_ns - activity->head_start_ns + clock_offset_ns());
        put64(to + END, record->end_ns + clock_offset_ns());
    }
    put_place(to + (kernel ? KERNEL_DEVICE : COPY_DEVICE), record->place);
    put32(to + (kernel ? KERNEL_CORRELATION : COPY_CORRELATION), record->place.correlation);
    put64(to + (kernel ? KERNEL_NODE : COPY_NODE),
          (uint64_t)activity->graph << 32 | activity->node);
    put32(to + (kernel ? KERNEL_GRAPH : COPY_GRAPH), activity->graph);
    write_details(to, activity);
}
