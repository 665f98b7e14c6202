// The user's loop: upload, kernels, download, and the host's step that makes the next input.
#include "probes/loop.h"

#include "harness/launcher.h"
#include "harness/pattern.h"
#include "harness/signals.h"
#include "harness/transfer.h"
#include "probes/probes.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ITERATIONS = 64, MOST_WORKERS = 512, HEADER_BYTES = 4096 };
#define FIRST_STATE 1U
// The driver takes device memory in blocks of this size, and serves small requests from their rest.
#define DRIVER_BLOCK_BYTES (2 * MIB)

static uint32_t vectors_in(size_t bytes)
{
    return (uint32_t)((bytes + VECTOR_BYTES - 1) / VECTOR_BYTES);
}

// Beside an iteration's allocation it fills whole blocks, so that the driver has none to reuse.
static const Buffer *device_buffer(const Loop *loop, size_t bytes)
{
    Device *device = loop->trial->device;
    if (!loop->shape.alloc_bytes)
        return shared_buffer(device, MEMORY_DEVICE, bytes);
    size_t blocks = (bytes + DRIVER_BLOCK_BYTES - 1) / DRIVER_BLOCK_BYTES;
    const Buffer *buffer = shared_buffer(device, MEMORY_DEVICE, blocks * DRIVER_BLOCK_BYTES);
    return buffer && make_room(device, MEMORY_DEVICE, loop->shape.alloc_bytes) ? buffer : NULL;
}

// The host's buffer is [mailbox, input, output], and the device's [state, count, input, output].
// Without kernels, what was uploaded is what is downloaded.
static bool set_up_data(Loop *loop, KernelLoop *whole)
{
    Device *device = loop->trial->device;
    size_t up = loop_moved_bytes(loop->shape.upload_bytes);
    size_t down = loop_moved_bytes(loop->shape.download_bytes);
    size_t output_at = HEADER_BYTES + second_range(MAX(up, 1));
    size_t bytes = output_at + second_range(MAX(down, 1));
    bool mapped = loop->way->data == DATA_MAPPED;
    const Buffer *on_device = device_buffer(loop, bytes);
    const Buffer *host =
        !on_device ? NULL
        : mapped   ? shared_mapped_buffer(device, bytes)
                   : shared_buffer(device,
                                 loop->way->data == DATA_PINNED ? MEMORY_PINNED : MEMORY_PAGEABLE,
                                   bytes);
    if (!host)
        return false;
    loop->mailbox = (volatile uint64_t *)(void *)host->host;
    loop->mailbox_on_device = host->device;
    loop->input = (volatile uint32_t *)(void *)(host->host + HEADER_BYTES);
    loop->output = (volatile uint32_t *)(void *)(host->host + output_at);
    char *data = mapped ? host->device : on_device->device;
    *whole =
        (KernelLoop){data + HEADER_BYTES, data + (loop->shape.kernels ? output_at : HEADER_BYTES),
                     on_device->device, .steps = 1};
    // In device memory the kernels touch only the first vector: their time is `work`, whatever the
    // size.
    whole->input_vectors = mapped ? vectors_in(up) : up > 0;
    whole->output_vectors = mapped ? MAX(vectors_in(down), 1) : 1;
    loop->upload =
        (Copy){TO_DEVICE, (void *)whole->input, (const void *)loop->input, mapped ? 0 : up};
    loop->download = (Copy){TO_HOST, (void *)loop->output, whole->output, mapped ? 0 : down};
    pattern_fill_host((void *)loop->input, second_range(MAX(up, 1)));
    return pattern_fill_device(device, on_device->device, bytes);
}

static void set_launch(const Loop *loop, LoopLaunch *launch, const Kernel *kernel,
                       KernelLoop parameters)
{
    uint32_t vectors = MAX(parameters.input_vectors, parameters.output_vectors);
    unsigned workers = vectors > 1 ? MIN((vectors + 31) / 32 * 32, MOST_WORKERS) : 1;
    launch->parameters = parameters;
    launch->arguments[0] = &launch->parameters;
    launch->launch = LAUNCH_1D(kernel, 1, workers, loop->stream, launch->arguments);
}

// Only the first kernel reads the input, and only the last writes the output. A single one is the
// last, and does both.
static bool set_up_kernels(Loop *loop, KernelLoop whole)
{
    const char *name = loop->way->launching == LAUNCH_RESIDENT ? "loop_resident" : "loop_step";
    const Kernel *kernel = find_kernel(loop->trial->device, name, loop->api);
    if (!kernel || !cycles_for(loop->trial->device, loop->work_ns, &whole.work_cycles))
        return false;
    loop->launches = way_fuses(loop->way) ? 1 : loop->shape.kernels;
    whole.steps = way_fuses(loop->way) ? (uint32_t)loop->shape.kernels : 1;
    KernelLoop first = whole;
    KernelLoop last = whole;
    last.input_vectors = loop->launches == 1 ? whole.input_vectors : 0;
    whole.input_vectors = whole.output_vectors = first.output_vectors = 0;
    set_launch(loop, &loop->first, kernel, first);
    set_launch(loop, &loop->middle, kernel, whole);
    set_launch(loop, &loop->last, kernel, last);
    return true;
}

// Keeps the kernels' length when the GPU's clock has changed. A graph holds its own arguments.
static bool follow_clock(Trial *trial)
{
    Loop *loop = trial->state;
    uint64_t cycles = 0;
    if (!cycles_for(trial->device, loop->work_ns, &cycles))
        return false;
    if (cycles == loop->first.parameters.work_cycles)
        return true;
    loop->first.parameters.work_cycles = cycles;
    loop->middle.parameters.work_cycles = cycles;
    loop->last.parameters.work_cycles = cycles;
    return make_loop_graph(trial);
}

bool prepare_loop(Trial *trial, const LoopShape *shape, const LoopWay *way, uint64_t work_ns)
{
    Device *device = trial->device;
    Loop *loop = trial->state;
    uint64_t guess_ns = loop_guess_ns(shape, way);
    bool by_runtime = way_kind(way) == WAY_RUNTIME || way_kind(way) == WAY_REUSE;
    *loop = (Loop){.shape = *shape,
                   .way = way,
                   .steps = &loop_steps[way_kind(way)],
                   .trial = trial,
                   .api = by_runtime ? &chevron_api : &driver_api,
                   .stream = way->data == DATA_PAGEABLE ? NULL : device->stream,
                   .timeout_ns = kernel_timeout_ns(device) + 4 * guess_ns,
                   .work_ns = work_ns,
                   .alloc_bytes = way_allocates(way) ? shape->alloc_bytes : 0};
    // A sample is about a millisecond long, in whole strides.
    uint64_t iterations = MIN(MILLISECOND / guess_ns, MOST_ITERATIONS);
    trial->batch = (int)(MAX(iterations / way->stride, 1) * way->stride);
    bool is_resident = way->launching == LAUNCH_RESIDENT;
    if (is_resident && 8 * guess_ns > kernel_timeout_ns(device))
        return SKIP_CASE("a kernel that stays resident for so long could meet the watchdog");
    KernelLoop whole;
    return (!is_resident || launches_are_asynchronous(device)) && set_up_data(loop, &whole) &&
           set_up_kernels(loop, whole);
}

static bool set_up_loop(Trial *trial)
{
    Loop *loop = trial->state;
    LoopShape shape = loop_shape_of(trial->id);
    const LoopWay *way = find_loop_way(id_get(trial->id, "way").text);
    Error too_large;
    if (!loop_fits_way(&shape, way, &too_large))
        return SKIP_CASE("%s", too_large.message);
    double fixed_ns = 0;
    if (shape.kernel_time_ns && !find_fixed_part(trial->device, &shape, &fixed_ns))
        return false;
    double work_ns = MAX((double)loop_kernel_ns(&shape) - fixed_ns, 0);
    if (!prepare_loop(trial, &shape, way, (uint64_t)work_ns))
        return false;
    loop->fixed_ns = fixed_ns;
    return (!shape.measured_ns || !way_has_framework(way) || find_framework_time(loop)) &&
           make_loop_graph(trial);
}

// What the host has seen of a run of the loop, or expects to.
typedef struct {
    uint32_t input;
    uint32_t checksum;
    uint32_t state;
} LoopValues;

static inline void take_output(LoopValues *values, const LoopShape *shape, uint32_t output)
{
    uint32_t word = shape->download_bytes ? output : values->input;
    values->checksum = values->checksum * 31 + word;
    values->input = word + 1;
}

static inline void iterate(Loop *loop, LoopValues *values)
{
    *loop->input = values->input;
    run_iteration(loop);
    take_output(values, &loop->shape, *loop->output);
}

// As kernels/loop.cu computes it. `resting` is what an output that no kernel writes holds.
static LoopValues predict(const Loop *loop, int iterations, uint32_t resting)
{
    LoopValues values = {.state = FIRST_STATE};
    uint32_t rest_of_input = 0;
    for (size_t i = 1; i < loop->first.parameters.input_vectors; i++)
        rest_of_input += loop->input[i * VECTOR_BYTES / sizeof(uint32_t)];
    for (int i = 1; i <= iterations; i++) {
        if (loop->shape.kernels && loop->shape.upload_bytes)
            values.state += values.input + rest_of_input;
        for (uint64_t k = 0; k < loop->shape.kernels; k++)
            values.state = values.state * 1664525U + 1013904223U;
        uint32_t copied = loop->shape.upload_bytes ? values.input : resting;
        if (i % (int)loop->way->stride == 0)
            take_output(&values, &loop->shape, loop->shape.kernels ? values.state | 1 : copied);
    }
    return values;
}

// After a copy in another stream, the loop's own copies would take their slower speed.
static bool copy_in_stream(const Loop *loop, const Copy *copy)
{
    return driver_api.copy_async(copy, loop->stream) && driver_api.wait(loop->stream);
}

static void check_end(const Loop *loop, LoopValues *seen, int iterations)
{
    uint32_t resting = 0;
    copy_in_stream(
        loop, &(Copy){TO_HOST, &seen->state, loop->first.parameters.state, sizeof seen->state});
    if (!loop->shape.kernels)
        copy_in_stream(loop, &(Copy){TO_HOST, &resting, loop->download.from, sizeof resting});
    LoopValues expected = predict(loop, iterations, resting);
    if (seen->state != expected.state || seen->checksum != expected.checksum)
        fail_case("the loop ended with a wrong value");
}

// One way each carries what was calibrated, which is the same for all in a process.
static void record_calibration(Trial *trial)
{
    const Loop *loop = trial->state;
    if (loop->fixed_ns > 0 && way_kind(loop->way) == WAY_DRIVER)
        trial_record(trial, "fixed", UNIT_NS, loop->fixed_ns);
    if (loop->plain_ns > 0 && way_kind(loop->way) == WAY_RUNTIME)
        trial_record(trial, "plain", UNIT_NS, loop->plain_ns);
}

// The first stride is not timed. Within a longer stride no single iteration can be.
static void sample_loop(Trial *trial)
{
    Loop *loop = trial->state;
    LoopValues seen = {0};
    int stride = (int)loop->way->stride;
    const uint32_t state_and_count[] = {FIRST_STATE, 0};
    if (!follow_clock(trial))
        return;
    copy_in_stream(loop, &(Copy){TO_DEVICE, loop->first.parameters.state, state_and_count,
                                 sizeof state_and_count});
    if (loop->steps->begin)
        loop->steps->begin(loop);
    iterate(loop, &seen);
    timer_start_with_cpu(trial);
    for (int i = 0; i < trial->batch; i += stride) {
        iterate(loop, &seen);
        if (stride == 1)
            timer_lap(trial);
    }
    timer_stop_with_cpu(trial);
    if (loop->steps->end)
        loop->steps->end(loop);
    check_end(loop, &seen, trial->batch + stride);
    record_calibration(trial);
}

static bool arrived_whole(const Loop *loop, const Copy *copy)
{
    bool up = copy->direction == TO_DEVICE;
    char *on_device = allocate(copy->bytes, 1);
    if (copy->bytes &&
        copy_in_stream(loop,
                       &(Copy){TO_HOST, on_device, up ? copy->to : copy->from, copy->bytes}) &&
        memcmp(on_device, up ? copy->from : copy->to, copy->bytes) != 0)
        fail_case("the data that arrived is not the data that was sent");
    free(on_device);
    return !fault();
}

// The value is in the first word, which every sample checks. This checks the rest.
static bool verify_loop(Trial *trial)
{
    const Loop *loop = trial->state;
    size_t mapped_words =
        loop->way->data == DATA_MAPPED ? (size_t)vectors_in(loop->shape.download_bytes) * 4 : 0;
    memset((void *)loop->output, 0, MAX(loop->download.bytes, mapped_words * sizeof(uint32_t)));
    if (loop->upload.bytes)
        clear_device(trial->device, loop->upload.to, loop->upload.bytes);
    sample_loop(trial);
    for (size_t i = 1; i < mapped_words; i++)
        if (loop->output[i] != loop->output[0])
            return FAIL_CASE("the kernel did not write all of its output");
    return arrived_whole(loop, &loop->upload) && arrived_whole(loop, &loop->download);
}

static void tear_down_loop(Trial *trial)
{
    graph_free(&((Loop *)trial->state)->captured, trial);
}

static void add_loop_cases(Cases *cases)
{
    static const LoopShape usual = {.kernels = 1, .download_bytes = 16};
    const LoopShape *shape = cases->choices->loop ? cases->choices->loop : &usual;
    for (const LoopWay *way = loop_ways; way < loop_ways + WAY_COUNT; way++)
        if (loop_has_way(shape, way))
            add_cases(cases, "%s/way=%s", loop_parameters(shape).text, way->name);
}

// Once a process has copied after kernels in one stream, doing so in another takes up to a third
// longer, and a graph's nodes are slower too. So those ways run in processes that have not run the
// plain loop.
// A framework's time is found with the runtime's plain way. An allocation must find no block that
// another probe has left.
static const CaseSetting loop_settings[] = {
    {"way=runtime", .needs = NEEDS_RUNTIME},
    {"way=reuse", .needs = NEEDS_RUNTIME},
    {"way=pinned", .apart = "asynchronous_loop"},
    {"way=graph", .apart = "asynchronous_loop"},
    {"way=graph_poll", .apart = "asynchronous_loop"},
    {"way=every10", .apart = "asynchronous_loop"},
    {"way=while", .apart = "asynchronous_loop"},
    {"measured=*/way=driver", .needs = NEEDS_RUNTIME},
    {"measured=*/way=pinned", .needs = NEEDS_RUNTIME},
    {"measured=*/way=mapped", .needs = NEEDS_RUNTIME},
    {"measured=*/way=poll", .needs = NEEDS_RUNTIME},
    {"measured=*/way=fused", .needs = NEEDS_RUNTIME},
    {"alloc=*", .apart = "allocating_loop"},
    {0},
};

// The CPU stages this much pageable memory in the time of a call.
#define STAGED_IN_A_CALL (32.0 * KIB)

// The launches and their wait, and a copy each way.
static double calls_of_iteration(const char *id)
{
    const LoopWay *way = find_loop_way(id_get(id, "way").text);
    LoopShape shape = loop_shape_of(id);
    if (!way || (shape.alloc_bytes && way_allocates(way)))
        return ANY_CALLS;
    double launching =
        way->launching == LAUNCH_EACH ? (double)shape.kernels + 1 : calls_of_graph(shape.kernels);
    double staged_bytes =
        way->data == DATA_PAGEABLE ? (double)shape.upload_bytes + (double)shape.download_bytes : 0;
    return launching + 2 + staged_bytes / STAGED_IN_A_CALL;
}

const Probe loop_iteration = {
    .name = "loop.iteration",
    .question = "What is the quickest way to run a loop in which the host needs each result?",
    .timed = "Up to 100 iterations after untimed ones, divided by their number: `upload` bytes, "
             "`kernels` of `work` ns each, and `download` bytes. The part `cpu` is the process's "
             "CPU time. `cuprobe loop` sets the parameters and explains each `way`. Its options "
             "add `alloc`, `kernel_time` with the part `fixed`, and `measured` with the part "
             "`plain`.",
    .needs = NEEDS_KERNELS,
    .add_chosen_cases = add_loop_cases,
    .rounds = 12,
    .budget_ns = 16 * MILLISECOND,
    .tail_samples = 384,
    .state_bytes = sizeof(Loop),
    .set_up = set_up_loop,
    .verify = verify_loop,
    .sample = sample_loop,
    .tear_down = tear_down_loop,
    .settings = loop_settings,
    .cpu_calls = calls_of_iteration,
};
