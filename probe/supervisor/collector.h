// Gathers what the workers send, and makes a result's measurements of it.
#ifndef CUPROBE_SUPERVISOR_COLLECTOR_H
#define CUPROBE_SUPERVISOR_COLLECTOR_H

#include "result/result.h"

typedef struct Collector Collector;

// Which of how many workers a message is from.
typedef struct {
    size_t index, count;
} ProcessIndex;

Collector *collector_start(const Strings *cases);
void collector_add_case(Collector *collector, const json_t *message, ProcessIndex process);
void collector_add_difference(Collector *collector, const json_t *message, ProcessIndex process);
void collector_add_time(Collector *collector, const char *id, double ns, ProcessIndex process);
// Settles a case for good, as skipped or failed. A failure keeps its first reason.
void collector_close(Collector *collector, const char *id, Status status, const char *reason);
bool collector_is_open(const Collector *collector, const char *id);
// Frees the collector. A case that no worker reached is skipped, for `unreached`.
void collector_finish(Collector *collector, Result *result, const char *unreached);

#endif
