"""The reports of real runs on a GPU, from test/data/recordings. They need no GPU and no clock.

Each report is held to the text beside its recording. To accept a change, run this file with
CUPROBE_UPDATE_REPORTS=1, and read the difference. The other tests here say what must stay true.
"""

import ast
import json
import os
import re
from itertools import pairwise
from operator import itemgetter

import pytest
from advised import PASTES, pasted
from job_reports import (
    ALL_JOBS,
    JOBS,
    JOBS_FOLDER,
    missing_truths,
    saved_share,
    saving_problems,
    source_at,
    stated_share,
)
from traced import RECORDINGS, analysed, changes, row, unwrapped

from advice import faults_of_files

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in RECORDINGS.glob("*/*.cuprobe"))
# Steps that warm up belong to start-up. A solver's steps are its iterations.
STEPS = {
    "cg_cupy": 7037,
    "checkpoint": 60,
    "conjugateGradient": 8007,
    "ddp": 64,
    "detect": 160,
    "experts": 15360,
    "finetune": 150,
    "gaussian": 2046,
    "gen": 384,
    "heat_numba": 600,
    "jaxloop": 150,
    "lit": 749,
    "loader": 55,
    "ode": 307,
    "option_cupy": 252,
    "recommender": 250,
    "recompile": 2999,
    "server": 410,
    "srad": 299,
    "sweep_jax": 13,
    "vae": 200,
    "vit": 60,
    "vit-fp32": 12,
}
# In that run a request took so long that the framework had a little more of the idle time.
KNOWN_MISSES = {"server": ["sleeping", "the line with waiting.get()"]}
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


@pytest.mark.parametrize("name", NAMES)
def test_the_report_is_the_one_beside_the_recording(recorded, name):
    run = recorded(name)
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
def test_a_job_has_its_step_and_the_right_report(recorded, job):
    run = recorded(f"jobs/{job}")
    assert run.returncode == 0
    summary = run.summary
    loop = row(summary["phases"], leads=True)
    assert loop["steps"] == STEPS[job]
    assert missing_truths(ALL_JOBS[job], summary) == KNOWN_MISSES.get(job, [])
    idle_ns = loop["gpu_idle_share"] * (loop["ns"] - loop["tracing_ns"])
    assert sum(cause["ns"] for cause in summary["idle"]) >= 0.99 * idle_ns


@pytest.mark.parametrize(
    "job", [job for job in JOBS if (RECORDINGS / f"jobs/{job}.times").exists()]
)
def test_the_first_advice_saves_what_it_says(recorded, job):
    saved = saved_share(RECORDINGS / f"jobs/{job}.times")
    assert saving_problems(recorded(f"jobs/{job}").summary, saved) == []


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("-advised")])
def test_code_that_was_taken_is_not_offered_again(recorded, name):
    taken = recorded(name.removesuffix("-advised")).summary["remedies"][0]["change"]
    assert taken and taken not in [each["change"] for each in recorded(name).summary["remedies"]]


def test_each_piece_of_code_has_a_case_and_fits_the_screen():
    assert list(faults_of_files()) == []


def test_a_slow_look_up_of_a_loaded_kernel_does_not_lengthen_start_up(recorded):
    summary = recorded("jobs/loader-h100").summary
    assert row(summary["phases"], leads=True)["steps"] == STEPS["loader"]
    assert summary["replay"]["is_faithful"]


def test_a_quicker_step_gains_only_what_the_loaders_workers_allow(recorded):
    paced, freer = (recorded(f"jobs/{name}").summary for name in ("loader", "loader-advised"))
    assert changes(paced) == []
    assert paced["all_remedies"]["saves_ns"] > 0.1 * paced["limit"]["steady_ns"]
    share = row(freer["remedies"], id="graph")["saves_ns"] / freer["limit"]["steady_ns"]
    assert share == pytest.approx(1 - freer["workers"]["busy_share"], abs=0.02)


def test_shapes_that_each_stay_for_many_steps_stop_a_graph(recorded):
    graph = row(recorded("jobs/recompile-advised").summary["remedies"], id="graph")
    assert (graph["saves_ns"], [each["kind"] for each in graph["obstacles"]]) == (None, ["shape"])


def test_an_optimiser_that_takes_little_time_is_not_to_be_fused(recorded):
    assert (
        row(recorded("jobs/ddp-advised").summary["remedies"], id="fewer-launches")["change"] is None
    )


def test_a_predicted_saving_leads_general_advice_whose_bound_is_little_larger(recorded):
    first, second = recorded("jobs/finetune-advised").summary["remedies"][:2]
    assert (first["id"], second["id"]) == ("drop-wait", "fewer-launches")
    assert first["saves_ns"] < second["high_ns"]


@pytest.mark.parametrize("name", ["loader-advised", "checkpoint"])
def test_the_step_is_the_python_threads_and_its_copies_stop_no_graph(recorded, name):
    assert row(recorded(f"jobs/{name}").summary["remedies"], id="graph")["obstacles"] == []


def test_a_wait_of_the_backward_thread_has_the_line_with_backward(recorded):
    graph = row(recorded("jobs/vae").summary["remedies"], id="graph")
    assert "backward()" in source_at(row(graph["obstacles"], kind="wait")["sites"][0])


def test_kernels_of_one_template_are_told_apart(recorded):
    names = re.findall(r"multi_tensor_apply_kernel<.*", recorded("jobs/recommender").stdout)
    assert len(set(names)) == len(names) == 6


def test_a_larger_batch_may_also_gain_the_time_of_short_kernels(recorded):
    saved = saved_share(RECORDINGS / "jobs/experts.times")
    assert saving_problems(recorded("jobs/experts").summary, saved) == []


@pytest.mark.parametrize("job", ["vit", "vit-fp32", "finetune-graph"])
def test_a_job_that_the_gpu_limits_is_shown_its_kernels_and_offered_no_graph(recorded, job):
    run = recorded(f"jobs/{job}")
    assert run.returncode == 0
    assert run.summary["limited_by"] == "gpu"
    assert "graph" not in [remedy["id"] for remedy in run.summary["remedies"]]
    assert "Grid Block Kernel" in run.report
    assert job != "vit-fp32" or "simt_sgemm" in run.report


@pytest.mark.parametrize("job", PASTES)
def test_the_first_advice_can_be_pasted_into_its_job(recorded, job):
    code = recorded(f"jobs/{job}").summary["remedies"][0]["change"]
    source = (JOBS_FOLDER / ALL_JOBS[job].script).read_text(encoding="utf-8")
    assert ast.dump(ast.parse(pasted(job, source, code))) != ast.dump(ast.parse(source))


def test_an_asynchronous_memset_does_not_wait_and_a_loaded_kernel_is_no_load(recorded):
    summary = recorded("jobs/cg_cupy").summary
    assert row(summary["costs"], name="cuMemsetD8Async")["for_gpu_ns"] == 0
    floors = {each["name"]: each["floor_ns"] for each in summary["costs"]}
    assert floors["cuMemsetD8Async"] == floors["cuLaunchKernel"]
    assert row(summary["remedies"], id="precompile")["count"] < 100


def test_a_server_sleeps_at_its_queue(recorded):
    summary = recorded("jobs/server").summary
    sleeping = row(summary["idle"], cause="sleeping")
    assert ".get(" in source_at(sleeping["sites"][0])
    assert sleeping["ns"] > summary["limit"]["steady_ns"] / 4


def test_a_loaders_workers_and_the_imports_are_explained(recorded):
    run = recorded("jobs/loader")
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
    report = analysed(cuprobe, "jobs/jaxloop", "jobs/jaxloop-advised").report
    assert re.match(r"A step of jaxloop-advised.cuprobe is 3\d.\d times as fast", report)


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
def test_the_first_remedy_saves_what_the_cured_program_saved(recorded, name):
    summary = recorded(f"predictions/{name}").summary
    saved = saved_share(RECORDINGS / f"predictions/{name}.times")
    first = summary["remedies"][0]
    assert first["saves_ns"] is not None
    assert (first["id"], stated_share(summary)) == (CURES[name], pytest.approx(saved, rel=0.15))


@pytest.mark.parametrize(
    ("name", "limit"), [("busy-gpu", "gpu"), ("full-queue", "gpu"), ("busy-host", "host")]
)
def test_a_healthy_program_is_promised_nothing(recorded, name, limit):
    summary = recorded(f"predictions/{name}").summary
    assert (summary["limited_by"], changes(summary)) == (limit, [])


@pytest.mark.parametrize("name", ["solver", "pool", "overlap", "residual"])
def test_launches_that_block_make_no_program_quicker(cuprobe, name):
    summary = analysed(cuprobe, f"predictions/{name}", options=["--as", "h100-blocking"]).summary
    assert summary["as"]["steady_ns"] > 0.97 * summary["limit"]["steady_ns"]


def test_a_replay_that_is_withheld_predicts_no_other_machine(cuprobe):
    run = analysed(cuprobe, "programs/poll", options=["--as", "h200"])
    assert (run.summary["limited_by"], run.summary["as"]["steady_ns"]) == (None, None)
    assert "with the costs of h200 is not predicted" in run.report
