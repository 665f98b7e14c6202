// What it costs to ask the driver something.
#include "probes/probes.h"

#include "harness/buffers.h"

#include <string.h>

// Several times what any release's cudaDeviceProp takes.
enum { PROPERTIES_WORDS = 1024, MOST_QUERIES = 256 };

typedef struct Query {
    bool (*ask)(struct Query *query, const Api *api);
    int gpu;
    CUdevice_attribute attribute;
    const void *pointer;
    int answer;
    size_t free_bytes, total_bytes;
    union {
        uint64_t words[PROPERTIES_WORDS];
        char name[256];
    } properties;
} Query;

static void sample_query(Trial *trial)
{
    Query *query = trial->state;
    timer_start(trial);
    for (int i = 0; i < trial->batch; i++)
        query->ask(query, trial->api);
    timer_stop(trial);
}

// The GPU answers a third sooner if the last query has only just ended, which no program's does.
static void sample_after_pause(Trial *trial)
{
    keep_cpu_busy(20 * MICROSECOND);
    sample_query(trial);
}

// Queries take from 20 ns to milliseconds, so the batch is of about 20 µs. It leaves an answer.
static bool set_up_query(Trial *trial, bool (*ask)(Query *query, const Api *api))
{
    Query *query = trial->state;
    query->ask = ask;
    query->gpu = trial->device->ordinal;
    if (!ask(query, trial->api))
        return false;
    uint64_t start_ns = os_now_ns();
    bool answered = ask(query, trial->api);
    trial->batch = (int)MIN(20 * MICROSECOND / (os_now_ns() - start_ns + 1) + 1, MOST_QUERIES);
    return answered;
}

static bool is_right(bool condition)
{
    return condition || FAIL_CASE("the query gave a wrong answer");
}

static bool ask_properties(Query *query, const Api *api)
{
    (void)api;
    return RUNTIME(cudaGetDeviceProperties((void *)&query->properties, query->gpu));
}

static bool set_up_properties(Trial *trial)
{
    const Query *query = trial->state;
    const char *name = fact_text_or(trial->device->facts, "name", "");
    return set_up_query(trial, ask_properties) &&
           is_right(strncmp(query->properties.name, name, sizeof query->properties.name) == 0);
}

#define QUERY .rounds = 12, .state_bytes = sizeof(Query), .sample = sample_after_pause

const Probe query_properties = {
    .name = "query.properties",
    .question = "What does it cost to ask for all of a GPU's properties?",
    .timed = "cudaGetDeviceProperties. The driver API has only single attributes.",
    .cases = "api=runtime",
    .set_up = set_up_properties,
    QUERY,
};

static bool ask_attribute(Query *query, const Api *api)
{
    return api->get_attribute(&query->answer, query->attribute, query->gpu);
}

static bool set_up_attribute(Trial *trial)
{
    static const struct {
        const char *name;
        CUdevice_attribute attribute;
    } attributes[] = {
        {"multiprocessors", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {"clock_rate", CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
        {"memory_clock_rate", CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
        {"kernel_timeout", CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT},
        {"precision_ratio", CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
    };
    Query *query = trial->state;
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (id_is(trial->id, "of", attributes[i].name))
            query->attribute = attributes[i].attribute;
    query->answer = -1;
    return set_up_query(trial, ask_attribute) &&
           is_right(query->attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
                        ? query->answer > 0
                        : query->answer >= 0);
}

const Probe query_attribute = {
    .name = "query.attribute",
    .question = "Which of a GPU's attributes are slow to ask for?",
    .timed =
        "cuDeviceGetAttribute or cudaDeviceGetAttribute. The driver keeps most answers, as that "
        "of `multiprocessors`, and may ask the GPU each time for the others here.",
    .cases = BOTH_APIS
    "/of={multiprocessors,clock_rate,memory_clock_rate,kernel_timeout,precision_ratio}",
    .set_up = set_up_attribute,
    QUERY,
};

static bool ask_memory(Query *query, const Api *api)
{
    return api->get_memory_info(&query->free_bytes, &query->total_bytes);
}

static bool set_up_memory(Trial *trial)
{
    const Query *query = trial->state;
    return set_up_query(trial, ask_memory) &&
           is_right(query->total_bytes > 0 && query->free_bytes <= query->total_bytes);
}

const Probe query_memory = {
    .name = "query.memory",
    .question = "What does it cost to ask how much memory is free?",
    .timed = "cuMemGetInfo or cudaMemGetInfo.",
    .cases = BOTH_APIS,
    .set_up = set_up_memory,
    QUERY,
};

static bool ask_pointer(Query *query, const Api *api)
{
    return api->get_memory_type(&query->answer, query->pointer);
}

static bool set_up_pointer(Trial *trial)
{
    Query *query = trial->state;
    MemoryKind kind = id_is(trial->id, "memory", "device")   ? MEMORY_DEVICE
                      : id_is(trial->id, "memory", "pinned") ? MEMORY_PINNED
                                                             : MEMORY_PAGEABLE;
    const Buffer *buffer = shared_buffer(trial->device, kind, 1);
    if (!buffer)
        return false;
    query->pointer = buffer->host ? buffer->host : buffer->device;
    // Where the GPU can reach all of the host's memory, pageable memory may count as the host's.
    return set_up_query(trial, ask_pointer) &&
           is_right(kind == MEMORY_PINNED
                        ? query->answer == CU_MEMORYTYPE_HOST
                        : (query->answer == CU_MEMORYTYPE_DEVICE) == (kind == MEMORY_DEVICE));
}

const Probe query_pointer = {
    .name = "query.pointer",
    .question = "What does it cost to ask what kind of memory a pointer points to?",
    .timed = "cuPointerGetAttributes for the type alone, or cudaPointerGetAttributes.",
    .cases = BOTH_APIS "/memory={device,pinned,pageable}",
    .set_up = set_up_pointer,
    QUERY,
};
