"""Programs whose traces are easily misread."""

import pytest
from traced import DRIVER, PROGRAMS, US, changes, needs_the_cpu, needs_tracer, row

pytestmark = needs_tracer


def test_a_range_holds_only_its_own_gpu_work(trace):
    gpu = trace(DRIVER, "nvtx", 100, options=["--range", "setup"]).summary["gpu"]
    assert gpu["kernels"] == 400
    assert gpu["busy_ns"] == pytest.approx(400 * US, rel=0.05)


@needs_the_cpu
def test_short_threads_that_launch_slowly_are_limited_by_launches(trace):
    run = trace(DRIVER, "short-threads", 40, sim="launch=1ms")
    assert run.summary["limited_by"] == "launches"


@needs_the_cpu
def test_slow_waits_on_an_idle_gpu_are_not_blamed_on_the_gpu(trace):
    run = trace(DRIVER, "steps", 100, sim="wait=1ms")
    assert run.summary["limited_by"] == "waits"
    assert run.summary["limit"]["unexplained_wait_ns"] > 50_000 * US


def test_a_short_run_of_graphs_has_its_kernels(trace):
    run = trace(DRIVER, "graph", 30, 5, options=["--gpu-times", "all"])
    assert run.summary["gpu"]["kernels"] == 150


def test_kernels_of_graphs_that_were_not_seen_are_not_zero(trace):
    run = trace(DRIVER, "graph", 30, 5, options=["--gpu-times", "off"])
    assert run.summary["gpu"]["kernels"] is None


def test_a_step_with_failed_calls_is_found(trace):
    assert trace(DRIVER, "failures", 100).summary["threads"][0]["step"]["count"] == 100


def test_captured_launches_are_not_the_steps_launches(trace):
    assert trace(DRIVER, "captures", 30).summary["threads"][0]["step"]["launches"] == 5


def test_a_cost_that_cannot_be_told_from_waiting_is_unknown(trace):
    costs = trace(DRIVER, "steps", 30, sim="wait=1ms").summary["costs"]
    assert row(costs, name="cuStreamSynchronize")["each_ns"] is None


def test_a_version_that_passed_through_makes_the_trace_incomplete(trace):
    settings = {"env": {"PROGRAM_CUDA_VERSION": 14000}}
    sim = "driver_version=14000,future=cuLaunchKernel"
    summary = trace(PROGRAMS / "driver-proc", "steps", sim=sim, **settings).summary
    assert not summary["complete"]
    assert "it called cuLaunchKernel" in summary["problems"][0]


def test_the_typical_step_has_one_row_for_a_thread(trace):
    trace(DRIVER, "steps", 50, options=["-o", "page.html"])
    assert (trace.folder / "page.html").read_text().count('<div class="label"><span>driver ') == 1


@needs_the_cpu
def test_launches_that_block_on_an_idle_gpu_are_not_blamed_on_the_gpu(trace):
    settings = {"sim": "launch=100us", "env": {"CUDA_LAUNCH_BLOCKING": 1}}
    assert trace(DRIVER, "launches", 1000, **settings).summary["limited_by"] == "waits"


@needs_the_cpu
@pytest.mark.parametrize(
    ("scenario", "busy_us"), [("slower-later 2000", 808_000), ("quicker-later 10000", 440_000)]
)
def test_a_kernel_whose_time_changes_gets_its_true_total_or_no_verdict(trace, scenario, busy_us):
    summary = trace(DRIVER, *scenario.split()).summary
    assert (summary["kernels"][0]["total_ns"] or 0) < summary["wall_ns"]
    if summary["limited_by"] is None:
        assert changes(summary) == []
    else:
        assert summary["gpu"]["busy_ns"] == pytest.approx(busy_us * US, rel=0.25)
