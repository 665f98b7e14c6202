"""The safeguards of the method, which no figure on the simulated driver would miss."""

import re

import pytest
from harness import by_id, not_under_wine

pytestmark = not_under_wine


def groups_in_order(cuprobe, *patterns, processes):
    said = cuprobe("run", *patterns, "--processes", processes, "--verbose").stderr
    return "".join(re.findall(r"group (\d), process \d+: start", said))


@pytest.mark.parametrize(
    "case",
    [
        "copy.d2h/api=driver/bytes=4/memory=pinned/",
        "method.copy/api=driver/clock=host/direction=d2h",
        "workload.gather/api=driver/way=each",
    ],
)
def test_a_memset_settles_small_copies_before_each_sample(cuprobe, case):
    """Nothing else in a download makes one, and each of these takes at least three samples."""
    cuprobe.measure(case, processes=1, sim="trace=trace")
    counts = re.findall(r"calls cuMemsetD8Async (\d+)", (cuprobe.folder / "trace").read_text())
    assert max(map(int, counts), default=0) >= 3


def test_worker_groups_take_turns(cuprobe):
    assert groups_in_order(cuprobe, "context.init", processes=6) == "010010010"


def test_asynchronous_loops_never_share_a_process_with_the_plain_one(cuprobe):
    ways = [f"loop/way={way}" for way in ("driver", "pinned", "graph", "graph_poll")]
    result = by_id(cuprobe.measure(*ways, processes=4))
    counts = {id_.split("=")[-2].split("/")[0]: len(m["processes"]) for id_, m in result.items()}
    assert counts == {"driver": 4, "pinned": 3, "graph": 3, "graph_poll": 3}
    assert groups_in_order(cuprobe, *ways, processes=1) == "01"


def test_gaps_between_kernels_are_timed_where_no_probe_has_used_the_default_stream(cuprobe):
    gaps = ["launch.gap", "launch.dependent", "graph.launch", "stream.event", "workload.steps"]
    assert groups_in_order(cuprobe, *gaps, processes=1) == "1"
    assert groups_in_order(cuprobe, "launch.issue/stream=default", gaps[0], processes=1) == "01"


def test_a_case_never_gets_the_process_settings_of_another(cuprobe):
    cases = ["start=runtime", "cache=off", "cache=cold", "cache=warm"]
    patterns = [f"module.load/{case}" for case in cases] + ["context.init/visible=one"]
    assert groups_in_order(cuprobe, *patterns, processes=1) == "1234"


def test_slow_copies_run_in_every_second_process(cuprobe):
    pinned, pageable = (
        f"copy.h2d/api=driver/bytes=33554432/memory={kind}" for kind in ("pinned", "pageable")
    )
    result = by_id(cuprobe.measure(f"{pinned}/", f"{pageable}/", processes=8))
    assert [value is not None for value in result[pinned]["processes"]] == [False, True] * 4
    assert None not in result[pageable]["processes"]
