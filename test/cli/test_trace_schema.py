"""docs/trace.schema.json against what `cuprobe trace` writes, and what earlier releases wrote."""

import json

import jsonschema
import pytest
from harness import ROOT, SANITIZED, native_only
from profiled import nsight_steps, torch_steps
from saved import closed
from timed_profile import repeated

SCHEMA = json.loads((ROOT / "docs/trace.schema.json").read_text())
STRICT = jsonschema.Draft202012Validator(closed(SCHEMA))
DATA = ROOT / "test/data"
RECORDINGS = sorted(DATA.glob("recordings/*/*.cuprobe"))
SAVED = sorted([*DATA.glob("released/*/trace-*.json"), *DATA.glob("traces/*.json")])
POOL = DATA / "recordings/predictions/pool.cuprobe"
LONG_LISTS = ["timeline", "names", "replay_calls", "idle_stacks", "sites"]

pytestmark = native_only


def form_of(row):
    if not isinstance(row, dict):
        return type(row)
    return (row.get("kind"), *((key, form_of(value)) for key, value in row.items()))


def validate(summary):
    """The validator is slow, so it gets one row of each form from the long lists."""
    for key in summary.keys() & LONG_LISTS:
        summary[key] = list({form_of(row): row for row in summary[key]}.values())
    STRICT.validate(summary)
    return summary


def summary_of(cuprobe, *arguments, **options):
    return validate(cuprobe.json("trace", *arguments, libraries=None, **options))


def test_the_schema_is_one_and_tells_good_from_bad(cuprobe):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft202012Validator(SCHEMA)
    good = summary_of(cuprobe, POOL)
    for later in ({"added_later": 1}, {"phases": [good["phases"][0] | {"added_later": 1}]}):
        assert validator.is_valid(good | later)
        assert not STRICT.is_valid(good | later)
    for change in ({"version": 2}, {"limited_by": "luck"}, {"wall_ns": -1}, {"idle": [{"ns": 1}]}):
        assert not validator.is_valid(good | change), change


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_each_trace_of_an_earlier_release_fits(path):
    assert validate(json.loads(path.read_text(encoding="utf-8")))["version"] == 1


@pytest.mark.skipif(SANITIZED, reason="the summary is the same there")
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_each_recording_fits(recorded, path):
    run = recorded(f"{path.parent.name}/{path.stem}")
    assert run.returncode == 0
    assert validate(run.summary)["calls"]


def test_budgets_and_another_machine_fit(cuprobe):
    budgets = ["--budget", "launches=0", "--budget", "overhead=100%"]
    summary = summary_of(cuprobe, POOL, "--as", "h200", "--floor", "h100", *budgets, status=1)
    assert summary["as"] and len(summary["budgets"]) == 2


def test_a_part_without_calls_fits(cuprobe):
    assert summary_of(cuprobe, POOL, "--for", "1us", "--anonymous")["calls"] == []


@pytest.mark.parametrize(("make", "name"), [(torch_steps, "a.json"), (nsight_steps, "a.sqlite")])
def test_a_profile_fits(cuprobe, make, name):
    make().save(cuprobe.folder / name)
    assert summary_of(cuprobe, name)["file"] == name


def test_a_pasted_table_fits(cuprobe):
    table = (DATA / "released/0.2.0/totals.txt").read_bytes()
    assert summary_of(cuprobe, "-", "--budget", "waits=1", stdin=table, status=4)["table"]


def test_traces_side_by_side_fit(cuprobe):
    assert len(summary_of(cuprobe, POOL, *SAVED)["traces"]) == 1 + len(SAVED)


def test_ranks_with_a_straggler_fit(cuprobe):
    def write_rank(rank, us):
        profile = repeated(lambda p: (p.launch(us), p.wait()), distributedInfo={"rank": rank})
        return profile.write(cuprobe, f"{rank}.json")

    assert summary_of(cuprobe, write_rank(0, 100), write_rank(1, 200))["straggler"]["trace"] == 1
