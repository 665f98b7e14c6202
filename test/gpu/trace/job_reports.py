"""The jobs of test/gpu/jobs, and what the right report of each says."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

JOBS_FOLDER = Path(__file__).resolve().parents[1] / "jobs"
LARGEST_ERROR = 0.2
Json = dict[str, Any]
Check = Callable[[Json], bool]


@dataclass
class Job:
    script: str | None  # None for a public C++ program, which is built elsewhere
    truths: dict[str, Check]
    form: str = "base"
    fixed_form: str | None = None  # that stands for advice which has no code to paste


def remedy_of(summary: Json, remedy: str) -> Json:
    return next((each for each in summary["remedies"] if each["id"] == remedy), {})


def source_at(site: Json) -> str:
    found = list(JOBS_FOLDER.rglob(Path(site["file"] or "?").name))
    return found[0].read_text().splitlines()[site["line"] - 1] if found and site["line"] else ""


def cause(name: str, text: str) -> dict[str, Check]:
    """The largest cause, whose first line has this text."""
    return {
        name: lambda summary: summary["idle"][0]["cause"] == name,
        f"the line with {text}": lambda summary: text in source_at(summary["idle"][0]["sites"][0]),
    }


def advice(remedy: str, text: str = "") -> dict[str, Check]:
    """The first advice, whose code or words have this text."""

    def check(summary: Json) -> bool:
        first = summary["remedies"][0]
        return first["id"] == remedy and text in f"{first['change']} {first['advice']}"

    return {f"{remedy} {text}".strip(): check}


def waits_stop_a_graph(library: str) -> dict[str, Check]:
    def check(summary: Json) -> bool:
        graph = remedy_of(summary, "graph")
        waits = next(each for each in graph["obstacles"] if each["kind"] == "wait")
        return graph["saves_ns"] is None and waits["sites"][0]["via"]["file"].startswith(library)

    return {f"waits in {library} that stop a graph": check}


def top_kernel(text: str, block: list[int] | None = None) -> dict[str, Check]:
    def check(summary: Json) -> bool:
        kernel = summary["kernels"][0]
        return text in kernel["name"] and block in (None, kernel["block"])

    return {f"{text} as the top kernel": check}


def offers(remedy: str) -> dict[str, Check]:
    return {remedy: lambda summary: bool(remedy_of(summary, remedy))}


def pinning_is_slight(summary: Json) -> bool:
    return (remedy_of(summary, "pin").get("saves_ns") or 0) < 0.1 * summary["limit"]["steady_ns"]


GPU_IS_THE_LIMIT: dict[str, Check] = {"the GPU as the limit": lambda s: s["limited_by"] == "gpu"}
JOBS = {
    "gen": Job("gen.py", advice("graph", '"static"') | offers("avoid-recompiling")),
    "loader": Job(
        "loader.py",
        cause("data-loading", "enumerate(loader)")
        | advice("parallel-loading", "num_workers")
        | {"busy workers": lambda summary: summary["workers"]["busy_share"] > 0.8},
    ),
    "finetune": Job("finetune.py", advice("graph", "capturable=True")),
    "lit": Job("lit.py", cause("framework", "") | advice("fewer-launches", "validate_args")),
    "detect": Job(
        "detect.py",
        waits_stop_a_graph("torchvision/") | advice("fewer-launches", "batch"),
        fixed_form="batch",
    ),
    "ode": Job("ode.py", waits_stop_a_graph("torchdiffeq/") | advice("fewer-launches", '"cpu"')),
    "cg_cupy": Job("cg_cupy.py", cause("framework", "cg(") | waits_stop_a_graph("cupyx/")),
    "recompile": Job(
        "recompile.py", cause("compiling", "block(") | advice("avoid-recompiling", "dynamic=True")
    ),
    "jaxloop": Job(
        "jaxloop.py",
        cause("framework", "")
        | advice("fewer-launches", "jax.jit")
        | {"a wait in each step": lambda summary: summary["per_step"]["waits"]["usual"] >= 1},
    ),
    "heat_numba": Job("heat_numba.py", advice("keep-on-gpu", "cuda.to_device")),
    "server": Job("server.py", cause("sleeping", "waiting.get()")),
    "ddp": Job(
        "ddp.py", cause("communication", "backward()") | advice("less-communication", "no_sync")
    ),
    "vit": Job("vit.py", GPU_IS_THE_LIMIT),
    "vit-fp32": Job("vit.py", GPU_IS_THE_LIMIT | top_kernel("simt_sgemm"), "fp32"),
    "gaussian": Job(None, top_kernel("Fan2", [4, 4, 1])),
    "srad": Job(None, advice("keep-on-gpu", "cudaMemcpy")),
    "conjugateGradient": Job(
        None,
        advice("drop-wait", "CUBLAS_POINTER_MODE_DEVICE")
        | {"little from pinning": pinning_is_slight},
    ),
}
# These were written after the rules, from the cause that each one's docstring gives. Their fixed
# forms can do more than the advice says, so their savings are shown and not judged.
UNSEEN_JOBS = {
    "checkpoint": Job("unseen/checkpoint.py", cause("io", "torch.save"), fixed_form="fixed"),
    "experts": Job(
        "unseen/experts.py", cause("framework", "") | advice("fewer-launches"), fixed_form="fixed"
    ),
    "option_cupy": Job("unseen/option_cupy.py", cause("own-code", "normal"), fixed_form="fixed"),
    "recommender": Job("unseen/recommender.py", GPU_IS_THE_LIMIT, fixed_form="fixed"),
    "sweep_jax": Job(
        "unseen/sweep_jax.py",
        cause("compiling", "scan(") | advice("avoid-recompiling"),
        fixed_form="fixed",
    ),
    "vae": Job(
        "unseen/vae.py",
        cause("framework", "") | {"anomaly": lambda s: "anomaly" in str(s["remedies"][0])},
        fixed_form="fixed",
    ),
}
ALL_JOBS = JOBS | UNSEEN_JOBS


def missing_truths(job: Job, summary: Json) -> list[str]:
    def holds(check: Check) -> bool:
        try:
            return check(summary)
        except (LookupError, StopIteration, TypeError):
            return False

    return [name for name, check in job.truths.items() if not holds(check)]


def saved_share(times: Path) -> float:
    """The file has a line for each turn, with the seconds of the slow and of the changed form."""
    turns = map(str.split, times.read_text().splitlines())
    return statistics.median(1 - float(changed) / float(slow) for slow, changed in turns)


def stated_share(summary: Json) -> float:
    """The first advice's saving after start-up, or else its bound."""
    first = summary["remedies"][0]
    ns = first["high_ns" if first["saves_ns"] is None else "saves_ns"] - first["start_up_ns"]
    return float(ns / summary["limit"]["steady_ns"])


def saving_problems(summary: Json, saved: float) -> list[str]:
    stated = stated_share(summary)
    if saved <= 0:
        return ["the advice saves nothing"]
    if summary["remedies"][0]["saves_ns"] is None:
        return ["the saving is above its bound"] * (saved > stated)
    return ["the saving is not the stated one"] * (abs(stated / saved - 1) > LARGEST_ERROR)
