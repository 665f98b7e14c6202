"""The CPU yardstick and the tails in `check` and `compare`, on the simulated driver."""

import json

import pytest
from harness import by_id, native_only
from made_up import ISSUE, unwrapped

pytestmark = native_only

# A seeded CPU whose speed differs from one process to the next.
UNSTEADY = "cpu_noise=0.15,slow_processes=count:1:1:1"


def measure(cuprobe, name, sim=""):
    cuprobe("run", f"{ISSUE}/", "-o", name, sim=sim)
    return json.loads((cuprobe.folder / name).read_text())


def judged(cuprobe, before, now, *arguments, status=0):
    measure(cuprobe, "before.json", before)
    measure(cuprobe, "now.json", now)
    report = cuprobe.json("check", "before.json", "now.json", *arguments, status=status)
    return report["judgements"][0], report["check"]["warnings"]


def rewrite(cuprobe, name, result):
    (cuprobe.folder / name).write_text(json.dumps(result))


def test_a_slower_cpu_passes_with_a_warning_and_the_measured_figure(cuprobe):
    judgement, warnings = judged(cuprobe, "", "cpu=1.5")
    assert judgement["verdict"] == "slower CPU"
    assert judgement["median"] == pytest.approx(3600 * 1.5**0.5, rel=0.01)
    assert f"{ISSUE} is 22% slower, and so is the CPU, by 50%; the driver is not" in warnings[0]
    cuprobe("check", "before.json", "now.json", "--absolute", status=1)
    cuprobe("check", "before.json", "now.json", "--budget", "launch.issue=4us", status=1)


@pytest.mark.parametrize("cpu", [0.7, 1, 1.5])
def test_a_small_slow_down_is_found_whatever_the_cpu_does(cuprobe, cpu):
    judgement, _ = judged(cuprobe, UNSTEADY, f"{UNSTEADY},cpu={cpu},launch=3960", status=1)
    assert judgement["net_change"] == pytest.approx(0.1, abs=0.02)
    cuprobe("check", "before.json", sim=f"{UNSTEADY},cpu={cpu}")


def test_a_figure_that_does_not_follow_the_cpu_is_not_excused_by_it(cuprobe):
    unrelated = f"{UNSTEADY},cpu_slope=0"
    judged(cuprobe, unrelated, f"{unrelated},cpu=1.5,launch=3960", status=1)


def test_a_cpu_over_twice_as_slow_is_inconclusive(cuprobe):
    judgement, _ = judged(cuprobe, "", "cpu=2.1", status=4)
    assert (judgement["verdict"], judgement["flag"]) == ("CPU too slow", "--absolute")


@pytest.mark.parametrize("yardstick", [None, {"version": "other", "processes": [3000] * 10}])
def test_a_baseline_without_this_yardstick_is_judged_as_measured(cuprobe, yardstick):
    baseline = measure(cuprobe, "before.json")
    by_id(baseline)[ISSUE]["yardstick"] = yardstick
    rewrite(cuprobe, "before.json", baseline)
    report = cuprobe.json("check", "before.json", sim="cpu=1.5", status=1)
    assert report["judgements"][0]["cpu_factor"] is None
    assert "no CPU yardstick of this version" in report["check"]["warnings"][0]


@pytest.mark.parametrize(("slow_processes", "status"), [(2, 0), (10, 1)])
def test_a_longer_tail_fails_if_most_processes_have_it(cuprobe, slow_processes, status):
    result = measure(cuprobe, "before.json")
    figure = by_id(result)[ISSUE]
    figure["tails"][:slow_processes] = [20000] * slow_processes
    figure["quantiles"]["p99"] = 20000
    rewrite(cuprobe, "now.json", result)
    run = cuprobe("check", "before.json", "now.json", status=status)
    assert ("its p99 is 20.0 µs, and was 3.62 µs" in unwrapped(run.stdout)) == bool(status)


def test_a_measured_tail_is_confirmed_by_fresh_processes(cuprobe):
    cuprobe("run", "launch.roundtrip/api=driver/", "-o", "before.json")
    report = cuprobe.json(
        "check", "before.json", sim="tail=0.03,slow_processes=count:1:1:1", status=1
    )
    assert "p99" in report["judgements"][0]["reason"] and report["judgements"][0]["measured_again"]


@pytest.mark.parametrize(
    ("sim", "finding"), [("cpu=1.5", "slower-cpu"), ("launch=6000,cpu=1.1", "slower-driver")]
)
def test_compare_blames_the_driver_only_for_what_the_cpu_does_not_explain(cuprobe, sim, finding):
    measure(cuprobe, "a.json")
    measure(cuprobe, "b.json", f"{sim},driver_release=590.1")
    assert [found["id"] for found in cuprobe.json("compare", "a.json", "b.json")["findings"]] == [
        finding
    ]


def test_compare_does_not_blame_the_cpu_for_launches_if_it_explains_only_some(cuprobe):
    def findings(file, sim):
        cuprobe("run", f"{ISSUE}/", "launch.roundtrip/api=driver/", "-o", file, sim=sim)
        return [found["id"] for found in cuprobe.json("compare", "a.json", file)["findings"]]

    assert findings("a.json", "cpu=1") == []
    assert findings("b.json", "cpu=1.5") == ["slower-cpu"]
    assert findings("c.json", "cpu=1.5,start=12us") == []


@pytest.mark.parametrize("order", [("quick", "slow"), ("slow", "quick")])
def test_compare_names_the_result_with_the_slower_cpu(cuprobe, order):
    measure(cuprobe, "quick.json")
    measure(cuprobe, "slow.json", "cpu=1.5")
    (found,) = cuprobe.json("compare", *(f"{name}.json" for name in order))["findings"]
    assert "slower in slow.json than in quick.json," in found["summary"]


def test_the_overhead_has_the_spread_of_the_cpu_taken_out(cuprobe):
    runtime = ISSUE.replace("driver", "runtime")
    result = cuprobe.json("run", f"{ISSUE}/", f"{runtime}/", sim=f"{UNSTEADY},cpu_slope=1")
    (overhead,) = (row for row in result["differences"] if row["of"] == runtime)
    assert max(overhead["processes"]) - min(overhead["processes"]) > 50
    assert overhead["high"] - overhead["low"] < 5
