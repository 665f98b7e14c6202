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
