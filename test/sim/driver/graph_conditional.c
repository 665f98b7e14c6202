// A graph's conditional node: work that looks at a condition, and queues its body. A WHILE node
// also queues itself again.
#include "driver/driver.h"

#include <string.h>

enum { FIRST_VERSION = 12030 };
// The arguments of a node's work.
enum { CONDITION, IS_REPEAT };

// These stay for good, since a graph may be destroyed while it runs.
typedef struct {
    CUgraph graph;
    CUcontext context;
    bool value, default_value, has_default, loops;
    Graph body;
} Condition;

static Condition **conditions; // a handle is one more than its position
static size_t condition_count;

static Condition *find_condition(uint64_t handle)
{
    return handle > 0 && handle <= condition_count ? conditions[handle - 1] : NULL;
}

bool condition_set(uint64_t handle, bool value)
{
    Condition *condition = find_condition(handle);
    if (condition)
        condition->value = value;
    return condition != NULL;
}

static double plan_node(Work *work)
{
    return sim_settings()->graph_condition * work->scale;
}

// What is to run last is queued first.
static void run_node(Work *work)
{
    Condition *condition = find_condition(work->arguments[CONDITION]);
    if (!work->arguments[IS_REPEAT] && condition->has_default)
        condition->value = condition->default_value;
    if (!condition->value)
        return;
    if (condition->loops)
        gpu_run_next(work->stream,
                     &(Work){.twin = work->twin, .arguments = {work->arguments[CONDITION], true}});
    for (size_t i = condition->body.count; i > 0; i--) {
        Work node = condition->body.nodes[i - 1];
        node.gap_ns = (uint64_t)(sim_settings()->graph_gap * work->scale);
        gpu_run_next(work->stream, &node);
    }
}

CUresult do_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                           CUcontext context, unsigned value, unsigned flags)
{
    if (driver_version() < FIRST_VERSION)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!handle || !handle_object(GRAPH, graph) || !handle_object(CONTEXT, context) ||
        flags > CU_GRAPH_COND_ASSIGN_DEFAULT)
        return INVALID_VALUE;
    Condition *condition = sim_allocate(1, sizeof *condition);
    *condition = (Condition){graph, context, .default_value = value != 0, .has_default = flags};
    conditions = sim_resize((void *)conditions, condition_count + 1, sizeof(Condition *));
    conditions[condition_count++] = condition;
    *handle = condition_count;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}

static bool unused_bytes_are_zero(const CUgraphNodeParams *parameters)
{
    static const unsigned char zeros[sizeof *parameters];
    const char *rest = (const char *)(&parameters->conditional + 1);
    return memcmp(parameters->reserved0, zeros, sizeof parameters->reserved0) == 0 &&
           memcmp(rest, zeros, (size_t)((const char *)(parameters + 1) - rest)) == 0;
}

CUresult do_cuGraphAddNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after,
                           size_t count, CUgraphNodeParams *parameters)
{
    static const Twin twin = {"conditional", {0}, plan_node, run_node, NULL};
    Graph *graph = handle_object(GRAPH, handle);
    if (!node || !graph || !parameters)
        return INVALID_VALUE;
    CUDA_CONDITIONAL_NODE_PARAMS *wanted = &parameters->conditional;
    if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL ||
        wanted->type > CU_GRAPH_COND_TYPE_WHILE || after || count > 0 || graph->count > 0)
        return CUDA_ERROR_NOT_SUPPORTED;
    Condition *condition = find_condition(wanted->handle);
    if (!condition || condition->graph != handle || condition->context != wanted->ctx ||
        wanted->size != 1 || !unused_bytes_are_zero(parameters))
        return INVALID_VALUE;
    condition->loops = wanted->type == CU_GRAPH_COND_TYPE_WHILE;
    condition->body.body_handle = handle_create(GRAPH, &condition->body, NULL);
    wanted->phGraph_out = &condition->body.body_handle;
    graph_append(graph, &(Work){.twin = &twin, .arguments = {wanted->handle}});
    *node = (CUgraphNode)(void *)condition;
    sim_spend(sim_settings()->call);
    return CUDA_SUCCESS;
}
