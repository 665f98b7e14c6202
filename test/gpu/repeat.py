#!/usr/bin/env python3
"""Records a baseline, and checks against it: the unchanged machine many times, a few times with
each launch delayed by a tenth, and once under CUDA_LAUNCH_BLOCKING=1. The results also show how
often an interval holds the pooled figure.

Needs a GPU, Linux and cc. Exits 1 unless every unchanged check passes and the others fail.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ISSUE = "launch.issue/api=driver"


def check(cuprobe, baseline, **variables):
    start = time.monotonic()
    command = [cuprobe, "check", baseline, "--format", "json"]
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=False)
    baseline.with_name(f"check-{time.time_ns()}.json").write_bytes(done.stdout)
    report = json.loads(done.stdout)
    judged = report["judgements"]
    odd = [f"{j['id']}: {j['verdict']}" for j in judged if j["verdict"] not in ("pass", "faster")]
    print(
        f"exit {done.returncode} in {time.monotonic() - start:.1f} s",
        *odd[:4],
        sep="; ",
        flush=True,
    )
    return done.returncode, report


def print_coverage(results):
    held = total = 0
    for runs in zip(*(result["measurements"] for result in results), strict=True):
        pooled = statistics.median(v for run in runs for v in run["processes"] if v is not None)
        held += sum(run["low"] <= pooled <= run["high"] for run in runs)
        total += len(runs)
    print(f"{held} of {total} intervals ({held / total:.1%}) hold the pooled figure")


def row_of(rows, **fields):
    return next(row for row in rows if fields.items() <= row.items())


def finds_delay(cuprobe, baseline, results):
    library = baseline.with_name("delay_launches.so")
    source = Path(__file__).with_name("delay_launches.c")
    build = ["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library]
    subprocess.run(build, check=True)
    # Of the quickest run, so that the delay is no more than a tenth at any speed of the CPU.
    launch_ns = min(row_of(result["measurements"], id=ISSUE)["median"] for result in results)
    delay = {"LD_AUDIT": str(library), "LAUNCH_DELAY_NS": str(round(launch_ns / 10))}
    status, report = check(cuprobe, baseline, **delay)
    judgement = row_of(report["judgements"], id=ISSUE)
    print(f"with the delay, a launch is {judgement['net_change']:+.1%} net of the CPU")
    return status == 1 and judgement["verdict"] == "regression"


def print_precision(results):
    judged = [judgement for result in results for judgement in result["judgements"]]
    for name, prefix in ("all figures", ""), ("launches", "launch."):
        shares = [j["detectable"] for j in judged if j["id"].startswith(prefix)]
        print(f"median detectable slow-down, {name}: {statistics.median(shares):.1%}")
    runtime = ISSUE.replace("driver", "runtime")
    overheads = [row_of(result["differences"], of=runtime) for result in results]
    print("the overhead's margins in ns:", *(round((s["high"] - s["low"]) / 2) for s in overheads))
    factors = [j["cpu_factor"] for j in judged if j["id"] == ISSUE]
    print(f"the CPU's yardstick took {min(factors):.2f} to {max(factors):.2f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuprobe", default=ROOT / "build/cuprobe")
    parser.add_argument("--checks", type=int, default=10)
    parser.add_argument("--delays", type=int, default=3)
    parser.add_argument("--reports", help="keep the results in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        baseline = Path(options.reports or folder) / "baseline.json"
        baseline.parent.mkdir(parents=True, exist_ok=True)
        start = time.monotonic()
        subprocess.run([options.cuprobe, "-o", baseline], stdout=subprocess.DEVNULL, check=True)
        print(f"the overview took {time.monotonic() - start:.1f} s")
        statuses, results = zip(
            *(check(options.cuprobe, baseline) for _ in range(options.checks)), strict=True
        )
        found = [finds_delay(options.cuprobe, baseline, results) for _ in range(options.delays)]
        status, blocked = check(options.cuprobe, baseline, CUDA_LAUNCH_BLOCKING="1")
    print_coverage(results)
    print_precision(results)
    named = any("CUDA_LAUNCH_BLOCKING" in change["fact"] for change in blocked["check"]["changes"])
    return 0 if not any(statuses) and all(found) and status == 1 and named else 1


if __name__ == "__main__":
    sys.exit(main())
