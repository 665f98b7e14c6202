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
    double in_lead_ns = 0;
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
        in_lead_ns += phase_at(process, sample->at_ns) == process->lead_phase ? ns : 0;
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
    workers->needed_ns = workers->count > 0 ? in_lead_ns / workers->count : 0;
    index_free(&positions);
}

double gain_that_workers_allow_ns(const ProcessAnalysis *process)
{
    const Phase *lead = lead_phase_of(process);
    double ns = fmax((double)lead->ns - process->workers.needed_ns, 0);
    FOR_EACH_PHASE (phase, process)
        ns += phase != lead && phase->kind == PHASE_LOOP ? (double)phase->ns : 0;
    return process->workers.needed_ns > 0 ? ns : INFINITY;
}
