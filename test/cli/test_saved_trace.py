"""A trace of format version 1, as a run on an H200 saved it, opens whole on every platform."""

import json

import pytest
from harness import ROOT

SAVED = ROOT / "test/data/traces/h200-solver-version-1.json"


@pytest.mark.parametrize("command", ["trace", "show"])
def test_it_gives_its_report_and_keeps_every_field(cuprobe, command):
    text = " ".join(cuprobe(command, SAVED, libraries=None).stdout.split())
    assert "is limited by launches: the GPU worked 12% of the time." in text
    assert "scenarios.cu:104" in text
    again = json.loads(cuprobe(command, SAVED, "--format", "json", libraries=None).stdout)
    assert json.loads(SAVED.read_text(encoding="utf-8")).items() <= again.items()
