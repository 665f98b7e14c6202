#!/usr/bin/env python3
"""Sets the savings that `cuprobe trace` predicts beside those that the cured programs reach.

Needs a GPU, nvcc, PyTorch with transformers, and CuPy. A host's speed drifts from one process to
the next, so savings are compared as shares of the slow form's time. The measured one is the median
of nine turns of the two forms in one untraced process. It exits with 1 if a remedy is wrong.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from job_reports import saved_share
from nvcc import HERE, build_all

LARGEST_ERROR = 0.15
# The remedies that each cured form has had, the largest first.
CURES = {
    "solver": ["graph"],
    "scatter": ["batch-copies"],
    "upload": ["pin"],
    "scratch": ["hoist-allocation"],
    "pool": ["hoist-allocation"],
    "overlap": ["drop-wait"],
    "query": ["cache-query"],
    "compiling": ["precompile"],
    "dispatch": ["driver-api"],
    "blank-kernels": ["graph"],
    "timed-launches": ["drop-wait"],
    "gather": ["batch-copies"],
    "device-copies": ["batch-copies"],
    "pipeline": ["pin"],
    "two-problems": ["cache-query", "graph"],
    "two-streams": ["graph"],
    "gpt2": ["graph"],
    "cupy": ["graph"],
    "staging": ["hoist-allocation"],
    "residual": ["drop-wait"],
    "training": ["graph"],
    "busy-gpu": [],
    "full-queue": [],
    "busy-host": [],
}
IN_PYTHON = {"gpt2", "cupy", "training"}
UNDER_BLOCKING = ["solver", "two-streams", "overlap", "residual"]
Json = dict[str, Any]


def command_of(name: str, options: argparse.Namespace) -> list[str | Path]:
    if name in IN_PYTHON:
        return [sys.executable, HERE / "remedies.py", name]
    return [options.program, name]


def output_of(command: list[str | Path], blocking: bool = False) -> str:
    variables = os.environ | ({"CUDA_LAUNCH_BLOCKING": "1"} if blocking else {})
    run = subprocess.run(command, capture_output=True, text=True, check=False, env=variables)
    if run.returncode:
        raise RuntimeError(run.stderr[-2000:])
    return run.stdout


def traced(name: str, turn: int, options: argparse.Namespace) -> Json:
    saved = options.reports / f"{name}-{turn}.json"
    outputs = ["-o", saved, "-o", saved.with_suffix(".txt"), "-o", saved.with_suffix(".cuprobe")]
    seconds = output_of([options.cuprobe, "trace", *outputs, "--", *command_of(name, options)])
    saved.with_suffix(".step").write_text(seconds)
    return json.loads(saved.read_text())


def measured_share(name: str, turn: int, options: argparse.Namespace) -> float:
    times = options.reports / f"{name}-{turn}.times"
    times.write_text(output_of([*command_of(name, options), "both"]))
    return saved_share(times)


def names_right_line(name: str, remedy: Json) -> bool:
    source = HERE / ("remedies.py" if name in IN_PYTHON else "remedies.cu")
    site = remedy["sites"][0]
    if not site["line"] or Path(site["file"]).name != source.name:
        return False
    # A compiler may give either line of a call that takes two.
    lines = source.read_text().splitlines()[site["line"] - 2 : site["line"]]
    return any(name in line.partition(" site ")[2].split() for line in lines)


def predicted_shares(name: str, summary: Json) -> list[float]:
    """The saving after start-up, and its range."""
    ids = CURES[name]
    saving = summary["all_remedies"]
    if len(ids) < 2:
        predicted = [remedy for remedy in summary["remedies"] if remedy["saves_ns"] is not None]
        saving = next((remedy for remedy in predicted if remedy["id"] in ids), predicted[0])
    ends = [(saving[key] or 0) - saving["start_up_ns"] for key in ("saves_ns", "low_ns", "high_ns")]
    return [max(ns, 0) / summary["limit"]["steady_ns"] for ns in ends]


def check(name: str, options: argparse.Namespace) -> bool:
    """Prints a row of the table."""
    summaries, measured = [], []
    for turn in range(options.rounds):
        summaries.append(traced(name, turn, options))
        measured += [measured_share(name, turn, options)] if CURES[name] else []
    summaries.sort(key=lambda summary: predicted_shares(name, summary))
    shares = [predicted_shares(name, summary) for summary in summaries]
    likely, low, high = map(statistics.median, zip(*shares, strict=True))
    summary = summaries[len(summaries) // 2]
    first = summary["remedies"][0]
    found = [remedy["id"] for remedy in summary["remedies"][: len(CURES[name])]]
    cells = [name, " and ".join(found), f"{likely:.1%} ({low:.0%} to {high:.0%})"]
    if CURES[name]:
        reached = statistics.median(measured)
        is_right = set(found) == set(CURES[name]) and names_right_line(name, first)
        cells += [f"{reached:.1%}", f"{likely / reached - 1:+.0%}"]
        is_right = is_right and abs(likely / reached - 1) <= LARGEST_ERROR
    else:
        cells[1:] = [f"none: limited by {summary['limited_by']}", f"{likely:.1%}", "-", "-"]
        is_right = likely <= 0.03 and summary["limited_by"] in ("gpu", "host")
    cells.append(f"{summary['replay']['error']:+.1%}")
    print("|", " | ".join(cells), "|" if is_right else "| WRONG", flush=True)
    return is_right


def check_blocking(names: list[str], options: argparse.Namespace) -> None:
    """Sets `--as`, on the saved traces, beside untraced runs under CUDA_LAUNCH_BLOCKING=1."""
    result = options.reports / "blocking.json"
    output_of([options.cuprobe, "-o", result], blocking=True)
    print("\n| Program | A traced step | Predicted with blocking | Measured | Error |")
    print("|---|--:|--:|--:|--:|")
    for name in names:
        runs = []
        for turn in range(options.rounds):
            saved = options.reports / f"{name}-{turn}.json"
            command = [options.cuprobe, "trace", saved, "--as", result, "--format", "json"]
            summary = json.loads(output_of(command))
            step = float(saved.with_suffix(".step").read_text())
            factor = summary["as"]["steady_ns"] / summary["limit"]["steady_ns"]
            blocked = float(output_of(command_of(name, options), blocking=True))
            runs.append((step, step * factor, blocked))
        times = [statistics.median(column) for column in zip(*runs, strict=True)]
        cells = [f"{1e6 * seconds:.0f} µs" for seconds in times]
        print("|", " | ".join([name, *cells, f"{times[1] / times[2] - 1:+.0%}"]), "|")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuprobe", type=Path, default=Path("build/cuprobe"))
    parser.add_argument("--reports", type=Path, help="keep the traces in this folder")
    parser.add_argument("--program", type=Path, help="remedies.cu, if it is built already")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CURES, default=list(CURES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.reports = options.reports or Path(folder)
        options.reports.mkdir(parents=True, exist_ok=True)
        if not options.program:
            build_all(Path(folder), {"remedies": ["remedies.cu", "-lcuda"]})
            options.program = Path(folder) / "remedies"
        print("| Program | First remedy | Predicted | Measured | Error | Replay's error |")
        print("|---|---|--:|--:|--:|--:|")
        wrong = 0
        for name in options.only:
            try:
                wrong += not check(name, options)
            except RuntimeError as error:
                wrong += 1
                print(f"{name} failed: {error}", flush=True)
        if blocking := [name for name in UNDER_BLOCKING if name in options.only]:
            check_blocking(blocking, options)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
