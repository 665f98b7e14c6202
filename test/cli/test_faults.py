"""Workers that crash or hang, a GPU that does wrong work, and files that cannot be written."""

import os
import resource

import pytest
from harness import SANITIZED, WINDOWS, native_only, posix_only
from trouble import (
    COPY,
    EVENT,
    INIT,
    LAUNCH,
    RUNTIME_COPY,
    RUNTIME_LAUNCH,
    all_but,
    attempt,
    sweep,
)

LOOP = "loop.iteration/download=16/kernels=1/upload=0/way={}/work=0"
# For each family, a case and a function or kernel that the bystanders do not use.
VICTIMS = {
    "context": ("context.extra", "cuCtxCreate_v2"),
    "module": ("module.load/loader=library", "cuLibraryLoadData"),
    "launch": ("launch.issue/api=driver/call=ex", "cuLaunchKernelEx"),
    "submit": ("submit.flush/pending=1", "cuStreamQuery"),
    "wait": ("wait.call/api=driver/on=event", "cuEventSynchronize"),
    "graph": ("graph.launch/api=driver/nodes=1", "cuGraphLaunch"),
    "method": ("method.empty/api=driver/clock=events", "cuEventElapsedTime"),
    "copy": ("copy.d2d/api=driver/bytes=4", "cuMemcpyDtoD_v2"),
    "memory": ("memory.latency/from=l1", "chase"),
    "alloc": ("alloc.pool/api=driver/bytes=4096/threshold=0", "cuMemAllocAsync"),
    "workload": ("workload.gather/api=driver/values=1000/way=batch", "cuMemcpyBatchAsync"),
    "loop": (LOOP.format("resident"), "loop_resident"),
    "query": ("query.pointer/api=driver/memory=device", "cuPointerGetAttributes"),
    "stream": ("stream.host_function/api=driver", "cuLaunchHostFunc"),
    "busy": ("busy.call/api=driver/call=memset", "cuMemsetD8_v2"),
    "managed": ("managed.exchange/api=driver/way=fault", "cuMemAllocManaged"),
    "peer": ("peer.ipc/api=driver", "cuIpcOpenMemHandle_v2"),
}
BYSTANDERS = [INIT, EVENT, "workload.steps/api=driver/way=launches"]
# Far more than a healthy probe takes on a busy machine.
TIMEOUT = ("--timeout", "3s" if WINDOWS or SANITIZED else "1s")
# A sanitizer would take the planted crash for a finding.
CRASHING = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0"}
CRASH_AND_HANG = [("crash", "crashed"), pytest.param("hang", "hung", marks=native_only)]


def plant(cuprobe, cases, sim, **options):
    timeout = TIMEOUT if "hang=" in sim else ()
    return attempt(cuprobe, cases, *timeout, sim=sim, env=CRASHING, status=4, **options)


def assert_costs_only(cuprobe, victims, others, sim, cause, **options):
    healthy = attempt(cuprobe, [*victims, *others], status=0, **options)
    outcome = plant(cuprobe, [*victims, *others], sim, **options)
    assert outcome.having("failed").keys() == set(victims)
    assert outcome.having("ok").keys() == set(others)
    assert not outcome.wrong_figures(healthy)
    assert all(cause in failed["reason"] for failed in outcome.having("failed").values())
    assert cause in outcome.said
    return outcome


def test_every_family_has_a_victim(cuprobe):
    rows = cuprobe("list", "--format", "csv").stdout.splitlines()[1:]
    assert {row.split(".")[0] for row in rows} == VICTIMS.keys()


@sweep("family", VICTIMS)
@pytest.mark.parametrize(("fault", "cause"), CRASH_AND_HANG)
def test_lost_worker_costs_one_probe(cuprobe, family, fault, cause):
    case, name = VICTIMS[family]
    libraries = all_but(cuprobe, "nvml")
    assert_costs_only(cuprobe, [case], BYSTANDERS, f"{fault}={name}", cause, libraries=libraries)


def test_one_hang_among_several_processes(cuprobe):
    sim = "hang=cuLaunchKernel:100,fault_once=once"
    outcome = assert_costs_only(cuprobe, [LAUNCH], [INIT, COPY], sim, "--timeout", processes=3)
    assert all(None not in case["processes"] for case in outcome.having("ok").values())


@pytest.mark.parametrize(("fault", "cause"), [*CRASH_AND_HANG, ("fail", "cuModuleLoadData")])
def test_lost_start_is_made_again(cuprobe, fault, cause):
    outcome = plant(cuprobe, [INIT, LAUNCH], f"{fault}=cuModuleLoadData,fault_once=once")
    assert outcome.having("ok").keys() == {INIT, LAUNCH}
    assert "while a worker started" in outcome.said and cause in outcome.said


def test_workers_that_never_start_end_the_run(cuprobe):
    outcome = plant(cuprobe, [INIT, LAUNCH], "crash=cuModuleLoadData", processes=10)
    assert "crashed" in outcome.said and "no file is written" in outcome.said
    assert not outcome.result


@pytest.mark.parametrize(("fault", "cause"), CRASH_AND_HANG)
def test_discovery_lost_in_the_driver(cuprobe, fault, cause):
    outcome = plant(cuprobe, [LAUNCH], f"{fault}=cuInit")
    assert "while finding the GPU" in outcome.said and cause in outcome.said
    assert not outcome.result


@pytest.mark.parametrize(
    ("sim", "library", "lost"),
    [
        ("crash=nvmlInit_v2", "NVML", []),
        ("crash=cudaRuntimeGetVersion", "CUDA runtime", [RUNTIME_COPY]),
        ("crash=nvrtcCompileProgram", "NVRTC", []),
        ("crash=nvmlDeviceGetClockInfo,crash=nvrtcVersion", "NVML", []),
        pytest.param("hang=nvmlInit_v2", "NVML", [], marks=native_only),
    ],
)
def test_discovery_lost_in_another_library_costs_only_that(cuprobe, sim, library, lost):
    cases = {"context.first_start", LAUNCH, COPY, RUNTIME_COPY}
    outcome = plant(cuprobe, cases, sim)
    assert f"no usable {library}: while it was tried, the worker" in outcome.said
    assert outcome.having("ok").keys() == cases - set(lost)


def test_crash_while_giving_memory_back_keeps_the_rest(cuprobe):
    libraries = all_but(cuprobe, "nvml")
    outcome = plant(cuprobe, [COPY, EVENT], "crash=cuMemFreeHost", libraries=libraries)
    assert "crashed" in outcome.said and EVENT in outcome.having("ok")


@sweep("nth", [3, 100])
def test_sticky_error_costs_one_probe(cuprobe, nth):
    sim = f"sticky=empty:{nth}"
    assert_costs_only(cuprobe, [LAUNCH, RUNTIME_LAUNCH], [INIT, COPY, EVENT], sim, "(700)")


def test_kernel_stopped_by_the_watchdog(cuprobe):
    assert_costs_only(cuprobe, [LAUNCH], [COPY], "fail=cuLaunchKernel:9:702", "watchdog")


def copies(direction):
    return [
        f"copy.{direction}/api={api}/bytes=4/memory={way}"
        for api in ("driver", "runtime")
        for way in ("pinned", "pageable", "pinned/mode=async")
    ] + [f"copy.{direction}/api=driver/bytes=1048576/memory=pinned"]


DUPLEX = "copy.duplex/api=driver/bytes=4/memory=pinned"
CORRUPTED = {
    "h2d": [*copies("h2d"), DUPLEX, "method.copy/api=driver/clock=host/direction=h2d"],
    "d2h": [
        *copies("d2h"),
        DUPLEX,
        "workload.gather/api=driver/values=200/way=each",
        "workload.gather/api=driver/values=1000/way=batch",
        LOOP.format("driver"),
        LOOP.format("graph"),
    ],
    "d2d": ["copy.d2d/api=driver/bytes=4", "copy.d2d/api=runtime/bytes=4"],
    "kernel": [
        "copy.d2d/api=driver/by=kernel/bytes=4",
        "copy.h2d/api=driver/by=kernel/bytes=4/memory=pinned",
        "copy.d2h/api=driver/by=kernel/bytes=4/memory=pinned",
    ],
}


@sweep("kind", CORRUPTED)
def test_corrupt_copy_is_no_figure(cuprobe, kind):
    assert_costs_only(cuprobe, CORRUPTED[kind], [LAUNCH], f"corrupt={kind}", "")


@sweep(("api", "other"), [("driver", "runtime"), ("runtime", "driver")])
def test_dropped_launch_is_no_figure(cuprobe, api, other):
    probes = ["launch.issue", "launch.roundtrip", "launch.sustained"]
    victims = [f"{probe}/api={api}" for probe in probes] + [f"graph.launch/api={api}/nodes=1"]
    others = [f"launch.issue/api={other}"]
    assert_costs_only(cuprobe, victims, others, f"drop_launches={api}", "")


def test_a_polled_kernel_that_never_ran_is_a_failure(cuprobe):
    sim = "drop_launches=driver,clock_read=100us"
    result = cuprobe.measure("loop/way=poll", processes=1, sim=sim, status=4)
    assert [m["status"] for m in result["measurements"]] == ["failed"]
    assert "without writing their output" in result["measurements"][0]["reason"]


def files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@posix_only
def test_full_disk_leaves_the_earlier_file(cuprobe):
    # The job and the images fit; the result, with its long label, does not.
    label = ("--label", "x" * 20000)
    outcome = attempt(cuprobe, [INIT], *label, status=2, preexec_fn=files_up_to(16384))
    assert "cannot write result.json: File too large" in outcome.said
    assert not outcome.result


@posix_only
def test_full_temporary_folder(cuprobe):
    outcome = attempt(cuprobe, [LAUNCH], status=4, preexec_fn=files_up_to(0))
    assert f"cannot write {cuprobe.temporary}" in outcome.said and "TMPDIR" in outcome.said
    assert not outcome.result


@posix_only
def test_one_full_output_does_not_cost_the_others(cuprobe):
    (cuprobe.folder / "full.csv").symlink_to("/dev/full")
    with open("/dev/full", "wb") as full:
        done = cuprobe("run", INIT, "-o", "full.csv", "-o", "kept.csv", stdout=full, status=2)
    assert "cannot write full.csv: No space left" in done.stderr
    assert "cannot write to standard output: No space left" in done.stderr
    assert INIT in (cuprobe.folder / "kept.csv").read_text()


@posix_only
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_closed_pipe_costs_nothing(cuprobe, stream):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        outcome = attempt(cuprobe, [LAUNCH], "--verbose", status=0, **{stream: closed})
    assert LAUNCH in outcome.having("ok")


@posix_only
@pytest.mark.parametrize("streams", [(0,), (0, 2), (2,)], ids=str)
def test_started_without_standard_streams(cuprobe, streams):
    def close():
        for stream in streams:
            os.close(stream)

    outcome = attempt(cuprobe, [LAUNCH], "--verbose", status=0, preexec_fn=close)
    assert LAUNCH in outcome.having("ok")
