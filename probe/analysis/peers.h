// The copies between pairs of GPUs in a result.
#ifndef CUPROBE_ANALYSIS_PEERS_H
#define CUPROBE_ANALYSIS_PEERS_H

#include "result/result.h"

// Of those that were not skipped; all 0 if there are none.
typedef struct {
    unsigned gpus;
    uint64_t least_bytes, most_bytes;
} PeerCopies;

PeerCopies find_peer_copies(const Result *result);
// Through the driver API.
Phrase peer_copy_id(unsigned from, unsigned to, uint64_t bytes, bool with_access);
// A sentence on the IOMMU's state.
const char *describe_iommu(const Result *result);

#endif
