#!/usr/bin/env python3
"""Sets `cuprobe kernel` beside CUPTI, Triton's do_bench and CuPy's benchmark, and tries faults.

Needs a GPU, PyTorch, CuPy and Triton. The reference is CUPTI's duration, less that of an empty
kernel. By default CUPTI adds code to each block, so a kernel of many blocks is judged by CUPTI's
serial mode, which adds none. Exits 1 if cuprobe is further from the reference than both 1% and
0.5 µs, or misnames a fault.
"""

import argparse
import ctypes
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SOURCE = """
extern "C" __global__ void nothing() {}
extern "C" __global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {}
}
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] += a * x[i];
}
extern "C" __global__ void poke(char *memory, long long offset) { memory[offset] = 1; }
"""
# About, on a GPU of 2 GHz.
CYCLES_A_MICROSECOND = 2000
MANY_BLOCKS = 10000
# CUpti_ActivityKind
SERIAL, CONCURRENT = 3, 10


class Case(NamedTuple):
    name: str
    size: int  # cycles, or elements
    blocks: int = 1

    def grid_and_block(self) -> tuple[int, int]:
        return self.blocks, 256 if self.name == "saxpy" else 1

    def words(self) -> list[str]:
        grid, block = self.grid_and_block()
        values = [f"i64:{self.size}"]
        if self.name == "saxpy":
            values = [f"i32:{self.size}", "f32:2", *[f"buffer:{4 * self.size}:random-f32"] * 2]
        return [self.name, f"--grid={grid}", f"--block={block}", *(f"--arg={v}" for v in values)]


CASES = [
    *(Case("spin", us * CYCLES_A_MICROSECOND) for us in (2, 10, 100, 1000)),
    *(Case("saxpy", 1 << bits, 1024) for bits in (20, 22, 26)),
    *(Case("saxpy", 1 << bits, 1 << bits - 8) for bits in (22, 26)),
]


def launcher(case: Case) -> Callable[[], Any]:
    import cupy

    kernel = cupy.RawKernel(SOURCE, case.name)
    grid, block = case.grid_and_block()
    values: tuple[Any, ...] = (cupy.int64(case.size),) if case.name == "spin" else ()
    if case.name == "saxpy":
        x, y = (cupy.random.rand(case.size, dtype=cupy.float32) for _ in range(2))
        values = (cupy.int32(case.size), cupy.float32(2), x, y)
    return lambda: kernel((grid,), (block,), values)


class Cupti:
    """Kernels' durations by the activity API, since PyTorch's profiler has no serial mode."""

    def __init__(self) -> None:
        import torch  # noqa: F401 (it loads the library)

        pointer, size = ctypes.c_void_p, ctypes.c_size_t
        self.library = ctypes.CDLL("libcupti.so.13")
        self.buffer = ctypes.create_string_buffer(1 << 20)
        self.durations_us: list[float] = []
        request = ctypes.CFUNCTYPE(None, *map(ctypes.POINTER, (pointer, size, size)))
        complete = ctypes.CFUNCTYPE(None, pointer, ctypes.c_uint32, pointer, size, size)
        self.callbacks = request(self.give_buffer), complete(self.read_buffer)
        self.call("RegisterCallbacks", *self.callbacks)

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.library, f"cuptiActivity{name}")(*arguments):
            raise RuntimeError(f"cuptiActivity{name} gave {status}")

    def give_buffer(self, address: Any, size: Any, most_records: Any) -> None:
        address[0], size[0], most_records[0] = ctypes.addressof(self.buffer), len(self.buffer), 0

    def read_buffer(self, *arguments: Any) -> None:
        filled = ctypes.c_size_t(arguments[-1])
        record = ctypes.POINTER(ctypes.c_uint64)()
        while not self.library.cuptiActivityGetNextRecord(
            self.buffer, filled, ctypes.byref(record)
        ):
            self.durations_us.append((record[3] - record[2]) / 1e3)

    def median_us(self, case: Case, kind: int, is_cold: bool) -> float:
        import torch

        launch = launcher(case)
        other_data = torch.zeros(torch.cuda.get_device_properties(0).L2_cache_size, device="cuda")
        launch()
        torch.cuda.synchronize()
        self.durations_us.clear()
        self.call("Enable", kind)
        for _ in range(100):
            if is_cold:
                other_data.sum()
            launch()
            torch.cuda.synchronize()
        self.call("Disable", kind)
        self.call("FlushAll", 1)
        step = len(self.durations_us) // 100
        return statistics.median(self.durations_us[step - 1 :: step])


def measure_others() -> None:
    """In a process of its own, so that cuprobe has the GPU to itself."""
    from cupyx.profiler import benchmark
    from triton.testing import do_bench

    # CUPTI stays attached and slows launches, so it comes last.
    rows = [
        {
            "triton": 1e3 * do_bench(launcher(case), return_mode="median"),
            "cupy": 1e6 * statistics.median(benchmark(launcher(case), n_repeat=200).gpu_times[0]),
        }
        for case in CASES
    ]
    cupti = Cupti()
    for kind, cache in itertools.product((SERIAL, CONCURRENT), ("warm", "cold")):
        fixed_us = cupti.median_us(Case("nothing", 0), kind, cache == "cold")
        for case, row in zip(CASES, rows, strict=True):
            row[f"{cache} {kind}"] = cupti.median_us(case, kind, cache == "cold") - fixed_us
    print(json.dumps(rows))


def measure_ours(command: list[str], case: Case) -> dict[str, float]:
    start = time.monotonic()
    result = json.loads(subprocess.check_output([*command, *case.words(), "--format=json"]))
    times = {"seconds": time.monotonic() - start}
    for measurement in result["measurements"]:
        if measurement["id"].startswith("kernel.time"):
            times[measurement["id"].split("/")[1].removeprefix("cache=")] = (
                measurement["median"] / 1e3
            )
    return times


def compare(command: list[str]) -> bool:
    others = json.loads(
        subprocess.check_output([sys.executable, __file__, "--others"]).splitlines()[-1]
    )
    print("| Kernel | Cache | CUPTI, µs | Serial | cuprobe's error | Peer's | Answer in | |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    agreed = True
    for case, theirs in zip(CASES, others, strict=True):
        ours = measure_ours(command, case)
        # do_bench empties L2, and CuPy does not.
        for cache, peer in (("warm", "cupy"), ("cold", "triton")):
            usual, serial = (theirs[f"{cache} {kind}"] for kind in (CONCURRENT, SERIAL))
            reference = serial if case.blocks > MANY_BLOCKS else usual
            agrees = abs(ours[cache] - reference) <= max(0.01 * reference, 0.5)
            agreed = agreed and agrees
            start = (
                f"{case.name} {case.size} in {case.blocks} | {cache} | {usual:.2f} | {serial:.2f}"
            )
            errors = f"{ours[cache] - reference:+.2f} | {peer} {theirs[peer] - reference:+.2f}"
            ending = f"{ours['seconds']:.1f} s | {'agrees' if agrees else 'DIFFERS'}"
            print(f"| {start} | {errors} | {ending} |")
    return agreed


def try_faults(command: list[str]) -> bool:
    """The last one shows that the GPU still works."""
    trials = [
        (["poke", "--arg=buffer:1k", "--arg=i64:1e12"], 4, "outside its memory"),
        (["poke", "--arg=buffer:1k", "--arg=i64:1024"], 4, "wrote beyond"),
        (
            ["spin", f"--arg=i64:{5 * 10**6 * CYCLES_A_MICROSECOND}", "--timeout=2s"],
            4,
            "did not end",
        ),
        (["poke", "--arg=buffer:1k", "--arg=i64:1023", "--shared=100k", "--quick"], 0, ""),
    ]
    passed = True
    for words, status, cause in trials:
        start = time.monotonic()
        run = subprocess.run([*command, *words], capture_output=True, text=True, check=False)
        seconds = time.monotonic() - start
        print(f"\n{' '.join(words)}: exit {run.returncode} in {seconds:.1f} s\n{run.stderr}")
        passed = passed and run.returncode == status and cause in run.stderr
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuprobe", default=ROOT / "build/cuprobe")
    parser.add_argument("--others", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.others:
        measure_others()
        return 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernels.cu"
        path.write_text(SOURCE)
        command = [str(options.cuprobe), "kernel", str(path)]
        return 0 if all([compare(command), try_faults(command)]) else 1


if __name__ == "__main__":
    sys.exit(main())
