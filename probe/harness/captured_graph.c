#include "harness/captured_graph.h"

bool graph_capture(CapturedGraph *captured, Trial *trial, void (*queue)(Trial *))
{
    if (!trial->api->begin_capture(trial->device->stream))
        return false;
    queue(trial);
    return trial->api->end_capture(trial->device->stream, &captured->graph) && !fault();
}

bool graph_make(CapturedGraph *captured, Trial *trial, void (*queue)(Trial *))
{
    return graph_capture(captured, trial, queue) &&
           trial->api->instantiate(&captured->executable, captured->graph);
}

bool graph_start_conditional(CapturedGraph *captured, const Trial *trial, bool value,
                             CUgraphConditionalHandle *condition)
{
    if (!driver.cuGraphConditionalHandleCreate || !driver.cuGraphAddNode ||
        !driver.cuStreamBeginCaptureToGraph)
        return SKIP_CASE("a conditional node needs a driver for CUDA 12.3 or later");
    return DRIVER(cuGraphCreate(&captured->graph, 0)) &&
           DRIVER(cuGraphConditionalHandleCreate(condition, captured->graph, trial->device->context,
                                                 value, CU_GRAPH_COND_ASSIGN_DEFAULT));
}

bool graph_finish_conditional(CapturedGraph *captured, Trial *trial,
                              CUgraphConditionalNodeType type, CUgraphConditionalHandle condition,
                              void (*queue)(Trial *))
{
    Device *device = trial->device;
    CUgraphNode node = NULL;
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL, .reserved1 = {0}};
    parameters.conditional.handle = condition;
    parameters.conditional.type = type;
    parameters.conditional.size = 1;
    parameters.conditional.ctx = device->context;
    if (!DRIVER(cuGraphAddNode(&node, captured->graph, NULL, 0, &parameters)))
        return false;
    // The node owns its body.
    CUgraph body = parameters.conditional.phGraph_out[0];
    if (!DRIVER(cuStreamBeginCaptureToGraph(device->stream, body, NULL, NULL, 0,
                                            CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)))
        return false;
    queue(trial);
    return trial->api->end_capture(device->stream, &body) && !fault() &&
           trial->api->instantiate(&captured->executable, captured->graph);
}

bool graph_replay(const CapturedGraph *captured, const Trial *trial)
{
    return trial->api->launch_graph(captured->executable, trial->device->stream);
}

void graph_free(CapturedGraph *captured, const Trial *trial)
{
    if (captured->executable)
        trial->api->destroy_executable(captured->executable);
    if (captured->graph)
        trial->api->destroy_graph(captured->graph);
    *captured = (CapturedGraph){0};
}
