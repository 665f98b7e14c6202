"""`cuprobe loop --emit`: a whole program for each way, which needs no GPU to print."""

import re
import shutil
import subprocess

import pytest
from harness import native_only

WAYS = [
    *("runtime", "reuse", "pinned", "graph", "mapped", "poll", "graph_poll", "fused", "resident"),
    *("every10", "while"),
]
SIZES = "--upload 4KiB --kernels 8 --work 2us --download 1 --alloc 1MiB"


def emit(cuprobe, way, sizes=SIZES):
    return cuprobe("loop", *sizes.split(), "--emit", way, sim="init_error=100").stdout


def constants(program):
    return {
        name: int(value) for name, value in re.findall(r"constexpr \w+ (\w+) = (\d+);", program)
    }


def test_a_program_has_the_users_sizes(cuprobe):
    plain, graph = constants(emit(cuprobe, "runtime")), constants(emit(cuprobe, "every10"))
    sizes = {"UPLOAD_BYTES": 4096, "KERNELS": 8, "WORK_NS": 2000, "DOWNLOAD_BYTES": 4}
    assert plain.items() >= (sizes | {"ALLOC_BYTES": 1 << 20, "STRIDE": 1}).items()
    assert graph.items() >= (sizes | {"ALLOC_BYTES": 0, "STRIDE": 10}).items()
    assert graph["ITERATIONS"] > 0 and graph["ITERATIONS"] % 10 == 0


@pytest.mark.parametrize(("duration", "work_ns"), [("2us", 1280), ("0.5us", 0)])
def test_a_program_leaves_out_the_fixed_part_and_the_framework(cuprobe, duration, work_ns):
    program = emit(cuprobe, "graph", f"--kernels 2 --kernel-time {duration} --measured 1ms")
    assert constants(program)["WORK_NS"] == work_ns
    assert "--measured is not in it" in program


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--kernels 1 --emit quick", f"{', '.join(WAYS[:-1])} and while."),
        ("--kernels 1 --emit driver", "runtime API"),
        ("--upload 4 --emit pinned", "--kernels"),
        ("--kernels 1 --upload 2MiB --emit poll", "above 1 MiB"),
        ("--kernels 1 --emit graph -o loop.json", "no -o"),
    ],
    ids=["unknown", "driver", "no kernel", "too large", "a report"],
)
def test_a_program_that_there_is_not_is_refused(cuprobe, arguments, cause):
    refused = cuprobe("loop", *arguments.split(), status=2)
    assert cause in refused.stderr
    assert refused.stdout == ""


@native_only
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the toolkit's nvcc")
def test_nvcc_builds_every_program(cuprobe):
    """In one file, since the headers take most of the time. Their guards keep them at its top."""
    programs = {way: emit(cuprobe, way) for way in WAYS}
    headers = {line for text in programs.values() for line in re.findall("#include.*\n", text)}
    bodies = [f"namespace way_{way} {{\n{text}}}\n" for way, text in programs.items()]
    source = cuprobe.folder / "programs.cu"
    source.write_text("".join([*sorted(headers), *bodies, "int main() {}\n"]))
    strict = ["-Werror", "all-warnings", "-Xcompiler", "-Wall,-Werror"]
    command = ["nvcc", "-arch=sm_80", *strict, source, "-o", cuprobe.folder / "programs"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
