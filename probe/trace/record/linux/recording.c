// Which processes and threads a recording has, and what each leaves in the trace when it goes.
#include "trace/record/linux/reader.h"

bool is_recorded(Recording *recording, Member *member)
{
    if (member->recorded.choice == MEMBER_UNDECIDED)
        member->recorded.choice = recording->root == recording->reader->program ||
                                          descends_from(member->pid, recording->root)
                                      ? MEMBER_RECORDED
                                      : MEMBER_LEFT_OUT;
    return member->recorded.choice == MEMBER_RECORDED;
}

uint32_t process_in_trace(Recording *recording, Member *member)
{
    if (!member->recorded.is_in_trace)
        member->recorded.process = trace_process(
            recording->trace, (uint32_t)member->pid,
            ns_at(recording, MIN(MAX(member->start, recording->from), recording->until)));
    member->recorded.is_in_trace = true;
    return member->recorded.process;
}

uint32_t thread_in_trace(Recording *recording, Member *member, pid_t tid, const char *name)
{
    uint64_t key = (uint64_t)member->entry << 32 | (uint32_t)tid;
    uint64_t thread = 0;
    if (!index_find(&recording->threads, key, &thread)) {
        thread = trace_thread(recording->trace, process_in_trace(recording, member), (uint32_t)tid,
                              name);
        if (!recording->trace->threads.items[thread].is_merged)
            index_set(&recording->threads, key, thread);
    }
    return (uint32_t)thread;
}

uint32_t thread_of_source(Recording *recording, Source *source)
{
    const Ring *ring = source->ring;
    if (!source->recorded.is_in_trace)
        source->recorded.thread =
            thread_in_trace(recording, source->member, (pid_t)ring->tid,
                            phrase("%.*s", (int)sizeof ring->thread_name, ring->thread_name).text);
    source->recorded.is_in_trace = true;
    return source->recorded.thread;
}

// ---- Coming

void admit_source(Recording *recording, Source *source)
{
    Ring *ring = source->ring;
    if (!is_recorded(recording, source->member))
        return;
    source->recorded.is_recorded = true;
    process_in_trace(recording, source->member);
    ring->sample_requests++;
    ring->is_recorded = recording->reader->control->is_recording;
}

void begin_recording(Recording *recording)
{
    Reader *reader = recording->reader;
    Control *control = reader->control;
    recording->ns_per_tick = 1 / control->ticks_per_ns;
    recording->trace->start_ns = ns_at(recording, recording->from);
    for (int i = 0; i <= TRACED_TRACER; i++)
        recording->functions[i] = trace_function(recording->trace, traced_functions[i].name);
    trace_init(&recording->sampled_frames, NULL);
    start_sampling(recording);
    reader->recording = recording;
    control->recordings += control->is_on_standby;
    control->is_recording = true;
    control->records_all = recording->root == reader->program;
    FOR_EACH_SOURCE (source, reader) {
        source->recorded.overhead_ticks = source->ring->overhead_ticks;
        source->recorded.lost_gpu_records = source->ring->lost_gpu_records;
        admit_source(recording, source);
    }
    reader_beat(reader);
}

// ---- Going

static bool is_in_range(const Recording *recording, const Member *member)
{
    const Intervals *ranges = &member->recorded.ranges;
    return !*recording->reader->control->range ||
           (ranges->count > 0 && ranges->items[ranges->count - 1].end_ns == INT64_MAX);
}

// A thread that is killed, or outlasts the recording, may be in a call.
static void take_last_call(Recording *recording, Source *source, uint64_t end)
{
    uint64_t start = source->ring->call_start;
    uint16_t function = source->ring->call_function % TRACED_COUNT;
    if (!start || start >= end || !is_in_range(recording, source->member))
        return;
    uint32_t thread = thread_of_source(recording, source);
    Event last = recording->trace->threads.items[thread].last_call;
    if (start == START_UNKNOWN)
        add_unfinished_launch(recording, source, ns_at(recording, end));
    else if (!last.count || ns_at(recording, start) >= last.end_ns)
        add_record(recording, source,
                   &(Record){RECORD_CALL, (uint8_t)traced_functions[function].kind,
                             .function = function, .start = start, .end = end});
}

static void take_rest(Recording *recording, Source *source, uint64_t end)
{
    const Ring *ring = source->ring;
    add_record(recording, source,
               &(Record){RECORD_COUNTED, .object = source->routines, .bytes = ring->first_counted,
                         .count = ring->counted});
    place_counted(recording, source,
                  ns_at(recording, end ? end : present_ticks(recording->reader->control)));
    for (unsigned i = 0; i < 2 * TRACED_COUNT; i++) {
        Record rest = record_of_overflow(&ring->overflow[i / 2][i % 2], (uint16_t)(i / 2));
        if (rest.count)
            add_record(recording, source, &rest);
    }
    take_last_call(recording, source, MIN(end, recording->until));
    recording->trace->lost_gpu_records +=
        ring->lost_gpu_records - source->recorded.lost_gpu_records;
    if (source->recorded.is_in_trace)
        recording->trace->threads.items[source->recorded.thread].wrappers_ns +=
            (int64_t)((double)(ring->overhead_ticks - source->recorded.overhead_ticks) *
                      recording->ns_per_tick);
}

void dismiss_source(Recording *recording, Source *source, uint64_t end)
{
    if (source->recorded.is_recorded)
        take_rest(recording, source, end);
    stop_sampling_source(recording, source);
    bursts_free(source);
    free(source->recorded.changes);
    source->recorded = (struct RecordedSource){0};
}

static void describe_process(Recording *recording, const Member *member, Process *process)
{
    process->end_ns =
        ns_at(recording, member->end ? MIN(member->end, recording->until) : recording->until);
    strings_free(&process->command);
    FOR_EACH (char *const, word, &member->command)
        strings_add(&process->command, *word);
    json_object_update(process->variables, member->variables);
    for (size_t device = 0; device < member->gpus.count; device++) {
        const Gpu *gpu = &member->gpus.items[device];
        uint64_t at = 0;
        if (index_find(&recording->gpus, (uint64_t)member->entry << 8 | device, &at))
            recording->trace->gpus.items[at] =
                (Gpu){copy_string(gpu->uuid), copy_string(gpu->name)};
    }
}

static void keep_to_ranges(Recording *recording, Member *member)
{
    Intervals *ranges = &member->recorded.ranges;
    const Process *process = &recording->trace->processes.items[member->recorded.process];
    FOR_EACH (Interval, range, ranges)
        range->end_ns = MAX(MIN(range->end_ns, process->end_ns), range->start_ns);
    merge_intervals(ranges);
    if (ranges->count > 0)
        trace_keep_to_ranges(recording->trace, thread_in_trace(recording, member, member->pid, ""),
                             ranges);
}

void dismiss_member(Recording *recording, Member *member)
{
    stop_sampling_member(recording, member);
    if (member->recorded.is_in_trace) {
        describe_process(recording, member,
                         &recording->trace->processes.items[member->recorded.process]);
        keep_to_ranges(recording, member);
    }
    free(member->recorded.ranges.items);
    member->recorded = (struct RecordedMember){0};
}

static void add_notes(const Recording *recording)
{
    Trace *trace = recording->trace;
    add_remarks(trace, recording->reader->control, &recording->reader->remarks);
    if (recording->unlisted_calls > 0)
        strings_take(&trace->notes,
                     format_string("%llu calls came faster than cuprobe could read them. They are "
                                   "counted and timed, but have no site.",
                                   (unsigned long long)recording->unlisted_calls));
}

void end_recording(Recording *recording)
{
    Reader *reader = recording->reader;
    recording->trace->end_ns = ns_at(recording, recording->until);
    FOR_EACH_SOURCE (source, reader)
        dismiss_source(recording, source, recording->until);
    for (size_t i = reader->members.count; i > 0; i--)
        dismiss_member(recording, reader->members.items[i - 1]);
    reader->recording = NULL;
    add_notes(recording);
    stop_sampling(recording);
    name_kernels_and_stacks(recording);
    trace_finish(recording->trace);
    Index *indexes[] = {&recording->threads, &recording->gpus, &recording->kernels,
                        &recording->allocations, &recording->timed_on_gpu};
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        index_free(indexes[i]);
    free(recording->kernel_names.items);
    trace_free(&recording->sampled_frames);
}
