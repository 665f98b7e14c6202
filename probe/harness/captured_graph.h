// A graph made by capturing what a function queues in the device's stream.
#ifndef CUPROBE_HARNESS_CAPTURED_GRAPH_H
#define CUPROBE_HARNESS_CAPTURED_GRAPH_H

#include "harness/trial.h"

typedef struct {
    CUgraph graph;
    CUgraphExec executable;
} CapturedGraph;

bool graph_capture(CapturedGraph *captured, Trial *trial, void (*queue)(Trial *));
// Captures and instantiates.
bool graph_make(CapturedGraph *captured, Trial *trial, void (*queue)(Trial *));
// An empty graph, and the condition of its conditional node, which has `value` at each launch.
// Where there are no such nodes the case is skipped.
bool graph_start_conditional(CapturedGraph *captured, const Trial *trial, bool value,
                             CUgraphConditionalHandle *condition);
// Adds that node, captures its body, and instantiates. A kernel of a WHILE node must end the loop.
bool graph_finish_conditional(CapturedGraph *captured, Trial *trial,
                              CUgraphConditionalNodeType type, CUgraphConditionalHandle condition,
                              void (*queue)(Trial *));
bool graph_replay(const CapturedGraph *captured, const Trial *trial);
// Destroys what there is of it.
void graph_free(CapturedGraph *captured, const Trial *trial);

#endif
