// The floor of a trace: measured, named by --floor, or a recording.
#include "cli/trace_parts.h"

#include "analysis/conditions.h"
#include "analysis/statistics.h"
#include "catalog/plan.h"
#include "os/files.h"
#include "protocol/protocol.h"
#include "result/file.h"

#include <stdlib.h>

// Few enough that the floor takes under 3 s.
enum { FLOOR_PROCESSES = 3 };
// For a GPU of which there is no recording.
#define USUAL_RECORDING "h100"

// The floor is the machine's, so the settings that the program ran under stay out of it.
static void clear_settings(const Trace *trace)
{
    static const char *const names[] = {"CUDA_LAUNCH_BLOCKING",
                                        "CUDA_MODULE_LOADING",
                                        "CUDA_MODULE_DATA_LOADING",
                                        "CUDA_CACHE_DISABLE",
                                        "CUDA_FORCE_PTX_JIT",
                                        "CUDA_DEVICE_MAX_CONNECTIONS",
                                        "CUDA_SCALE_LAUNCH_QUEUES",
                                        "CUDA_INJECTION64_PATH",
                                        "LD_PRELOAD",
                                        "LD_AUDIT"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        os_set_variable(names[i], NULL);
    // A script may have shown its program a GPU that is hidden from cuprobe.
    const Process *process =
        &trace->processes.items[trace->threads.items[busiest_thread(trace)].process];
    os_set_variable("CUDA_VISIBLE_DEVICES", fact_text(process->variables, "CUDA_VISIBLE_DEVICES"));
}

static bool measure_floor(const Options *options, const Trace *trace, Result *floor, Error *why_not)
{
    Strings ids = {0};
    Strings cases = {0};
    RunSettings run = options->run;
    run.device = main_gpu(trace)->uuid;
    run.processes = FLOOR_PROCESSES;
    run.gpu_required = run.only_if_idle = run.shares_workers = true;
    choose_floor_cases(trace, &ids);
    plan_from_ids(&ids, &(Choices){0}, &cases);
    clear_settings(trace);
    ExitStatus status = measure(&run, &cases, floor, why_not);
    strings_free(&ids);
    strings_free(&cases);
    if (status == EXIT_USAGE || status == EXIT_UNAVAILABLE)
        return false;
    bool has_figure = false;
    for (size_t i = 0; i < floor->measurements.count; i++)
        has_figure = has_figure || floor->measurements.items[i].status == STATUS_OK;
    if (has_figure && !was_disturbed(floor))
        return true;
    error_set(why_not, "%s",
              was_disturbed(floor)    ? "another process used the GPU meanwhile."
              : floor->problems.count ? floor->problems.items[0]
                                      : "no case could run.");
    result_free(floor);
    return false;
}

// CUPTI's duration of a kernel has a fixed part, which the kernel does not cost a graph or a queue.
static void time_empty_kernel(const Options *options, const Result *floor, Trace *trace)
{
    char *words[] = {os_executable_path(), copy_string(EMPTY_LAUNCHES_FLAG),
                     copy_string(fact_text(floor->environment, "libraries.driver.path")), NULL};
    RecordSettings settings = {words, GPU_TIMES_ALL, .cupti_paths = options->record.cupti_paths};
    Trace empty;
    Recording recording;
    Error ignored;
    Numbers times = {0};
    trace_init(&empty, "recorded");
    os_set_variable("CUDA_VISIBLE_DEVICES", main_gpu(trace)->uuid);
    if (words[0] && words[2] && record_program(&settings, &empty, &recording, &ignored))
        for (size_t i = 0; i < empty.events.count; i++)
            if (empty.events.items[i].on_gpu)
                numbers_add(&times, (double)(empty.events.items[i].end_ns -
                                             empty.events.items[i].start_ns));
    trace->is_calibrated = times.count > 0;
    trace->empty_kernel_ns = median_of(&times);
    trace_free(&empty);
    free(times.items);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        free(words[i]);
}

static json_t *take_recording_as_floor(const char *gpu, bool of_any_gpu, Result *floor)
{
    Result own = {.environment =
                      json_pack("{ss s{ss}}", "platform", "linux", "gpu", "name", gpu ? gpu : "")};
    Results references = {0};
    Error ignored;
    const Result *recording =
        load_references(&references, &own, &ignored) ? find_recording(&own, &references) : NULL;
    if (recording)
        result_select(floor, recording, &(Strings){0});
    else if (of_any_gpu)
        result_load(floor, USUAL_RECORDING, &ignored);
    results_free(&references);
    json_decref(own.environment);
    return floor->positions ? json_pack("{ss ss}", "kind", "recording", "file", floor->label)
                            : json_pack("{ss}", "kind", "none");
}

json_t *find_floor(const Options *options, Trace *trace, const Recording *recording, Result *floor)
{
    const Gpu *gpu = trace->groups.count ? main_gpu(trace) : NULL;
    if (recording && !gpu)
        return NULL;
    if (options->floor_path)
        return json_pack("{ss so}", "kind", floor->origin ? "recording" : "file", "file",
                         json_text(shown_path(options->floor_path)));
    if (!recording)
        return take_recording_as_floor(gpu ? gpu->name : NULL, true, floor);
    Error why_not = {"the program still uses the GPU."};
    if (!recording->still_uses_gpu && measure_floor(options, trace, floor, &why_not)) {
        if (trace->busy.sum_ns > 0 && !recording->ending.is_running)
            time_empty_kernel(options, floor, trace);
        return json_pack("{ss}", "kind", "measured");
    }
    json_t *origin = take_recording_as_floor(gpu->name, false, floor);
    fact_set(origin, "reason", json_text(why_not.message));
    return origin;
}
