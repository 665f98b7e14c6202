// Copies between GPUs. Healthy pairs differ by ten times and more, so only a pair's own two figures
// can show a fault.
#include "analysis/findings.h"

#include "analysis/curves.h"
#include "analysis/peers.h"
#include "analysis/ratio.h"

#include <math.h>

// Below this a copy's fixed cost hides its bandwidth.
#define LARGE_BYTES (4 * MIB)

typedef struct {
    unsigned from, to;
    const Measurement *direct, *staged;
} Pair;

// The pair with the highest score, of those that have peer access; without `direct` if none has.
static Pair best_pair(const Result *result, double (*score)(const Pair *pair))
{
    PeerCopies copies = find_peer_copies(result);
    Pair best = {0};
    for (unsigned i = 0; i < copies.gpus * copies.gpus && copies.most_bytes >= LARGE_BYTES; i++) {
        Pair pair = {i / copies.gpus, i % copies.gpus, NULL, NULL};
        pair.direct =
            result_ok(result, peer_copy_id(pair.from, pair.to, copies.most_bytes, true).text);
        pair.staged =
            result_ok(result, peer_copy_id(pair.from, pair.to, copies.most_bytes, false).text);
        if (pair.direct && pair.staged && (!best.direct || score(&pair) > score(&best)))
            best = pair;
    }
    return best;
}

static double loss_by_access(const Pair *pair)
{
    return pair->direct->figure.median / pair->staged->figure.median;
}

static double gain_by_access(const Pair *pair)
{
    return 1 / loss_by_access(pair);
}

static double slowness(const Pair *pair)
{
    return pair->direct->figure.median;
}

static double speed(const Pair *pair)
{
    return 1 / slowness(pair);
}

static Phrase cited_bandwidth(Finding *finding, const Measurement *copy)
{
    cite(finding, copy->id);
    return format_quantity(bandwidth_of(copy), UNIT_BANDWIDTH);
}

static bool say_both_ways(Finding *finding, const Pair *pair)
{
    Phrase direct = cited_bandwidth(finding, pair->direct);
    return say(finding, "From GPU %u to GPU %u, copies reach %s with peer access and %s without.",
               pair->from, pair->to, direct.text, cited_bandwidth(finding, pair->staged).text);
}

static bool is_faulty(const Pair *pair)
{
    double limit_ns = pair->direct ? 2 * pair->staged->figure.median : 0;
    return pair->direct && normality_of(pair->direct, limit_ns, limit_ns) == ABNORMAL;
}

static bool slow_peer(Finding *finding)
{
    Pair worst = best_pair(finding->result, loss_by_access);
    return is_faulty(&worst) && say_both_ways(finding, &worst) &&
           say(finding, " %s", describe_iommu(finding->result));
}

static bool broken_peer(Finding *finding)
{
    const Result *result = finding->result;
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *direct = &result->measurements.items[i];
        if (direct->status == STATUS_FAILED && id_matches(direct->id, "peer.copy/access=on") &&
            !isnan(cite_optional(finding, id_with(direct->id, "access", "off").text)))
            return say(finding,
                       "From GPU %s to GPU %s, copies fail with peer access and work without. %s",
                       id_get(direct->id, "from").text, id_get(direct->id, "to").text,
                       describe_iommu(result));
    }
    return false;
}

static bool peer_access(Finding *finding)
{
    Pair best = best_pair(finding->result, gain_by_access);
    finding->gain = best.direct ? gain_by_access(&best) : 1;
    return best.direct && finding->gain >= 1.5 && is_measurably_slower(best.staged, best.direct) &&
           say_both_ways(finding, &best);
}

static bool uneven_peers(Finding *finding)
{
    Pair slowest = best_pair(finding->result, slowness);
    Pair fastest = best_pair(finding->result, speed);
    if (!slowest.direct || !fastest.direct)
        return false;
    finding->gain = slowness(&slowest) / slowness(&fastest);
    if (!(finding->gain >= 2) || !is_measurably_slower(slowest.direct, fastest.direct) ||
        is_faulty(&slowest))
        return false;
    Phrase least = cited_bandwidth(finding, slowest.direct);
    return say(finding, "Copies reach %s from GPU %u to GPU %u, and %s from GPU %u to GPU %u.",
               least.text, slowest.from, slowest.to, cited_bandwidth(finding, fastest.direct).text,
               fastest.from, fastest.to);
}

#define CURE_FOR_PAIR                                                                          \
    "`cuprobe info` gives their bus ids, and `nvidia-smi topo -m` their path. On bare metal, " \
    "turn the IOMMU and ACS off; otherwise leave peer access off for this pair."

const Rule peer_rules[] = {
    {"broken-peer", SEVERITY_WARNING, broken_peer, NULL,
     "An IOMMU or PCIe ACS can lose or corrupt what one GPU sends to another.", CURE_FOR_PAIR},
    {"slow-peer", SEVERITY_WARNING, slow_peer, NULL,
     "A direct copy should not be slower than one through the host. An IOMMU or PCIe ACS may send "
     "it through the CPU, or the two GPUs are on different sockets.",
     CURE_FOR_PAIR},
    {"peer-access", SEVERITY_ADVICE, peer_access, NULL,
     "Without peer access, the driver copies through host memory.",
     "Call cudaDeviceEnablePeerAccess on both GPUs, once."},
    {"uneven-peers", SEVERITY_ADVICE, uneven_peers, NULL,
     "Some pairs have a better link, such as NVLink or a shared PCIe switch.",
     "Give the GPUs that exchange the most data such a pair. `cuprobe info` gives their bus ids, "
     "and `nvidia-smi topo -m` the links."},
    {0},
};
