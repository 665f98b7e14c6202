// What the files of the simulated CUPTI offer each other.
#ifndef SIM_CUPTI_H
#define SIM_CUPTI_H

#include "core/core.h"
#include "cupti/abi.h"

typedef struct {
    SimActivity activity;
    SimPlace place;
    uint64_t start_ns, end_ns; // on the simulator's clock; 0 until the work is done
} Record;

// ---- records.c: the layouts

// 0 for an unknown kind.
size_t record_bytes(uint32_t kind);
void record_write(uint8_t *to, const Record *record);
// CLOCK_REALTIME.
uint64_t timestamp_ns(void);

// ---- buffers.c: records on their way to the client. Hold the simulator's lock for these:

uint64_t buffers_add(const SimActivity *activity, SimPlace place);
void buffers_finish(uint64_t ticket, uint64_t start_ns, uint64_t end_ns);
size_t buffers_take_dropped(void);
// And for these two, take the turn before that lock. It keeps the client's callbacks from running.
void buffers_register(CuptiRequest request, CuptiComplete complete);
void buffers_forget(void);

// Hold no lock for these:
void buffers_take_turn(void);
void buffers_end_turn(void);
// Delivers the buffers that are full.
void buffers_serve(void);
void buffers_flush(bool forced);

#endif
