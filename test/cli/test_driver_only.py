"""A machine with nothing installed but the driver."""

import re
import shutil
import subprocess

import pytest
from harness import ROOT, by_id, medians, native_only
from trouble import LAUNCH, attempt, install

START = ["context.total/", "module.load/", "module.lookup/", "module.first_launch/"]


@pytest.fixture
def bare(cuprobe):
    return install(cuprobe.folder / "bare", "driver")


@native_only
def test_every_driver_case_runs_but_the_compilers(cuprobe, bare):
    every = ["all", "--bytes", 4096]
    usual = cuprobe.measure(*every, processes=1, sim="memory=32M")
    result = cuprobe.measure(*every, processes=1, sim="memory=32M", libraries=bare, status=4)
    lost = medians(usual).keys() - medians(result).keys()
    # A busy host can skip the spinning hand-off in either run.
    lost = {id for id in lost if not id.startswith("wait.handoff")}
    assert not [id for id in lost if not re.search(r"=runtime|=chevron|^module\.compile", id)]
    assert {case["status"] for case in by_id(result).values()} == {"ok", "skipped"}
    assert (usual["environment"]["kernels"], result["environment"]["kernels"]) == (
        "nvrtc",
        "embedded",
    )


@pytest.mark.parametrize(
    ("patterns", "status"),
    [(["overview"], 4), ([f"{LAUNCH}/", "module.compile"], 0), (["module.compile"], 4)],
    ids=["runtime cases", "driver cases", "nothing that can run"],
)
def test_status(cuprobe, bare, patterns, status):
    run = cuprobe("run", *patterns, "--processes", 1, libraries=bare, status=status)
    assert "no usable NVRTC" in run.stderr
    assert ("embedded PTX" in " ".join(run.stdout.split())) == (patterns != ["module.compile"])


@pytest.mark.parametrize("sim", ["", "arch=120,nvrtc_max_arch=90"], ids=["no NVRTC", "an old one"])
def test_the_drivers_compile_is_in_no_figure_of_the_start(cuprobe, bare, sim):
    options = {} if sim else {"libraries": bare}
    usual = medians(cuprobe.measure(*START))
    figures = medians(cuprobe.measure(*START, sim=f"jit=1000s,{sim}", **options))
    assert figures.pop("context.total") < 500e9
    assert (
        figures == pytest.approx({id: usual[id] for id in figures}, rel=0.01) and len(figures) == 3
    )


def test_a_cold_load_of_ptx_still_compiles(cuprobe, bare):
    cold, warm = (f"module.load/cache={cache}/image=ptx" for cache in ("cold", "warm"))
    figures = medians(cuprobe.measure(cold, warm, libraries=bare))
    assert figures[cold] - figures[warm] == pytest.approx(10e6, rel=0.01)


@native_only
def test_its_baseline_passes(cuprobe, bare):
    cuprobe(
        "run",
        "launch.issue/api=*/",
        "module.compile/",
        "--processes",
        4,
        "-o",
        "base.json",
        libraries=bare,
        status=4,
    )
    assert "had NVRTC" not in cuprobe("check", "base.json", libraries=bare).stdout
    assert "had NVRTC" in " ".join(cuprobe("check", "base.json").stdout.split())
    cuprobe("check", "base.json", libraries=bare, sim="launch=5400", status=1)


def test_the_oldest_driver_and_gpu_take_it(cuprobe, bare):
    sim = "arch=35,driver_version=11040"
    assert attempt(cuprobe, ["launch.gap/api=driver"], libraries=bare, sim=sim, status=0).having(
        "ok"
    )


def test_a_driver_that_compiles_no_ptx_is_explained(cuprobe, bare):
    env = {"CUDA_DISABLE_PTX_JIT": 1}
    outcome = attempt(cuprobe, ["context.init", LAUNCH], libraries=bare, env=env, status=4)
    assert "no usable NVRTC" in outcome.said and "Unset CUDA_DISABLE_PTX_JIT" in outcome.said
    assert list(outcome.having("ok")) == ["context.init"]


def test_the_users_ptx_loads_and_their_source_needs_nvrtc(cuprobe, bare):
    loads = ["module.load/cache=cold/file=*", "module.load/"]
    result = cuprobe.measure(*loads, "--module", ROOT / "kernels/ptx/core.ptx", libraries=bare)
    assert len(medians(result)) == 2
    source = ROOT / "test/data/released/own.cu"
    result = cuprobe.measure(*loads, "--module", source, libraries=bare, status=4)
    assert list(medians(result)) == ["module.load"] and "NVRTC" in result["problems"][0]


@native_only
@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs the toolkit's ptxas")
@pytest.mark.parametrize("name", ["core", "kernels", "conditional", "dependent"])
def test_nvidias_assembler_takes_the_ptx_at_its_version(tmp_path, name):
    arch = "-arch=sm_90" if name == "dependent" else "-arch=sm_75"
    command = ["ptxas", arch, ROOT / f"kernels/ptx/{name}.ptx", "-o", tmp_path / "cubin"]
    subprocess.run(command, check=True)
    assert (tmp_path / "cubin").read_bytes().startswith(b"\x7fELF")
