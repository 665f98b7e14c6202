"""What the tests of faults share: a choice of libraries, and what must hold after any run."""

import contextlib
import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import SIMULATED, WINDOWS, medians, native_only

PATTERNS = {
    "driver": "nvcuda.dll" if WINDOWS else "libcuda.so.*",
    "nvrtc": "nvrtc64_*.dll" if WINDOWS else "libnvrtc.so.*",
    "runtime": "cudart64_*.dll" if WINDOWS else "libcudart.so.*",
    "nvml": "nvml.dll" if WINDOWS else "libnvidia-ml.so.*",
}
CUDA_11 = SIMULATED / "cuda11"
STUCK_SECONDS = 0.5

INIT = "context.init"
LAUNCH = "launch.issue/api=driver"
RUNTIME_LAUNCH = "launch.issue/api=runtime"
COPY = "copy.h2d/api=driver/bytes=4/memory=pinned"
RUNTIME_COPY = "copy.h2d/api=runtime/bytes=4/memory=pinned"
EVENT = "alloc.event/api=driver"

# These depend on the real clock, real memory or real threads, so no two runs agree.
INEXACT = (
    *("context.process", "context.total", "context.exit", "context.memory"),
    *("launch.threads", "wait.handoff"),
)
EARLIER = "an earlier result\n"


def install(folder, *libraries, release=SIMULATED):
    """Copies some of the simulated libraries. Their common core is in cuprobe-sim already."""
    folder.mkdir(parents=True, exist_ok=True)
    for library in libraries:
        (path,) = release.glob(PATTERNS[library])
        shutil.copy(path, folder)
    return folder


def all_but(cuprobe, missing):
    return install(cuprobe.folder / f"no-{missing}", *(set(PATTERNS) - {missing}))


def exactly(*cases):
    return [f"{case}/" for case in cases]


def sweep(names, rows):
    """Parametrizes over rows that take one path through cuprobe: slower builds run the first."""
    first, *rest = (row if isinstance(row, tuple) else (row,) for row in rows)
    rest = [pytest.param(*row, marks=native_only) for row in rest]
    return pytest.mark.parametrize(names, [pytest.param(*first), *rest])


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def wait_until_stuck(pid):
    """Until the process's first thread has slept for STUCK_SECONDS without using the CPU."""

    def state_and_times():
        fields = Path(f"/proc/{pid}/task/{pid}/stat").read_text().rpartition(")")[2].split()
        return fields[0], fields[11:13]

    def has_slept():
        before = state_and_times()
        time.sleep(STUCK_SECONDS)
        return before[0] == "S" and state_and_times() == before

    wait_until(has_slept)


def processes_of(cuprobe):
    """Supervisors, workers and janitors: all inherit the test's own lock folder."""
    mark = str(cuprobe.folder / "locks").encode()
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_cuprobe = (process / "comm").read_bytes().startswith(b"cuprobe")
            if is_cuprobe and mark in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def own_temporary_folder(cuprobe):
    """Windows ignores a variable's case. A TMPDIR that wine sees would start another server."""
    return {"tmpdir": f"Z:{cuprobe.temporary}"} if WINDOWS else {}


def files_left(cuprobe):
    return [*cuprobe.temporary.iterdir(), *cuprobe.folder.glob(".cuprobe*")]


def assert_nothing_is_left(cuprobe):
    assert not files_left(cuprobe), files_left(cuprobe)
    wait_until(lambda: not processes_of(cuprobe))


@dataclass
class Outcome:
    status: int
    said: str
    result: dict  # empty if the earlier file is still there

    def having(self, status):
        measurements = self.result.get("measurements", [])
        return {
            m["id"]: m for m in measurements if m["status"] == status and "part=" not in m["id"]
        }

    def wrong_figures(self, healthy):
        expected = medians(healthy.result)
        found = medians(self.result) if self.result else {}
        return {
            case: (median, expected.get(case))
            for case, median in found.items()
            if not case.startswith(INEXACT)
            and median != pytest.approx(expected.get(case), rel=0.03, abs=25)
        }


def run_arguments(cases, processes=1):
    return ["run", *exactly(*cases), "--processes", processes, "--seed", 1, "-o", "result.json"]


def saved_result(cuprobe):
    """The output file is the earlier one, or a whole new one that has figures."""
    text = (cuprobe.folder / "result.json").read_text(encoding="utf-8")
    result = {} if text == EARLIER else json.loads(text)
    assert text == EARLIER or medians(result), text
    return result


def attempt(cuprobe, cases, *arguments, processes=1, status=None, env=None, **options):
    """Measures exactly these cases over an existing file, and checks that the run tidied up."""
    (cuprobe.folder / "result.json").write_text(EARLIER)
    env = own_temporary_folder(cuprobe) | (env or {})
    done = cuprobe(*run_arguments(cases, processes), *arguments, status=status, env=env, **options)
    assert_nothing_is_left(cuprobe)
    result = saved_result(cuprobe)
    assert not result or result["complete"] == (done.returncode == 0), done.stderr
    return Outcome(done.returncode, done.stderr, result)
