"""Calls beside a busy GPU, pairs of GPUs, pinning by size, and what a plain GPU lacks."""

import re

import pytest
from harness import SIMULATED, by_id, medians, native_only
from made_up import unwrapped

MIB = 1 << 20


def busy_table(cuprobe, sim):
    text = cuprobe("run", "busy", "--processes", 1, sim=sim).stdout
    rows = [re.split(r" {2,}", line) for line in text.splitlines()]
    return {row[0]: tuple(row[2:]) for row in rows if len(row) == 4}


def test_the_table_says_which_calls_wait_and_which_hold_up_a_thread(cuprobe):
    table = busy_table(cuprobe, "waiting_calls=cuMemHostAlloc,locking_calls=cuModuleLoadData")
    waiting = {call for call, (waits, _) in table.items() if waits == "yes"}
    assert waiting == {
        *("cudaFree", "cudaFreeHost", "cudaHostUnregister", "cudaHostAlloc", "cuModuleLoadData"),
        *("cudaMemcpyAsync from pageable memory", "cudaMemcpyAsync to pageable memory"),
        "cudaMemcpy, in the default stream",
    }
    assert table["a kernel's lazy load"][0] == "runtime API only"
    if table["cudaFree"][1] != "unknown":  # with one CPU
        assert (table["cudaFree"][1], table["cuModuleLoadData"][1]) == ("no", "yes")


def test_a_slow_call_is_not_taken_for_one_that_waits(cuprobe):
    assert busy_table(cuprobe, "pin=20ms")["cudaHostAlloc"][0] == "no"


def pair(access, sender, receiver, size=4 * MIB):
    return f"peer.copy/access={access}/api=driver/bytes={size}/from={sender}/to={receiver}"


def test_each_pair_has_its_own_bandwidth_with_access_and_without(cuprobe):
    sim = "gpus=3,peer_bandwidth=4,staged_bandwidth=2,slow_peer=2,slow_peer_bandwidth=1"
    arguments = ["run", "peer.copy", "--bytes", "4M", "--processes", 1, "-o", "peers.json"]
    text = cuprobe(*arguments, sim=f"{sim},iommu=passthrough").stdout
    found = medians(cuprobe.json("show", "peers.json"))
    for sender in range(3):
        for receiver in set(range(3)) - {sender}:
            direct = 1 if 2 in (sender, receiver) else 4
            assert found[pair("on", sender, receiver)] == pytest.approx(4 * MIB / direct, rel=0.01)
            assert found[pair("off", sender, receiver)] == pytest.approx(4 * MIB / 2, rel=0.01)
    assert re.search(r"GPU 0 +- +(4\.00|3\.99) +(1\.00|0\.99\d)\n", text)
    assert "The IOMMU passes" in text


def test_only_a_pattern_that_names_peer_touches_other_gpus(cuprobe):
    arguments = ["run", "*.copy/bytes=4", "--processes", 1, "-o", "one.json"]
    assert "each pair of the 4 GPUs" in unwrapped(cuprobe(*arguments, sim="gpus=4").stdout)
    assert not [id_ for id_ in by_id(cuprobe.json("show", "one.json")) if "from=" in id_]


def test_a_pair_without_peer_access_is_skipped_with_the_reason(cuprobe):
    found = by_id(cuprobe.measure("peer.copy/bytes=4", processes=1, sim="gpus=2,peer_access=0"))
    assert "no peer access" in found[pair("on", 0, 1, 4)]["reason"]
    assert found[pair("off", 0, 1, 4)]["status"] == "ok"


def test_a_peer_copy_that_corrupts_fails(cuprobe):
    result = cuprobe.measure("peer.copy/bytes=4", processes=1, sim="corrupt=d2d", status=4)
    assert all("not the data" in m["reason"] for m in result["measurements"])


def test_copies_that_only_peer_access_corrupts_are_explained(cuprobe):
    arguments = ["run", "peer.copy/bytes=4", "--processes", 1]
    text = unwrapped(cuprobe(*arguments, sim="gpus=2,corrupt=peer", status=4).stdout)
    assert "copies fail with peer access and work without" in text


def test_a_peer_that_is_in_exclusive_use_is_skipped(cuprobe):
    sim = "gpus=2,fail=cuDevicePrimaryCtxRetain:2:46"
    found = by_id(cuprobe.measure(pair("on", 0, 1, 4), processes=1, sim=sim))
    assert "compute mode of GPU 1" in found[pair("on", 0, 1, 4)]["reason"]


def test_a_size_that_does_not_fit_hides_no_other(cuprobe):
    arguments = ["run", "peer.copy", "--bytes", "4k,8M,4G", "--processes", 1]
    text = cuprobe(*arguments, sim="gpus=2,slow_peer=1").stdout
    assert "8 MiB with peer access" in text and "GB/s with peer access and" in unwrapped(text)


def test_a_size_between_those_of_the_matrices_is_listed(cuprobe):
    arguments = ["run", "peer.copy", "--bytes", "4k,1M,8M", "--processes", 1]
    assert pair("on", 1, 0, MIB) in cuprobe(*arguments, sim="gpus=2").stdout


def test_the_pool_is_left_as_it_comes(cuprobe):
    idle = "busy.call/api=driver/call=pool/part=idle"
    alone = medians(cuprobe.measure("busy.call/call=pool", processes=1))
    after = medians(cuprobe.measure("alloc.pool/threshold=max", "busy.call/call=pool", processes=1))
    assert after[idle] == pytest.approx(alone[idle], rel=0.05)


def test_no_lazy_load_is_timed_where_loading_is_eager(cuprobe):
    eager = {"CUDA_MODULE_LOADING": "EAGER"}
    result = cuprobe.measure("busy.call/call=lazy_load", processes=1, env=eager)
    assert {m["status"] for m in result["measurements"]} == {"skipped"}


@native_only
def test_check_measures_the_pairs_of_its_baseline(cuprobe):
    cuprobe("run", "peer.copy", "--bytes", "1M", "--quick", "-o", "base.json", sim="gpus=2")
    cuprobe("check", "base.json", sim="gpus=2")
    cuprobe("check", "base.json", sim="gpus=2,peer_bandwidth=50", status=1)
    assert "there is no GPU 1" in unwrapped(cuprobe("check", "base.json", status=4).stdout)


@pytest.mark.parametrize("status", [1, 801])
def test_a_refusal_of_ipc_skips_it(cuprobe, status):
    result = cuprobe.measure("peer.ipc", processes=1, sim=f"fail=cuIpcGetMemHandle:0:{status}")
    assert by_id(result)["peer.ipc/api=driver"]["status"] == "skipped"


def test_bytes_adds_sizes_to_pinning_and_keeps_the_usual_ones(cuprobe):
    found = medians(cuprobe.measure("alloc.pinned", "alloc.registered", "--bytes", "24M"))
    pinned = "alloc.pinned/api=driver/bytes={}/part=allocate"
    assert found[pinned.format(24 * MIB)] == pytest.approx(400e3 + 24 * 500e3, rel=0.01)
    assert pinned.format(4096) in found
    assert f"alloc.registered/api=driver/bytes={24 * MIB}/pages=new/part=touch" in found


@native_only
def test_a_gigabyte_is_pinned_once_in_a_process(cuprobe):
    case = f"alloc.pinned/api=driver/bytes={1 << 30}/"
    result = cuprobe.measure(case, "--bytes", "1G", processes=1, sim="trace=trace")
    if result["measurements"][0]["status"] == "skipped":
        pytest.skip("this machine has too little memory")
    # The other is the small allocation that stays alive, or the load under which NVML is read.
    calls = re.findall(r"calls cuMemHostAlloc (\d+)", (cuprobe.folder / "trace").read_text())
    assert max(map(int, calls)) == 3


@pytest.mark.parametrize(
    ("platform", "says"), [("wsl2", "Windows refused"), ("linux", "too little")]
)
def test_the_cap_on_pinning_is_named_where_there_is_one(cuprobe, platform, says):
    case = "alloc.pinned/api=driver/bytes=16777216"
    result = cuprobe.measure(case, processes=1, sim=f"platform={platform},pin_limit=8M")
    assert says in by_id(result)[case]["reason"]


def test_what_a_gpu_lacks_is_skipped_with_the_reason(cuprobe):
    lacking = {
        "launch.issue/api=driver/call=cluster": "compute capability 9.0",
        "launch.dependent/api=runtime/overlap=yes": "compute capability 9.0",
        "graph.conditional/api=driver/node=if_true": "CUDA 12.3",
        "alloc.virtual/api=driver/bytes=2097152": "virtual_memory",
        "managed.gpu/api=runtime/bytes=2097152/way=prefetch": "concurrent_managed_access",
        "peer.copy/api=driver/bytes=4": "no second context",
    }
    fault = "managed.gpu/api=runtime/bytes=2097152/way=fault"
    sim = "arch=75,virtual_memory=0,concurrent_managed=0,exclusive=1"
    result = cuprobe.measure(*lacking, fault, processes=1, sim=sim, libraries=SIMULATED / "cuda11")
    assert all(reason in by_id(result)[id_]["reason"] for id_, reason in lacking.items())
    assert fault in medians(result)
