"""The reports of real runs on a GPU, from test/data/recordings. They need no GPU and no clock.

Each report is held to the text beside its recording. To accept a change, run this file with
CUPROBE_UPDATE_REPORTS=1, and read the difference. The other tests here say what must stay true.
"""

import ast
import json
import os
import re
import statistics
from itertools import pairwise
from operator import itemgetter

import pytest
from advised import PASTES, pasted
from job_reports import JOBS, JOBS_FOLDER, missing_truths, source_at
from traced import RECORDINGS, changes, row, unwrapped

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in RECORDINGS.glob("*/*.cuprobe"))
# Steps that warm up belong to start-up, and ode.py and cg_cupy.py have their solver's iterations.
STEPS = {
    "cg_cupy": 7037,
    "ddp": 64,
    "detect": 160,
    "finetune": 150,
    "gen": 384,
    "heat_numba": 600,
    "jaxloop": 150,
    "lit": 753,
    "loader": 55,
    "ode": 307,
    "recompile": 2999,
    "vit": 60,
    "vit-fp32": 12,
}
# The recorded release of the tracer did not count JAX's host callback as a wait.
KNOWN_MISSES = {"jaxloop": ["a wait in each step"]}
CURES = {
    "solver": "graph",
    "scatter": "batch-copies",
    "upload": "pin",
    "scratch": "hoist-allocation",
    "pool": "hoist-allocation",
    "overlap": "drop-wait",
    "query": "cache-query",
    "compiling": "precompile",
    "blank-kernels": "graph",
    "timed-launches": "drop-wait",
    "gather": "batch-copies",
    "device-copies": "batch-copies",
    "pipeline": "pin",
    "two-streams": "graph",
    "gpt2": "graph",
    "cupy": "graph",
    "staging": "hoist-allocation",
    "residual": "drop-wait",
    "training": "graph",
}


def analysed(cuprobe, *names, options=(), status=None):
    """The ended process, with its `summary`, and its `report` on one line."""
    files = [RECORDINGS / f"{name}.cuprobe" for name in names]
    run = cuprobe("trace", *files, "-o", "s.json", *options, libraries=None, status=status)
    run.summary = json.loads((cuprobe.folder / "s.json").read_text(encoding="utf-8"))
    run.report = unwrapped(run.stdout)
    return run


@pytest.mark.parametrize("name", NAMES)
def test_the_report_is_the_one_beside_the_recording(cuprobe, name):
    run = analysed(cuprobe, name)
    expected = RECORDINGS / f"{name}.txt"
    if os.environ.get("CUPROBE_UPDATE_REPORTS"):
        expected.write_text(run.stdout, encoding="utf-8")
    assert run.stdout.splitlines() == expected.read_text(encoding="utf-8").splitlines()
    for phase in run.summary["phases"]:
        assert phase["ns"] <= run.summary["wall_ns"]
    busy_ns = run.summary["gpu"]["busy_ns"] or 0
    assert busy_ns <= run.summary["wall_ns"] * len(run.summary["processes"])


# ---- The jobs


@pytest.mark.parametrize("job", STEPS)
def test_a_job_has_its_step_and_the_right_report(cuprobe, job):
    summary = analysed(cuprobe, f"jobs/{job}", status=0).summary
    loop = row(summary["phases"], leads=True)
    assert loop["steps"] == STEPS[job]
    assert missing_truths(JOBS[job], summary) == KNOWN_MISSES.get(job, [])
    idle_ns = loop["gpu_idle_share"] * (loop["ns"] - loop["tracing_ns"])
    assert sum(cause["ns"] for cause in summary["idle"]) >= 0.99 * idle_ns


@pytest.mark.parametrize("job", ["vit", "vit-fp32", "finetune-graph"])
def test_a_job_that_the_gpu_limits_is_shown_its_kernels_and_offered_no_graph(cuprobe, job):
    run = analysed(cuprobe, f"jobs/{job}", status=0)
    assert run.summary["limited_by"] == "gpu"
    assert "graph" not in [remedy["id"] for remedy in run.summary["remedies"]]
    assert "Grid Block Kernel" in run.report
    assert job != "vit-fp32" or "simt_sgemm" in run.report


@pytest.mark.parametrize("job", PASTES)
def test_the_first_advice_can_be_pasted_into_its_job(cuprobe, job):
    code = analysed(cuprobe, f"jobs/{job}").summary["remedies"][0]["change"]
    source = (JOBS_FOLDER / JOBS[job].script).read_text(encoding="utf-8")
    assert ast.dump(ast.parse(pasted(job, source, code))) != ast.dump(ast.parse(source))


def test_an_asynchronous_memset_does_not_wait_and_a_loaded_kernel_is_no_load(cuprobe):
    summary = analysed(cuprobe, "jobs/cg_cupy").summary
    assert row(summary["costs"], name="cuMemsetD8Async")["for_gpu_ns"] == 0
    assert row(summary["remedies"], id="precompile")["count"] < 100


def test_a_server_sleeps_at_its_queue(cuprobe):
    summary = analysed(cuprobe, "jobs/server").summary
    sleeping = row(summary["idle"], cause="sleeping")
    assert ".get(" in source_at(sleeping["sites"][0])
    assert sleeping["ns"] > summary["limit"]["steady_ns"] / 4


def test_a_loaders_workers_and_the_imports_are_explained(cuprobe):
    run = analysed(cuprobe, "jobs/loader")
    assert "The 4 workers are busy 100% of the time" in run.report
    assert run.summary["start_up"]["idle"][0]["cause"] == "imports"


def test_the_tracers_own_time_is_no_part_of_the_idle_time_in_start_up(cuprobe):
    summary = analysed(cuprobe, "programs/one-launch").summary
    start_up = summary["phases"][0]
    start_up["tracing_ns"] += start_up["ns"]
    start_up["ns"] *= 2
    (cuprobe.folder / "slow.json").write_text(json.dumps(summary))
    report = unwrapped(cuprobe("trace", "slow.json", libraries=None).stdout)
    assert "idle for 100% of that, mostly while CUDA starts" in report


def test_every_rank_waits_for_communication_and_is_judged(cuprobe):
    run = analysed(cuprobe, "jobs/ddp", options=["--budget", "waits=1"], status=1)
    loops = [phase for phase in run.summary["phases"] if phase["kind"] == "loop"]
    assert len({loop["pid"] for loop in loops}) == 2
    assert {(loop["steps"], loop["idle"][0]["cause"]) for loop in loops} == {(64, "communication")}


def test_before_and_after_compares_the_steps(cuprobe):
    report = analysed(cuprobe, "jobs/jaxloop", "jobs/jaxloop-jit").report
    assert re.match(r"A step of jaxloop-jit.cuprobe is 3\d.\d times as fast", report)


def test_the_page_opens_with_the_whole_run_and_has_a_flame_graph(cuprobe):
    analysed(cuprobe, "jobs/loader", options=["-o", "page.html"])
    page = (cuprobe.folder / "page.html").read_text(encoding="utf-8")
    headings = re.findall(r"<h[23][^>]*>(.*?)</h", page)
    assert headings[:2] == ["The whole run", "Why the GPU is idle"]
    assert "loader.py:65" in page.partition('class="flames"')[2]


def test_kernels_that_overlap_in_a_stream_do_not_in_the_timeline(cuprobe):
    analysed(cuprobe, "jobs/loader", options=["-o", "t.perfetto.json"])
    events = json.loads((cuprobe.folder / "t.perfetto.json").read_text(encoding="utf-8"))
    slices = sorted(
        (e for e in events["traceEvents"] if e["ph"] == "X"), key=itemgetter("tid", "ts")
    )
    for earlier, later in pairwise(slices):
        assert earlier["tid"] != later["tid"] or earlier["ts"] + earlier["dur"] < later["ts"] + 1e-4
    assert any(one["args"].get("whole_us", 0) > one["dur"] for one in slices)


# ---- Programs whose cured forms were timed in the same run


@pytest.mark.parametrize("name", CURES)
def test_the_first_remedy_saves_what_the_cured_program_saved(cuprobe, name):
    summary = analysed(cuprobe, f"predictions/{name}").summary
    turns = (RECORDINGS / f"predictions/{name}.times").read_text().splitlines()
    saved = statistics.median(1 - float(t.split()[1]) / float(t.split()[0]) for t in turns)
    first = summary["remedies"][0]
    predicted = (first["saves_ns"] - first["start_up_ns"]) / summary["limit"]["steady_ns"]
    assert (first["id"], predicted) == (CURES[name], pytest.approx(saved, rel=0.15))


@pytest.mark.parametrize(
    ("name", "limit"), [("busy-gpu", "gpu"), ("full-queue", "gpu"), ("busy-host", "host")]
)
def test_a_healthy_program_is_promised_nothing(cuprobe, name, limit):
    summary = analysed(cuprobe, f"predictions/{name}").summary
    assert (summary["limited_by"], changes(summary)) == (limit, [])


@pytest.mark.parametrize("name", ["solver", "pool", "overlap", "residual"])
def test_launches_that_block_make_no_program_quicker(cuprobe, name):
    summary = analysed(cuprobe, f"predictions/{name}", options=["--as", "h100-blocking"]).summary
    assert summary["as"]["steady_ns"] > 0.97 * summary["limit"]["steady_ns"]


def test_a_replay_that_is_withheld_predicts_no_other_machine(cuprobe):
    run = analysed(cuprobe, "programs/poll", options=["--as", "h200"])
    assert (run.summary["limited_by"], run.summary["as"]["steady_ns"]) == (None, None)
    assert "with the costs of h200 is not predicted" in run.report
