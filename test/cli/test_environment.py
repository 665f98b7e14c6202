"""How a process starts, which GPU it takes, and what is recorded about the machine."""

import json
import re
import socket
from pathlib import Path

import pytest
from harness import SIMULATED, WINDOWS, medians, native_only, posix_only

ISSUE = "launch.issue/api=driver/"
CUDA_LIBRARY = re.compile("libcuda|libnvrtc|libnvidia")


def first_calls(cuprobe):
    """From the simulator's trace: each process's functions, in the order of their first calls."""
    calls = {}
    for line in (cuprobe.folder / "trace").read_text().splitlines():
        process, kind, name = line.split()[:3]
        if kind == "first":
            calls.setdefault(int(process), []).append(name)
    return calls


def environment_of(cuprobe, *arguments, **options):
    return cuprobe.measure(ISSUE, *arguments, processes=1, **options)["environment"]


@pytest.mark.parametrize("version", [12060, 13000])
def test_nothing_starts_the_driver_before_cuinit_is_timed(cuprobe, version):
    sim = f"trace=trace,init=50ms,init_per_gpu=0,nvrtc_version={version}"
    ids = ["context.init/", "context.first_start", "module.compile/"]
    found = medians(cuprobe.measure(*ids, processes=1, sim=sim))
    assert found["context.init"] == pytest.approx(50e6, rel=0.001)
    assert found["context.first_start/part=init"] == pytest.approx(50e6, rel=0.001)
    for calls in first_calls(cuprobe).values():
        assert "nvrtcCompileProgram" in calls
        assert not [name for name in calls[: calls.index("cuInit")] if name.startswith("nv")]


def test_a_compile_does_not_start_the_driver(cuprobe):
    # NVRTC's cache would, and the compile would then take that second too.
    result = cuprobe.measure("module.compile/", processes=1, sim="init=1s")
    assert medians(result)["module.compile"] == pytest.approx(6e6, rel=0.001)


def test_a_start_by_the_runtime_calls_it_first(cuprobe):
    cuprobe.measure("context.first_call", processes=1, sim="trace=trace")
    *_, worker = first_calls(cuprobe).values()
    first_of_runtime = next(i for i, name in enumerate(worker) if name.startswith("cuda"))
    assert "cuInit" not in worker[:first_of_runtime]


@posix_only
def test_the_supervisor_loads_no_cuda_library(cuprobe):
    # It is looked at while its worker hangs, long after discovery has found the libraries.
    sim = "hang=cuMemcpyHtoD_v2"
    case = "copy.h2d/api=runtime/bytes=4/memory=pinned/", "launch.issue/api=driver/"
    with cuprobe.start("run", *case, "copy.d2h/bytes=4", "--verbose", sim=sim) as supervisor:
        try:
            assert any(b"launch.issue" in line for line in supervisor.stderr)
            mapped = Path(f"/proc/{supervisor.pid}/maps").read_text()
        finally:
            supervisor.terminate()
            supervisor.communicate()
    assert "cuprobe" in mapped
    assert not CUDA_LIBRARY.search(mapped)


def test_the_waterfall_has_all_its_parts(cuprobe):
    cases = [f"module.{step}/" for step in ("load", "lookup", "first_launch")]
    cases += [f"{case}start=runtime" for case in cases]
    text = cuprobe("run", "context", *cases, "--processes", 1, real_time=True).stdout
    by_driver, by_runtime = text.split("A start through the")[1:3]
    shared = ["Process start", "Library load", "Module load", "Kernel look-up", "First launch"]
    for part in [*shared, "cuInit", "Context", "The rest"]:
        assert re.search(rf"^{part} +-?\d", by_driver, re.MULTILINE), part
    for part in [*shared, "First runtime call", "The rest"]:
        assert re.search(rf"^{part} +-?\d", by_runtime, re.MULTILINE), part


def test_a_gpu_is_picked_by_index_or_uuid(cuprobe):
    first = environment_of(cuprobe, sim="gpus=3")["gpu"]
    third = environment_of(cuprobe, "--device", 2, sim="gpus=3")["gpu"]
    assert (first["index"], third["index"], third["visible_gpus"]) == (0, 2, 3)
    assert first["uuid"] != third["uuid"]
    assert environment_of(cuprobe, "--device", third["uuid"], sim="gpus=3")["gpu"] == third
    visible = {"CUDA_VISIBLE_DEVICES": "2"}
    assert environment_of(cuprobe, sim="gpus=3", env=visible)["gpu"]["uuid"] == third["uuid"]


def test_any_gpu_can_be_the_one_that_is_visible(cuprobe):
    cases = ["context.init", "context.first_call", "--device", 2]
    assert len(medians(cuprobe.measure(*cases, processes=1, sim="gpus=3"))) == 3


@native_only
def test_a_mig_instance_can_be_the_one_that_is_visible(cuprobe):
    result = cuprobe.measure("context.init", processes=1, sim="machine=mig")
    assert "context.init/visible=one" in medians(result)


def test_the_facts_are_recorded(cuprobe):
    sim = (
        "arch=86,driver_release=575.57.08,driver_version=12090,nvrtc_version=12060,"
        "runtime_version=12040,max_link_generation=4,link_generation=3,link_width=8,"
        "persistence=0,display=1,mps=1,watchdog=1,other_processes=2,throttle=0x40,"
        "slot_generation=3,slot_width=4,on_battery=1,sm_mhz=1500"
    )
    variables = {"CUDA_MODULE_LOADING": "EAGER", "CUDA_SECRET": "no"}
    facts = environment_of(cuprobe, "launch.issue/api=runtime/", sim=sim, env=variables)
    gpu, libraries = facts["gpu"], facts["libraries"]
    assert (gpu["name"], gpu["compute_capability"]) == ("Simulated GPU", "8.6")
    # An idle link would read as generation 1.
    assert gpu["link"] == {
        "generation": 3,
        "width": 8,
        "max_generation": 4,
        "max_width": 16,
        "slot_generation": 3,
        "slot_width": 4,
    }
    assert (gpu["clocks"]["sm_mhz"], gpu["clocks"]["max_sm_mhz"]) == (1500, 2000)
    assert gpu["hardware_slowdown"] and facts["host"]["on_battery"]
    assert gpu["display"] and gpu["mps"] and gpu["watchdog"]
    assert gpu["persistence_mode"] is (None if WINDOWS else False)
    assert (gpu["other_processes"], len(gpu["throttling"])) == (2, 1)
    assert facts["driver"] == {"version": "575.57.08", "cuda": "12.9", "module_loading": "eager"}
    assert (libraries["nvrtc"]["version"], libraries["runtime"]["version"]) == ("12.6", "12.4")
    assert all(SIMULATED.name in library["path"] for library in libraries.values())
    assert facts["variables"] == {"CUDA_MODULE_LOADING": "EAGER"}


def test_what_nvml_does_not_tell_is_unknown(cuprobe):
    facts = environment_of(cuprobe, sim="nvml_error=3")
    gpu = facts["gpu"]
    assert [gpu.get(key) for key in ("persistence_mode", "other_processes", "mig")] == [None] * 3
    assert gpu["link"].get("generation") is None
    assert gpu["hardware_slowdown"] is None
    assert facts["platform"] == ("windows" if WINDOWS else "linux")


def fact(facts, path):
    for key in path.split("."):
        facts = facts[key]
    return facts


OTHERS = "gpu.other_processes"


@native_only
@pytest.mark.parametrize(
    ("sim", "path", "value"),
    [
        ("graphics_processes=2", OTHERS, 0),
        ("graphics_processes=2,other_processes=1,pid_namespace=1", OTHERS, 1),
        ("graphics_processes=1,graphics_memory=6G", OTHERS, 1),
        ("platform=wddm,graphics_processes=9,other_processes=1", OTHERS, 1),
        ("graphics_processes=300", OTHERS, 300),
        ("graphics_processes=2,fail=nvmlDeviceGetGraphicsRunningProcesses_v2:0:3", OTHERS, 2),
        ("graphics_processes=2,fail=nvmlDeviceGetComputeRunningProcesses_v2:0:3", OTHERS, 2),
        ("idle_processes=1", OTHERS, 1),
        ("mps=1", OTHERS, 0),
        ("mps=1,driver_version=12020,nvrtc_version=12020,other_processes=2", OTHERS, 2),
        ("mps=1,mps_clients_compute=0,other_processes=2", OTHERS, 2),
        ("mps=1,pid_namespace=1", OTHERS, 0),
        ("mps=1,pid_namespace=1,other_processes=1", OTHERS, 1),
        ("graphics_processes=1,graphics_memory=1200M", OTHERS, 0),
        ("mig=1,other_processes=6", OTHERS, None),
        ("platform=wsl2", OTHERS, None),
        ("throttle=0x24", "gpu.hardware_slowdown", False),
        ("throttle=0x8", "gpu.hardware_slowdown", False),
        ("throttle=0x80", "gpu.hardware_slowdown", True),
        ("platform=wddm,hardware_scheduling=1", "gpu.hardware_scheduling", True),
        ("hardware_scheduling=1", "gpu.hardware_scheduling", None),
        ("", "host.on_battery", None),
        ("on_battery=0", "host.on_battery", False),
        ("numa_nodes=2,cpuless_nodes=8", "host.numa_nodes", 2),
    ],
)
def test_a_fact_follows_from_the_machine(cuprobe, sim, path, value):
    assert fact(environment_of(cuprobe, sim=sim), path) == value


@native_only
def test_an_integrated_gpu_has_no_link(cuprobe):
    link = environment_of(cuprobe, sim="integrated=1")["gpu"]["link"]
    assert list(link.values()) == [None] * 6


@native_only
def test_a_gpu_without_other_processes_takes_no_lists_from_nvml(cuprobe):
    assert environment_of(cuprobe, sim="trace=trace")["gpu"]["other_processes"] == 0
    asked = {name for calls in first_calls(cuprobe).values() for name in calls if "Process" in name}
    assert asked == {"nvmlDeviceGetComputeRunningProcesses_v3"}


@native_only
@pytest.mark.parametrize(
    ("machine", "platform", "slot_width", "others"),
    [
        ("wddm-laptop", "wddm", None, 0),
        ("desktop", "linux", 16, 0),
        ("wsl2", "wsl2", None, None),
        ("cloud-t4", "linux", None, 0),
        ("pascal", "linux", 16, 0),
        ("jetson", "linux", None, None),
        ("gh200", "linux", 1, 0),
        ("eight-gpus", "linux", 16, 0),
        ("mig", "linux", 16, None),
        ("mps", "linux", 16, 0),
    ],
)
def test_a_named_machine_has_its_facts_and_a_later_key_overrides_it(
    cuprobe, machine, platform, slot_width, others
):
    facts = environment_of(cuprobe, sim=f"machine={machine},multiprocessors=3")
    gpu = facts["gpu"]
    found = (facts["platform"], gpu["link"]["slot_width"], gpu["other_processes"])
    assert found == (platform, slot_width, others)
    assert gpu["name"].startswith("Simulated ") and gpu["multiprocessors"] == 3


@pytest.mark.skipif(not WINDOWS, reason="only Windows has driver models")
@pytest.mark.parametrize(
    ("sim", "platform"),
    [
        ("driver_model=0", "wddm"),
        ("driver_model=1,tcc=1", "tcc"),
        ("driver_model=2", "mcdm"),
        ("nvml_error=3,tcc=1", "tcc"),
    ],
)
def test_the_driver_model_is_the_platform(cuprobe, sim, platform):
    assert environment_of(cuprobe, sim=sim)["platform"] == platform


@pytest.mark.skipif(not WINDOWS, reason="Linux traces the program")
def test_tracing_on_windows_points_to_wsl2(cuprobe):
    ran = cuprobe("trace", "--", "solver.exe", status=3)
    assert "needs Linux or WSL2" in ran.stderr
    assert not ran.stdout


def test_an_anonymous_result_names_no_machine_and_no_folder(cuprobe):
    (cuprobe.folder / "secret.cu").write_text('extern "C" __global__ void k() {}\n')
    arguments = ["module.load/file=*/loader=module", "--module", "secret.cu"]
    options = {"processes": 1, "env": {"CUDA_CACHE_PATH": cuprobe.folder / "secret"}}
    named = cuprobe.measure(*arguments, **options)
    shared = cuprobe.measure(*arguments, "--anonymous", **options)
    gpu = named["environment"]["gpu"]
    # A short name such as "b" is in any result, so it is sought as a part of a path.
    build_folder = re.escape(SIMULATED.parents[1].name) + r"[/\\]"
    for private in (gpu["uuid"], re.escape(gpu["pci_bus_id"]), "secret", build_folder):
        assert re.search(private, json.dumps(named))
        assert not re.search(private, json.dumps(shared))
    assert named["environment"]["host"]["name"].lower()[:8] == socket.gethostname().lower()[:8]
    assert shared["environment"]["host"]["name"] is None
    assert medians(shared) == medians(named)
