"""A program runs as it does untraced, and what the tracer cannot see makes the trace incomplete."""

import ctypes
import os
import resource
import select
import signal
import subprocess
import time

import pytest
from harness import SANITIZED
from traced import DRIVER, PROGRAMS, START, calls_of_steps, counts, line_of, needs_tracer, row

pytestmark = needs_tracer
HOST = PROGRAMS / "host"
# The sanitizers refuse RTLD_DEEPBIND, and their own functions need large stacks.
unsanitized = pytest.mark.skipif(SANITIZED, reason="a sanitized program cannot do this")


# ---- Signals


def signals_received(trace, send, env=None):
    """What the program has got once `send(cuprobe, program)` is done, as numbers and values."""
    script = f'echo $$; exec "{PROGRAMS}/signals"'
    with trace.running("sh", "-c", script, env=env, bufsize=0) as process:
        program = int(process.stdout.readline())
        assert process.stdout.read(2) == bytes(2)
        send(process.pid, program)
        assert select.select([process.stdout], [], [], 60)[0]
        # A second one would follow within the 50 ms for which the witness waits.
        time.sleep(0.4)
        out, _ = process.communicate(timeout=120)
    assert process.returncode == 0 and trace.saved()["run"]["status"] == 0
    return list(zip(out[::2], out[1::2], strict=True))


def signal_whole_job(group, number):
    """One process after the other, as systemd does."""
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        try:
            if os.getpgid(pid) == group:
                os.kill(pid, number)
        except ProcessLookupError:
            pass


# Real-time signals queue, so a second one cannot merge with the first.
@pytest.mark.parametrize("send", [os.kill, os.killpg, signal_whole_job])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGALRM", "SIGXCPU", "SIGRTMIN"])
def test_a_signal_reaches_the_program_once_and_cuprobe_outlives_it(trace, send, name):
    number = getattr(signal, name)
    assert signals_received(trace, lambda cuprobe, _: send(cuprobe, number)) == [(number, 0)]


@pytest.mark.parametrize("send", [os.kill, os.killpg, signal_whole_job])
def test_a_signal_comes_once_to_a_program_that_starts_faster_than_cuprobe(trace, send):
    slowed = {"LD_PRELOAD": PROGRAMS / "slow-fork.so"}
    received = signals_received(trace, lambda cuprobe, _: send(cuprobe, signal.SIGTERM), slowed)
    assert received == [(signal.SIGTERM, 0)]


def test_a_queued_signal_keeps_its_value(trace):
    def send(cuprobe, _):
        assert ctypes.CDLL(None).sigqueue(cuprobe, signal.SIGRTMIN, ctypes.c_void_p(7)) == 0

    assert signals_received(trace, send) == [(signal.SIGRTMIN, 7)]


# ---- Symbols


@pytest.mark.parametrize(
    ("program", "output"),
    [
        ([PROGRAMS / "weak"], "CPU, no green contexts\n"),
        ([PROGRAMS / "weak-linked"], "GPU, no green contexts\n"),
        ([HOST, "plain", PROGRAMS / "plugin-weak.so"], "CPU, no green contexts\n"),
    ],
)
def test_a_weak_symbol_is_there_only_if_it_is_untraced(trace, program, output):
    assert subprocess.run(program, capture_output=True, text=True, check=True).stdout == output
    run = trace(*program)
    assert run.stdout == output
    assert counts(run.summary) == ({"cuInit": 1} if "GPU" in output else {})


@unsanitized
@pytest.mark.parametrize("flags", ["deep", "deep-lazy"])
@pytest.mark.parametrize("way", ["linked", "loaded"])
def test_a_library_that_is_bound_deeply_is_traced(trace, flags, way):
    summary = trace(HOST, flags, PROGRAMS / f"plugin-{way}.so", "steps", 20).summary
    assert counts(summary) == START | calls_of_steps(20)
    assert summary["complete"]


@pytest.mark.parametrize("environment", [["-i"], ["-u", "CUPROBE_TRACE"]])
def test_a_child_that_uses_cuda_untraced_makes_the_trace_incomplete(trace, environment):
    script = f'"$0" steps 50; env {" ".join(environment)} "$0" allocations 2000'
    run = trace("sh", "-c", script, DRIVER, options=["--budget", "allocations=0"], status=4)
    assert "loaded the driver untraced" in run.summary["problems"][0]
    assert "allocations=0 cannot be judged: the trace is incomplete" in run.report


def test_a_child_without_cuda_may_clear_its_environment(trace):
    assert trace("sh", "-c", '"$0" steps 50; env -i sleep 0.3', DRIVER).summary["complete"]


# ---- Limits


@unsanitized
@pytest.mark.parametrize("scenario", ["small-stack", "coroutine"])
def test_a_small_stack_is_enough(trace, scenario):
    summary = trace(DRIVER, scenario, 600, env={"LD_BIND_NOW": 1}).summary
    assert counts(summary) == START | calls_of_steps(600)
    assert row(summary["sites"], call="cuLaunchKernel")["line"] == line_of("gpu.c", "step launch")
    assert summary["gpu"]["busy_ns"] > 0


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("size", [4 << 20, 100_000_000])
def test_a_limit_on_file_size_only_makes_the_rings_fewer(trace, size):
    summary = trace(DRIVER, "threads", 5, 3, preexec_fn=limit_files(size)).summary
    assert counts(summary).items() >= calls_of_steps(15).items()
    assert summary["complete"]


def test_a_limit_on_file_size_that_is_too_low_is_named(trace):
    assert "`ulimit -f`" in trace(DRIVER, "steps", preexec_fn=limit_files(200_000), status=2).stderr


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [("no-descriptors", "had no file descriptor left"), ("other-user", "changed its user")],
)
def test_a_thread_that_cannot_be_traced_has_its_true_reason(trace, scenario, reason):
    if scenario == "other-user" and os.geteuid() != 0:
        pytest.skip("only root can change its user")
    run = trace(DRIVER, scenario, 5)
    assert run.stdout == f"{scenario}: done\n"
    (problem,) = run.summary["problems"]
    assert f"1 thread was not traced: the program {reason}" in problem


# ---- CUPTI. The simulated one aborts the program if it is used at a bad moment.


def detaches(trace):
    lines = (trace.folder / "calls").read_text().splitlines()
    return sum(int(line.split()[-1]) for line in lines if " calls cuptiFinalize " in line)


def test_cupti_is_not_detached_while_another_thread_is_in_a_call(trace):
    trace(DRIVER, "beside-queries", 3000, sim="clock_rate_query=10ms,trace=calls")
    assert detaches(trace) >= 1


def test_cupti_is_not_detached_while_a_destroyed_streams_work_goes_on(trace):
    trace(DRIVER, "orphaned-work", 1000, sim="trace=calls")
    assert detaches(trace) >= 1


def test_a_second_sample_follows_the_first(trace):
    trace(DRIVER, "steps", 3000, 1000, sim="trace=calls,cupti_attach=100us")
    assert detaches(trace) >= 2


def test_a_capture_that_an_unknown_function_begins_is_left_undisturbed(trace):
    run = trace(DRIVER, "later-capture", 300, 20)
    assert run.stdout == "later-capture: done\n"
    assert run.summary["failures"] == []


@pytest.mark.parametrize(
    ("sim", "reason"),
    [
        ("cupti_version=130000", "the first release of CUPTI 13.0 can hang"),
        ("mps=1,arch=80", "under MPS, CUPTI can hang"),
        ("mps=1,driver_version=12080", "under MPS, CUPTI can hang"),
        ("arch=70", "a GPU before Turing needs the CUPTI of CUDA 12"),
        (
            "fail=cuptiActivityEnable:0:35",
            "CUPTI did not start, and gave error 35, CUPTI_ERROR_INS",
        ),
    ],
)
def test_where_cupti_is_unsafe_or_fails_the_report_says_why(trace, sim, reason):
    env = {"PROGRAM_ARCH": sim.partition("arch=")[2] or 90}
    run = trace(DRIVER, "steps", 20, sim=f"{sim},trace=calls", env=env)
    assert f"GPU times are missing: {reason}" in run.report
    assert run.summary["gpu"]["busy_ns"] is None
    assert ("cuptiActivityEnable" in (trace.folder / "calls").read_text()) == ("fail" in sim)


def test_under_mps_on_hopper_there_are_gpu_times(trace):
    assert trace(DRIVER, "steps", 20, sim="mps=1").summary["gpu"]["busy_ns"] > 0


def test_cupti_is_not_loaded_without_a_working_driver(trace):
    trace(DRIVER, "steps", sim="init_error=100,trace=calls", status=1)
    assert "cupti" not in (trace.folder / "calls").read_text()
