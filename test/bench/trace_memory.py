#!/usr/bin/env python3
"""Peak memory of a program with and without `cuprobe trace`, and of cuprobe itself.

By default the program makes 100 million launches on the simulated driver. To take a program of
your own on a GPU: `trace_memory.py -- PROGRAM [ARGUMENT...]`.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
STEP_LAUNCHES = 1000


def peaks_mb(command, environment):
    """The peak resident memory of the process, and that of its first child."""
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    peaks = {}
    while process.poll() is None:
        with contextlib.suppress(OSError):
            for pid in [process.pid, *children.read_text().split()]:
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(peak[1]) * 1024 / 1e6
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{command[0]} exited with status {process.returncode}.")
    return list(peaks.values())[:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuprobe", default=BUILD / "cuprobe")
    parser.add_argument("--launches", type=int, default=100_000_000)
    parser.add_argument("program", nargs="*")
    options = parser.parse_args()
    program, flags, environment = options.program, [], dict(os.environ)
    if not program:
        steps = options.launches // STEP_LAUNCHES
        program = [BUILD / "test/programs/solver-shared", str(steps), str(STEP_LAUNCHES), "0"]
        flags = ["--libraries", BUILD / "test/sim", "--libraries-only"]
        environment["CUPROBE_SIM"] = "launch=0,argument_byte=0,start=0,gap=0"
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "trace.json"
        untraced = peaks_mb(program, environment)[0]
        command = [options.cuprobe, "trace", *flags, "-o", report, "--", *program]
        own, traced = peaks_mb(command, environment)
        calls = sum(call["count"] for call in json.loads(report.read_text())["calls"])
    print(f"{calls:,} calls")
    print(f"The program: {untraced:.0f} MB, and {traced - untraced:.0f} MB more when traced")
    print(f"cuprobe: {own:.0f} MB")


main()
