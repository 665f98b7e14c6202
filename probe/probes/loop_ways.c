#include "probes/loop.h"

#include "harness/kernels.h"
#include "harness/signals.h"

static void launch_kernels(const Loop *loop)
{
    for (uint64_t i = 0; i < loop->launches; i++) {
        const LoopLaunch *which = i + 1 == loop->launches ? &loop->last
                                  : i == 0                ? &loop->first
                                                          : &loop->middle;
        if (loop->pause_ns)
            keep_cpu_busy(loop->pause_ns);
        loop->api->launch(&which->launch);
    }
}

static void plainly(Loop *loop)
{
    if (loop->upload.bytes)
        loop->api->copy(&loop->upload);
    launch_kernels(loop);
    if (loop->download.bytes)
        loop->api->copy(&loop->download);
    else
        loop->api->wait(loop->stream);
}

static void queue_copy(const Loop *loop, const Copy *copy)
{
    if (copy->bytes)
        loop->api->copy_async(copy, loop->stream);
}

static void queue_iteration(const Loop *loop)
{
    queue_copy(loop, &loop->upload);
    launch_kernels(loop);
    queue_copy(loop, &loop->download);
}

static void queue_and_wait(Loop *loop)
{
    queue_iteration(loop);
    loop->api->wait(loop->stream);
}

static void replay(Loop *loop)
{
    graph_replay(&loop->captured, loop->trial);
    loop->api->wait(loop->stream);
}

static void replay_between_copies(Loop *loop)
{
    unsigned replays = way_kind(loop->way) == WAY_WHILE ? 1 : loop->way->stride;
    queue_copy(loop, &loop->upload);
    for (unsigned i = 0; i < replays; i++)
        graph_replay(&loop->captured, loop->trial);
    queue_copy(loop, &loop->download);
    loop->api->wait(loop->stream);
}

// The kernel never writes a zero, so the output is its own flag.
static void expect_output(Loop *loop)
{
    *loop->output = 0;
    os_memory_fence();
}

static void await_output(const Loop *loop)
{
    if (fault() || becomes_set(loop->output, loop->timeout_ns))
        return;
    // A resident kernel may have given up on a host that was held up. No other has an excuse.
    if (!loop->steps->begin && loop->api->wait(loop->stream) && !*loop->output)
        fail_case("the kernels ended without writing their output");
    else
        skip_case("an iteration had not ended after %s",
                  format_time((double)loop->timeout_ns).text);
}

// The query makes a driver that batches submit the kernels.
static void launch_and_poll(Loop *loop)
{
    expect_output(loop);
    if (loop->captured.executable)
        graph_replay(&loop->captured, loop->trial);
    else
        launch_kernels(loop);
    loop->api->query(loop->stream);
    await_output(loop);
}

static void start_resident(Loop *loop)
{
    uint64_t timeout_ns = kernel_timeout_ns(loop->trial->device);
    Launch launch = loop->last.launch;
    void *arguments[] = {&loop->last.parameters, &loop->mailbox_on_device, &timeout_ns};
    launch.arguments = arguments;
    *loop->mailbox = loop->mail_sent = 0;
    os_memory_fence();
    loop->api->launch(&launch);
    loop->api->query(loop->stream);
}

static void signal_and_poll(Loop *loop)
{
    expect_output(loop);
    *loop->mailbox = ++loop->mail_sent << 32 | (loop->shape.upload_bytes ? *loop->input : 0);
    await_output(loop);
}

static void stop_resident(Loop *loop)
{
    *loop->mailbox = UINT64_MAX;
}

const LoopSteps loop_steps[WAY_COUNT] = {
    [WAY_RUNTIME] = {.iterate = plainly},
    [WAY_DRIVER] = {.iterate = plainly},
    [WAY_REUSE] = {.iterate = plainly},
    [WAY_PINNED] = {.iterate = queue_and_wait},
    [WAY_GRAPH] = {.iterate = replay},
    [WAY_MAPPED] = {.iterate = queue_and_wait},
    [WAY_POLL] = {.iterate = launch_and_poll},
    [WAY_GRAPH_POLL] = {.iterate = launch_and_poll},
    [WAY_FUSED] = {.iterate = launch_and_poll},
    [WAY_RESIDENT] = {signal_and_poll, start_resident, stop_resident},
    [WAY_EVERY10] = {.iterate = replay_between_copies},
    [WAY_WHILE] = {.iterate = replay_between_copies},
};

void run_iteration(Loop *loop)
{
    void *memory = NULL;
    bool allocated = loop->alloc_bytes && loop->api->allocate_device(&memory, loop->alloc_bytes);
    loop->steps->iterate(loop);
    if (allocated)
        loop->api->free_device(memory);
}

// Copies that are not made in every iteration stay outside the graph.
static void queue_for_capture(Trial *trial)
{
    const Loop *loop = trial->state;
    (loop->way->stride > 1 ? launch_kernels : queue_iteration)(loop);
}

// The last kernel also sets the condition. It is looked up only once the driver has made one, since
// no other driver can load its module.
static bool make_while_graph(Trial *trial)
{
    Loop *loop = trial->state;
    if (!graph_start_conditional(&loop->captured, trial, true, &loop->condition.handle))
        return false;
    loop->condition.count = (uint32_t *)loop->last.parameters.state + 1;
    loop->condition.iterations = loop->way->stride;
    loop->last.arguments[1] = &loop->condition.handle;
    loop->last.arguments[2] = (void *)&loop->condition.count;
    loop->last.arguments[3] = &loop->condition.iterations;
    loop->last.launch.kernel = find_kernel(trial->device, "loop_while_step", &driver_api);
    return loop->last.launch.kernel &&
           graph_finish_conditional(&loop->captured, trial, CU_GRAPH_COND_TYPE_WHILE,
                                    loop->condition.handle, queue_for_capture);
}

bool make_loop_graph(Trial *trial)
{
    Loop *loop = trial->state;
    if (loop->way->launching != LAUNCH_GRAPH)
        return true;
    graph_free(&loop->captured, trial);
    return way_kind(loop->way) == WAY_WHILE ? make_while_graph(trial)
                                            : graph_make(&loop->captured, trial, queue_for_capture);
}
