// What busy.call says of each call: whether it waits for a busy GPU, and holds up other threads.
#ifndef CUPROBE_ANALYSIS_BUSY_H
#define CUPROBE_ANALYSIS_BUSY_H

#include "result/result.h"

typedef struct {
    const char *call; // as in the id
    const char *title;
    // Patterns of the functions that wait, if they do, for all work and whatever their stream.
    const char *functions[4];
} BusyCall;

// Ends with an entry without a call.
extern const BusyCall busy_calls[];

typedef enum { BUSY_UNKNOWN, BUSY_NO, BUSY_YES } BusyAnswer;

// NULL if no entry is of this function.
const BusyCall *busy_call_of(const char *function);
// Through that API.
Phrase busy_id(const BusyCall *call, const char *api);
// The result may be NULL. `id` is a case of busy.call.
BusyAnswer waits_for_busy_gpu(const Result *result, const char *id);
BusyAnswer holds_up_other_threads(const Result *result, const char *id);

#endif
