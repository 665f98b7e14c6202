#!/usr/bin/env python3
"""A step is 37 small elementwise PyTorch kernels and a wait.

overhead.py runs this, and describes what it reads and writes.
"""

import argparse
import json
import mmap
import os
import random
import re
import statistics
import sys
import time
from pathlib import Path

WARM_UP_STEPS = 300
LEAD_IN_STEPS = 5


def shift_layout():
    """Gives memory to keep, which moves the libraries and the objects that come after it.

    Their places relative to each other change a step's time. A preloaded library moves them by
    the same amount in every run, and that would count as its cost.
    """
    pages, heap_bytes = random.randrange(1024, 8192), random.randrange(1024, 65536)
    return mmap.mmap(-1, pages * mmap.PAGESIZE), bytes(heap_bytes)


def make_step(torch):
    ones = torch.ones(1024, device="cuda")

    def step():
        x = ones + ones
        for _ in range(12):
            x = torch.relu(x * ones + ones)
        torch.cuda.synchronize()

    return step


def peak_kb():
    """Some sandboxes have no VmHWM."""
    status = Path("/proc/self/status").read_text()
    return max(int(kb) for kb in re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status))


def time_steps(step, count):
    times, last = [], time.perf_counter_ns()
    for _ in range(count):
        step()
        now = time.perf_counter_ns()
        times.append(now - last)
        last = now
    return times


def run_slices(step):
    times, slices_ns = [], 0
    for line in sys.stdin:
        latest = time_steps(step, LEAD_IN_STEPS + int(line))
        times += latest[LEAD_IN_STEPS:]
        slices_ns += sum(latest)
        print("done", flush=True)
    return {
        "steps": len(times),
        "total_ns": sum(times),
        "median_ns": statistics.median(times),
        "slices_ns": slices_ns,
        "peak_kb": peak_kb(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiler", action="store_true", help="run under torch.profiler")
    options = parser.parse_args()
    padding = [shift_layout()]
    import torch
    from torch.profiler import ProfilerActivity, profile

    print("loaded", flush=True)
    core = int(sys.stdin.readline())
    padding.append(shift_layout())
    step = make_step(torch)
    if options.profiler:
        profiler = profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA])
        profiler.start()
    time_steps(step, WARM_UP_STEPS)
    # This thread alone, and only now, since threads inherit it from the one that starts them.
    os.sched_setaffinity(0, {core})
    print("ready", flush=True)
    print(json.dumps(run_slices(step)), flush=True)
    # Stopping the profiler and unloading PyTorch take seconds, and are not what is measured.
    os._exit(0)


if __name__ == "__main__":
    main()
