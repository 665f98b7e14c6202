#!/usr/bin/env python3
"""Measures what `cuprobe trace` adds to a launch-bound loop, beside CUPTI and torch.profiler.

Needs a GPU, nvcc and PyTorch. A host's speed drifts by more than is to be resolved, so the
processes of a round take turns on one core in short slices; every round has fresh processes.
Two untraced processes differ by over 1%, so a small cost needs many short ones: see `--copies`.

cuprobe spaces its CUPTI samples by wall time, which passes while a process awaits its turn. So
slices give the default mode too many samples, and a sample may start in a slice's untimed lead-in:
"With lead-in" counts that too. The waiting also dilutes the overhead that cuprobe states.
`--slices 1` has none of this, and wider intervals.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from nvcc import HERE, build_all

sys.path.append(str(HERE.parent))
from intervals import ratio_of_pairs

STEP_SECONDS = {"launches": 165e-6, "launches-shared": 165e-6, "torch": 330e-6}
SLICE_SECONDS = 0.03
MODES = ["untraced", "standby", "off", "default", "profiler"]
TRACE_FLAGS = {"off": ["--gpu-times", "off"], "default": []}
CUPTI_FLAGS = ["-DWITH_CUPTI", "-lcupti"]
BUILDS = {
    "launches": ["timed_launches.cu"],
    "launches-profiler": ["timed_launches.cu", *CUPTI_FLAGS],
    "launches-shared": ["timed_launches.cu", "-cudart", "shared"],
    "launches-shared-profiler": ["timed_launches.cu", "-cudart", "shared", *CUPTI_FLAGS],
}


class Process:
    """One job in one mode.

    The program says "loaded" before it touches CUDA. Given a core, it warms up and says "ready".
    Given a number, it runs that many steps and says "done". When its input ends it prints JSON.
    """

    def __init__(self, job, mode, copy, folder, options):
        self.job, self.mode, self.copy = job, mode, copy
        self.log, self.report = (folder / f"{job}-{mode}-{copy}.{end}" for end in ("txt", "json"))
        self.report.unlink(missing_ok=True)
        self.steps = steps_in_a_slice(job, mode, options)
        command = program(job, mode, folder)
        if mode in TRACE_FLAGS:
            flags = [*TRACE_FLAGS[mode], "--floor", "h100", "-o", self.report]
            command = [options.cuprobe, "trace", *flags, "--", *command]
        elif mode == "standby":
            command = [options.cuprobe, "trace", "--standby", "--", *command]
        with self.log.open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.child = subprocess.Popen(command, text=True, **pipes)

    def fail(self, what):
        sys.exit(f"{self.job}, {self.mode}: {what}\n{self.log.read_text()}")

    def send(self, number):
        print(number, file=self.child.stdin, flush=True)

    def expect(self, word):
        line = self.child.stdout.readline().strip()
        if line != word:
            self.fail(f"expected {word!r} and got {line!r}")

    def run_slice(self):
        self.send(self.steps)
        self.expect("done")

    def collect(self):
        line = self.child.stdout.readline()
        if self.child.wait() != 0:
            self.fail(f"ended with status {self.child.returncode}")
        figures = json.loads(line)
        figures["mean_ns"] = figures["total_ns"] / figures["steps"]
        if self.mode in TRACE_FLAGS:
            figures["stated"] = json.loads(self.report.read_text()).get("overhead", {}).get("share")
        self.figures = figures


def program(job, mode, folder):
    profiled = mode == "profiler"
    if job == "torch":
        return [sys.executable, HERE / "timed_torch.py", *(["--profiler"] if profiled else [])]
    return [folder / (f"{job}-profiler" if profiled else job)]


def steps_in_a_slice(job, mode, options):
    """A profiler's cost is large enough to show in fewer steps."""
    seconds = options.seconds / (3 if mode == "profiler" else 1)
    return max(1, round(seconds / options.slices / STEP_SECONDS[job]))


def rotated(items, by):
    by %= len(items)
    return items[by:] + items[:by]


def take_turns(processes, slices, core):
    for process in processes:
        process.send(core)
    for process in processes:
        process.expect("ready")
    for job in dict.fromkeys(process.job for process in processes):
        rivals = [process for process in processes if process.job == job]
        for turn in range(slices):
            for process in rotated(rivals, turn):
                process.run_slice()
    for process in processes:
        process.child.stdin.close()
    for process in processes:
        process.collect()


def run_round(number, folder, options):
    """Gives, for each copy, the figures of every job and mode."""
    # The first core takes most interrupts.
    cores = sorted(os.sched_getaffinity(0))
    core = rotated(cores[1:] or cores, number)[0]
    modes = rotated(options.modes, number)
    processes = [
        Process(job, mode, copy, folder, options)
        for job, copy, mode in itertools.product(options.jobs, range(options.copies), modes)
    ]
    for process in processes:
        process.expect("loaded")
    for group in [processes] if options.slices > 1 else [[process] for process in processes]:
        take_turns(group, options.slices, core)
    return [
        {(one.job, one.mode): one.figures for one in processes if one.copy == copy}
        for copy in range(options.copies)
    ]


def slow_down(runs, plain, figure):
    ratios = ratio_of_pairs([run[figure] for run in runs], [run[figure] for run in plain])
    middle, low, high = (100 * (ratio - 1) for ratio in ratios)
    return f"{middle:+.1f}% ({low:+.1f} to {high:+.1f})"


def comparison(mode, runs, plain):
    stated = [run["stated"] for run in runs if run.get("stated") is not None]
    extra_kb = statistics.median(a["peak_kb"] - b["peak_kb"] for a, b in zip(runs, plain))
    return [
        slow_down(runs, plain, "mean_ns"),
        slow_down(runs, plain, "median_ns"),
        # A profiler's slices are shorter, so their totals do not compare.
        slow_down(runs, plain, "slices_ns") if mode in TRACE_FLAGS else "",
        f"{statistics.median(stated):.1%}" if stated else "",
        f"{extra_kb / 1024:+.1f}",
    ]


def label(job, mode):
    if mode == "profiler":
        return "torch.profiler" if job == "torch" else "CUPTI"
    return {"off": "cuprobe, `--gpu-times off`", "default": "cuprobe"}.get(mode, mode)


def print_table(rounds, options):
    print(
        "| Job | Recorder | Step, µs | Mean step (95%) | Median step (95%) | With lead-in (95%) "
        "| Stated | Peak RSS, MiB |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )
    for job in options.jobs:
        plain = [figures[job, "untraced"] for figures in rounds]
        for mode in options.modes:
            runs = [figures[job, mode] for figures in rounds]
            step = statistics.median(run["mean_ns"] for run in runs) / 1000
            cells = [""] * 5 if mode == "untraced" else comparison(mode, runs, plain)
            print("|", " | ".join([job, label(job, mode), f"{step:.1f}", *cells]), "|")
    print(f"\nPairs: {len(rounds)}. Loop: about {options.seconds} s. Slices: {options.slices}.")


def parse_options():
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--cuprobe", default=HERE.parents[2] / "build/cuprobe")
    parser.add_argument("--pairs", type=int, default=10, help="rounds of fresh processes")
    parser.add_argument("--copies", type=int, default=1, help="of each process in a round")
    parser.add_argument("--seconds", type=float, default=1.5, help="of loop in each process")
    parser.add_argument("--slices", type=int, help="of each loop; by default one for every 30 ms")
    parser.add_argument("--jobs", nargs="+", choices=STEP_SECONDS, default=["launches", "torch"])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    options = parser.parse_args()
    if options.pairs * options.copies < 2:
        parser.error("an interval needs at least two pairs")
    options.jobs = list(dict.fromkeys(options.jobs))
    options.modes = list(dict.fromkeys(["untraced", *options.modes]))
    options.slices = max(1, options.slices or round(options.seconds / SLICE_SECONDS))
    return options


def main():
    options = parse_options()
    rounds = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        used = {program(job, mode, folder)[0] for job in options.jobs for mode in options.modes}
        build_all(folder, {name: how for name, how in BUILDS.items() if folder / name in used})
        for number in range(options.pairs):
            rounds += run_round(number, folder, options)
            means = (f"{j}/{m} {f['mean_ns'] / 1000:.1f}" for (j, m), f in rounds[-1].items())
            print(f"round {number + 1}, µs a step:", ", ".join(sorted(means)), file=sys.stderr)
    print_table(rounds, options)


if __name__ == "__main__":
    main()
