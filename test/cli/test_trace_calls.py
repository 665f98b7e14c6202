"""What `cuprobe trace` sees of a program: its calls, where they are made, and the GPU's work."""

import shutil
import sys

import pytest
from harness import ROOT, SIMULATED, native_only, not_sanitized
from traced import (
    DRIVER,
    MS,
    PROGRAMS,
    SOLVER,
    START,
    US,
    calls_of_steps,
    counts,
    line_of,
    needs_the_cpu,
    needs_tracer,
    row,
)

pytestmark = needs_tracer


def gpu_work(summary):
    return tuple(summary["gpu"][kind] for kind in ("kernels", "copies", "memsets"))


# ---- Counts


@pytest.mark.parametrize("runtime", ["shared", "static", "cuda11"])
def test_calls_through_each_runtime_are_counted_exactly(trace, runtime):
    run = trace(PROGRAMS / f"solver-{runtime}", 100, 37, 1)
    assert counts(run.summary).items() >= {"cuLaunchKernel": 3700, "cuCtxSynchronize": 100}.items()
    assert gpu_work(run.summary) == (3700, 0, 0)
    assert run.summary["complete"]
    assert " has 37 launches, 1 wait." in run.report


# Steps that other programs slow down for long enough are a phase of their own.
@needs_the_cpu
@pytest.mark.parametrize("runtime", ["shared", "static", "cuda11"])
def test_the_steps_through_each_runtime_are_found(trace, runtime):
    run = trace(PROGRAMS / f"solver-{runtime}", 100, 37, 1)
    assert run.summary["threads"][0]["step"]["count"] == 100


@pytest.mark.parametrize(
    ("program", "version"),
    [("driver", ""), ("driver-loaded", "")] + [("driver-proc", v) for v in (11080, 12000, 13000)],
)
def test_each_way_to_the_driver_gives_the_same_calls(trace, program, version):
    run = trace(PROGRAMS / program, "launches", 50, env={"PROGRAM_CUDA_VERSION": version})
    assert counts(run.summary) == START | {"cuLaunchKernel": 50, "cuCtxSynchronize": 1}


@pytest.mark.parametrize(
    ("program", "scenario", "names", "work"),
    [
        ("driver", "copies", "HtoD HtoDAsync DtoHAsync DtoH", (20, 80, 0)),
        ("driver", "unified", "Async", (20, 40, 20)),
        ("driver", "per-thread", "HtoD DtoHAsync", (20, 40, 0)),
        ("driver-proc", "per-thread", "HtoD DtoHAsync", (20, 40, 0)),
    ],
)
def test_copies_are_counted_under_their_base_names(trace, program, scenario, names, work):
    summary = trace(PROGRAMS / program, scenario, 20).summary
    expected = {f"cuMemcpy{name}": 20 for name in names.split()}
    expected |= {"cuLaunchKernel": 20, "cuStreamSynchronize": 20, "cuMemAlloc": 1}
    assert counts(summary).items() >= expected.items()
    assert gpu_work(summary) == work


def test_a_copy_has_its_size_direction_and_kind_of_memory(trace):
    costs = trace(DRIVER, "copies", 20, 4096).summary["costs"]
    copies = {c["name"]: (c["bytes"], c["variant"]) for c in costs if "Memcpy" in c["name"]}
    assert copies == {
        "cuMemcpyHtoD": (4096, "pageable to the GPU"),
        "cuMemcpyHtoDAsync": (4096, "pinned to the GPU"),
        "cuMemcpyDtoHAsync": (4096, "pinned to the host"),
        "cuMemcpyDtoH": (4096, "pageable to the host"),
    }


def test_a_copy_of_rows_has_its_size_and_direction(trace):
    copy = row(trace(DRIVER, "rows", 20, 4096).summary["costs"], name="cuMemcpy2D")
    assert (copy["bytes"], copy["variant"]) == (4096, "pageable to the GPU")


@pytest.mark.parametrize("program", ["driver", "driver-loaded", "driver-proc"])
@needs_the_cpu
def test_per_thread_streams_are_replayed_side_by_side(trace, program):
    program = PROGRAMS / program, "--kernel-us", 4000, "own-streams", 60
    assert abs(trace(*program, options=["--gpu-times=all"]).summary["replay"]["error"]) < 0.2


def test_events_are_counted(trace):
    assert counts(trace(DRIVER, "events", 20).summary) == START | {
        "cuStreamCreate": 2,
        "cuEventCreate": 1,
        "cuLaunchKernel": 40,
        "cuEventRecord": 40,
        "cuStreamWaitEvent": 20,
        "cuEventSynchronize": 20,
    }


def test_a_poll_that_is_not_ready_is_no_failure(trace):
    summary = trace(DRIVER, "--kernel-us", 200, "polls", 20).summary
    assert counts(summary)["cuStreamQuery"] > 20
    assert summary["failures"] == []


def test_a_version_that_is_not_known_passes_through(trace):
    run = trace(
        PROGRAMS / "driver-proc",
        "steps",
        20,
        sim="driver_version=14000,future=cuLaunchKernel,trace=calls",
        env={"PROGRAM_CUDA_VERSION": 14000},
    )
    assert run.stdout == "steps: done\n"
    assert " calls cuLaunchKernel 80\n" in (trace.folder / "calls").read_text()
    assert counts(run.summary) == START | {"cuStreamSynchronize": 20}


def test_failed_calls_keep_their_status_and_are_named(trace):
    run = trace(DRIVER, "failures", 20)
    assert run.stdout == "statuses: 400 2 1\nfailures: done\n"
    assert {(f["call"], f["status"], f["count"], f["line"]) for f in run.summary["failures"]} == {
        ("cuLaunchKernel", 400, 20, line_of("loops.c", "failed launch")),
        ("cuMemAlloc", 2, 20, line_of("loops.c", "failed allocation")),
        ("cuMemcpyHtoD", 1, 20, line_of("loops.c", "failed copy")),
    }
    assert gpu_work(run.summary) == (80, 0, 0)
    assert "cuMemAlloc failed 20 times with CUDA_ERROR_OUT_OF_MEMORY (2)" in run.report


# ---- Threads and children


def test_each_launching_thread_has_an_account(trace):
    summary = trace(DRIVER, "threads", 25, 3).summary
    assert counts(summary).items() >= calls_of_steps(75).items()
    assert [thread["work_calls"] for thread in summary["threads"]] == [100, 100, 100]
    assert len({thread["tid"] for thread in summary["threads"]}) == 3


def test_threads_that_come_and_go_lose_no_call(trace):
    summary = trace(DRIVER, "short-threads", 100).summary
    assert counts(summary).items() >= (calls_of_steps(100) | {"cuStreamDestroy": 100}).items()
    assert summary["complete"]


def test_a_forked_child_is_traced(trace):
    summary = trace(DRIVER, "fork", 20).summary
    assert counts(summary) == dict.fromkeys(START, 2) | calls_of_steps(40)
    assert len({thread["pid"] for thread in summary["threads"]}) == 2


def test_the_programs_of_a_script_are_traced(trace):
    (trace.folder / "job.sh").write_text(
        '"$1" steps 10\n"$1" steps 20 &\nwait\nexec "$1" steps 30\n'
    )
    run = trace("sh", "job.sh", DRIVER)
    assert counts(run.summary) == dict.fromkeys(START, 3) | calls_of_steps(60)
    assert sorted(thread["work_calls"] for thread in run.summary["threads"]) == [40, 80, 120]
    assert run.report.startswith("job.sh ran for ")


# ---- Sites


@pytest.mark.parametrize("runtime", ["shared", "static"])
def test_the_site_is_the_users_line_and_not_the_stub(trace, runtime):
    run = trace(PROGRAMS / f"solver-{runtime}", 20, 10, 1, sim="launch=50us")
    for call, name, count in ("cuLaunchKernel", "launch", 200), ("cuCtxSynchronize", "wait", 20):
        site = row(run.summary["sites"], call=call)
        assert (ROOT / "test/programs/solver.c").samefile(site["file"])
        assert (site["line"], site["function"]) == (line_of("solver.c", name), "step")
        assert site["count"] == count
    assert "solver.c:" in run.report and ", in step" in run.report


def test_stacks_that_differ_only_in_an_outer_frame_have_their_own_sites(trace):
    sites = trace(DRIVER, "helper", 20).summary["sites"]
    for caller in ("first caller", "second caller"):
        assert row(sites, line=line_of("habits.c", caller))["count"] == 20


def test_without_debug_information_the_site_is_a_symbol_and_an_offset(trace):
    run = trace(PROGRAMS / "solver-nodebug", 20, 10, 1)
    site = row(run.summary["sites"], call="cuLaunchKernel")
    assert site["file"].endswith("/solver-nodebug")
    assert site["function"].startswith("step+0x")
    assert (site["line"], site["count"]) == (None, 200)


PYTHON_PROGRAM = """\
import ctypes, sys
cuda = ctypes.CDLL(sys.argv[1])
context, memory = ctypes.c_void_p(), ctypes.c_uint64()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(64)) == 0
def fill():
    assert cuda.cuMemsetD8Async(memory, 1, ctypes.c_size_t(64), None) == 0
for _ in range(200):
    fill()
    assert cuda.cuCtxSynchronize() == 0
"""


@native_only
@not_sanitized
def test_the_site_of_a_python_program_is_its_own_line(trace):
    (trace.folder / "train.py").write_text(PYTHON_PROGRAM)
    run = trace(sys.executable, "train.py", SIMULATED / "libcuda.so.1")
    fill = row(run.summary["sites"], call="cuMemsetD8Async")
    assert fill["file"].endswith("train.py")
    assert (fill["line"], fill["function"], fill["count"]) == (9, "fill", 200)
    assert row(run.summary["sites"], call="cuCtxSynchronize")["line"] == 12
    assert run.report.startswith("train.py ran for ")


@native_only
@not_sanitized
def test_a_context_that_ends_at_exit_is_not_held_for_cupti(trace):
    release = "ctypes.CDLL(None).__cxa_atexit(cuda.cuCtxDestroy_v2, context, None)\n"
    start, _, _ = PYTHON_PROGRAM.partition("for _ in")
    (trace.folder / "short.py").write_text(f"{start}{release}fill()\n")
    slow_memset = "device_bandwidth=1e-7,l2_bandwidth=1e-7"
    run = trace(sys.executable, "short.py", SIMULATED / "libcuda.so.1", sim=slow_memset)
    assert counts(run.summary)["cuCtxDestroy"] == 1
    assert "could not be detached" not in run.report


@native_only
@pytest.mark.parametrize("file", ["<string>", f"/any/where/ab/c{'ab' * 25}c.py"])
@not_sanitized
def test_generated_code_is_not_the_users(trace, file):
    start = PYTHON_PROGRAM.split("def fill")[0]
    fill = "cuda.cuMemsetD8Async(memory, 1, ctypes.c_size_t(64), None)"
    (trace.folder / "train.py").write_text(f"{start}exec(compile({fill!r}, {file!r}, 'exec'))")
    run = trace(sys.executable, "train.py", SIMULATED / "libcuda.so.1")
    assert row(run.summary["sites"], call="cuMemsetD8Async")["line"] == 8


# ---- GPU times


def test_kernels_have_their_times_and_demangled_names(trace):
    program = DRIVER, "--kernel", "mangled", "--kernel-us", 50, "library", 20
    summary = trace(*program, options=["--gpu-times", "all"]).summary
    kernel = row(summary["kernels"], name="void relax<3>(unsigned long long)", launches=80)
    assert kernel["mean_ns"] == pytest.approx(50 * US, rel=0.05)
    assert summary["gpu"]["busy_ns"] == pytest.approx(4 * MS, rel=0.05)
    assert not summary["gpu"]["sampled"]


def test_a_long_run_is_sampled_and_scaled_up(trace):
    gpu = trace(SOLVER, 200, 40, 2).summary["gpu"]
    assert (gpu["kernels"], gpu["sampled"]) == (8000, True)
    assert gpu["busy_ns"] == pytest.approx(16 * MS, rel=0.1)


def test_a_graph_counts_its_kernels_at_each_replay_and_not_at_the_capture(trace):
    # Long enough for a sample to begin after the capture.
    summary = trace(DRIVER, "graph", 30, 5, sim="graph_launch=1ms").summary
    assert counts(summary).items() >= {"cuLaunchKernel": 5, "cuGraphLaunch": 30}.items()
    assert gpu_work(summary) == (150, 0, 0)


# The simulated CUPTI aborts if it is attached or detached during a capture. A sample ends here.
def test_captures_are_left_undisturbed(trace):
    run = trace(DRIVER, "captures", 100, 30)
    assert run.stdout == "captures: done\n"
    assert counts(run.summary).items() >= {"cuLaunchKernel": 3400, "cuGraphLaunch": 100}.items()
    assert run.summary["failures"] == []


def test_a_kernel_that_waits_for_the_host_is_not_waited_for(trace):
    run = trace(DRIVER, "blocked", 8, 500)
    assert run.stdout == "blocked: done\n"
    assert counts(run.summary)["cuLaunchKernel"] == 8 * 501


@pytest.mark.parametrize(("when", "steps"), [("before", 150), ("early", 152), ("late", 250)])
def test_the_programs_own_profiler_wins(trace, when, steps):
    run = trace(PROGRAMS / "profiled", when)
    assert run.stdout == "profiled: 200 records of 200 kernels\n"
    assert counts(run.summary) == START | calls_of_steps(steps)
    assert "The program has a profiler of its own" in run.report


def test_without_cupti_the_hosts_side_is_reported(trace):
    # The program finds whatever is beside its own libraries, and CUDA 11's have no CUPTI.
    libraries = shutil.copytree(SIMULATED / "cuda11", trace.folder / "libraries")
    run = trace(PROGRAMS / "solver-cuda11", 20, 4, 1, libraries=libraries)
    assert counts(run.summary)["cuLaunchKernel"] == 80
    assert run.summary["gpu"]["busy_ns"] is None
    assert "GPU times are missing: CUPTI was not found" in run.report
    assert "the GPU worked" not in run.report


def test_with_gpu_times_off_cupti_is_not_called(trace):
    run = trace(DRIVER, "steps", 20, options=["--gpu-times", "off"], sim="trace=calls")
    assert "cupti" not in (trace.folder / "calls").read_text()
    assert (run.summary["gpu"]["kernels"], run.summary["gpu"]["busy_ns"]) == (80, None)
    assert "GPU times are missing, as --gpu-times is off." in run.report


@native_only
@not_sanitized
def test_a_call_that_is_made_twice_in_a_step_does_not_double_the_steps(trace):
    loop = """\
for _ in range(200):
    fill()
    fill()
    for _ in range(20):
        cuda.cuMemsetD8Async(memory, 2, ctypes.c_size_t(64), None)
    cuda.cuCtxSynchronize()
"""
    (trace.folder / "twice.py").write_text(PYTHON_PROGRAM.split("for _ in")[0] + loop)
    step = trace(sys.executable, "twice.py", SIMULATED / "libcuda.so.1").summary["threads"][0][
        "step"
    ]
    assert (step["count"], step["copies"]) == (200, 22)
