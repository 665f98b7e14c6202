#include "analysis/peers.h"

#include "catalog/catalog.h"

PeerCopies find_peer_copies(const Result *result)
{
    PeerCopies copies = {0};
    for (size_t i = 0; i < result->measurements.count; i++) {
        const char *id = result->measurements.items[i].id;
        uint64_t last = MAX(id_number(id, "from", 0), id_number(id, "to", 0));
        uint64_t bytes = id_number(id, "bytes", 0);
        if (!id_is_of(id, "peer.copy") || last == 0 || last >= MOST_PEER_GPUS ||
            result->measurements.items[i].status == STATUS_SKIPPED)
            continue;
        copies.least_bytes = copies.gpus ? MIN(copies.least_bytes, bytes) : bytes;
        copies.most_bytes = MAX(copies.most_bytes, bytes);
        copies.gpus = MAX(copies.gpus, (unsigned)last + 1);
    }
    return copies;
}

Phrase peer_copy_id(unsigned from, unsigned to, uint64_t bytes, bool with_access)
{
    return make_id("peer.copy/access=%s/api=driver/bytes=%llu/from=%u/to=%u",
                   with_access ? "on" : "off", (unsigned long long)bytes, from, to);
}

const char *describe_iommu(const Result *result)
{
    const char *state = fact_text(result->environment, "gpu.iommu");
    return same_text(state, "translating")   ? "The IOMMU translates this GPU's addresses."
           : same_text(state, "passthrough") ? "The IOMMU passes this GPU's addresses through."
           : same_text(state, "off")         ? "The IOMMU is off."
                                             : "The IOMMU's state cannot be seen from here.";
}
