// Reading the rings. A Reader lasts as long as the program, and keeps what the tracer writes only
// once. A Recording lasts while calls are recorded, and fills a trace.
//
// The program can overwrite its rings by mistake, so nothing in them is trusted to be in range.
#ifndef CUPROBE_TRACE_RECORD_LINUX_READER_H
#define CUPROBE_TRACE_RECORD_LINUX_READER_H

#include "trace/record/linux/parts.h"

typedef struct Recording Recording;

// A process that has the tracer in it.
typedef struct {
    uint32_t entry;
    pid_t pid;
    uint64_t start, pthread, python_runtime;
    int python_minor;
    bool has_rings, is_gone;
    uint64_t end; // 0 while it lives, and has not become another program
    Strings command;
    json_t *variables;
    LIST(Gpu) gpus; // by device

    struct RecordedMember {
        enum { MEMBER_UNDECIDED, MEMBER_RECORDED, MEMBER_LEFT_OUT } choice;
        bool is_in_trace;
        uint32_t process;
        Intervals ranges; // those of --range; the last may have no end yet
        struct SampledProcess *sampled;
    } recorded;
} Member;

// A thread's ring.
typedef struct {
    Ring *ring;
    uint32_t capacity; // 0 unless a thread has it
    Member *member;
    uint64_t launches; // as the thread numbers them
    uint32_t routines; // that were offered

    struct RecordedSource {
        bool is_recorded, is_in_trace, has_given_work;
        uint32_t thread;
        uint64_t overhead_ticks, lost_gpu_records; // the ring's, when the recording began
        struct Bursts *bursts;
        struct Changes *changes;
        struct SampledThread *sampled;
    } recorded;
} Source;

// What the tracer wrote under a hash.
typedef struct {
    char *bytes; // NULL until it has come, which may be by another thread's ring
    uint16_t count;
    uint8_t type;
    bool is_in_static_runtime;
} Name;

typedef struct {
    LIST(Name) names; // the first is none
    Index positions;
    size_t bytes;
} Names;

typedef struct {
    Control *control;
    int memory_file;
    pid_t program;
    uint64_t program_start;
    uint32_t ring_count, large_ring_count, entries_seen;
    Source sources[MOST_RINGS];
    LIST(Member *) members;
    Names names;
    Remarks remarks;
    Index blocking_streams;
    Recording *recording; // NULL between two
} Reader;

struct Recording {
    Trace *trace;
    Reader *reader;
    pid_t root; // it and its descendants are recorded
    uint64_t origin, from, until;
    bool counts_launches; // else all are timed

    double ns_per_tick;
    uint16_t functions[TRACED_COUNT];
    Index threads, gpus, kernels, allocations, timed_on_gpu;
    LIST(uint32_t) kernel_names;
    uint64_t unlisted_calls;
    // Until the end, a stack of the trace is a position among the names, or with SAMPLED_STACK one
    // among these frames.
    Trace sampled_frames;
    struct Sampler *sampler;
};

#define SAMPLED_STACK 0x80000000U

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration
#define FOR_EACH_SOURCE(source, reader)                                                         \
    for (Source *source = (reader)->sources; source < (reader)->sources + (reader)->ring_count; \
         source++)                                                                              \
        if (source->capacity)
// NOLINTEND(bugprone-macro-parentheses)

static inline int64_t ns_at(const Recording *recording, uint64_t ticks)
{
    return (int64_t)((double)(int64_t)(ticks - recording->origin) * recording->ns_per_tick);
}

static inline int64_t present_ns(const Recording *recording)
{
    return ns_at(recording, present_ticks(recording->reader->control));
}

// ---- rings.c

Reader *reader_start(Control *control, int memory_file, pid_t program, uint64_t program_start);
// True if a ring was over a quarter full, so that there is no time to sleep.
bool reader_drain(Reader *reader);
// Tells the recorded threads that some time has passed.
void reader_beat(Reader *reader);
// Tells every thread to record no more.
void reader_silence(Reader *reader);
// Also frees the rings of the processes that have ended. True if any other has rings.
bool reader_reap(Reader *reader);
void reader_free(Reader *reader);

// ---- members.c

void take_entries(Reader *reader);
Member *member_of_ring(Reader *reader, const Ring *ring);
// NULL if there is none that lives.
Member *member_with_pid(const Reader *reader, pid_t pid);
// For a command, a variable or a device. It may change the text.
void describe_member(Member *member, const Record *record, char *text);
void member_free(Member *member);

// ---- names.c

// Its position, also before it has come; 0 for no hash, or if there are too many.
uint32_t name_of_hash(Names *names, uint64_t hash);
void add_name(Names *names, const Record *record, const Text *text);
void names_free(Names *names);
// Gives the trace its kernels' names and its frames.
void name_kernels_and_stacks(Recording *recording);

// ---- recording.c

// The caller has set the fields up to `counts_launches`.
void begin_recording(Recording *recording);
// `until` must be its end. The trace is then finished.
void end_recording(Recording *recording);
bool is_recorded(Recording *recording, Member *member);
// For a ring that is new to the recording.
void admit_source(Recording *recording, Source *source);
// For a thread or a process that has ended, at `end` if that is known, and for all at the end.
void dismiss_source(Recording *recording, Source *source, uint64_t end);
void dismiss_member(Recording *recording, Member *member);
// Each adds it to the trace if it is not there yet.
uint32_t process_in_trace(Recording *recording, Member *member);
uint32_t thread_in_trace(Recording *recording, Member *member, pid_t tid, const char *name);
uint32_t thread_of_source(Recording *recording, Source *source);

// ---- events.c

// For a record without a text.
void add_record(Recording *recording, Source *source, const Record *record);
// Adds what is within the recording's time.
void add_call(Recording *recording, Source *source, Event call);

// ---- bursts.c: which launches are timed, and when the others were made

// For each timed call, before it is added. It adds the launches that
// were counted before the call, and may move the start of one that was only partly timed.
void follow_timed_call(Recording *recording, Source *source, Event *call, uint32_t fingerprint);
void follow_counted(Recording *recording, Source *source, const Record *record);
// Adds the launches that were counted, and have been made by this time.
void place_counted(Recording *recording, Source *source, int64_t by_ns);
// Adds the launch that was being counted at the end. Those before it must have been placed.
void add_unfinished_launch(Recording *recording, Source *source, int64_t end_ns);
void follow_end_of_range(Recording *recording, Source *source, int64_t end_ns);
void follow_routine_end(Source *source, const Record *record);
// For after a ring was full.
void forget_routine(Source *source);
// For after a ring has been emptied.
void offer_routine(Source *source);
void bursts_free(Source *source);

// ---- changes.c

// Asks for GPU times when the thread's work is no longer that of the last sample.
void watch_for_changes(Recording *recording, Source *source, const Event *call);

// ---- sampler.c

void start_sampling(Recording *recording);
// Gives the time until it wants to be called again.
uint64_t take_samples(Recording *recording);
// Of the time in which the thread was ready to run.
double recent_share_off_cpu(const Source *source);
void stop_sampling_source(Recording *recording, Source *source);
void stop_sampling_member(Recording *recording, Member *member);
// Adds notes on what could not be read.
void stop_sampling(Recording *recording);

#endif
