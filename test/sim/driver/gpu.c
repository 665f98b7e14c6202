// The engine: starts and finishes the work at the heads of all streams in order of time.
#include "driver/driver.h"

#include <stdlib.h>

#define WATCHDOG_NS 2000000000U

static Stream *busy_streams;
static Work *spare_work;
static uint64_t sequence, engine_free_ns[ENGINES];
static int held_work, held_launches;
static CUresult sticky_error;

static bool is_legacy(const Stream *stream)
{
    return stream == stream->context->legacy;
}

// The legacy stream and the blocking streams of a context take turns.
static bool waits_for_another(const Stream *stream)
{
    for (const Stream *other = busy_streams; other; other = other->next_busy)
        if (other->context == stream->context && other->blocking &&
            is_legacy(other) != is_legacy(stream) && other->head->sequence < stream->head->sequence)
            return true;
    return false;
}

// NULL unless streams are set to share hardware queues. It holds when its last work started.
static uint64_t *connection_of(const Stream *stream)
{
    static uint64_t started_ns[32];
    static long count = -1;
    if (count < 0) {
        const char *given = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
        count = given && sim_settings()->connections ? strtol(given, NULL, 10)
                                                     : sim_settings()->connections;
    }
    return count > 0 && count <= 32 ? &started_ns[stream->id % (unsigned)count] : NULL;
}

// The work of one queue starts in order.
static uint64_t turn_in_connection_ns(const Stream *stream)
{
    const uint64_t *connection = connection_of(stream);
    for (const Stream *other = busy_streams; connection && other; other = other->next_busy) {
        const Work *waiting = other->head->started_ns ? other->head->next : other->head;
        if (connection_of(other) == connection && waiting &&
            waiting->sequence < stream->head->sequence)
            return NEVER;
    }
    return connection ? *connection : 0;
}

static uint64_t next_event_ns(const Stream *stream)
{
    const Work *work = stream->head;
    if (work->started_ns)
        return work->due_ns;
    if (work->awaited)
        return NEVER;
    uint64_t after_ns = stream->free_ns;
    if (stream->blocking) {
        if (waits_for_another(stream))
            return NEVER;
        const Context *context = stream->context;
        after_ns = sim_later(after_ns, is_legacy(stream) ? context->blocking_free_ns
                                                         : context->legacy->free_ns);
    }
    return sim_later(sim_later(work->ready_ns, after_ns + work->gap_ns),
                     sim_later(engine_free_ns[work->engine], turn_in_connection_ns(stream)));
}

static Stream *earliest_stream(uint64_t *time_ns)
{
    Stream *earliest = NULL;
    *time_ns = NEVER;
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
        uint64_t event_ns = next_event_ns(stream);
        if (event_ns < *time_ns) {
            *time_ns = event_ns;
            earliest = stream;
        }
    }
    return earliest;
}

static bool is_sound(const Work *work)
{
    return !work->error && !sticky_error;
}

static void watch(Work *work, uint64_t now_ns)
{
    if (work->twin->watch && work->started_ns && is_sound(work))
        work->twin->watch(work, sim_later(now_ns, work->started_ns));
}

// Two copies that cross the link in opposite directions both slow down until the shorter is done.
static void share_link(Work *work, uint64_t now_ns)
{
    Engine opposite = work->engine == UPLOAD_ENGINE ? DOWNLOAD_ENGINE : UPLOAD_ENGINE;
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
        Work *other = stream->head;
        if (other->engine != opposite || !other->started_ns || other->due_ns <= now_ns)
            continue;
        uint64_t shared_ns = (other->due_ns < work->due_ns ? other->due_ns : work->due_ns) - now_ns;
        uint64_t longer_ns = (uint64_t)((double)shared_ns * sim_settings()->both_ways_penalty);
        work->due_ns += longer_ns - shared_ns;
        other->due_ns += longer_ns - shared_ns;
        engine_free_ns[opposite] = other->due_ns;
    }
}

static void begin(Work *work, uint64_t now_ns)
{
    work->started_ns = now_ns;
    if (connection_of(work->stream))
        *connection_of(work->stream) = now_ns;
    double duration_ns = work->twin->plan && is_sound(work) ? work->twin->plan(work) : 0;
    work->due_ns = now_ns + (is_sound(work) ? (uint64_t)(duration_ns + 0.5) : 0);
    if (work->engine != NO_ENGINE) {
        share_link(work, now_ns);
        engine_free_ns[work->engine] = work->due_ns;
    }
    watch(work, now_ns);
}

static void become_idle(Stream *stream)
{
    Stream **link = &busy_streams;
    while (*link != stream)
        link = &(*link)->next_busy;
    *link = stream->next_busy;
    sim_gpu()->busy = busy_streams != NULL;
    if (!stream->handle)
        free(stream);
}

static void release_waiters(const Work *done, uint64_t now_ns)
{
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
        for (Work *work = stream->head; work; work = work->next) {
            if (work->awaited == done) {
                work->awaited = NULL;
                work->ready_ns = sim_later(work->ready_ns, now_ns);
            }
        }
    }
}

static void retire(Stream *stream, uint64_t now_ns)
{
    Work *work = stream->head;
    if (work->is_awaited)
        release_waiters(work, now_ns);
    if (work->ticket)
        sim_profiler()->finished(work->ticket, work->started_ns, now_ns);
    sticky_error = sim_or(sticky_error, work->error);
    stream->head = work->next;
    stream->slots_taken -= work->takes_slot;
    stream->free_ns = now_ns;
    stream->context->free_ns = sim_later(stream->context->free_ns, now_ns);
    if (stream->blocking)
        stream->context->blocking_free_ns = sim_later(stream->context->blocking_free_ns, now_ns);
    sim_gpu()->last_work_ns = sim_later(sim_gpu()->last_work_ns, now_ns);
    free(work->staged);
    work->next = spare_work;
    spare_work = work;
    if (!stream->head)
        become_idle(stream);
}

static void finish(Stream *stream, uint64_t now_ns)
{
    Work *work = stream->head;
    if (work->is_kernel && sim_settings()->watchdog && now_ns - work->started_ns > WATCHDOG_NS)
        work->error = CUDA_ERROR_LAUNCH_TIMEOUT;
    work->resumed = false;
    if (work->twin->run && is_sound(work)) {
        work->twin->run(work);
        daemon_alert(now_ns);
    }
    if (work->resumed)
        watch(work, now_ns);
    else
        retire(stream, now_ns);
}

static void take_event(Stream *stream, uint64_t now_ns)
{
    if (stream->head->started_ns)
        finish(stream, now_ns);
    else
        begin(stream->head, now_ns);
}

static void advance(uint64_t from_ns, uint64_t to_ns)
{
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy)
        watch(stream->head, from_ns);
    uint64_t event_ns;
    for (Stream *stream; (stream = earliest_stream(&event_ns)) && event_ns <= to_ns;)
        take_event(stream, event_ns);
}

void gpu_start(void)
{
    if (sim_gpu()->advance)
        return;
    sim_gpu()->advance = advance;
    if (!sim_time_is_virtual())
        daemon_start();
}

void gpu_catch_up(void)
{
    advance(sim_caller()->now_ns, sim_caller()->now_ns);
}

uint64_t gpu_step(void)
{
    gpu_flush();
    uint64_t event_ns;
    Stream *stream = earliest_stream(&event_ns);
    if (!stream)
        abort();
    take_event(stream, event_ns);
    return event_ns;
}

void gpu_flush(void)
{
    if (held_work == 0)
        return;
    held_work = held_launches = 0;
    sim_spend(sim_settings()->submit);
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
        for (Work *work = stream->first_held; work; work = work->next)
            work->ready_ns = sim_caller()->now_ns + work->latency_ns;
        stream->first_held = NULL;
    }
    daemon_alert(sim_caller()->now_ns);
}

static void wait_for_slot(const Stream *stream)
{
    while (stream->head && stream->slots_taken >= sim_settings()->queue)
        sim_wait_until(gpu_step(), false);
}

static void append(Stream *stream, Work *work)
{
    if (stream->head) {
        stream->tail->next = work;
    } else {
        stream->head = work;
        stream->next_busy = busy_streams;
        busy_streams = stream;
        sim_gpu()->busy = true;
    }
    stream->tail = work;
    stream->slots_taken += work->takes_slot;
}

static void hold(Stream *stream, Work *work)
{
    work->ready_ns = NEVER;
    if (!stream->first_held)
        stream->first_held = work;
    held_work++;
    held_launches += work->is_kernel && work->takes_slot;
    if (held_launches >= sim_settings()->batch)
        gpu_flush();
}

static uint64_t tell_profiler(const Stream *stream, const Work *work)
{
    if (!work->activity.kind || !sim_profiler()->queued)
        return 0;
    SimPlace place = {(uint32_t)device_of_gpu(stream->context->gpu), stream->context->id,
                      stream->id, sim_caller()->correlation};
    return sim_profiler()->queued(&work->activity, place);
}

static Work *copy_of(const Work *work, Stream *stream)
{
    Work *copy = spare_work ? spare_work : sim_allocate(1, sizeof *copy);
    spare_work = copy->next;
    *copy = *work;
    copy->next = NULL;
    copy->stream = stream;
    return copy;
}

void gpu_run_next(Stream *stream, const Work *work)
{
    Work *running = stream->head;
    Work *queued = copy_of(work, stream);
    queued->sequence = running->sequence;
    queued->scale = running->scale;
    queued->next = running->next;
    running->next = queued;
    if (stream->tail == running)
        stream->tail = queued;
}

void gpu_enqueue(Stream *stream, const Work *work)
{
    if (work->takes_slot)
        wait_for_slot(stream);
    Work *queued = copy_of(work, stream);
    queued->sequence = ++sequence;
    queued->ticket = tell_profiler(stream, work);
    queued->scale = sim_caller()->scale;
    queued->ready_ns = sim_caller()->now_ns + work->latency_ns;
    append(stream, queued);
    if (work->twin->run)
        daemon_alert(sim_caller()->now_ns);
    if (sim_settings()->batch > 0)
        hold(stream, queued);
}

bool gpu_has_work_of(const Context *context)
{
    for (const Stream *stream = busy_streams; stream; stream = stream->next_busy)
        if (stream->context == context)
            return true;
    return false;
}

bool gpu_has_blocking_work(const Context *context)
{
    for (const Stream *stream = busy_streams; stream; stream = stream->next_busy)
        if (stream->context == context && stream->blocking && !is_legacy(stream))
            return true;
    return false;
}

CUresult gpu_error(void)
{
    return sticky_error;
}
