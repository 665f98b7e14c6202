// What a data loader's worker processes do. They are sampled in turn, and a sample stands for all
// of them, so its weight is their number times its period.
#include "trace/explain/blame.h"

#include <math.h>

void describe_workers(ProcessAnalysis *process)
{
    Workers *workers = &process->workers;
    Index positions = {0};
    double all_ns = 0;
    double busy_ns = 0;
    Interval present = {INT64_MAX, INT64_MIN};
    FOR_EACH (const Sample, sample, &process->process->samples) {
        if (!process->trace->threads.items[sample->thread].is_of_children ||
            process->analysis->frame_causes[sample->stack].task != CAUSE_DATA_LOADING ||
            !is_steady_phase(&process->analysis->phases.items[phase_at(process, sample->at_ns)]))
            continue;
        double ns = (double)sample->weight_ns;
        uint64_t at = workers->work.count;
        present =
            (Interval){MIN(present.start_ns, sample->at_ns), MAX(present.end_ns, sample->at_ns)};
        all_ns += ns;
        if (!is_busy(sample))
            continue;
        busy_ns += ns;
        if (!index_find(&positions, sample->stack, &at)) {
            index_set(&positions, sample->stack, at);
            LIST_ADD(&workers->work)->stack = sample->stack;
        }
        workers->work.items[at].ns += ns;
    }
    workers->count = present.end_ns > present.start_ns
                         ? fmax(round(all_ns / (double)(present.end_ns - present.start_ns)), 1)
                         : 0;
    workers->busy_share = workers->count > 0 ? busy_ns / all_ns : NAN;
    index_free(&positions);
}

bool is_paced_by_workers(const ProcessAnalysis *process)
{
    return process->workers.count > 0 && process->workers.busy_share >= SATURATED_WORKERS &&
           steady_idle_ns(process, CAUSE_DATA_LOADING) >= PACING_SHARE * (double)process->steady_ns;
}
