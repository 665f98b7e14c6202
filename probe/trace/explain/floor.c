// Which probe gives the floor of which call.
#include "trace/explain/analysis.h"

#include <math.h>
#include <stdlib.h>

// So that the floor takes under 3 s. Larger copies scale with their size.
enum { MOST_SIZED_CASES = 6 };
#define LARGEST_COPY (16 * MIB)
// The driver launches a kernel for a larger one, by an H100 with driver 580.
#define LARGEST_DIRECT_MEMSET (4 * KIB)

#define LAUNCH_BY_RUNTIME "launch.issue/api=chevron"
#define SMALL_COPY "copy.h2d/api=driver/bytes=4/memory=pinned"

static const struct {
    const char *functions[4]; // patterns, and NULL
    const char *id;
    bool is_sized;
} floors[] = {
    {{"cuInit"}, "context.init", false},
    {{"cuDevicePrimaryCtxRetain"}, "context.create", false},
    {{"cuCtxCreate"}, "context.create", false},
    {{"cu*GraphLaunch"}, "graph.launch/api=driver/nodes=1/part=issue", false},
    {{"cu*StreamQuery"}, "submit.flush/pending=0", false},
    {{"cu*EventQuery"}, "submit.call/of=event_query", false},
    {{"cu*EventRecord*"}, "submit.call/of=event_record", false},
    {{"cu*Memset*"}, "submit.call/of=memset", false},
    {{"cuMemAlloc", "cudaMalloc"}, "alloc.device/api=driver/part=allocate", true},
    {{"cuMemFree", "cudaFree"}, "alloc.device/api=driver/part=free", true},
    {{"cuMemAllocHost", "cu*HostAlloc", "cudaMallocHost"},
     "alloc.pinned/api=driver/part=allocate",
     true},
    {{"cu*FreeHost"}, "alloc.pinned/api=driver/part=free", true},
    {{"cu*HostRegister"}, "alloc.registered/api=driver/part=allocate", true},
    {{"cu*HostUnregister"}, "alloc.registered/api=driver/part=free", true},
    {{"cuMemAlloc*Async", "cudaMalloc*Async"},
     "alloc.pool/api=driver/part=allocate/threshold=max",
     true},
    {{"cu*StreamCreate*"}, "alloc.stream/api=driver/part=allocate", false},
    {{"cu*StreamDestroy"}, "alloc.stream/api=driver/part=free", false},
    {{"cu*EventCreate*"}, "alloc.event/api=driver/part=allocate", false},
    {{"cu*EventDestroy"}, "alloc.event/api=driver/part=free", false},
};

typedef struct {
    Phrase id; // empty for none; without the size
    bool is_sized;
} FloorCase;

static FloorCase case_of_copy(CallSort copies, bool is_asynchronous)
{
    if (copies.kind == CALL_COPY_ON_DEVICE)
        return (FloorCase){phrase("submit.call/of=device_copy"), false};
    if (!crosses_link(copies.kind))
        return (FloorCase){{""}, false};
    return (FloorCase){make_id("%s/api=driver/memory=%s%s",
                               copies.kind == CALL_COPY_TO_DEVICE ? "copy.h2d" : "copy.d2h",
                               copies.is_pageable ? "pageable" : "pinned",
                               is_asynchronous ? "/mode=async/part=issue" : ""),
                       true};
}

static Phrase id_of_copy(bool to_host, bool is_pageable)
{
    CallSort copies = {.kind = to_host ? CALL_COPY_TO_HOST : CALL_COPY_TO_DEVICE,
                       .is_pageable = is_pageable};
    return case_of_copy(copies, false).id;
}

static FloorCase case_of(const char *function, CallSort sort)
{
    if (sort.is_captured || sort.has_failed)
        return (FloorCase){{""}, false};
    if (sort.kind == CALL_LAUNCH)
        return (FloorCase){phrase(ISSUE_CASE), false};
    if (is_copy(sort.kind))
        return case_of_copy(sort, describe_function(function).trait == RETURNS_EARLY);
    for (size_t i = 0; i < COUNT_OF(floors); i++)
        if (matches_any(function, floors[i].functions))
            return (FloorCase){phrase("%s", floors[i].id), floors[i].is_sized};
    return (FloorCase){{""}, false};
}

// The allocation probes have sizes of their own: 4 KiB, and 1, 16 and for the device 256 MiB.
static void add_sized_cases(Strings *ids, const char *id, const CallClass *call_class)
{
    uint64_t bytes = MIN(MAX(call_class->bytes / call_class->count, 1), LARGEST_COPY);
    if (!is_copy(call_class->sort.kind)) {
        strings_add_once(ids, id_with(id, "bytes", bytes <= MIB ? "4096" : "16777216").text);
        bytes = bytes <= 4 * KIB ? 4 * KIB : MIB;
    }
    strings_add_once(ids,
                     id_with(id, "bytes", phrase("%llu", (unsigned long long)bytes).text).text);
}

static int by_total(const void *a, const void *b)
{
    return compare_numbers((double)((const CallClass *)b)->total_ns,
                           (double)((const CallClass *)a)->total_ns);
}

Phrase busy_case_of(const char *function)
{
    const BusyCall *call = busy_call_of(function);
    return call ? busy_id(call, "driver") : (Phrase){""};
}

static Phrase case_of_runtime(CallKind kind, bool is_static)
{
    Phrase id = is_launch(kind) ? phrase(LAUNCH_BY_RUNTIME) : id_with(SMALL_COPY, "api", "runtime");
    return is_static ? id_with(id.text, "runtime", "static") : id;
}

static void add_cases_of_groups(const Analysis *analysis, Strings *ids)
{
    unsigned runtimes = 0;
    FOR_EACH (const CallGroup, group, &analysis->groups) {
        const Event *call = &group->first;
        Phrase id = call->flags & FLAG_GPU_HAD_WORK
                        ? busy_case_of(analysis->trace->functions.items[call->function].name)
                        : (Phrase){""};
        if (*id.text)
            strings_add_once(ids, id.text);
        runtimes |= call->flags & (FLAG_SHARED_RUNTIME | FLAG_STATIC_RUNTIME);
    }
    if (runtimes) {
        strings_split(ids, LAUNCH_BY_RUNTIME " " SMALL_COPY, ' ');
        strings_add(ids, id_with(SMALL_COPY, "api", "runtime").text);
    }
    if (runtimes & FLAG_STATIC_RUNTIME) {
        strings_add(ids, case_of_runtime(CALL_LAUNCH, true).text);
        strings_add(ids, case_of_runtime(CALL_COPY_TO_DEVICE, true).text);
    }
}

static void add_cases_of_classes(Analysis *analysis, Strings *ids)
{
    size_t sized = 0;
    SORT_BY(&analysis->classes, by_total);
    FOR_EACH (const CallClass, calls, &analysis->classes) {
        FloorCase wanted =
            case_of(analysis->trace->functions.items[calls->function].name, calls->sort);
        if (wanted.is_sized && sized++ < MOST_SIZED_CASES) {
            add_sized_cases(ids, wanted.id.text, calls);
            // What it would cost if it were pinned.
            if (calls->sort.is_pageable)
                add_sized_cases(ids, id_of_copy(calls->sort.kind == CALL_COPY_TO_HOST, false).text,
                                calls);
        } else if (!wanted.is_sized && *wanted.id.text) {
            strings_add_once(ids, wanted.id.text);
        }
    }
}

// A program that gave no work has the GPU of its other calls.
static void choose_gpu(const Analysis *analysis, FloorPlan *plan)
{
    const Trace *trace = analysis->trace;
    Index calls = {0};
    uint64_t most = 0;
    FOR_EACH (const CallGroup, group, &analysis->groups) {
        const Event *call = &group->first;
        uint64_t count = index_add(&calls, call->gpu, reaches_gpu(call) ? 1024 * group->count : 1);
        if (count > most && trace->gpus.items[call->gpu].uuid) {
            most = count;
            plan->gpu = &trace->gpus.items[call->gpu];
            plan->process = process_of(trace, call);
        }
    }
    index_free(&calls);
}

FloorPlan plan_floor(Trace *trace)
{
    FloorPlan plan = {0};
    Analysis analysis;
    tally_trace(&analysis, trace, NULL);
    choose_gpu(&analysis, &plan);
    strings_split(&plan.ids, ISSUE_CASE " " ROUNDTRIP_CASE, ' ');
    add_machine_cases(&plan.ids);
    add_cases_of_groups(&analysis, &plan.ids);
    add_cases_of_classes(&analysis, &plan.ids);
    analysis_free(&analysis);
    return plan;
}

// Between the nearest sizes that were measured. Beyond them, only where the size is known not to
// matter, or to be all that does.
static double floor_at_size(const Result *floor, const char *id, double bytes, bool grows_with_size)
{
    double below = 0, below_ns = NAN, above = INFINITY,
           above_ns = NAN; // NOLINT(readability-isolate-declaration)
    for (size_t i = 0; i < floor->measurements.count; i++) {
        const Measurement *measured = &floor->measurements.items[i];
        double size = (double)id_number(measured->id, "bytes", 0);
        if (measured->status != STATUS_OK || size == 0 ||
            !same_text(id_with(measured->id, "bytes", NULL).text, id))
            continue;
        if (size <= bytes && size > below) {
            below = size;
            below_ns = measured->figure.median;
        } else if (size > bytes && size < above) {
            above = size;
            above_ns = measured->figure.median;
        }
    }
    if (below == bytes)
        return below_ns;
    if (below > 0 && isfinite(above))
        return below_ns + (above_ns - below_ns) * (bytes - below) / (above - below);
    if (below == 0)
        return above <= 4 * KIB ? above_ns : NAN;
    return bytes <= 4 * KIB                      ? below_ns
           : grows_with_size && below >= 4 * MIB ? below_ns * bytes / below
                                                 : NAN;
}

double floor_of_copy(const Result *floor, bool to_host, bool is_pageable, double bytes)
{
    return floor ? floor_at_size(floor, id_of_copy(to_host, is_pageable).text, bytes, true) : NAN;
}

double floor_of_byte(const Result *floor, bool to_host, bool is_pageable)
{
    double bytes = 4.0 * LARGEST_COPY;
    return floor_of_copy(floor, to_host, is_pageable, bytes) / bytes;
}

double floor_of(const Result *floor, const char *function, CallSort sort, uint64_t bytes)
{
    FloorCase wanted = case_of(function, sort);
    if (is_wait(sort.kind))
        return floor_of_wait(floor);
    if (!floor || !*wanted.id.text)
        return NAN;
    if (sort.kind == CALL_MEMSET && bytes > LARGEST_DIRECT_MEMSET)
        return result_median(floor, ISSUE_CASE);
    if (!wanted.is_sized)
        return result_median(floor, wanted.id.text);
    // An asynchronous copy of pinned memory only queues the work.
    bool grows = is_copy(sort.kind) && (sort.is_pageable || !id_has(wanted.id.text, "mode"));
    bytes = is_copy(sort.kind) && !grows ? MIN(bytes, LARGEST_COPY) : bytes;
    return bytes ? floor_at_size(floor, wanted.id.text, (double)bytes, grows) : NAN;
}

double floor_of_wait(const Result *floor)
{
    double ns =
        floor ? result_median(floor, ROUNDTRIP_CASE) - result_median(floor, ISSUE_CASE) : NAN;
    return ns > 0 ? ns : NAN;
}

double runtime_overhead_of(const Result *floor, CallKind kind, bool is_static)
{
    Phrase of = case_of_runtime(kind, is_static);
    const Difference *difference =
        floor ? result_find_difference(floor, of.text, id_through_driver(of.text).text) : NULL;
    return difference ? fmax(difference->figure.median, 0) : NAN;
}
