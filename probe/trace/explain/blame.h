// Turns a sample of the thread that gives the GPU its next work into a cause.
#ifndef CUPROBE_TRACE_EXPLAIN_BLAME_H
#define CUPROBE_TRACE_EXPLAIN_BLAME_H

#include "trace/explain/analysis.h"

typedef struct {
    const Sample *first, *end;
} SampleRange;

#define NO_THREAD UINT32_MAX

typedef struct {
    const ProcessAnalysis *process;
    Index launching_lines;     // the innermost Python frames of the calls that give work
    uint32_t main_thread;      // the process's first
    uint32_t others, children; // the threads that stand for those; NO_THREAD for none
    bool has_communication_threads;
} Blamer;

// What is known of the gap that a sample is in.
typedef struct {
    double ns;          // from one call to the next; NaN if unknown
    bool precedes_load; // a module is compiled or loaded before the next work
    bool is_start_up;
    bool is_of_new_thread; // which has no samples yet, so that those of another stand in
} Surroundings;

Blamer start_blaming(const ProcessAnalysis *process);
// The samples of a thread in an interval.
SampleRange samples_in(const Process *process, uint32_t thread, Interval time);
// NULL if the thread has none within a few periods of that time.
const Sample *sample_near(const Process *process, uint32_t thread, int64_t ns);
// The share of the time that it stands for in which the thread was kept off the CPU.
double share_off_cpu(const Sample *sample);
// A thread or a worker that has nothing to do sleeps on its queue, or waits on a socket.
bool is_busy(const Sample *sample);
// Sets the cause, the state and the stack. The rest of the sample's time is for lack of a CPU.
double blame_sample(const Blamer *blamer, const Sample *sample, Surroundings gap, Blame *blame);
// For a call of PyTorch's backward thread, that of the line with backward() if it was sampled then.
uint32_t stack_of_call(const Trace *trace, const Event *call);
// For idle time in a call that did not wait for anything else.
Cause cause_of_call(const Trace *trace, const Event *call, bool is_start_up);

#endif
