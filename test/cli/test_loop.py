"""`cuprobe loop`: the user's loop in every way, verified and ranked."""

import json
import re

import pytest
from harness import SIMULATED, by_id, medians, native_only, not_under_wine
from trouble import install

pytestmark = not_under_wine

COPYING = {"runtime", "driver", "pinned", "graph"}
READING_LESS = {"every10", "while"}
EVERY_WAY = COPYING | READING_LESS | {"mapped", "poll", "graph_poll", "fused", "resident"}
# Polls and pauses read the virtual clock until their time is up.
QUICK_POLLS = "clock_read=400"
USUAL = "--upload 4KiB --kernels 8 --work 2us --download 16"


def ways(cuprobe, shape, **options):
    result = cuprobe.json("loop", *shape.split(), "--processes", 1, **options)
    return {re.search(r"way=(\w+)", k)[1]: m for k, m in by_id(result).items() if "part=" not in k}


def with_status(found, status):
    return {way for way, measurement in found.items() if measurement["status"] == status}


def ranking(cuprobe, *arguments):
    """The text, and the cells of the ranking's rows by title, in their order."""
    text = cuprobe("loop", *USUAL.split(), *arguments, "--processes", 2).stdout
    lines = text.splitlines()
    start = next(i for i, line in enumerate(lines) if re.match("Way +Iteration", line))
    head, *rows = (re.split(" {2,}", line) for line in lines[start : start + 1 + len(EVERY_WAY)])
    return text, {row[0]: dict(zip(head, row)) for row in rows}


def report(cuprobe, shape, processes=1, **options):
    """The text on one line, and each way's time."""
    text = cuprobe("loop", *shape.split(), "--processes", processes, "-o", "loop.json", **options)
    result = json.loads((cuprobe.folder / "loop.json").read_text())
    times = {
        re.search(r"way=(\w+)", k)[1]: v for k, v in medians(result).items() if "part=" not in k
    }
    return " ".join(text.stdout.split()), times


def nanoseconds(text):
    number, unit = text.split()
    return float(number) * {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}[unit]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (USUAL, EVERY_WAY),
        ("--kernels 1 --download 16", EVERY_WAY),
        ("--upload 64 --kernels 2", EVERY_WAY),
        ("--kernels 3", EVERY_WAY),
        ("--upload 1 --kernels 1 --download 1", EVERY_WAY),
        ("--upload 8199 --kernels 3 --download 1001", EVERY_WAY),
        ("--upload 100 --download 7", COPYING),
        ("--upload 7 --download 100", COPYING),
        ("--upload 4k", COPYING),
        ("--download 4k", COPYING),
        ("--upload 3MiB --kernels 1 --download 2MiB", COPYING | READING_LESS),
        ("--kernels 1500 --work 1us --download 4", EVERY_WAY - {"while"}),
    ],
)
def test_every_way_ends_with_the_right_value(cuprobe, shape, expected):
    assert with_status(ways(cuprobe, shape), "ok") == expected


@pytest.mark.parametrize(
    ("fault", "failing"),
    [
        ("corrupt=h2d", COPYING | READING_LESS),
        ("corrupt=d2h", COPYING | READING_LESS),
        ("drop_launches=runtime", {"runtime"}),
    ],
)
def test_a_way_that_computes_something_else_fails(cuprobe, fault, failing):
    assert with_status(ways(cuprobe, USUAL, sim=fault, status=4), "failed") >= failing


def test_planted_costs_are_recovered_under_ids_that_hold_the_loop(cuprobe):
    sim = "launch=5us,start=3us,wait=1us,host_read=2us,host_write=1500"
    found = ways(cuprobe, "--kernels 1 --work 10us --download 16", sim=sim)
    assert (
        found["poll"]["id"] == "loop.iteration/download=16/kernels=1/upload=0/way=poll/work=10000"
    )
    expected = {"mapped": 19_000, "poll": 18_000, "resident": 13_500}
    assert {way: found[way]["median"] for way in expected} == pytest.approx(expected, rel=0.01)


def test_the_ways_are_ranked_with_their_gains_and_totals(cuprobe):
    text, rows = ranking(cuprobe, "--iterations", "1e6")
    times = [nanoseconds(row["Iteration"]) for row in rows.values()]
    assert times == sorted(times)
    assert "Quickest: a resident kernel" in text
    assert "With `every10` and `while` the host no longer gets every result" in text
    plain = nanoseconds(rows["plain, runtime API"]["Iteration"])
    for row, ns in zip(rows.values(), times):
        assert float(row["Gain"].rstrip("×x")) == pytest.approx(plain / ns, rel=0.02)
        assert nanoseconds(row["1e+06 of them"]) == pytest.approx(1e6 * ns, rel=0.01)


def test_the_cpu_decides_who_wins_and_where_they_are_even(cuprobe):
    _, rows = ranking(cuprobe, "--cpu", "30us")
    best, plain = rows["a resident kernel"], rows["plain, runtime API"]
    assert (best["Wins"], plain["Wins"], plain["Even at"]) == ("GPU", "CPU", "never")
    even = f"--upload 4KiB --kernels 8 --work {nanoseconds(best['Even at']):.0f}ns --download 16"
    assert ways(cuprobe, even)["resident"]["median"] == pytest.approx(30_000, rel=0.01)


def test_a_saved_loop_is_shown_and_checked_like_any_result(cuprobe):
    text, _ = ranking(cuprobe, "--cpu", "30us", "--iterations", "1e8", "-o", "loop.json")
    assert cuprobe("show", "loop.json").stdout.split("Quickest")[1] == text.split("Quickest")[1]
    cuprobe("check", "loop.json", "--processes", 2)


def test_the_graph_ways_have_their_planted_costs(cuprobe):
    sim = "graph_launch=2us,graph_node=0,start=3us,graph_gap=1us,graph_condition=4us,wait=1us"
    _, times = report(cuprobe, "--kernels 4 --work 2us", sim=sim)
    # A launch and a wait are shared by a stride, and its first node has no gap before it.
    expected = {"graph_poll": 16_000, "every10": 12_000 + 500, "while": 16_000 + 100}
    assert {way: times[way] for way in expected} == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"libraries": SIMULATED / "cuda11"}, "CUDA 12.3"),
        ({"sim": "fail=cuGraphConditionalHandleCreate:0:801"}, "NOT_SUPPORTED"),
        ({"env": {"CUDA_DISABLE_PTX_JIT": 1}}, "CUDA_DISABLE_PTX_JIT"),
    ],
    ids=["an old driver", "an old GPU", "no JIT"],
)
def test_only_the_while_node_is_skipped_where_it_cannot_run(cuprobe, options, reason):
    found = ways(cuprobe, "--kernels 2 --download 8", **options)
    assert with_status(found, "ok") == EVERY_WAY - {"while"}
    assert reason in found["while"]["reason"]


@pytest.mark.parametrize("gap_ns", [700, 1500])
def test_a_profilers_fixed_part_is_not_counted_twice(cuprobe, gap_ns):
    text, times = report(cuprobe, "--kernels 20 --kernel-time 5us", sim=f"graph_gap={gap_ns}")
    assert times["every10"] / 20 == pytest.approx(5000 + 0.1 * gap_ns, rel=0.01)
    assert "Of a profiler's 5.00 µs, about" in text and "this short" not in text


def test_a_kernel_time_within_the_fixed_part_is_no_work(cuprobe):
    text, times = report(cuprobe, "--kernels 3 --kernel-time 0.5us")
    assert times == pytest.approx(report(cuprobe, "--kernels 3")[1], rel=0.01)
    assert "the kernels do no work" in text


@native_only
def test_a_graph_takes_the_frameworks_time_out_of_a_token(cuprobe):
    token = "--kernels 248 --kernel-time 2.8us --download 8 --measured 10954us"
    text, times = report(cuprobe, token, sim=QUICK_POLLS)
    for way in ("runtime", "pinned", "poll"):
        assert times[way] == pytest.approx(10_954_000, rel=0.02)
    assert times["runtime"] / times["graph"] == pytest.approx(15, rel=0.03)
    assert "That is an inference" in text
    assert "Tied for quickest: a graph with a mapped poll; a graph." in text
    assert times["resident"] < times["graph"] and "not recommended" in text


@pytest.mark.parametrize("shape", ["--kernels 10 --work 20us", "--kernels 2 --work 100us"])
def test_the_plain_way_takes_the_measured_time_where_kernels_hide_pauses(cuprobe, shape):
    _, times = report(cuprobe, f"{shape} --measured 260us", sim=QUICK_POLLS)
    assert times["runtime"] == pytest.approx(260_000, rel=0.02)
    assert times["graph"] < 220_000


def test_a_measured_time_below_the_plain_way_adds_nothing(cuprobe):
    text, times = report(cuprobe, "--kernels 4 --download 8 --measured 10us")
    assert times == pytest.approx(report(cuprobe, "--kernels 4 --download 8")[1], rel=0.01)
    assert "less than the plain way's 23." in text and "inference" not in text


def test_without_a_runtime_no_frameworks_time_is_guessed(cuprobe):
    bare = install(cuprobe.folder / "bare", "driver")
    text, times = report(cuprobe, "--kernels 2 --measured 90us", libraries=bare, status=4)
    assert set(times) == READING_LESS | {"graph", "graph_poll", "resident"}
    assert "lacks the plain way" in text


def test_only_the_plain_ways_allocate_in_each_iteration(cuprobe):
    sim = "allocate=50us,allocate_per_mib=0,free=30us"
    text, times = report(cuprobe, "--kernels 2 --download 8 --alloc 1MiB", sim=sim)
    _, without = report(cuprobe, "--kernels 2 --download 8", sim=sim)
    plain = {way: without[way] + 80_000 for way in ("runtime", "driver")}
    assert times == pytest.approx(without | plain | {"reuse": without["runtime"]}, rel=0.03)
    assert "allocates and frees 1 MiB" in text


@native_only
def test_the_users_figures_are_in_the_ids_and_check_measures_them_again(cuprobe):
    shape = "--kernels 4 --kernel-time 2us --alloc 4k --measured 250us"
    report(cuprobe, shape, processes=2, sim=QUICK_POLLS)
    saved = medians(json.loads((cuprobe.folder / "loop.json").read_text()))
    parameters = "alloc=4096/download=0/kernel_time=2000/kernels=4/measured=250000/upload=0"
    assert f"loop.iteration/{parameters}/way=graph/work=0" in saved
    check = ("check", "loop.json", "--processes", 2)
    assert medians(cuprobe.json(*check, sim=QUICK_POLLS)).keys() == saved.keys()
    # The framework's time shrinks to make up for a slower launch, and the part `plain` shows it.
    sim = f"{QUICK_POLLS},launch=12us"
    slower = cuprobe.json(*check, "--filter", "loop/way=runtime", sim=sim, status=1)
    assert any("part=plain" in j["id"] for j in slower["judgements"] if j["verdict"] != "pass")


def test_no_way_is_named_that_is_not_measurably_quicker(cuprobe):
    text, _ = report(cuprobe, "--kernels 1 --work 2ms", processes=2, sim="clock_read=5us")
    assert "no way that gives the host every result is measurably quicker" in text
    assert "uickest" not in text and "need not see" not in text


def test_a_way_that_gives_fewer_results_is_named_apart(cuprobe):
    shape = "--kernels 30 --upload 64k --download 64k"
    text, _ = report(cuprobe, shape, sim="graph_condition=20us")
    assert "If the host need not see every result: a graph, read every 10th, at" in text
    assert re.search("uickest: a graph with a mapped poll", text)
    assert "uploads only as often as it reads" in text


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("", "does nothing"),
        ("--kernels 0 --cpu 1us", "does nothing"),
        ("--upload 4 --work 1us", "has none"),
        ("--upload 4 --kernel-time 1us", "has none"),
        ("--upload 4 --measured 1ms", "has none"),
        ("--kernels 1 --work 1us --kernel-time 2us", "Take one"),
        ("--kernels 1 --measured 1s", "at most 250 ms"),
        ("--kernels 100 --kernel-time 10ms", "watchdog"),
        ("--kernels 1 --alloc 1G", "does not fit"),
        ("--kernels 10001", "at most 10000"),
        ("--kernels 1 --work 2s", "watchdog"),
        ("--kernels 100 --work 10ms", "watchdog"),
        ("--upload 1G", "does not fit"),
        ("--kernels 1 --download 1000000G", "memory"),
        ("--kernels -1", "--kernels"),
        ("--kernels 1 --work 5", "--work"),
        ("--kernels 1 --iterations 0", "--iterations"),
    ],
)
def test_a_loop_that_cannot_run_is_refused_with_the_reason(cuprobe, shape, cause):
    refused = cuprobe("loop", *shape.split(), "--processes", 1, status=2)
    assert cause in refused.stderr
    assert refused.stdout == ""


def test_kernels_that_are_mostly_the_fixed_part_get_a_caution(cuprobe):
    text = cuprobe("loop", "--kernels", 2, "--kernel-time", "1us", "--processes", 1).stdout
    assert "with kernels this short" in " ".join(text.split())
