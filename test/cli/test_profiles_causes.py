"""The first sentence, the first cause and the steps of profiles whose truth is known."""

import random

import pytest
from timed_profile import Profile, repeated, trace_files

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


@pytest.fixture
def read(cuprobe):
    def run(profile, *options):
        ended = trace_files(cuprobe, profile.write(cuprobe), *options)
        ended.opening = " ".join(ended.stdout.split("\n\n")[0].split())
        return ended

    return run


def launches(profile, *names, us=20):
    for name in names or ("gemm", "relu", "norm"):
        profile.launch(us, name)


def loops_of(summary):
    return [phase for phase in summary["phases"] if phase["kind"] == "loop"]


# ---- Cold profiles


def test_first_launches_are_a_cold_start(read):
    profile = Profile()
    for i in range(6):
        profile.add(
            "kernel", f"k{i}", profile.now + 19_000, 10, **profile.call("cudaLaunchKernel", 19_000)
        )
    for i in range(60):
        profile.launch(10, f"k{i % 6}")
    opening = read(profile).opening
    assert "limited by start-up" in opening and "Warm the program up" in opening
    assert "the first launches of 6 kernels take 114 ms" in opening


def test_one_long_free_is_a_librarys_start_up(read):
    profile = Profile()
    profile.add("cpu_op", "aten::cudnn_convolution", profile.now, 900_010)
    profile.call("cudaFree", 900_000)
    launches(profile, us=200)
    profile.wait()
    run = read(profile)
    assert "limited by start-up, which takes 900 ms" in run.opening
    assert "Loading 900 ms 100% cudaFree in the operator aten::cudnn_convolution" in run.report


# ---- Work that the profile lacks


def test_a_host_that_is_ahead_is_limited_by_the_gpu(read):
    profile = Profile()
    profile.gpu_free += 70_000
    for _ in range(12):
        profile.launch(1000)
        profile.work(300)
    run = read(profile)
    assert "limited by the GPU: the host is ahead of it" in run.opening
    assert run.summary["limited_by"] == "gpu"


@pytest.mark.parametrize("waits", [Profile.item, Profile.wait])
def test_a_wait_for_missing_work_is_not_blamed_on_the_call(read, waits):
    profile = Profile()
    profile.add("cpu_op", "aten::item", profile.now, 10)
    profile.work(5000)
    profile.gpu_free = profile.now + 95_000
    waits(profile)
    assert (
        "it waits 95% of the time for work that the profile does not have" in read(profile).opening
    )


# ---- Causes


@pytest.mark.parametrize(
    ("category", "name", "cause", "words"),
    [
        ("user_annotation", LOADER, "data-loading", "waiting for data"),
        (
            "python_function",
            "torch/utils/data/dataloader.py(701): __next__",
            "data-loading",
            "waiting for data",
        ),
        ("user_annotation", "_compile.compile_inner (dynamo_timed)", "compiling", "compil"),
        ("python_function", "torch/_dynamo/convert_frame.py(5): _compile", "compiling", "compil"),
        ("python_function", "Python GC", "garbage-collection", "garbage"),
        ("python_function", "train.py(31): resize_frames", "own-code", "its own code"),
    ],
)
def test_the_first_cause_is_what_fills_the_gaps(read, category, name, cause, words):
    profile = Profile()
    for _ in range(20):
        profile.add("python_function", "train.py(8): step", profile.now, 5100)
        profile.add(category, name, profile.now + 1, 5000)
        profile.work(5002)
        launches(profile)
        profile.wait()
        profile.work(20)
    run = read(profile)
    first = run.summary["idle"][0]
    assert first["cause"] == cause and words in run.opening
    assert first["ns"] == pytest.approx(100e6, rel=0.1)
    assert (first["sites"][0]["file"], first["sites"][0]["line"]) == (
        "train.py",
        31 if cause == "own-code" else 8,
    )


def test_a_rank_in_a_collective_waits_for_communication(read):
    def step(profile):
        launches(profile, us=130)
        profile.launch(9600, "ncclDevKernel_AllReduce_Sum_f32_RING_LL")
        profile.wait()

    run = read(repeated(step))
    first = run.summary["idle"][0]
    assert (first["cause"], first["ns"]) == ("communication", pytest.approx(192e6, rel=0.01))
    assert "waiting for communication" in run.opening and "Nsight Compute" not in run.report
    assert run.summary["remedies"][0]["id"] == "less-communication"


def test_generated_code_is_not_the_users_site(read):
    def step(profile):
        profile.add("python_function", "train.py(8): step", profile.now - 1, 7)
        profile.at = "<string>(2): __init__"
        profile.launch(2)
        profile.work(10)

    sites = read(repeated(step)).summary["sites"]
    assert [(site["file"], site["line"], site["count"]) for site in sites] == [("train.py", 8, 20)]


# ---- Steps


@pytest.mark.parametrize(("steps", "elsewhere"), [(200, 18), (2000, 100)])
def test_a_kernel_that_also_runs_before_the_loop_adds_no_steps(read, steps, elsewhere):
    profile = Profile()
    for i in range(elsewhere):
        launches(profile, "gemm", "relu", "norm", *(f"set-up {i} {k}" for k in range(9)))
    for _ in range(steps):
        launches(profile, "gemm", "relu", "norm")
        profile.wait()
        profile.work(100)
    assert read(profile).summary["threads"][0]["step"]["count"] == steps


def test_the_step_is_that_of_the_loop_with_the_most_time(read):
    profile = Profile()
    for _ in range(2000):
        launches(profile, "tiny", us=2)
        profile.wait()
    for _ in range(100):
        launches(profile, "forward", "backward", us=50_000)
        profile.wait()
    run = read(profile)
    step = run.summary["threads"][0]["step"]
    assert (step["count"], step["median_ns"]) == (100, pytest.approx(100e6, rel=0.01))
    assert "100 steps of 100 ms" in run.opening


def test_a_kernel_with_two_variants_leaves_the_step(read):
    choice = random.Random(1).choice

    def step(profile):
        launches(profile, *(f"k{i}" for i in range(9)), choice("ab"), *(f"m{i}" for i in range(10)))
        profile.wait()

    run = read(repeated(step, 100), "--budget", "launches=20")
    step = run.summary["threads"][0]["step"]
    assert [step[key] for key in ("count", "launches", "waits")] == [100, 20, 1]
    assert [budget["verdict"] for budget in run.summary["budgets"]] == ["kept"]


# Loops whose steps have the same size, and end in the same call, are one phase.
@pytest.mark.parametrize(("second", "counts"), [("xyz", [200]), ("uvwxyz", [100, 100])])
def test_two_loops_of_equal_length_have_all_their_steps(read, second, counts):
    profile = Profile()
    for names in ["abc", second]:
        for _ in range(100):
            launches(profile, *names, us=120 // len(names))
            profile.wait()
    summary = read(profile, "--budget", "waits=1").summary
    # The step at the change may count for either loop.
    found = [loop["steps"] for loop in loops_of(summary)]
    assert sum(found) == 200 and found == pytest.approx(counts, abs=1)
    assert [budget["verdict"] for budget in summary["budgets"]] == ["kept"]


@pytest.mark.parametrize(
    ("spells", "counts"),
    [
        ([(40, 1000), (60, 200)], [40, 60]),
        # A slow spell and a slight change are together over the factor of 4.
        ([(16, 900), (44, 300), (40, 200)], [100]),
        ([(16, 200), (44, 600), (40, 900)], [100]),
        ([(16, 900), (44, 300), (40, 200), (50, 9000)], [100, 50]),
    ],
)
def test_a_loop_is_split_only_into_phases_whose_usual_steps_differ(read, spells, counts):
    profile = Profile()
    for steps, us in spells:
        for _ in range(steps):
            launches(profile, us=us / 3)
            profile.wait()
    loops = sorted(loops_of(read(profile).summary), key=lambda loop: loop["start_ns"])
    assert [loop["steps"] for loop in loops] == counts


# ---- What the first sentence must not claim or leave out


def test_launches_without_records_of_their_work_are_not_taken_for_an_idle_gpu(read):
    profile = repeated(lambda profile: (launches(profile), profile.work(100)))
    profile.events = [event for event in profile.events if event["cat"] != "kernel"]
    run = read(profile)
    assert "idle at least" in run.opening
    assert loops_of(run.summary)[0]["gpu_busy_share"] is None


def test_a_gpu_that_is_the_limit_and_still_often_idle_has_that_cause_too(read):
    def step(profile):
        profile.add("user_annotation", LOADER, profile.now, 3000)
        profile.work(3000)
        launches(profile, us=2000)
        profile.wait()

    opening = read(repeated(step)).opening
    assert "limited by the GPU" in opening and "mostly waiting for data" in opening
