"""Costs planted in the simulator come back as cuprobe's figures."""

import re
import shlex

import pytest
from harness import SIMULATED, by_id, medians, native_only, not_under_wine

pytestmark = not_under_wine

MIB = 1 << 20
ISSUE = "launch.issue/api=driver"
NOTHING_ADDED = "runtime_overhead=0,chevron_overhead=0"
# Numbering the processes seeds their noise.
REPEATABLE = "slow_processes=count:0:0:1"
# With start=3us and wait=1us, a launch and its wait take 9 µs.
LAUNCH = "launch=5us,start=3us,wait=1us,runtime_overhead=400,chevron_overhead=150"

# A simulated machine, and the figures that follow from it; see test/sim/README.md.
PLANTED = {
    "launches": (
        f"{LAUNCH},argument_byte=1,cooperative_overhead=900,idle_wake=50us",
        {
            "launch.issue/api=driver": 5000,
            "launch.issue/api=runtime": 5400,
            "launch.issue/api=chevron": 5550,
            "launch.roundtrip/api=driver": 9000,
            "launch.roundtrip/api=runtime": 9400,
            "launch.roundtrip/api=chevron": 9550,
            "launch.sustained/api=driver": 5000,
            "launch.sustained/api=runtime": 5400,
            "launch.sustained/api=chevron": 5550,
            "launch.issue/api=driver/args=4096": 5000 + 4096,
            "launch.issue/api=runtime/call=ex": 5400,
            "launch.issue/api=driver/call=cooperative": 5900,
            "launch.start/api=driver": 8000,
            "launch.idle/api=driver/idle=10000000": 59_000,
        },
    ),
    "a GPU slower than the host": (
        "gap=7us,launch=2us",
        {
            "launch.gap/api=driver": 7000,
            "launch.sustained/api=driver": 7000,
            "launch.issue/api=driver": 2000,
        },
    ),
    "waits": (
        f"{LAUNCH},yield_wake=2us,blocking_wake=40us,event_record=1500,query=700",
        {
            "wait.call/api=driver/on=stream": 9000,
            "wait.call/api=driver/on=event": 10_500,
            "wait.poll/api=driver/on=memory": 8000,
            "wait.policy/api=driver/policy=spin": 9000,
            "wait.policy/api=driver/policy=yield": 11_000,
            "wait.policy/api=driver/policy=block": 49_000,
            "wait.policy/api=driver/policy=spin/work=200000": 209_000,
            "submit.flush/pending=0": 700,
            "method.empty/api=driver/clock=events": 1500,
            "method.launch/api=driver/clock=host": 9000,
            "method.launch/api=driver/clock=nowait": 5000,
        },
    ),
    "graphs": (
        f"{LAUNCH},graph_launch=4us,graph_node=50,graph_gap=700,capture=500,graph_update=9us,"
        "graph_update_node=100,graph_instantiate=30us,graph_instantiate_node=1us",
        {
            "graph.launch/api=driver/nodes=64/part=issue": 4000 + 64 * 50,
            "graph.launch/api=driver/nodes=64": 4000 + 64 * 50 + 3000 + 63 * 700 + 1000,
            "graph.launch/api=driver/nodes=64/way=stream": 64 * 5000 + 4000,
            "graph.build/api=driver/nodes=16/part=capture": (16 + 2) * 500,
            "graph.build/api=runtime/nodes=16/part=instantiate": 30_000 + 16 * 1000,
            "graph.update/api=driver/nodes=16": 9000 + 16 * 100,
        },
    ),
    "small copies": (
        "h2d_pinned=9us,d2h_pinned=11us,h2d_pageable=13us,d2h_pageable=15us,copy_issue=2500,"
        "runtime_copy_overhead=700",
        {
            "copy.h2d/api=driver/bytes=4/memory=pinned": 9000,
            "copy.h2d/api=runtime/bytes=4/memory=pinned": 9700,
            "copy.d2h/api=driver/bytes=4/memory=pinned": 11_000,
            "copy.d2h/api=driver/bytes=4/memory=registered": 11_000,
            "copy.h2d/api=driver/bytes=4/memory=pageable": 13_000,
            "copy.d2h/api=driver/bytes=4/memory=pageable": 15_000,
            "copy.d2h/api=runtime/bytes=4/memory=pageable": 15_700,
            "copy.h2d/api=driver/bytes=4/memory=pinned/mode=async/part=issue": 2500,
            "workload.gather/api=driver/values=200/way=each": 15_000,
        },
    ),
    "large copies": (
        "h2d_pinned_bandwidth=8,d2h_pinned_bandwidth=4,h2d_pageable_bandwidth=2,"
        "d2h_pageable_bandwidth=1,device_bandwidth=10",
        {
            "copy.h2d/api=driver/bytes=4194304/memory=pinned": 6700 + 4 * MIB / 8,
            "copy.d2h/api=driver/bytes=4194304/memory=pinned": 7300 + 4 * MIB / 4,
            "copy.h2d/api=driver/bytes=4194304/memory=pageable": 5500 + 4 * MIB / 2,
            "copy.d2h/api=driver/bytes=4194304/memory=pageable": 8000 + 4 * MIB / 1,
            "copy.d2d/api=driver/bytes=4194304": 2 * 4 * MIB / 10,
        },
    ),
    "loads in a kernel": (
        "clock_mhz=1000,l1_cycles=40,l2_cycles=300,device_cycles=700,host_read=2us",
        {
            "memory.latency/from=l1/part=cycles": 40,
            "memory.latency/from=l2/part=cycles": 300,
            "memory.latency/from=device/part=cycles": 700,
            "memory.latency/from=device": 700,
            "memory.latency/from=host": 2000,
        },
    ),
    "allocation": (
        "allocate=50us,allocate_per_mib=9us,free=70us,pin=300us,pin_per_mib=200us,unpin=90us,"
        "host_register=40us,host_register_per_mib=20us,pool_allocate=5us,stream_create=7us,"
        "event_create=900,runtime_call_overhead=3us",
        {
            "alloc.device/api=driver/bytes=1048576/part=allocate": 59_000,
            "alloc.device/api=runtime/bytes=1048576/part=allocate": 62_000,
            "alloc.device/api=driver/bytes=1048576/part=free": 70_000,
            "alloc.device/api=driver/bytes=1048576": 129_000,
            "alloc.pinned/api=driver/bytes=1048576": 590_000,
            "alloc.registered/api=driver/bytes=1048576/part=allocate": 60_000,
            "alloc.pool/api=driver/bytes=1048576/part=allocate/threshold=0": 64_000,
            "alloc.pool/api=driver/bytes=1048576/part=allocate/threshold=max": 5000,
            "alloc.stream/api=driver/part=allocate": 7000,
            "alloc.event/api=driver/part=allocate": 900,
        },
    ),
    "newer launches": (
        f"{LAUNCH},cluster_overhead=300,gap=2us,dependent_gap=600,graph_launch=4us,graph_node=0,"
        "graph_gap=700,graph_condition=3us,idle_wake=50us,idle_mhz=400",
        {
            "launch.issue/api=runtime/call=cluster": 5700,
            "launch.dependent/api=runtime/overlap=no": 2000,
            "launch.dependent/api=runtime/overlap=yes": 600,
            "graph.conditional/api=runtime/node=if_false": 11_000,
            "graph.conditional/api=driver/node=if_true": 11_700,
            "graph.conditional/api=driver/node=while": 3700 + 110,
            "launch.idle/api=driver/idle=1000000000": 59_000,
            "launch.idle/api=driver/idle=1000000000/part=cycles_per_us": 400,
            "launch.idle/api=driver/idle=100000000/part=cycles_per_us": 2000,
        },
    ),
    "queries and streams": (
        f"{LAUNCH},clock_rate_query=300us,memory_query=7us,host_function=40us,stream_create=7us,"
        "copy_issue=2us,event_record=1500,stream_wait_event=800,host_read=2500",
        {
            "query.attribute/api=runtime/of=clock_rate": 300_050,
            "query.memory/api=runtime": 7000,
            "stream.create/api=driver/part=create": 7000,
            "stream.create/api=driver/part=first_launch": 9000,
            "stream.event/api=driver/part=issue/timing=yes": 6500,
            "stream.wait/api=driver/part=issue": 7300,
            "stream.host_function/api=runtime": 51_400,
            "stream.value/api=driver/call=write": 5000,
            "stream.value/api=driver/call=wait": 2500,
            "stream.memset/api=runtime/bytes=4": 6000,
        },
    ),
    "other memory": (
        f"{LAUNCH},fault=100us,fault_bandwidth=1,prefetch_bandwidth=2,virtual_step=9us,"
        "ipc_open=700us,ipc_export=60us,allocate=50us,allocate_per_mib=0,free=70us,block_reuse=2us",
        {
            "managed.gpu/api=runtime/bytes=2097152/way=fault": 109_400 + 2 * MIB,
            "managed.gpu/api=runtime/bytes=2097152/way=prefetch": 8000 + MIB,
            "managed.exchange/api=driver/way=fault": 109_000 + 4096,
            "managed.exchange/api=runtime/way=advise": 9400,
            "alloc.block/api=driver/bytes=4096": 120_000,
            "alloc.device/api=driver/bytes=4096/part=allocate": 2000,
            "alloc.virtual/api=driver/bytes=2097152": 7 * 9000,
            "peer.ipc/api=runtime": 700_000,
            "peer.ipc/api=driver/part=export": 60_000,
        },
    ),
    "start-up": (
        "gpus=4,init=20ms,init_per_gpu=5ms,context=70ms,context_destroy=30ms,runtime_init=9ms,"
        "context_memory=24M",
        {
            "context.init": 40e6,
            "context.init/visible=one": 25e6,
            "context.first_start/part=init": 40e6,
            "context.create": 70e6,
            "context.first_call/start=runtime": 119e6,
            "context.extra": 70e6,
            "context.destroy": 30e6,
            "context.memory/of=device": 24 * MIB,
        },
    ),
    "modules": (
        f"{LAUNCH},compile=7ms,first_compile=3ms,module_load=400us,module_unload=80us,jit=50ms,"
        "kernel_load=60us,first_launch=100us",
        {
            "module.compile": 10e6,
            "module.compile/target=ptx": 10e6,
            "module.compile/order=later": 7e6,
            "module.load": 400e3,
            "module.load/loader=library": 400e3,
            "module.load/cache=cold/image=ptx": 50.4e6,
            "module.load/cache=warm/image=ptx": 400e3,
            "module.load/cache=off/image=ptx": 50.4e6,
            "module.load/kernels=100/loading=lazy": 400e3,
            "module.load/kernels=100/loading=eager": 400e3 + 100 * 60e3,
            "module.lookup/kernels=100/loading=lazy": 60e3,
            "module.lookup/loader=runtime": 460e3,
            "module.first_launch": 109e3,
            "module.second_launch": 9e3,
            "module.unload": 80e3,
        },
    ),
}


def exactly(*ids):
    """The patterns for the cases that give these figures. A part comes with its case."""
    return [re.sub("/part=[^/]*", "", id_) + "/" for id_ in ids]


def assert_recovered(result, expected):
    found = medians(result)
    # A clock read takes 20 ns, which a figure of one operation includes.
    assert {id_: found.get(id_) for id_ in expected} == {
        id_: pytest.approx(value, rel=0.005, abs=min(30, value / 25))
        for id_, value in expected.items()
    }


def overhead(result, api):
    (found,) = (d for d in result["differences"] if d["of"] == f"launch.issue/api={api}")
    assert found["against"] == ISSUE
    return found


def measure_issue(cuprobe, sim):
    """The result and its text."""
    ids = exactly(ISSUE, "launch.issue/api=runtime")
    options = ["--processes", 5, "--seed", 1, "-o", "issue.json"]
    text = cuprobe("run", *ids, *options, sim=f"{sim},{REPEATABLE}").stdout
    return cuprobe.json("show", "issue.json"), text


@pytest.mark.parametrize("name", PLANTED)
def test_planted_costs_are_recovered(cuprobe, name):
    sim, expected = PLANTED[name]
    assert_recovered(cuprobe.measure(*exactly(*expected), processes=1, sim=sim), expected)


@pytest.mark.parametrize("name", ["launches", "small copies", "graphs", "other memory"])
def test_they_are_recovered_from_cuda_11(cuprobe, name):
    sim, expected = PLANTED[name]
    old = SIMULATED / "cuda11"
    result = cuprobe.measure(*exactly(*expected), processes=1, sim=sim, libraries=old)
    assert result["environment"]["driver"]["cuda"] == "11.8"
    assert_recovered(result, expected)


def test_a_figure_does_not_depend_on_what_else_is_run(cuprobe):
    modules = ["module.first_launch", "module.second_launch"]
    alone = medians(cuprobe.measure(*modules, processes=1))
    assert_recovered(cuprobe.measure(*modules, "wait.policy", processes=1), alone)


def test_a_pause_does_not_slow_the_shorter_ones(cuprobe):
    sim = f"{LAUNCH},idle_wake=50us,after_longer_pause=30us"
    found = medians(cuprobe.measure("launch.idle/api=driver", processes=1, sim=sim))
    by_pause = [found[f"launch.idle/api=driver/idle={10**power}"] for power in range(5, 10)]
    assert by_pause == pytest.approx([9_500, 14_000, 59_000, 59_000, 59_000], rel=0.01)


@pytest.mark.parametrize("depth", [100, 3000])
def test_the_queue_depth_is_found(cuprobe, depth):
    result = cuprobe.measure("launch.queue", processes=1, sim=f"queue={depth}")
    # The kernel that holds the stream takes a place.
    assert list(medians(result).values()) == [depth - 1] * 2


@pytest.mark.parametrize(("staging", "found"), [(0, 0), (65536, 65536), (100_000, 98304)])
def test_the_staging_size_is_found(cuprobe, staging, found):
    result = cuprobe.measure("copy.staged", processes=1, sim=f"staging={staging}")
    assert medians(result) == {"copy.staged": found}


@pytest.mark.parametrize("trouble", ["noise=0.1,process_noise=0.05,tail=0.01", "drift=20"])
def test_no_overhead_reads_as_none(cuprobe, trouble):
    result, text = measure_issue(cuprobe, f"{NOTHING_ADDED},{trouble}")
    assert "no measurable difference" in text
    assert abs(overhead(result, "runtime")["median"]) < 0.02 * medians(result)[ISSUE]


def test_an_overhead_is_found_beneath_the_noise_between_processes(cuprobe):
    result, text = measure_issue(cuprobe, "runtime_overhead=100,noise=0.1,process_noise=0.1")
    added, launch = overhead(result, "runtime"), by_id(result)[ISSUE]
    assert "no measurable difference" not in text
    assert 0 < added["low"] < 100 < added["high"]
    assert launch["low"] < 3600 < launch["high"]
    assert launch["high"] - launch["low"] > 5 * (added["high"] - added["low"])


def test_slow_samples_are_kept_in_the_tail(cuprobe):
    id_ = "launch.roundtrip/api=driver"
    quantiles = by_id(cuprobe.measure(f"{id_}/", sim=f"tail=0.1,{REPEATABLE}"))[id_]["quantiles"]
    assert quantiles["p50"] == pytest.approx(9400, abs=30)
    assert quantiles["max"] > 3 * quantiles["p50"]


def upload_curve(cuprobe, sim, *arguments):
    arguments = arguments or ("run", "copy.h2d/api=driver/memory=pinned")
    noisy = f"memory=32M,noise=0.05,{REPEATABLE},{sim}"
    result = cuprobe.json(*arguments, "--processes", 3, "--seed", 1, sim=noisy)
    (curve,) = result["analysis"]["curves"]
    return curve


def test_a_smooth_curve_is_fitted_and_has_no_step(cuprobe):
    curve = upload_curve(cuprobe, "h2d_pinned=9us,h2d_pinned_bandwidth=10")
    assert curve["features"] == []
    assert curve["fit"]["holds"]
    assert curve["fit"]["fixed_ns"] == pytest.approx(9000, rel=0.03)
    assert curve["fit"]["gb_per_s"] == pytest.approx(10, rel=0.03)


def test_a_step_is_found_and_its_command_looks_closer(cuprobe):
    planted = "step_at=20000,step_cost=5us"
    (step,) = upload_curve(cuprobe, planted)["features"]
    assert (step["kind"], step["bytes"]) == ("step", 24576)
    program, *arguments = shlex.split(step["command"])
    assert program == "cuprobe"
    features = upload_curve(cuprobe, planted, *arguments)["features"]
    # Within so few sizes, the bandwidth also has its peak just before the step.
    (closer,) = (feature for feature in features if feature["kind"] != "peak")
    assert closer["kind"] == "step"
    assert 20000 <= closer["bytes"] < 21000


@pytest.mark.parametrize("batch", [5, 32])
def test_a_planted_batch_is_found_both_ways(cuprobe, batch):
    result = cuprobe.measure("submit", processes=1, sim=f"batch={batch},noise=0.05,{REPEATABLE}")
    assert medians(result)["submit.batch"] == batch
    assert result["analysis"]["burst_batch"] == batch
    assert "until a flush" in by_id(result)["submit.start/flush=no"]["reason"]
    assert medians(result)["submit.flush/pending=1"] > 15_000


def test_slow_launches_at_random_are_no_batch(cuprobe):
    result = cuprobe.measure("submit", processes=1, sim=f"noise=0.2,tail=0.05,{REPEATABLE}")
    assert medians(result)["submit.batch"] == 1
    assert result["analysis"]["burst_batch"] == 1
    assert "submit.start/flush=no" in medians(result)


def test_each_numa_node_has_its_own_bandwidth(cuprobe):
    sim = "numa_nodes=2,gpu_node=1,far_node_penalty=4,h2d_pinned_bandwidth=40"
    result = cuprobe.measure("copy.h2d/node=*", "--bytes", "1M", processes=1, sim=sim)
    upload = "copy.h2d/api=driver/bytes=1048576/memory=registered/node="
    assert_recovered(result, {f"{upload}0": 6700 + MIB / 10, f"{upload}1": 6700 + MIB / 40})
    assert result["environment"]["gpu"]["numa_node"] == 1
    assert result["environment"]["host"]["numa_nodes"] == 2


@native_only
def test_copies_both_ways_at_once_can_slow_each_other(cuprobe):
    duplex = "copy.duplex/api=driver/bytes=4194304/memory=pinned"
    upload = "copy.h2d/api=driver/bytes=4194304/memory=pinned"
    sim = "h2d_pinned_bandwidth=1,d2h_pinned_bandwidth=1,both_ways_penalty=3"
    result = cuprobe.measure(*exactly(duplex, upload), "--bytes", "4M", processes=1, sim=sim)
    assert_recovered(result, {duplex: 3 * 4 * MIB, upload: 4 * MIB})


@native_only
def test_a_kernel_keeps_its_length_when_the_clock_rises(cuprobe):
    # The clock changes after it has first been measured.
    rising = "cold_mhz=600,cold_for=4ms"
    loop = ["loop", "--kernels", 3, "--work", "100us", "--processes", 1]
    steady = {k: v for k, v in medians(cuprobe.json(*loop)).items() if "part=" not in k}
    assert len(steady) >= 8
    assert_recovered(cuprobe.json(*loop, sim=rising), steady)


@native_only
@pytest.mark.parametrize(
    ("sim", "limit"),
    [
        ("memory=2000M,free_memory=1200M", "576 MiB"),
        ("memory=10G,free_memory=8938M", "2.50 GiB"),
        ("memory=10G,free_memory=6000M", "2.50 GiB"),
        ("memory=10G,free_memory=4G", "1 GiB"),
    ],
)
def test_the_total_memory_decides_what_fits_unless_most_is_taken(cuprobe, sim, limit):
    largest = "copy.d2d/api=driver/bytes=2147483648"
    result = cuprobe.measure(*exactly(largest), processes=1, sim=sim)
    assert f"the {limit} of device memory" in by_id(result)[largest]["reason"]


@native_only
def test_a_card_of_2_gb_gets_its_memory_bandwidth(cuprobe):
    expected = {
        "memory.read/bytes=268435456/memory=device": 256 * MIB / 80,
        "copy.d2d/api=driver/bytes=268435456/timing=events": 2 * 256 * MIB / 80,
    }
    sim = "memory=2000M,free_memory=1200M,device_bandwidth=80"
    assert_recovered(cuprobe.measure(*exactly(*expected), processes=1, sim=sim), expected)
