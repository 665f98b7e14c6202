"""`cuprobe check`, measuring and from files, and `cuprobe pool`."""

import json

import pytest
from harness import by_id
from made_up import ISSUE, ROUNDTRIP, USUAL, unwrapped, write_result

BOTH = (f"{ISSUE}/", f"{ROUNDTRIP}/")
SLOWER = USUAL | {ISSUE: 4800}
NOISY = "process_noise=0.5,slow_processes=count:1:1:1"
SCATTERED = [2000, 8000] * 5


def verdicts(report):
    return {judgement["id"]: judgement["verdict"] for judgement in report["judgements"]}


def check_live(cuprobe, *arguments, **options):
    """Against what the simulator costs by default."""
    baseline = write_result(cuprobe, "baseline.json", {ISSUE: 3600, ROUNDTRIP: 9420})
    return cuprobe.json("check", baseline, "--processes", 2, *arguments, **options)


def check_files(cuprobe, now, *arguments, before=USUAL, **options):
    files = write_result(cuprobe, "before.json", before), write_result(cuprobe, "now.json", now)
    return cuprobe.json("check", *files, *arguments, libraries=None, **options)


# ---- Measuring


def test_an_unchanged_machine_passes_and_the_report_can_be_the_next_baseline(cuprobe):
    cuprobe("run", *BOTH, "--processes", 2, "-o", "baseline.json")
    run = cuprobe("check", "baseline.json", "--processes", 2, "-o", "next.json")
    assert "Passed: no regression in 2 figures." in run.stdout
    assert "Detectable" in run.stdout and run.stderr == ""
    report = json.loads((cuprobe.folder / "next.json").read_text())
    assert set(by_id(report)) == {ISSUE, ROUNDTRIP}
    assert report["check"] == {"exit_status": 0, "warnings": [], "obstacles": [], "changes": []}
    cuprobe("check", "next.json", "baseline.json")


def test_a_regression_is_measured_twice_and_the_new_driver_is_named(cuprobe):
    report = check_live(cuprobe, sim="wait=4000,driver_release=590.1", status=1)
    assert verdicts(report) == {ISSUE: "pass", ROUNDTRIP: "regression"}
    assert [judgement["measured_again"] for judgement in report["judgements"]] == [False, True]
    assert {"fact": "driver.version", "values": ["580.1", "590.1"]} in report["check"]["changes"]


def test_fresh_processes_clear_a_passing_slow_down(cuprobe):
    # Discovery and the two workers of the first run are slow.
    report = check_live(cuprobe, sim="slow_processes=count:1:3:1.3")
    assert set(verdicts(report).values()) == {"not confirmed"}
    # The next baseline must not hold the measurement that was rejected.
    assert by_id(report)[ISSUE]["median"] == pytest.approx(3600, rel=0.01)


def test_a_speed_up_passes(cuprobe):
    assert verdicts(check_live(cuprobe, sim="launch=2500"))[ISSUE] == "faster"


def test_blocking_launches_fail_and_are_named(cuprobe):
    report = check_live(cuprobe, "-o", "check.txt", env={"CUDA_LAUNCH_BLOCKING": 1}, status=1)
    assert verdicts(report)[ISSUE] == "regression"
    text = unwrapped((cuprobe.folder / "check.txt").read_text())
    assert "variables.CUDA_LAUNCH_BLOCKING not set 1" in text
    assert "CUDA_LAUNCH_BLOCKING=1 makes every launch wait" in text


def test_a_disturbed_run_proves_no_regression(cuprobe):
    # On Windows this needs TCC: under WDDM, other processes do not count.
    report = check_live(cuprobe, sim="launch=6us,other_processes=1,tcc=1", status=4)
    assert report["check"]["obstacles"] == ["Another process used the GPU during the run."]
    assert set(verdicts(report).values()) == {"undecided"}


@pytest.mark.parametrize("fault", ["fail=cuLaunchKernel", "crash=cuLaunchKernel"])
@pytest.mark.parametrize("beside", ["", ",other_processes=1,tcc=1"])
def test_a_figure_that_worked_and_now_fails_is_broken(cuprobe, fault, beside):
    report = check_live(cuprobe, sim=fault + beside, status=1)
    assert set(verdicts(report).values()) == {"broken"}
    assert "failed in the result" in report["judgements"][0]["reason"]


def test_noise_that_stays_is_inconclusive(cuprobe):
    report = check_live(cuprobe, "--extra-time", 0, sim=NOISY, status=4)
    assert verdicts(report)[ISSUE] == "too noisy"
    assert report["judgements"][0]["measured_again"]


def test_more_processes_settle_a_noisy_result(cuprobe):
    report = check_live(cuprobe, sim=NOISY)
    assert set(verdicts(report).values()) == {"pass"}
    assert len(by_id(report)[ISSUE]["processes"]) > 2


def test_a_driver_that_corrupts_data_fails_a_budget_too(cuprobe):
    budget = ("--budget", "copy.h2d/api=driver/bytes=4/memory=pinned/=1s")
    run = cuprobe("check", *budget, "--processes", 2, sim="corrupt=h2d", status=1)
    assert "1 of 1 figures are broken" in run.stdout and "--processes" not in run.stdout


def test_a_figure_that_this_version_lacks_is_missing(cuprobe):
    write_result(cuprobe, "later.json", {ISSUE: 3600, "launch.teleport": 1})
    report = cuprobe.json("check", "later.json", "--processes", 2, status=4)
    assert verdicts(report) == {ISSUE: "pass", "launch.teleport": "missing"}


def test_no_gpu_is_no_pass(cuprobe):
    cuprobe("check", write_result(cuprobe, "baseline.json"), sim="init_error=100", status=3)


@pytest.mark.parametrize("budget, status", [("12us", 0), ("9us", 1)])
def test_a_budget_needs_no_baseline(cuprobe, budget, status):
    budget = f"launch.roundtrip={budget}"
    report = cuprobe.json("check", "--budget", budget, "--processes", 2, status=status)
    assert verdicts(report) == {
        f"launch.roundtrip/api={api}": "over budget" if status else "pass"
        for api in ("driver", "runtime", "chevron")
    }


def test_a_change_just_over_the_tolerance_gets_a_second_look(cuprobe):
    baseline = write_result(
        cuprobe, "base.json", {ISSUE: [3380 * (1 + step / 25) for step in (-2, -1, 0, 1, 2) * 2]}
    )
    (judgement,) = cuprobe.json("check", baseline, "--processes", 3)["judgements"]
    assert 0.05 < judgement["net_change"] < judgement["detectable"] <= 0.1
    assert judgement["measured_again"]


def test_a_loop_is_measured_again_from_its_ids(cuprobe):
    loop = ("--upload", 64, "--kernels", 2, "--download", 16)
    cuprobe("loop", *loop, "--processes", 2, "-o", "loop.json")
    arguments = ("check", "loop.json", "--processes", 2)
    same = verdicts(cuprobe.json(*arguments))
    assert len(same) > 3 and set(same.values()) == {"pass"}
    assert all(name.startswith("loop") for name in same)


# ---- From files


@pytest.mark.parametrize(
    "now, verdict, status",
    [
        (4160, "pass", 0),
        (4400, "regression", 1),
        (3000, "faster", 0),
        ([3800, 5000] * 5, "pass", 0),
        ([4000] * 9 + [40000], "pass", 0),
        ([4800] * 9 + [1000], "regression", 1),
        (SCATTERED, "too noisy", 4),
        ([20 * value for value in SCATTERED], "regression", 1),
        ([8000], "too noisy", 4),
        ([5600] * 6 + [17000] * 4, "regression", 1),
        ("failed", "broken", 1),
        ("skipped", "missing", 4),
    ],
)
def test_a_figure_is_judged_by_tolerance_and_spread(cuprobe, now, verdict, status):
    report = check_files(cuprobe, USUAL | {ISSUE: now}, status=status)
    assert verdicts(report) == {ISSUE: verdict, ROUNDTRIP: "pass"}
    assert report["check"]["exit_status"] == status


@pytest.mark.parametrize("processes", [[3700, 3900, 4000, 4100, 4300] * 2, [4000] * 8 + [8000] * 2])
def test_the_detectable_slow_down_is_where_the_verdict_turns(cuprobe, processes):
    def first_judgement(factor, status):
        now = {ISSUE: [value * factor for value in (3990, 4000, 4010) * 3]}
        return check_files(cuprobe, now, before={ISSUE: processes}, status=status)["judgements"][0]

    detectable = first_judgement(1, 0)["detectable"]
    assert detectable > 0.06
    first_judgement(1 + detectable * 0.98, 0)
    first_judgement(1 + detectable * 1.02, 1)


@pytest.mark.parametrize("processes", [SCATTERED, [4000]])
def test_a_noisy_baseline_is_weak_and_still_gated(cuprobe, processes):
    noisy = USUAL | {ISSUE: processes}
    report = check_files(cuprobe, noisy, before=noisy)
    assert verdicts(report) == {ISSUE: "weak", ROUNDTRIP: "pass"}
    assert ISSUE in report["check"]["warnings"][0]
    check_files(cuprobe, USUAL | {ISSUE: 40000}, before=noisy, status=1)


@pytest.mark.parametrize("recording", ["h100", "h200"])
def test_a_recording_passes_against_itself(cuprobe, recording):
    cuprobe("check", recording, recording, libraries=None)


@pytest.mark.parametrize("now", [SCATTERED, [8000], "skipped"])
def test_the_flag_of_an_open_verdict_settles_it(cuprobe, now):
    report = check_files(cuprobe, USUAL | {ISSUE: now}, "-o", "check.txt", status=4)
    flag = report["judgements"][0]["flag"]
    assert flag in unwrapped((cuprobe.folder / "check.txt").read_text()) and ISSUE in flag
    check_files(cuprobe, USUAL | {ISSUE: now}, *flag.split())


def test_more_figures_need_more_evidence(cuprobe):
    others = {f"copy.h2d/bytes={size}": 7000 for size in range(1, 500)}
    check_files(cuprobe, {ISSUE: 4260}, before={ISSUE: 4000}, status=1)
    report = check_files(cuprobe, others | {ISSUE: 4260}, before=others | {ISSUE: 4000})
    assert len(report["judgements"]) == 500


def test_a_regression_outranks_a_missing_figure(cuprobe):
    report = check_files(cuprobe, {ISSUE: 4800}, status=1)
    assert verdicts(report) == {ISSUE: "regression", ROUNDTRIP: "missing"}


def test_what_the_baseline_skipped_or_lacks_is_not_gated(cuprobe):
    report = check_files(cuprobe, SLOWER | {"wait.new": 1}, before=USUAL | {ISSUE: "skipped"})
    assert verdicts(report) == {ROUNDTRIP: "pass"}


def test_a_baseline_without_figures_is_no_pass(cuprobe):
    report = check_files(cuprobe, USUAL, before={ISSUE: "skipped"}, status=4)
    assert report["check"]["obstacles"] == ["There is no figure to check."]


@pytest.mark.parametrize(
    "arguments, status",
    [
        ("--tolerance 25%", 0),
        ("--tolerance 15%", 1),
        ("--tolerance 1us", 0),
        ("--tolerance 500ns", 1),
        ("--tolerance 1us --tolerance 1%", 0),
        ("--tolerance launch.roundtrip=25%", 1),
        (f"--tolerance {ISSUE}=25%", 0),
        ("--tolerance 25% --tolerance launch.i*=10%", 1),
        ("--filter launch.roundtrip", 0),
    ],
)
def test_tolerances_and_filters(cuprobe, arguments, status):
    check_files(cuprobe, SLOWER, *arguments.split(), status=status)


@pytest.mark.parametrize(
    "budget, verdict, status",
    [
        ("launch.issue=4.1us", "pass", 0),
        ("launch.issue=3.9us", "over budget", 1),
        ("launch.issue=3.999us", "too noisy", 4),
        ("copy.h2d=1s", "missing", 4),
    ],
)
def test_a_budget_on_a_saved_result(cuprobe, budget, verdict, status):
    now = write_result(cuprobe, "now.json")
    report = cuprobe.json("check", "--result", now, "--budget", budget, status=status)
    assert list(verdicts(report).values()) == [verdict]


@pytest.mark.parametrize(
    "facts, members, warning",
    [
        ({"host.name": "other"}, {}, "from another host"),
        ({"gpu.uuid": "GPU-1"}, {}, "from another GPU"),
        ({}, {"settings": {"quick": True}}, "--quick"),
        ({}, {"complete": False}, "incomplete"),
    ],
)
def test_a_doubtful_baseline_is_warned_of(cuprobe, facts, members, warning):
    before = write_result(cuprobe, "before.json", facts=facts, **members)
    text = cuprobe("check", before, write_result(cuprobe, "now.json")).stdout
    assert warning in unwrapped(text) and text.count("The baseline") == 1


def test_the_desktop_is_no_disturbance_under_wddm(cuprobe):
    file = write_result(cuprobe, "a.json", facts={"platform": "wddm", "gpu.other_processes": 9})
    cuprobe("check", file, file)


def test_a_disturbed_baseline_is_inconclusive(cuprobe):
    before = write_result(cuprobe, "before.json", facts={"gpu.other_processes": 1})
    text = cuprobe("check", before, write_result(cuprobe, "now.json"), status=4).stdout
    assert "while the baseline was recorded" in unwrapped(text)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "give a baseline or a --budget"),
        ("absent.json", "absent.json"),
        ("a.json absent.json", "absent.json"),
        ("a.json a.json --result a.json", "give the result once"),
        ("a.json a.json --tolerance lunch=9%", "matches no figure"),
        ("a.json a.json --tolerance 5", "--tolerance"),
        ("a.json a.json --filter lunch", "matches no figure"),
        ("--budget lunch=1us", "--budget"),
        ("a.json --device all", "--device N"),
    ],
)
def test_bad_usage(cuprobe, arguments, message):
    write_result(cuprobe, "a.json")
    assert message in cuprobe("check", *arguments.split(), status=2).stderr


# ---- Pooling


def write_runners(cuprobe, costs):
    return [
        write_result(
            cuprobe, f"{i}.json", {ISSUE: cost}, {"host.name": f"n{i}", "gpu.uuid": f"{i}"}
        )
        for i, cost in enumerate(costs)
    ]


def test_a_pool_knows_the_spread_between_runners(cuprobe):
    runners = write_runners(cuprobe, [3800, 3900, 4000, 4000, 4100, 4250])
    cuprobe("check", runners[0], runners[-1], status=1)
    cuprobe("pool", *runners, "-o", "pool.json")
    assert cuprobe.json("check", "pool.json", runners[-1])["check"]["warnings"] == []
    stranger = write_result(cuprobe, "stranger.json", {ISSUE: 5200})
    assert len(cuprobe.json("check", "pool.json", stranger, status=1)["check"]["warnings"]) == 2


def test_a_pool_can_grow_and_a_small_one_is_warned_of(cuprobe):
    *first, last = write_runners(cuprobe, [3800, 4400, 4000])
    cuprobe("pool", *first, "-o", "pool.json")
    assert "fewer than five runs" in cuprobe("check", "pool.json", first[0]).stdout
    pooled = cuprobe.json("pool", "pool.json", last)
    figure = by_id(pooled)[ISSUE]
    assert figure["runs"] == [3800, 4400, 4000] and len(figure["processes"]) == 30
    assert figure["low"] < 3800 and figure["median"] == 4000 and figure["high"] > 4400
    assert pooled["settings"]["hosts"] == ["n0", "n1", "n2"]


def test_a_figure_that_failed_once_is_pooled_from_the_rest(cuprobe):
    pooled = cuprobe.json("pool", *write_runners(cuprobe, ["failed", 4000, 4000]))
    assert by_id(pooled)[ISSUE]["runs"] == [4000, 4000]


@pytest.mark.parametrize(
    "name, facts, message",
    [
        ("a.json", {}, "the same run"),
        ("b.json", {"gpu.name": "Another"}, "different GPU models"),
        ("b.json", {"gpu.other_processes": 1}, "disturbed"),
    ],
)
def test_what_cannot_be_pooled(cuprobe, name, facts, message):
    files = write_result(cuprobe, "a.json"), write_result(cuprobe, name, facts=facts)
    assert message in cuprobe("pool", *files, "-o", "pool.json", status=2).stderr
    assert not (cuprobe.folder / "pool.json").exists()


def test_pooling_keeps_what_the_runtime_adds(cuprobe):
    cases = ["launch.issue/api=driver/", "launch.issue/api=runtime/"]
    for seed in (1, 2):
        cuprobe("run", *cases, "--processes", 2, "--seed", seed, "-o", f"{seed}.json")
    pooled = cuprobe.json("pool", "1.json", "2.json")
    (added,) = [d for d in pooled["differences"] if d["of"] != d["against"]]
    assert added["processes"] == pytest.approx([220] * 4, abs=2)
    assert added["low"] <= added["median"] == pytest.approx(220, abs=2)
    assert "+0.22" in cuprobe("pool", "1.json", "2.json").stdout


def test_what_failed_is_listed_before_what_is_missing(cuprobe):
    table = cuprobe("check", "h100", "h100-blocking", status=1).stdout.split("Verdict\n")[1]
    failed = [" regression" in row for row in table.splitlines()]
    assert "missing" in table and any(failed)
    assert failed == sorted(failed, reverse=True)
