"""Programs with a known cure, on the simulated driver in real time.

They show the advice for the driver API. test_recordings.py checks the savings, on real runs.
"""

import pytest
from harness import native_only
from made_up import USUAL, write_result
from traced import DRIVER, MS, SOLVER, US, changes, line_of, needs_the_cpu, needs_tracer, row

pytestmark = needs_tracer

SLOW_LAUNCH = "launch=500us"
# The scenario, its costs, the remedy, its site, and a part of its code.
CURES = [
    ("steps 30", SLOW_LAUNCH, "graph", "gpu.c:step launch", "cuGraphLaunch(exec"),
    ("two-streams 15", SLOW_LAUNCH, "graph", "habits.c:two streams", "cuGraphLaunch(exec"),
    ("upload 20", "h2d_pageable_bandwidth=0.2", "pin", "habits.c:upload", "cuMemAllocHost("),
    ("allocations 20", "allocate=5ms", "hoist-allocation", "memory.c:allocate", "cuMemAlloc(&"),
    ("pool 20", "allocate=5ms", "hoist-allocation", "habits.c:pool", "CU_MEMPOOL_ATTR_RELEASE"),
    ("--kernel-us 6000 overlap 12 6000", "", "drop-wait", "habits.c:overlap", "cuEventRecord("),
    ("queries 20", "clock_rate_query=5ms", "cache-query", "loops.c:slow query", "before the loop"),
    ("module 20", "jit=100ms", "precompile", "loops.c:module", "nvcc -cubin"),
]


def assert_first(run, name, site, code):
    """Returns the first remedy that is predicted. On a busy machine, more CPU time can lead."""
    first = changes(run.summary)[0]
    file, mark = site.split(":")
    assert first["id"] == name, run.stderr
    assert first["sites"][0]["file"].endswith(file)
    assert first["sites"][0]["line"] == line_of(file, mark)
    assert code in f"{first['change']} {first['advice']}"
    for saving in *changes(run.summary), run.summary["all_remedies"]:
        assert 0 <= saving["low_ns"] <= saving["saves_ns"] <= saving["high_ns"]
        assert saving["high_ns"] <= run.summary["wall_ns"]
    return first


@pytest.mark.parametrize(("scenario", "sim", "name", "site", "code"), CURES)
@needs_the_cpu
def test_the_cure_comes_first(trace, scenario, sim, name, site, code):
    first = assert_first(trace(DRIVER, *scenario.split(), sim=sim), name, site, code)
    assert first["api"] == "driver"


@needs_the_cpu
def test_small_copies_are_batched(trace, cuprobe):
    # If an asynchronous copy were much cheaper, that would be as good a cure.
    issue = "copy.h2d/api=driver/bytes=4/memory=pinned/mode=async/part=issue"
    floor = write_result(cuprobe, "floor.json", USUAL | {issue: 500 * US})
    run = trace(DRIVER, "scatter", 12, sim="h2d_pageable=500us", floor=floor)
    assert assert_first(run, "batch-copies", "habits.c:scatter", "cuMemcpy(")["merges"] == 16


@pytest.mark.parametrize(
    ("arguments", "sim", "name", "code"),
    [
        ((15, 10, 1), SLOW_LAUNCH, "graph", "cudaGraphLaunch(exec"),
        ((100, 1, 1), "runtime_overhead=1ms", "driver-api", "cudaGetFuncBySymbol("),
    ],
)
@needs_the_cpu
def test_a_user_of_the_runtime_gets_its_terms(trace, arguments, sim, name, code):
    run = trace(SOLVER, *arguments, sim=sim)
    assert assert_first(run, name, "solver.c:launch", code)["api"] == "runtime"


@needs_the_cpu
def test_launches_that_block_are_the_waits_to_drop(trace):
    run = trace(DRIVER, "--kernel-us", 2000, "steps", 10, 8000, env={"CUDA_LAUNCH_BLOCKING": 1})
    assert_first(run, "drop-wait", "gpu.c:step launch", "unset CUDA_LAUNCH_BLOCKING")


@needs_the_cpu
def test_two_problems_are_both_named(trace):
    run = trace(DRIVER, "queries", 15, sim=f"clock_rate_query=10ms,{SLOW_LAUNCH}")
    query = assert_first(run, "cache-query", "loops.c:slow query", "before the loop")
    graph = row(run.summary["remedies"], id="graph")
    assert run.summary["all_remedies"]["saves_ns"] > query["saves_ns"] + graph["saves_ns"] / 2


@needs_the_cpu
def test_without_gpu_times_the_range_is_wide_and_says_why(trace):
    run = trace(DRIVER, "steps", 30, sim=SLOW_LAUNCH, options=["--gpu-times", "off"])
    graph = assert_first(run, "graph", "gpu.c:step launch", "cuGraphLaunch(exec")
    assert "would save anything from" in run.report
    assert graph["high_ns"] > 2 * graph["low_ns"]
    assert "Without GPU times, the savings' ranges span all" in run.report


@needs_the_cpu
def test_without_gpu_times_a_replay_that_is_too_long_is_told(trace, cuprobe):
    floor = write_result(cuprobe, "floor.json", USUAL | {"launch.gap/api=driver": 10 * MS})
    run = trace(DRIVER, "steps", 20, sim=SLOW_LAUNCH, floor=floor, options=["--gpu-times", "off"])
    assert "longer than it did" in run.report and "that of a slower machine" in run.report
    assert "no saving is predicted" in run.report and changes(run.summary) == []


@native_only
@needs_the_cpu
def test_a_phase_that_was_thinned_out_counts_in_full(trace, cuprobe):
    sim = "launch=0,launch_serial=0,gap=500,clock_rate_query=100us"
    floor = write_result(cuprobe, "floor.json", USUAL | {"launch.gap/api=driver": 500})
    summary = trace(DRIVER, "--kernel-us", 0, "phases", 3000, 5500, sim=sim, floor=floor).summary
    # Where the reader fell behind, a count may be too low and says so. It is never too high.
    launches = summary["per_step"]["launches"]
    assert launches["count"] == 64 or (launches["count"] < 64 and not launches["is_exact"])
    if any("faster than cuprobe could read them" in note for note in summary["notes"]):
        pytest.skip("the machine is too busy to list every call")
    assert summary["replay"]["recorded_ns"] < summary["limit"]["steady_ns"]
    query = row(summary["remedies"], id="cache-query")
    (site,) = query["sites"]
    assert site["line"] == line_of("habits.c", "phase")
    assert site["count"] == pytest.approx(3000, abs=2)
    asking_ns = row(summary["calls"], name="cuDeviceGetAttribute")["total_ns"]
    assert asking_ns / 2 < query["saves_ns"] < 2 * asking_ns
