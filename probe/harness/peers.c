#include "harness/peers.h"

#include "catalog/catalog.h"
#include "cuda/gpus.h"
#include "harness/buffers.h"
#include "harness/worker_state.h"
#include "os/os.h"

// By ordinal, and the second context last.
enum { SECOND_CONTEXT = MOST_PEER_GPUS, PLACES };

static Device *own_device;
static json_t *gpus;
static Device peers[PLACES];
static OsLock *locks[PLACES];
static bool has_access[PLACES][PLACES];

static Device *device_at(int place)
{
    return place == own_device->ordinal ? own_device : &peers[place];
}

static int place_of(const Device *device)
{
    return device == &peers[SECOND_CONTEXT] ? SECOND_CONTEXT : device->ordinal;
}

static bool set_one_way(int from, int to, bool on)
{
    const Device *own = device_at(from);
    const Device *peer = device_at(to);
    int can = 0;
    if (has_access[from][to] == on)
        return true;
    if (on && !(DRIVER(cuDeviceCanAccessPeer(&can, own->handle, peer->handle)) && can))
        return SKIP_CASE("the driver offers no peer access between these GPUs");
    if (!device_make_current(own) || !(on ? DRIVER(cuCtxEnablePeerAccess(peer->context, 0))
                                          : DRIVER(cuCtxDisablePeerAccess(peer->context))))
        return false;
    has_access[from][to] = on;
    return true;
}

static void end_all_access(void)
{
    for (int from = 0; from < PLACES; from++)
        for (int to = 0; to < PLACES; to++)
            set_one_way(from, to, false);
}

// The other GPUs' primary contexts stay, as the runtime may be using them.
static void close_peers(void)
{
    end_all_access();
    for (Device *peer = peers; peer < peers + PLACES; peer++)
        if (peer->context && device_make_current(peer))
            release_buffers(peer);
    device_destroy_further(&peers[SECOND_CONTEXT]);
    device_make_current(own_device);
    own_device = NULL;
}

static void start_using_peers(Device *own)
{
    if (!own_device)
        at_family_end(close_peers);
    own_device = own;
}

static Device *with_stream(Device *peer)
{
    peer->is_peer = true;
    return peer->stream || (device_make_current(peer) && driver_api.create_stream(&peer->stream))
               ? peer
               : NULL;
}

static bool skip_if_unavailable(int ordinal)
{
    if (fault()->status != CUDA_ERROR_DEVICE_UNAVAILABLE)
        return false;
    fault_clear();
    return SKIP_CASE("the compute mode of GPU %d allows no further context", ordinal);
}

static bool open_gpu(Device *peer, json_t *facts, int ordinal)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    bool busy = false;
    if (!locks[ordinal])
        locks[ordinal] = os_lock_try(fact_text(facts, "uuid"), &busy);
    if (busy)
        return SKIP_CASE("another cuprobe is using GPU %d", ordinal);
    Device opened = {facts, .ordinal = ordinal};
    if (!device_open(&opened, 0) || !driver_api.get_memory_info(&free_bytes, &total_bytes))
        return skip_if_unavailable(ordinal);
    fact_set(facts, "free_bytes", json_integer((json_int_t)free_bytes));
    *peer = opened;
    return true;
}

Device *peer_gpu(Device *own, int ordinal)
{
    if (own->ordinal >= MOST_PEER_GPUS)
        return skip_case("pairs are of the first %d GPUs", MOST_PEER_GPUS), NULL;
    start_using_peers(own);
    if (ordinal == own->ordinal)
        return own;
    gpus = gpus ? gpus : describe_gpus();
    json_t *facts = json_array_get(gpus, (size_t)ordinal);
    if (!facts)
        return skip_case("there is no GPU %d", ordinal), NULL;
    Device *peer = &peers[ordinal];
    return peer->context || open_gpu(peer, facts, ordinal) ? with_stream(peer) : NULL;
}

Device *second_context(Device *own)
{
    Device *second = &peers[SECOND_CONTEXT];
    return peer_gpu(own, own->ordinal) && (second->context || device_open_further(second, own))
               ? with_stream(second)
               : NULL;
}

// Only one pair has access at a time: without NVSwitch, a GPU can have eight peers at most.
bool set_peer_access(const Device *a, const Device *b, bool on)
{
    int first = place_of(a);
    int second = place_of(b);
    if (on && !has_access[first][second])
        end_all_access();
    return set_one_way(first, second, on) && set_one_way(second, first, on);
}
