"""After the first steps most launches are counted, and timed only in bursts."""

import os
import signal

import pytest
from traced import DRIVER, MS, START, US, calls_of_steps, counts, line_of, needs_tracer, row
from trouble import STUCK_SECONDS, wait_until_stuck

pytestmark = needs_tracer
STEPS = 30_000
LAUNCH = "cuLaunchKernel"


def trace_whole(trace, *arguments, **options):
    run = trace(DRIVER, *arguments, **options)
    if "faster than cuprobe could read them" in run.report:
        pytest.skip("cuprobe had no CPU for so long that a ring was full")
    return run


def test_counts_and_order_stay_exact_and_estimates_are_named(trace):
    run = trace_whole(trace, "steps", STEPS)
    summary = run.summary
    assert summary["complete"] and counts(summary) == START | calls_of_steps(STEPS)
    launches = summary["per_step"]["launches"]
    assert (launches["count"], launches["usual"], launches["is_exact"]) == (4, 4, True)
    site = row(summary["sites"], call="cuLaunchKernel")
    assert (site["line"], site["count"]) == (line_of("gpu.c", "step launch"), 4 * STEPS)
    assert row(summary["kernels"], name="relax")["launches"] == 4 * STEPS

    untimed = summary["untimed_launches"]
    assert 0 < untimed < 4 * STEPS
    assert f"{untimed:,} launches were counted, and their times estimated" in run.report
    assert summary["overhead"]["is_measured"]
    assert "Tracing added about" in run.report


def test_waits_and_copies_keep_their_own_times(trace):
    sim = "d2h_pageable=20us,d2h_pinned=20us,query=10us"
    summary = trace_whole(trace, "read-back", STEPS // 2, sim=sim).summary
    assert summary["untimed_launches"] > 0
    for name, each_ns in ("cuMemcpyDtoH", 20 * US), ("cuStreamSynchronize", 10 * US):
        call = row(summary["calls"], name=name)
        assert call["count"] == STEPS // 2
        assert call["total_ns"] >= 0.99 * each_ns * call["count"]


# There are several, since any one may fall into a burst.
def test_a_launch_that_stalls_is_found(trace):
    summary = trace_whole(trace, "stalls", STEPS, STEPS // 4).summary
    assert summary["untimed_launches"] > 0
    line = line_of("long_runs.c", "stalling launch")
    site = row(summary["sites"], function="play_stalls", line=line)
    assert site["count"] == STEPS and site["total_ns"] > 4 * 140 * MS
    in_slow_steps = row(summary["phases"], leads=True)["pauses"]["idle"]
    assert row(in_slow_steps, cause="cuda-calls")["sites"][0]["line"] == line


def test_a_launch_that_never_returns_keeps_its_time(trace):
    launches = 4 * STEPS - 1
    script = 'echo $$; exec "$0" steps "$1"'
    with trace.running("sh", "-c", script, DRIVER, STEPS, sim=f"hang={LAUNCH}:{launches}") as job:
        pid = int(job.stdout.readline())
        wait_until_stuck(pid)
        os.kill(pid, signal.SIGKILL)
        job.communicate(timeout=120)
    calls = row(trace.saved()["calls"], name=LAUNCH)
    assert calls["count"] == launches
    assert calls["total_ns"] > 3 * US * launches + STUCK_SECONDS * 1000 * MS


def test_a_change_of_kernel_brings_timing_back(trace):
    summary = trace_whole(trace, "changing", STEPS, 50, sim="handle_overhead=2ms").summary
    assert summary["complete"] and summary["untimed_launches"] > 0
    launches = {kernel["name"]: kernel["launches"] for kernel in summary["kernels"]}
    assert launches == {"relax": 4 * STEPS, "other": 200}
    # Counted launches would have the usual kernel's time, and the rest would lie between the calls.
    assert (
        row(summary["calls"], name="cuLaunchKernel")["total_ns"] > 200 * 2 * MS + 3 * US * 4 * STEPS
    )


@pytest.mark.parametrize("options", [["--gpu-times", "all"], ["--budget", "launches=4"]])
def test_some_options_time_every_launch(trace, options):
    run = trace_whole(trace, "steps", STEPS // 2, options=options)
    assert counts(run.summary) == START | calls_of_steps(STEPS // 2)
    assert run.summary["untimed_launches"] == 0
    assert "launches were counted" not in run.report
    assert not run.summary["overhead"]["is_measured"]
