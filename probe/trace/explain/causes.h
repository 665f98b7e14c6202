// The causes of an idle GPU, and what the frames of a stack say of them.
#ifndef CUPROBE_TRACE_EXPLAIN_CAUSES_H
#define CUPROBE_TRACE_EXPLAIN_CAUSES_H

#include "trace/model/trace.h"

typedef enum {
    CAUSE_UNKNOWN,
    CAUSE_OWN_CODE,
    CAUSE_FRAMEWORK,
    CAUSE_CUDA_CALLS,
    CAUSE_DATA_LOADING,
    CAUSE_COMPILING,
    CAUSE_GARBAGE_COLLECTION,
    CAUSE_GIL,
    CAUSE_NO_CPU,
    CAUSE_IO,
    CAUSE_COMMUNICATION,
    CAUSE_SLEEPING,
    // These are told apart only in start-up.
    CAUSE_IMPORTS,
    CAUSE_CONTEXT,
    CAUSE_LOADING,
    CAUSE_COUNT
} Cause;

extern const char *const cause_ids[CAUSE_COUNT];

// What the stack that ends in a frame says.
typedef struct {
    uint8_t task; // the Cause of its outermost frame that decides whatever runs under it
    uint8_t
        running; // that of its innermost frame which says whose code runs; either may be unknown
    bool is_importing;
    bool is_in_backward;
    bool ends_in_runtime; // its innermost frame is a framework's call into its compiled core
    bool ends_in_cpu_library;
} FrameCauses;

// A frame's file as the tables name it: a binary has no folder there. May be NULL.
const char *file_to_match(const Frame *frame);
// Whether it has a row.
bool is_known_library(const Frame *frame);
// For a library's file that has a folder.
bool is_standard_package(const char *file);
bool starts_backward(const Frame *frame);
// By frame. The caller frees them.
FrameCauses *find_frame_causes(const Trace *trace);
// CAUSE_UNKNOWN unless a library gave the thread its name.
Cause cause_of_thread(const Thread *thread);

#endif
