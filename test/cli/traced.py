"""Traces the programs of test/programs, in real time, on the simulated libraries."""

import contextlib
import functools
import json
import os
import signal

import pytest
from harness import BUILD, EMULATOR, ROOT, WINDOWS

PROGRAMS = BUILD / "test/programs"
DRIVER = PROGRAMS / "driver"
SOLVER = PROGRAMS / "solver-shared"
# Saved before there were remedies.
OLD_TRACE = ROOT / "test/data/traces/h200-solver-version-1.json"
RECORDINGS = ROOT / "test/data/recordings"
# For Popen, with the fixture `other_user`.
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
US, MS = 1_000, 1_000_000
TRIES = 5
# What every scenario of `driver` calls first.
START = {
    "cuInit": 1,
    "cuDevicePrimaryCtxRetain": 1,
    "cuModuleLoadData": 1,
    "cuModuleGetFunction": 1,
    "cuStreamCreate": 1,
}

needs_tracer = pytest.mark.skipif(WINDOWS or bool(EMULATOR), reason="traces native Linux programs")


def analysed(cuprobe, *names, options=(), status=None):
    """The ended process, with its `summary`, and its `report` on one line."""
    files = [RECORDINGS / f"{name}.cuprobe" for name in names]
    run = cuprobe("trace", *files, "-o", "s.json", *options, libraries=None, status=status)
    run.summary = json.loads((cuprobe.folder / "s.json").read_text(encoding="utf-8"))
    run.report = unwrapped(run.stdout)
    return run


def counts(summary):
    return {call["name"]: call["count"] for call in summary["calls"]}


def calls_of_steps(steps):
    return {"cuLaunchKernel": 4 * steps, "cuStreamSynchronize": steps}


def row(rows, **fields):
    """The only row that has these values."""
    found = [row for row in rows if fields.items() <= row.items()]
    assert len(found) == 1, (fields, rows)
    return found[0]


def changes(summary):
    """The remedies with a predicted saving, without the driver API where that is only stated."""
    least_ns = 0.03 * summary["limit"]["steady_ns"]
    predicted = [remedy for remedy in summary["remedies"] if remedy["saves_ns"] is not None]
    return [r for r in predicted if r["id"] != "driver-api" or r["saves_ns"] > least_ns]


def line_of(file, site):
    lines = (ROOT / "test/programs" / file).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f" site: {site}"))


def unwrapped(text):
    return " ".join(text.split())


def had_no_cpu(summary):
    lost_ns = sum(cause["ns"] for cause in summary["idle"] if cause["cause"] == "no-cpu")
    return lost_ns > 0.05 * summary["limit"]["steady_ns"]


def needs_the_cpu(test):
    """For a test of times. Other programs can really make those wrong, so it has several tries.

    It is skipped if the traced program had to wait for a CPU in every one.
    """

    @functools.wraps(test)
    def tries(*, trace, **fixtures):
        undisturbed = None
        for _ in range(TRIES):
            try:
                return test(trace=trace, **fixtures)
            except (AssertionError, IndexError) as failure:
                undisturbed = undisturbed if had_no_cpu(trace.saved()) else failure
        raise undisturbed or pytest.skip.Exception("the machine is too busy")

    return tries


@contextlib.contextmanager
def as_job(cuprobe, *arguments, **settings):
    """In a process group of its own, as a shell's job. None of the group outlives the block."""
    with cuprobe.start(*arguments, start_new_session=True, **settings) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Trace:
    """`cuprobe trace -o trace.json -- PROGRAM`. A recording is the floor, which saves seconds."""

    def __init__(self, cuprobe):
        self.cuprobe = cuprobe
        self.folder = cuprobe.folder
        self.file = self.folder / "trace.json"
        self.cache = self.folder / "cache"

    def arguments(self, program, options, floor):
        floor = ["--floor", floor] if floor else []
        return ["trace", *floor, "-o", self.file.name, *options, "--", *program]

    def settings(self, env):
        own = {"XDG_CACHE_HOME": self.cache}
        return {"real_time": True, "env": own | (env or {})}

    def saved(self):
        return json.loads(self.file.read_text())

    def __call__(self, *program, options=(), floor="h100", env=None, **rest):
        """The ended process, with its `summary`, and its `report` on one line."""
        self.file.unlink(missing_ok=True)
        run = self.cuprobe(*self.arguments(program, options, floor), **self.settings(env), **rest)
        run.summary = self.saved() if self.file.exists() else None
        run.report = unwrapped(run.stderr)
        return run

    def running(self, *program, options=(), floor="h100", env=None, **rest):
        arguments = self.arguments(program, options, floor)
        return as_job(self.cuprobe, *arguments, **self.settings(env), **rest)
