// A program with a profiler of its own, which must get all its records whoever else is watching.
#include "cupti/abi.h"
#include "gpu.h"

#include <stdatomic.h>

// Small, so that some fill up.
enum { BUFFER_BYTES = 16384 };

static CUpti_SubscriberHandle subscriber;
static atomic_long records;

static void give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void take_buffer(CUcontext owner, uint32_t stream, uint8_t *buffer, size_t bytes,
                        size_t valid_bytes)
{
    (void)owner, (void)stream, (void)bytes;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS)
        records++;
    free(buffer);
}

static void start_profiler(void)
{
    CHECK(cuptiSubscribe(&subscriber, NULL, NULL));
    CHECK(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

static void stop_profiler(void)
{
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityFlushAll(0));
    CHECK(cuptiUnsubscribe(subscriber));
}

static long steps_before(const char *when, long steps)
{
    if (when && strcmp(when, "before") == 0)
        return -1;
    if (when && strcmp(when, "early") == 0)
        return 2;
    if (when && strcmp(when, "late") == 0)
        return steps;
    usage("before|early|late [STEPS [PROFILED_STEPS]]");
}

int main(int argc, char **argv)
{
    (void)argc;
    char **arguments = read_options(argv);
    const char *when = *arguments ? *arguments++ : NULL;
    long steps = (long)next_number(&arguments, 100);
    long profiled_steps = (long)next_number(&arguments, 50);
    long before = steps_before(when, steps);
    if (before < 0)
        start_profiler();
    start_gpu();
    run_steps(main_stream, before);
    if (before >= 0)
        start_profiler();
    run_steps(main_stream, profiled_steps);
    stop_profiler();
    run_steps(main_stream, steps);
    printf("profiled: %ld records of %ld kernels\n", (long)records,
           profiled_steps * LAUNCHES_PER_STEP);
    return 0;
}
