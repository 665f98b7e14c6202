// Advice on calls that cost more than they seem to.
#include "analysis/findings.h"

#include "analysis/busy.h"
#include "analysis/derived.h"

#include <math.h>
#include <stdlib.h>

// Those that wait although they have nothing to do with the busy stream.
static bool hidden_waits(Finding *finding)
{
    Strings waiting = {0};
    size_t holding = 0;
    for (const BusyCall *call = busy_calls; call->call; call++) {
        // Only the runtime loads a whole module lazily.
        bool is_lazy = same_text(call->call, "lazy_load");
        Phrase id = busy_id(call, is_lazy ? "runtime" : "driver");
        if (!(is_lazy || call->functions[0]) ||
            isnan((is_lazy ? cite_optional : cite)(finding, id.text)) ||
            waits_for_busy_gpu(finding->result, id.text) != BUSY_YES)
            continue;
        strings_add(&waiting, call->title);
        holding += holds_up_other_threads(finding->result, id.text) == BUSY_YES;
    }
    char *names = strings_in_words(&waiting);
    bool applies =
        waiting.count > 0 &&
        say(finding, "These calls wait for the kernels of every stream: %s.%s", names,
            holding == 0               ? ""
            : holding == waiting.count ? " Meanwhile other threads cannot launch."
                                       : " Some also keep other threads from launching.");
    free(names);
    strings_free(&waiting);
    return applies;
}

static bool slow_queries(Finding *finding)
{
    static const char *const queries[][2] = {
        {"query.attribute/api=driver/of=clock_rate", "the clock rate"},
        {"query.attribute/api=driver/of=memory_clock_rate", "the memory's clock rate"},
        {"query.attribute/api=driver/of=kernel_timeout", "the kernel time-out"},
        {"query.attribute/api=driver/of=precision_ratio", "the precision ratio"},
        {"query.memory/api=driver", "the free memory"},
        {"query.properties/api=runtime", "the device's properties"}};
    Strings slow = {0};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        double ns = cite(finding, queries[i][0]);
        if (ns >= 20 * MICROSECOND)
            strings_take(&slow, format_string("%s for %s", format_time(ns).text, queries[i][1]));
    }
    char *listed = strings_in_words(&slow);
    bool applies = slow.count > 0 && say(finding, "A query takes %s.", listed);
    free(listed);
    strings_free(&slow);
    return applies;
}

static bool new_block(Finding *finding)
{
    Times times;
    return gains(finding, "alloc.block/api=driver/bytes=1048576",
                 "alloc.device/api=driver/bytes=1048576", 5, &times) &&
           say(finding,
               "Allocating and freeing 1 MiB takes %s, and only %s while another small allocation "
               "is alive.",
               times.slow.text, times.quick.text);
}

// At the largest size that was pinned in both ways.
static bool slow_pinning(Finding *finding)
{
    const Result *result = finding->result;
    Phrase fresh = phrase("alloc.registered/api=driver/bytes=16777216/pages=new");
    for (size_t i = 0; i < result->measurements.count; i++) {
        const char *id = result->measurements.items[i].id;
        if (id_matches(id, "alloc.registered/api=driver/pages=new") && result_ok(result, id) &&
            id_number(id, "bytes", 0) > id_number(fresh.text, "bytes", 0))
            fresh = phrase("%s", id);
    }
    Phrase registering = id_with(fresh.text, "part", "allocate");
    Phrase pinning = id_renamed(id_with(registering.text, "pages", NULL).text, "alloc.pinned");
    Times times;
    return gains(finding, pinning.text, registering.text, 3, &times) &&
           say(finding,
               "Pinning %s takes %s with cudaHostAlloc, and %s with cudaHostRegister once the "
               "pages have been written. Writing new ones takes one thread %s.",
               format_bytes((double)id_number(fresh.text, "bytes", 0)).text, times.slow.text,
               times.quick.text,
               format_time(cite(finding, id_with(fresh.text, "part", "touch").text)).text);
}

static bool page_faults(Finding *finding)
{
    Times times;
    return gains(finding, "managed.gpu/api=driver/bytes=2097152/way=fault",
                 "managed.gpu/api=driver/bytes=2097152/way=prefetch", 1.5, &times) &&
           say(finding,
               "A kernel takes %s to read 2 MiB of managed memory that the host wrote, and %s with "
               "a prefetch.",
               times.slow.text, times.quick.text);
}

static bool shared_page(Finding *finding)
{
    Times times;
    return gains(finding, "managed.exchange/api=driver/way=fault",
                 "managed.exchange/api=driver/way=advise", 2, &times) &&
           say(finding,
               "A managed page that the host and a kernel write in turns costs %s a turn, and %s "
               "if it stays on the host.",
               times.slow.text, times.quick.text);
}

static bool queued_streams(Finding *finding)
{
    uint64_t streams = streams_that_overlap(finding->result);
    const char *most = "stream.overlap/api=driver/streams=32/work=400000";
    double all_ns = cite(finding, most);
    double one_ns = cite(finding, id_with(most, "streams", "1").text);
    const char *variable =
        fact_text_or(finding->result->environment, "variables.CUDA_DEVICE_MAX_CONNECTIONS", "8");
    // Any other number has another cause, such as a small GPU.
    bool is_by_queues = streams > 0 && strtoull(variable, NULL, 10) / streams == 1;
    return is_by_queues && streams < 32 && all_ns > 0 &&
           say(finding, "Up to %llu stream%s run side by side: 32 take %s, where one takes %s.",
               (unsigned long long)streams, streams == 1 ? "" : "s", format_time(all_ns).text,
               format_time(one_ns).text);
}

static bool dependent_launch(Finding *finding)
{
    Times times;
    return gains(finding, "launch.dependent/api=driver/overlap=no",
                 "launch.dependent/api=driver/overlap=yes", 1.5, &times) &&
           say(finding,
               "Queued kernels follow each other every %s, and every %s with dependent launch.",
               times.slow.text, times.quick.text);
}

static bool one_direction_slows(Finding *finding)
{
    static const char *const directions[][3] = {{"h2d", "copy.h2d", "Uploads"},
                                                {"d2h", "copy.d2h", "Downloads"}};
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        Phrase both =
            id_with("copy.bidirectional/api=driver/bytes=33554432", "direction", directions[i][0]);
        Phrase alone =
            id_renamed("copy.h2d/api=driver/bytes=33554432/memory=pinned", directions[i][1]);
        Times times;
        if (gains(finding, both.text, alone.text, 1.5, &times))
            return say(finding,
                       "%s of 32 MiB take %s while the other direction is busy, and %s alone.",
                       directions[i][2], times.slow.text, times.quick.text);
    }
    return false;
}

static bool idle_clock(Finding *finding)
{
    double idle_mhz = cite(finding, "launch.idle/api=driver/idle=1000000000/part=cycles_per_us");
    double busy_mhz = fact_number(finding->result->environment, "gpu.clocks.sm_mhz");
    finding->gain = busy_mhz / idle_mhz;
    return finding->gain >= 1.5 && isfinite(finding->gain) &&
           say(finding,
               "After a pause of 1 s the GPU runs at %.0f MHz, and under load at %.0f MHz.",
               idle_mhz, busy_mhz);
}

const Rule call_rules[] = {
    {"hidden-waits", SEVERITY_ADVICE, hidden_waits, "busy.call",
     "The driver must be sure that no kernel uses what it changes.",
     "Keep them out of loops: use cudaMallocAsync and cudaFreeAsync, and load kernels at start-up. "
     "`cuprobe trace` finds them in a program."},
    {"slow-queries", SEVERITY_ADVICE, slow_queries, "query",
     "The driver asks the GPU anew each time.", "Ask once, at start-up, and keep the answer."},
    {"new-block", SEVERITY_ADVICE, new_block, "alloc",
     "The driver serves small requests from blocks of 2 MiB, and gives an empty block back at "
     "once.",
     "Allocate before the loop, or use a pool."},
    {"slow-pinning", SEVERITY_ADVICE, slow_pinning, "alloc",
     "Most of cudaHostAlloc's time goes to getting and zeroing pages, on one thread.",
     "Register memory that already holds the data, or write new pages from several threads first."},
    {"page-faults", SEVERITY_ADVICE, page_faults, "managed.gpu",
     "Without a prefetch the pages move by faults, and the kernel stalls on each.",
     "Call cudaMemPrefetchAsync before the kernel."},
    {"shared-page", SEVERITY_ADVICE, shared_page, "managed.exchange",
     "The whole page moves at each touch from the other side.",
     "Keep flags and small results in pinned memory, or use cudaMemAdvise to prefer the host and "
     "let the GPU access it."},
    {"queued-streams", SEVERITY_ADVICE, queued_streams, "stream.overlap",
     "Streams share CUDA_DEVICE_MAX_CONNECTIONS hardware queues, 8 by default, and a kernel that "
     "waits holds up those behind it.",
     "Launch into the streams by turns, or set that variable to 32, which lengthens start-up."},
    {"dependent-launch", SEVERITY_ADVICE, dependent_launch, "launch.dependent",
     "A kernel can then start before the one before it has ended.",
     "Where the host is ahead of short kernels, launch them with "
     "cudaLaunchAttributeProgrammaticStreamSerialization, and call cudaGridDependencySynchronize "
     "in them."},
    {"busy-link", SEVERITY_ADVICE, one_direction_slows, "copy",
     "The directions share something: the link's read requests, a switch, or the host's memory.",
     "Expect less of overlapping uploads with downloads, and give the urgent direction a time of "
     "its own."},
    {"idle-clock", SEVERITY_ADVICE, idle_clock, "launch.idle",
     "The GPU lowers its clock when it is idle, and takes a while to raise it.",
     "For latency, lock the clock with `nvidia-smi --lock-gpu-clocks`, or on Windows prefer "
     "maximum performance in the driver's settings."},
    {0},
};
