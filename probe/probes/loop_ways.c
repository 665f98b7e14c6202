#include "probes/loop.h"

#include "harness/signals.h"

static void launch_kernels(const Loop *loop)
{
    for (uint64_t i = 0; i < loop->launches; i++) {
        const LoopLaunch *which = i == 0                    ? &loop->first
                                  : i + 1 == loop->launches ? &loop->last
                                                            : &loop->middle;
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

void queue_iteration(const Loop *loop)
{
    if (loop->upload.bytes)
        loop->api->copy_async(&loop->upload, loop->stream);
    launch_kernels(loop);
    if (loop->download.bytes)
        loop->api->copy_async(&loop->download, loop->stream);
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
    if (!loop->way->begin && loop->api->wait(loop->stream) && !*loop->output)
        fail_case("the kernels ended without writing their output");
    else
        skip_case("an iteration had not ended after %s",
                  format_time((double)loop->timeout_ns).text);
}

// The query makes a driver that batches submit the kernels.
static void launch_and_poll(Loop *loop)
{
    expect_output(loop);
    launch_kernels(loop);
    loop->api->query(loop->stream);
    await_output(loop);
}

static void start_resident(Loop *loop)
{
    uint64_t timeout_ns = kernel_timeout_ns(loop->trial->device);
    Launch launch = loop->first.launch;
    void *arguments[] = {&loop->first.parameters, &loop->mailbox_on_device, &timeout_ns};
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

static const LoopWay ways[] = {
    {"runtime", DATA_PAGEABLE, .iterate = plainly},
    {"driver", DATA_PAGEABLE, .iterate = plainly},
    {"pinned", DATA_PINNED, .iterate = queue_and_wait},
    {"graph", DATA_PINNED, .iterate = replay},
    {"mapped", DATA_MAPPED, .iterate = queue_and_wait},
    {"poll", DATA_MAPPED, .iterate = launch_and_poll},
    {"fused", DATA_MAPPED, true, .iterate = launch_and_poll},
    {"resident", DATA_MAPPED, true, signal_and_poll, start_resident, stop_resident},
};

const LoopWay *find_loop_way(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (same_text(ways[i].name, name))
            return &ways[i];
    return NULL;
}
