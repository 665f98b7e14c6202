#include "cli/commands.h"

#include "analysis/changes.h"
#include "catalog/plan.h"
#include "os/files.h"
#include "result/file.h"
#include "search/search.h"
#include "trace/summary.h"
#include "view/views.h"

#include <stdlib.h>

// Few enough that the floor takes under 3 s.
enum { FLOOR_PROCESSES = 3 };

static ExitStatus deliver_trace(const Options *options, json_t *summary, Error *error)
{
    Report report = {0};
    if (options->anonymous)
        make_summary_anonymous(summary);
    view_trace(&report, summary);
    json_decref(summary);
    return deliver(options, &report, EXIT_DONE, error);
}

ExitStatus show_trace(const Options *options, json_t *summary, Error *error)
{
    bool is_usable =
        (check_summary(summary, error) ||
         FAIL(error, "%s: %s.", shown_path(options->operands.items[0]), error->message)) &&
        ((!options->filters.count && !options->label) ||
         FAIL(error, "--filter and --label are for results, and this is a trace."));
    if (is_usable)
        return deliver_trace(options, summary, error);
    json_decref(summary);
    return EXIT_USAGE;
}

static ExitStatus trace_from_file(const Options *options, Error *error)
{
    const RecordSettings *record = &options->record;
    const char *path = options->operands.items[0];
    const char *advice = "To run a program, put -- before it: `cuprobe trace -- PROGRAM`.";
    if (options->operands.count > 1)
        return error_set(error, "`cuprobe trace` takes one file. %s", advice), EXIT_USAGE;
    if (record->from_ns || record->for_ns || record->range || record->gpu_times ||
        options->floor_path)
        return error_set(error, "a saved trace stays as it was recorded. %s", advice), EXIT_USAGE;
    Result result;
    json_t *summary = NULL;
    if (!result_or_trace_load(&result, &summary, path, error))
        return error_set(error, "%s\n%s", error->message, ends_with(path, ".json") ? "" : advice),
               EXIT_USAGE;
    if (summary)
        return show_trace(options, summary, error);
    result_free(&result);
    return error_set(error, "%s is a result, and no trace. `cuprobe show` opens it.",
                     shown_path(path)),
           EXIT_USAGE;
}

// ---- The floor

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
    run.gpu_required = run.only_if_idle = true;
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

static json_t *take_recording_as_floor(const Gpu *gpu, Result *floor)
{
    Result own = {.environment =
                      json_pack("{ss s{ss}}", "platform", "linux", "gpu", "name", gpu->name)};
    Results references = {0};
    Error ignored;
    const Result *recording =
        load_references(&references, &own, &ignored) ? find_recording(&own, &references) : NULL;
    if (recording)
        result_select(floor, recording, &(Strings){0});
    results_free(&references);
    json_decref(own.environment);
    return floor->positions ? json_pack("{ss ss}", "kind", "recording", "file", floor->label)
                            : json_pack("{ss}", "kind", "none");
}

// Gives where it is from. `floor` stays empty if there is none.
static json_t *find_floor(const Options *options, const Trace *trace, const Recording *recording,
                          Result *floor)
{
    const Gpu *gpu = trace->groups.count ? main_gpu(trace) : NULL;
    if (!gpu)
        return NULL;
    if (options->floor_path)
        return json_pack("{ss so}", "kind", floor->origin ? "recording" : "file", "file",
                         json_text(shown_path(options->floor_path)));
    Error why_not = {"the program still uses the GPU."};
    if (!recording->still_uses_gpu && measure_floor(options, trace, floor, &why_not))
        return json_pack("{ss}", "kind", "measured");
    json_t *origin = take_recording_as_floor(gpu, floor);
    fact_set(origin, "reason", json_text(why_not.message));
    return origin;
}

// ---- Running a program

static json_t *run_to_json(const RecordSettings *settings, const Recording *recording)
{
    const Ending *ending = &recording->ending;
    return json_pack("{sb sb so so so so}", "was_entered", recording->was_entered, "is_running",
                     ending->is_running, "status",
                     ending->is_running ? json_null() : json_integer(ending->status), "signal",
                     ending->signal ? json_integer(ending->signal) : json_null(), "from_ns",
                     settings->from_ns ? json_figure((double)settings->from_ns) : json_null(),
                     "range", json_text(settings->range));
}

void find_cupti(const Options *options, Strings *paths)
{
    Search search;
    search_start(&search, &options->run.libraries, options->run.libraries_only);
    search_cupti(&search, paths);
    search_free(&search);
}

static ExitStatus report_recording(const Options *options, Trace *trace, const Recording *recording,
                                   Result *floor, Error *error)
{
    for (char *const *word = options->record.program; *word; word++)
        strings_add(&trace->command, *word);
    json_t *origin = find_floor(options, trace, recording, floor);
    json_t *summary = summarise_trace(trace, floor->positions ? floor : NULL);
    fact_set(summary, "run", run_to_json(&options->record, recording));
    fact_set(summary, "floor", origin);
    if (!recording->was_entered)
        fact_set(summary, "complete", json_false());
    return deliver_trace(options, summary, error);
}

static ExitStatus trace_program(Options *options, Error *error)
{
    Result floor = {0};
    Trace trace;
    Recording recording;
    if (options->floor_path && !result_load(&floor, options->floor_path, error))
        return error_set(error, "--floor: %s", error->message), EXIT_USAGE;
    if (options->record.gpu_times != GPU_TIMES_OFF)
        find_cupti(options, &options->record.cupti_paths);
    trace_init(&trace, "recorded");
    bool has_run = record_program(&options->record, &trace, &recording, error);
    ExitStatus status =
        has_run ? report_recording(options, &trace, &recording, &floor, error) : EXIT_DONE;
    trace_free(&trace);
    result_free(&floor);
    if (has_run) {
        // Now, as the program may run on for days.
        if (status != EXIT_DONE)
            complain(error->message);
        error->message = "";
        finish_recording(&recording);
        pass_on_signal(&recording.ending);
    }
    return recording.ending.status ? (ExitStatus)recording.ending.status : status;
}

ExitStatus command_trace(Options *options, Error *error)
{
    if (options->record.program && options->operands.count == 0)
        return trace_program(options, error);
    if (!options->record.program && options->operands.count > 0)
        return trace_from_file(options, error);
    error_set(error,
              "usage: cuprobe trace [OPTION...] -- PROGRAM [ARGUMENT...], or cuprobe trace FILE.");
    return EXIT_USAGE;
}
