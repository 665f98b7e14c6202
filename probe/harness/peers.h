// The other ends of peer copies: other GPUs, or a second context on the same one. Each is opened
// at its first use, and stays until the family ends.
#ifndef CUPROBE_HARNESS_PEERS_H
#define CUPROBE_HARNESS_PEERS_H

#include "harness/device.h"

// These leave any context current. NULL after a fault.
Device *peer_gpu(Device *own, int ordinal);
Device *second_context(Device *own);

// In both directions. Where the two cannot reach each other, turning it on skips the case.
bool set_peer_access(const Device *a, const Device *b, bool on);

#endif
