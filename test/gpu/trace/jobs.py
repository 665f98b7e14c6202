#!/usr/bin/env python3
"""Traces real jobs, follows each one's first advice, and times the two forms in turn.

Needs a GPU and the jobs' Python packages. A job is right if its report says what job_reports.py
asks, the advised form runs, a predicted saving is within 20% of the measured one or a bound holds,
and the advised form's report no longer has that code. It exits with 1 if a job is not right.
The recordings and times that --reports already has are used, so a run can go on from another, and
`--reports test/data/recordings/jobs` needs no GPU.

--programs is a folder with NAME and NAME-advised for each public C++ program. They take no
arguments, and print the seconds of their loop as `RESULT 1.234 s`.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from advised import PASTES, pasted
from job_reports import (
    ALL_JOBS,
    JOBS,
    JOBS_FOLDER,
    LARGEST_ERROR,
    Json,
    missing_truths,
    saved_share,
    saving_problems,
    stated_share,
)

Command = list[str | Path]


class Run:
    """A process that stops at `gate`, one of bench.py's, until it is its turn."""

    def __init__(self, name: str, command: Command, gate: str, scratch: Path) -> None:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.turn, self.log = folder / "turn", folder / "log"
        variables = {gate: str(self.turn), "PYTHONPATH": str(JOBS_FOLDER)}
        variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        if name == "recompile":  # A cache would hide what it is about.
            variables["TORCHINDUCTOR_CACHE_DIR"] = variables["TRITON_CACHE_DIR"] = str(folder)
        self.command, self.seconds_to_exit = command, 0.0
        self.variables = os.environ | variables
        self.process = self.start() if ALL_JOBS[name].script else None

    def start(self) -> subprocess.Popen[bytes]:
        with self.log.open("w") as log:
            return subprocess.Popen(self.command, stdout=log, stderr=log, env=self.variables)

    def await_gate(self) -> None:
        ready = self.turn.with_suffix(".ready")
        while self.process and self.process.poll() is None and not ready.exists():
            time.sleep(0.05)

    def finish(self) -> float | None:
        """The seconds of its loop, or None if it failed."""
        self.turn.touch()
        began = time.monotonic()
        status = (self.process or self.start()).wait()
        self.seconds_to_exit = time.monotonic() - began
        output = self.log.read_text(errors="replace")
        result = re.search(r"^RESULT (\S+) s", output, re.MULTILINE)
        if status or not result:
            print(f"{self.command[-2:]} failed:\n{output[-1500:]}", file=sys.stderr, flush=True)
        return float(result[1]) if result and not status else None


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.problems: dict[str, list[str]] = {name: [] for name in options.only}

    def command_of(self, name: str, is_advised: bool) -> Command:
        job = ALL_JOBS[name]
        if not job.script:
            return [self.options.programs / (f"{name}-advised" if is_advised else name)]
        script = JOBS_FOLDER / job.script
        if is_advised and not job.fixed_form:
            script = self.scratch / script.name
        form = job.fixed_form if is_advised and job.fixed_form else job.form
        ranks = ["torchrun", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port"]
        return [*([*ranks, free_port()] if name == "ddp" else [sys.executable]), script, form]

    def recording_of(self, name: str, is_advised: bool) -> Path:
        return Path(self.options.reports, f"{name}{'-advised' * is_advised}.cuprobe")

    def start_trace(self, name: str, is_advised: bool) -> Run:
        output = f"--output={self.recording_of(name, is_advised)}"
        command = [self.options.cuprobe, "trace", "--anonymous", output, "--"]
        command += self.command_of(name, is_advised)
        return Run(name, command, "BENCH_AFTER_IMPORTS", self.scratch)

    def trace(self, names: list[str], is_advised: bool) -> dict[str, Json]:
        """Each job imports while the one before it has the GPU."""
        missing = [name for name in names if not self.recording_of(name, is_advised).exists()]
        runs = (self.start_trace(name, is_advised) for name in missing)
        following, failed = next(runs, None), set()
        for name in missing:
            run, following = following, next(runs, None)
            if run and run.finish() is None:
                self.problems[name].append("it failed under the tracer")
                failed.add(name)
        read = [self.options.cuprobe, "trace", "--format", "json"]
        return {
            name: json.loads(subprocess.check_output([*read, self.recording_of(name, is_advised)]))
            for name in names
            if name not in failed
        }

    def follow_advice(self, name: str, summary: Json) -> bool:
        """Returns whether there is an advised form to run."""
        job = ALL_JOBS[name]
        if name not in PASTES:
            return bool(job.fixed_form or not job.script)
        assert job.script
        try:
            source = (JOBS_FOLDER / job.script).read_text()
            source = pasted(name, source, summary["remedies"][0]["change"] or "")
        except (IndexError, ValueError) as error:
            self.problems[name].append(f"its first advice cannot be pasted: {error}")
            return False
        (self.scratch / job.script).write_text(source)
        return True

    def times_of(self, name: str) -> Path:
        return Path(self.options.reports, f"{name}.times")

    def measure(self, names: list[str]) -> None:
        """Saves the seconds of both forms' loops in each turn. All prepare before any runs."""
        runs = {
            name: [
                Run(name, self.command_of(name, is_advised), "BENCH_BEFORE_LOOP", self.scratch)
                for _ in range(self.options.turns)
                for is_advised in (False, True)
            ]
            for name in names
        }
        for run in (run for each in runs.values() for run in each):
            run.await_gate()
        for name, each in runs.items():
            seconds = [run.finish() for run in each]
            if None in seconds:
                self.problems[name].append("a form failed")
                continue
            pairs = zip(seconds[::2], seconds[1::2], strict=True)
            self.times_of(name).write_text("".join(f"{slow} {quick}\n" for slow, quick in pairs))
            slow_s, advised_s = (sum(run.seconds_to_exit for run in each[i::2]) for i in (0, 1))
            if advised_s > (1 + LARGEST_ERROR) * slow_s:
                self.problems[name].append("the advised form ends later")

    def judge_saving(self, name: str, summary: Json) -> list[str]:
        """Gives the cells for the first advice, its saving and the measured one."""
        saved = saved_share(self.times_of(name)) if self.times_of(name).exists() else None
        measured = "-" if saved is None else f"{saved:.0%}"
        first = summary["remedies"][0] if summary["remedies"] else {"id": "driver-api"}
        if first["id"] == "driver-api":
            return ["none", "-", measured]
        if saved is not None and name in JOBS:
            self.problems[name] += saving_problems(summary, saved)
        bound = "at most " if first["saves_ns"] is None else ""
        return [first["id"], f"{bound}{stated_share(summary):.0%}", measured]

    def print_row(self, name: str, summary: Json, after: Json) -> None:
        problems = self.problems[name]
        problems += [f"lacks {truth}" for truth in missing_truths(ALL_JOBS[name], summary)]
        code = summary["remedies"][0]["change"] if summary["remedies"] else None
        if code and any(remedy["change"] == code for remedy in after.get("remedies", [])):
            problems.append("the advised form is offered the same code")
        cause = "-" if summary["limited_by"] == "gpu" else summary["idle"][0]["cause"]
        cells = [name, cause, *self.judge_saving(name, summary)]
        print("|", " | ".join([*cells, "; ".join(problems) or "right"]), "|", flush=True)

    def run(self) -> None:
        summaries = self.trace(self.options.only, False)
        advised = [name for name in summaries if self.follow_advice(name, summaries[name])]
        untimed = [name for name in advised if not self.times_of(name).exists()]
        at_once = max(len(os.sched_getaffinity(0)) // self.options.turns, 1)
        for first in range(0, len(untimed), at_once):
            self.measure(untimed[first : first + at_once])
        has_code = [name for name in advised if not ALL_JOBS[name].fixed_form and name != "ode"]
        after = self.trace(has_code, True)  # The advised ode.py makes no CUDA call.
        print("| Job | Largest cause | First advice | Stated | Measured | Verdict |")
        print("|---|---|---|--:|--:|---|")
        for name in self.options.only:
            if name in summaries:
                self.print_row(name, summaries[name], after.get(name, {}))
            else:
                print(f"| {name} | - | - | - | - | it failed under the tracer |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuprobe", type=Path, default=Path("build/cuprobe"))
    parser.add_argument("--reports", type=Path, help="keep the recordings and times in this folder")
    parser.add_argument("--programs", type=Path, help="the folder of the C++ programs")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ALL_JOBS, default=list(ALL_JOBS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.reports = options.reports or Path(scratch)
        options.reports.mkdir(parents=True, exist_ok=True)
        options.only = [
            name
            for name in options.only
            if ALL_JOBS[name].script or options.programs or any(options.reports.glob(f"{name}.*"))
        ]
        benchmark = Benchmark(options, Path(scratch))
        benchmark.run()
    wrong = [name for name, problems in benchmark.problems.items() if problems]
    print(f"\n{len(options.only) - len(wrong)} of {len(options.only)} are right.")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
