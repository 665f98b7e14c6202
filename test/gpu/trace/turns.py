#!/usr/bin/env python3
"""Measures what the tracer adds to a launch, by turns with and without it within one process.

Needs a GPU, nvcc, a C compiler and PyTorch, on x86-64. The programs are those of overhead.py, and
bypass.c takes the tracer out of their calls in every second slice. A process's own turns share its
core and its memory layout, which differ between two processes by more than is to be resolved.

CUPTI slows both kinds of slice alike, so the turns run without it. The mode `whole` then runs the
loop without turns and with default settings, and gives the share that its samples took. In the mode
`sampler` the turns stop and continue cuprobe itself, and so its reading of stacks.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nvcc import HERE, build_all

ROOT = HERE.parents[2]
LAUNCHES_OF_A_STEP = 37
LEAD_IN_STEPS = 5
# A slice must be longer than the recorder's beat, or the tracer would see an irregular program.
STEPS_OF_A_SLICE = {"launches": 100, "torch": 50}
WITHOUT_CUPTI = ["--gpu-times", "off"]
ALL_TIMED = [*WITHOUT_CUPTI, "--budget", "launches=1000000"]
FLAGS = {
    "timed": ALL_TIMED,
    "bursts": WITHOUT_CUPTI,
    "standby": ["--standby"],
    "sampler": ALL_TIMED,
    "whole": [],
}


class Run:
    def __init__(self, job, mode, options):
        self.job, self.mode = job, mode
        self.report = options.folder / f"{job}-{mode}.json"
        program = (
            [sys.executable, HERE / "timed_torch.py"] if job == "torch" else [options.folder / job]
        )
        outputs = ["-o", self.report, "-o", self.report.with_suffix(".cuprobe"), "--floor", "h100"]
        # The shell tells its number, and puts the bypass in front of the tracer.
        script = f'echo $$; LD_PRELOAD="{options.folder}/bypass.so:$LD_PRELOAD" exec "$@"'
        flags = [*FLAGS[mode], *([] if mode == "standby" else outputs)]
        command = [options.cuprobe, "trace", *flags, "--", "sh", "-c", script, "sh", *program]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.cuprobe = subprocess.Popen(command, text=True, **pipes)
        self.pid = int(self.cuprobe.stdout.readline())

    def expect(self, word):
        line = self.cuprobe.stdout.readline().strip()
        if line != word:
            sys.exit(f"{self.job}, {self.mode}: expected {word!r} and got {line!r}")

    def ask(self, number, answer):
        start = time.perf_counter_ns()
        print(number, file=self.cuprobe.stdin, flush=True)
        self.expect(answer)
        return time.perf_counter_ns() - start

    def slice_ns(self, is_on):
        if self.mode == "sampler":
            os.kill(self.cuprobe.pid, signal.SIGCONT if is_on else signal.SIGSTOP)
        else:
            os.kill(self.pid, signal.SIGUSR2 if is_on else signal.SIGUSR1)
        return self.ask(STEPS_OF_A_SLICE[self.job], "done")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.cuprobe.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def finish(self):
        self.cuprobe.communicate()
        return json.loads(self.report.read_text()) if self.report.exists() else None


def take_turns(run, seconds):
    """Each pair is the time of a slice with, and the mean of the two without it round that."""
    pairs, end = [], time.monotonic() + seconds
    before = run.slice_ns(False)
    while time.monotonic() < end:
        with_it, after = run.slice_ns(True), run.slice_ns(False)
        pairs.append((with_it, (before + after) / 2))
        before = after
    run.slice_ns(True)
    return pairs


def trimmed_mean(values):
    """With the half-width of its 95% interval. A twentieth at each end is the host's own noise."""
    cut = len(values) // 20
    kept = sorted(values)[cut : len(values) - cut]
    winsorised = kept[:1] * cut + kept + kept[-1:] * cut
    error = statistics.stdev(winsorised) * len(values) ** 0.5 / len(kept)
    # Neighbouring pairs share a slice, which adds a third to the variance.
    return statistics.mean(kept), 1.96 * error * (4 / 3) ** 0.5


def measure_turns(run, seconds):
    pairs = take_turns(run, seconds)
    summary = run.finish()
    launches = (STEPS_OF_A_SLICE[run.job] + LEAD_IN_STEPS) * LAUNCHES_OF_A_STEP
    plain_ns = statistics.median(without for _, without in pairs) / launches
    ns, margin = trimmed_mean([(with_it - without) / launches for with_it, without in pairs])
    counted = summary["untimed_launches"] / summary["gpu"]["kernels"] if summary else 0
    return (
        f"adds {ns:+.0f} ±{margin:.0f} ns to a launch of {plain_ns:.0f} ns: "
        f"{ns / plain_ns:+.2%} ±{margin / plain_ns:.2%}; {counted:.0%} of the launches were counted"
    )


def measure_whole(run, seconds):
    steps = STEPS_OF_A_SLICE[run.job]
    ns = min(run.ask(steps, "done") for _ in range(5)) / steps
    cpu_seconds = run.cpu_seconds()
    took = run.ask(round(seconds * 1e9 / ns), "done") / 1e9
    cpu_share = (run.cpu_seconds() - cpu_seconds) / took
    summary = run.finish()
    overhead = summary["overhead"]
    return (
        f"states {overhead['share']:.2%}, "
        f"of which CUPTI's samples are {overhead['gpu_times_share']:.2%}; "
        f"cuprobe used {cpu_share:.1%} of a core"
    )


def build_bypass(folder):
    flags = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-fvisibility=hidden"]
    sources = [HERE / "bypass.c", ROOT / "tracer/imports.c"]
    subprocess.run(["cc", *flags, *sources, "-o", folder / "bypass.so"], check=True)


def main():
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--cuprobe", default=ROOT / "build/cuprobe")
    parser.add_argument("--seconds", type=float, default=10, help="for each job and mode")
    parser.add_argument(
        "--jobs", nargs="+", choices=STEPS_OF_A_SLICE, default=list(STEPS_OF_A_SLICE)
    )
    parser.add_argument("--modes", nargs="+", choices=FLAGS, default=list(FLAGS))
    parser.add_argument("--folder", type=Path, help="keep the programs and the traces here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        options.folder = (options.folder or Path(name)).resolve()
        build_bypass(options.folder)
        # They load side by side, and touch the GPU one after the other.
        if "launches" in options.jobs and not (options.folder / "launches").exists():
            build_all(options.folder, {"launches": ["timed_launches.cu"]})
        runs = [Run(job, mode, options) for job in options.jobs for mode in options.modes]
        for run in runs:
            run.expect("loaded")
        for run in runs:
            run.ask(max(os.sched_getaffinity(0)), "ready")
            measure = measure_whole if run.mode == "whole" else measure_turns
            print(f"{run.job}, {run.mode}: {measure(run, options.seconds)}", flush=True)


if __name__ == "__main__":
    main()
