// Every number that decides what a report says, with the reason for its value. Capacities, which
// only bound memory and time, stand where they are used.
#ifndef CUPROBE_TRACE_MODEL_THRESHOLDS_H
#define CUPROBE_TRACE_MODEL_THRESHOLDS_H

#include "base/units.h"

// ---- Calls

// Two polls this close belong to one spin. A loop that sleeps between them takes over 50 µs.
#define LONGEST_SPIN_GAP_NS (20.0 * MICROSECOND)
// Frameworks ask for attributes all the time, in under 1 µs. A query of the hardware takes 20 µs to
// several ms, and so does a load that does more than look up what is loaded already.
#define SLOW_QUERY_NS (20.0 * MICROSECOND)
#define LEAST_LOAD_NS (20.0 * MICROSECOND)
// The driver puts an asynchronous upload of pageable memory up to this size into the queue itself.
// Below it, any copy's time is its fixed cost.
#define LARGEST_QUEUED_UPLOAD (64 * KIB)
#define SMALL_COPY_BYTES (64 * KIB)
// No copy is slower than 1 GB/s.
#define SLOWEST_BYTE_NS 1.0
// A wait this short that the GPU does not explain is the cost of waking up. The same holds for a
// free that gives memory back to the system, and for work that is queued and has not started.
#define SHORT_WAIT_NS (200.0 * MICROSECOND)
// What a free takes beyond this, after the GPU's work has ended, is not its own cost.
#define LONGEST_FREE_NS (5.0 * MILLISECOND)
// Without a floor: a wait for an empty kernel, on the slower side of the recordings.
#define USUAL_WAIT_NS (10.0 * MICROSECOND)
// The CPU's speed drifts by less, so calls that take this much longer than their cost have waited.
#define WAITING_FACTOR 1.5
// CUPTI adds about 1 µs to a call. More than this is not its doing.
#define MOST_CUPTI_NS (3.0 * MICROSECOND)
// A median of fewer calls may be that of first calls.
enum { ENOUGH_CALLS = 8 };
// PyTorch takes 5 to 30 µs from one launch to the next within a layer, and up to 1 ms between two.
#define LONGEST_DISPATCH_NS (100.0 * MICROSECOND)
#define LONG_DISPATCH_NS (1.0 * MILLISECOND)
// Lightning's hooks and JAX's tracing take a few ms between two launches. A framework that takes
// longer is at work on the CPU, which fewer launches would not spare.
#define LONGEST_FRAMEWORK_GAP_NS (10.0 * MILLISECOND)
// A profile does not mark first calls. A first launch that takes this long has loaded its kernel,
// and any other call of this length with an idle GPU has started a library or a context.
#define COLD_LAUNCH_NS (1.0 * MILLISECOND)
#define COLD_CALL_NS (50.0 * MILLISECOND)
// Starting CUDA and its libraries takes less than this.
#define LONGEST_START_UP_NS (10.0 * SECOND)
// A call of this length that is not made in every step is named as a stall.
#define LEAST_STALL_NS (1.0 * MILLISECOND)

// ---- Which launches are timed, and when GPU times are taken

// The recorder tells the threads at least this often that time has passed.
#define LONGEST_BEAT_NS (4.0 * MILLISECOND)
// Launches must repeat for so long to be a routine. A model's layers repeat for less.
#define LEAST_ROUTINE_NS (100.0 * MILLISECOND)
// After routines that failed, all launches are timed for up to this long.
#define LONGEST_PATIENCE_NS (3.2 * SECOND)
// A burst has three whole steps, or else the launches of a few beats. Then so many times as many
// are counted, which leaves a thirtieth of the cost of timing them all.
enum { LEAST_BURST_LAUNCHES = 256, USUAL_BURST_LAUNCHES = 2048, COUNTED_FOR_EACH_TIMED = 30 };
// Timing launches that are further apart than this costs under 0.2%.
#define SPARSE_LAUNCH_NS (100.0 * MICROSECOND)
// A host's speed drifts by less than the first factor over a beat, and one launch and its gap vary
// by less than the second. More is a pause that the routine does not have.
#define MOST_DRIFT_FACTOR 1.5
#define IRREGULAR_LAUNCH_FACTOR 3.0
// With more of the time in such pauses, all launches are timed.
#define MOST_MISPLACED_SHARE 0.1
// What no run can measure from inside, by test/gpu/trace/turns.py: the cost of a launch that is
// counted, the part of a timed call's cost that lies outside the wrapper's own clocks, and the
// share by which cuprobe's own process slows a thread while it samples it.
#define COUNTED_LAUNCH_NS 30.0
#define UNSEEN_WRAPPER_NS 80.0
#define SAMPLING_SHARE 0.005
// The GPU's work has changed if, over an interval of this length, the waiting has by this share of
// the wall time.
#define CHANGE_INTERVAL_NS (20.0 * MILLISECOND)
#define CHANGED_WAITING_SHARE 0.3

// ---- Steps and phases

// Fewer repeats are no loop. With fewer than FEW_STEPS, a loop may be warming up.
enum { LEAST_REPEATS = 3, FEW_STEPS = 10 };
// A step has at most so many times the calls of the usual one, and at least that part of them.
// Attention over a growing cache and solvers that adapt stay well within it.
#define LONG_STEP_FACTOR 2.0
// A call marks steps if this share of its intervals are such steps.
#define LEAST_REGULAR_SHARE 0.6
// An inner loop is the step if it holds this share of the outer one's calls. Reading each
// parameter's norm after a training step holds a third.
#define LEAST_INNER_SHARE 0.6
// Loops count as covering the same time if they differ by less: the first and the last pass of an
// outer loop are never whole.
#define LIKE_COVERAGE 0.8
// An inner loop of so few launches must also hold most of the time.
enum { TINY_STEP_LAUNCHES = 4 };
// A loop without a wait is taken for a model's layers, unless it has more passes than any model
// has.
enum { MOST_LAYERS = 128 };
// Another thread has had a turn if it made so many launches meanwhile.
enum { CALLS_OF_A_TURN = 4 };
// A loop becomes another where its steps change by one of these factors, for REGIME_STEPS in a row.
// A profiler, a busy host or a longer sequence changes them by less.
#define REGIME_LAUNCH_FACTOR 1.5
#define REGIME_TIME_FACTOR 4.0
enum { REGIME_STEPS = 16 };
// A loop has settled after so many steps in a row that load nothing.
enum { SETTLED_STEPS = 3 };
// One pause is a phase of its own if it has this share of its loop's time, and no other comes near.
#define LONE_PAUSE_SHARE 0.25
#define LEAST_LONE_PAUSE_NS (100.0 * MILLISECOND)
// Work outside loops counts as a phase that can lead, or that a budget cannot judge, from this
// share of the launches.
#define IRREGULAR_SHARE 0.1
// A profile that is start-up for this share of its time was taken too early to show anything else.
#define COLD_PROFILE_SHARE (2.0 / 3)
// With less than this of the wall time after start-up, and few steps, there is little else.
#define LEAST_STEADY_SHARE 0.1
// A step is slow if it takes so many times the usual one, and longer than a time slice of the host.
#define SLOW_STEP_FACTOR 3.0
#define LEAST_PAUSE_NS (5.0 * MILLISECOND)
// Slow steps are named if they take this share of their loop.
#define LEAST_PAUSE_SHARE 0.05
// Of so many steps or more, one alone can be an accident. Allocators grow in the first ones.
enum { SEVERAL_STEPS = 4, MOST_WARM_UP_STEPS = 10 };

// ---- The GPU's time

// With more of the work never timed, the busy time is unknown.
#define MOST_UNSAMPLED_SHARE 0.1
// Estimated GPU times that contradict the waits or the wall time by this share of a phase are not
// believed. Faithful ones are within 5%.
#define MOST_CONTRADICTION 0.25
// A GPU that gets less of a process's work is left out of the mean.
#define LEAST_GPU_SHARE 0.01
// A copy's fixed cost, as the bytes that would take as long.
#define COPY_OVERHEAD_BYTES 65536.0
// Work that starts so soon after other work has ended, and later than it could have, waited for it.
#define HAND_OVER_NS (20 * (int64_t)MICROSECOND)
// Without a calibration, an empty kernel's time is taken as this much of a graph node's.
#define EMPTY_KERNEL_SHARE 0.9

// ---- Why the GPU is idle

// A gap of so many periods has samples of its own, unless the sampler was held up.
#define LONG_GAP_PERIODS 4.0
// Samples speak for at most so many times their own weight, and the rest is unknown.
#define MOST_SAMPLE_STRETCH 2.0
// A thread's CPU time comes in ticks, so a smaller lack of it may be rounding.
enum { LEAST_PERCENT_OFF_CPU = 20 };
// A gap this long before a module is loaded has made that module.
#define LEAST_COMPILE_NS (2.0 * MILLISECOND)
// More workers help only if those that there are work for this share of their time.
#define BUSY_WORKERS 0.5
// A function under the user's line is named if it has this share of that line's time.
#define HOT_FRAME_SHARE 0.5
// A worker runs several transforms in a row, so the largest is named from a smaller share.
#define HOT_TRANSFORM_SHARE 0.2

// ---- The verdict

// A GPU that has work for this share of the time is the limit, whatever the host does meanwhile.
#define BUSY_GPU 0.8
// Waits for a GPU that works less than this are for something else.
#define IDLE_GPU 0.3
// A GPU that works less than this has no full queue.
#define QUEUE_FILLING_GPU 0.5
// A busy GPU is limited by copies if they have this share of its time.
#define COPYING_GPU 0.5
// Neither the GPU nor the host is the limit if a remedy saves this much of the time.
#define DECISIVE_SAVING (1.0 / 3)
// The first sentence says "mostly" from this share of the idle time.
#define MOSTLY 0.5
// Ranks differ by less of a step without any of them being at fault.
#define LEAST_RANK_DIFFERENCE 0.1

// ---- The replay and the remedies

// A latency may be this many times the floor's, or that of the waits whose work has a record.
#define FLOOR_FACTOR 3.0
#define RECORDED_FACTOR 1.5
// A call that returns with more than this, and more than half, of its wait to go did not wait.
#define CLEARLY_PENDING_NS (20.0 * MICROSECOND)
// A replay that is further off widens the ranges, or predicts nothing.
#define FAITHFUL_ERROR 0.02
#define USELESS_ERROR 0.25
// A remedy is stated from this share of the time after start-up; and for a program that is little
// but start-up, from the second share of all its time. Less is within a host's drift.
#define LEAST_SAVING 0.03
#define LEAST_SAVING_OF_WALL 0.01
// A cause of idle time gets its advice from this share. Its bound is no promise, so it must be
// more.
#define LEAST_BOUND 0.05
// The error of the predictions that were checked against cured programs.
#define SAVING_MARGIN 0.1
// A smaller change is preferred if it saves this much of what the largest would.
#define NEARLY_AS_GOOD 0.7
// A call below this that neither queues nor waits does not keep its neighbours from being merged.
#define SLIGHT_CALL_NS (20.0 * MICROSECOND)
// A compiled loop spends no more than this on getting to its next call.
#define LOOP_GAP_NS (1.0 * MICROSECOND)
// A call that took longer did more than launch, such as load a library, and a graph keeps that.
#define LONGEST_LAUNCH_NS (1.0 * MILLISECOND)
// A run of launches that is made once can still be a loop, from this length: it is if most windows
// of it recur. Its graph then gets so many nodes.
enum { SHORTEST_LOOP = 32, LONGEST_WINDOW = 24, NODES_OF_A_LOOP = 128 };
// A busy GPU gains by a graph only if it waits for one launch in so many.
enum { STARVED_ONE_IN = 10 };
// A wait, or a grid or address that changes, is an obstacle in this share of the steps: one short
// batch in each epoch is none. The order of the kernels is one from the second share on.
#define CHANGING_SHARE 0.05
#define CHANGING_SEQUENCE_SHARE 0.25
// Under a framework's allocator, addresses are an obstacle if this share of the launches has ones
// that it never had before.
#define NEW_ADDRESS_SHARE 0.5
// A graph is the way only if it can hold this share of a step's launches in one piece.
#define LEAST_CAPTURED_SHARE 0.5
// Kernels are too small for a GPU if it is this busy with them, and they take no longer than this.
#define TINY_WORK_SHARE 0.25
#define TINY_KERNEL_NS (2.5 * MICROSECOND)
// A predicted saving goes before a bound for general advice if it is this share of that.
#define MOST_OF_BOUND (2.0 / 3)
// A part of a framework is worth a change of its own if it has this share of the framework's time.
#define TELLING_SHARE 0.1
// A kernel below this is mostly its own start and end, and takes little longer for a larger batch.
#define SHORT_KERNEL_NS (10.0 * MICROSECOND)
// Two counts that would be equal but for the steps at a loop's ends are at least this close.
#define NEARLY_ALL 0.9
// The main thread and the one that pins batches each need a CPU, which the advice leaves them.
enum { CPUS_BESIDE_WORKERS = 2 };
// A thread takes at least this long to read and write a byte of a large buffer.
#define QUICKEST_HOST_BYTE_NS 0.1
// Fewer small copies in a row are not worth gathering.
enum { FEWEST_BATCHED = 4 };
// A copy can be stuck behind one that is so many times its size.
enum { SPLIT_FACTOR = 16 };
// A pool had the memory at hand if an allocation took less than this, or than so many times the
// floor. A wait that takes so many times its floor has given a pool's memory back.
#define QUICK_POOL_NS (20.0 * MICROSECOND)
#define POOL_FACTOR 3
// By the recordings: loading a small cubin, and pinning a byte.
#define CUBIN_LOAD_NS (100.0 * MICROSECOND)
#define PINNING_BYTE_NS 0.4

#endif
