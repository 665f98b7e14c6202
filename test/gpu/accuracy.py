#!/usr/bin/env python3
"""Sets cuprobe's figures beside those of plain.cu, over alternating processes of each.

Needs a GPU and nvcc. Exits 1 if a ratio's whole interval is beyond its limit: 3%; 5% for the
families that are sampled less; or 10% for what happens once in a process.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from intervals import ratio_of_pairs

ROOT = Path(__file__).resolve().parents[2]
LIMITS = dict.fromkeys(["context", "module"], 1.10) | dict.fromkeys(
    ["alloc.block", "busy", "managed", "peer", "query", "stream"], 1.05
)


def build(folder, runtime):
    core = folder / "core.cu"
    core.write_text("".join((ROOT / "kernels" / n).read_text() for n in ("common.cuh", "core.cu")))
    nvcc = ["nvcc", "-O2", "-arch=native"]
    subprocess.run([*nvcc, "-cubin", core, "-o", folder / "core.cubin"], check=True)
    source = ROOT / "test/gpu/plain.cu"
    subprocess.run(
        [*nvcc, "-cudart", runtime, source, "-lcuda", "-o", folder / "plain"], check=True
    )


def run_plain(folder):
    output = subprocess.check_output([folder / "plain", folder / "core.cubin"], text=True)
    return {line.split()[0]: float(line.split()[1]) for line in output.splitlines()}


def run_cuprobe(cuprobe, ids):
    command = [cuprobe, "run", *(i + "/" for i in ids), "--processes", "1", "--format", "json"]
    result = json.loads(subprocess.check_output(command))
    return {m["id"]: m["median"] for m in result["measurements"] if m["status"] == "ok"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuprobe", default=ROOT / "build/cuprobe")
    parser.add_argument("--processes", type=int, default=10)
    parser.add_argument("--runtime", choices=["shared", "static"], default="shared")
    options = parser.parse_args()
    plain, ours = [], []
    with tempfile.TemporaryDirectory() as name:
        build(Path(name), options.runtime)
        for _ in range(options.processes):
            plain.append(run_plain(Path(name)))
            ours.append(run_cuprobe(options.cuprobe, plain[0]))

    print("| Figure | Plain, µs | cuprobe, µs | Ratio | 95% | |\n|---|--:|--:|--:|--:|---|")
    agreed = True
    for figure in plain[0]:
        theirs, mine = ([run[figure] for run in runs] for runs in (plain, ours))
        ratio, low, high = ratio_of_pairs(mine, theirs)
        limit = math.log(next((v for k, v in LIMITS.items() if figure.startswith(k)), 1.03))
        agrees = math.log(low) <= limit and math.log(high) >= -limit
        agreed = agreed and agrees
        medians = " | ".join(f"{statistics.median(v) / 1000:.2f}" for v in (theirs, mine))
        verdict = "agrees" if agrees else "DIFFERS"
        print(f"| `{figure}` | {medians} | {ratio:.3f} | {low:.3f} to {high:.3f} | {verdict} |")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
