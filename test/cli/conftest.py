import os
from collections import Counter, defaultdict

import pytest
from harness import SANITIZED, WINDOWS, Cuprobe
from traced import Trace

# Each case of these takes another path through what reads a file or meets the system.
ALWAYS_WHOLE = (
    "environment",
    "faults",
    "interrupts",
    "libraries",
    "modules",
    "platforms",
    "profiles",
    "result_files",
    "trace_files",
    "usage",
)
# These are arithmetic on results, which is the same code on Windows.
SAME_ON_WINDOWS = ("check", "compare", "findings", "fleet", "loop", "method", "subsets", "verdict")
MOST_TESTS_OF_SAME_CODE = 4


def pytest_collection_modifyitems(items):
    """A process starts several times as slowly under the sanitizers and wine, so those builds run
    only the first case of a test that has many, and wine only the first tests of code that does
    not differ there. CUPROBE_ALL_CASES=1 runs them all."""
    if not (SANITIZED or WINDOWS) or os.environ.get("CUPROBE_ALL_CASES"):
        return
    seen = defaultdict(Counter)
    for item in items:
        module = item.path.stem.removeprefix("test_")
        tests = seen[module]
        tests[item.originalname] += 1
        is_later_case = tests[item.originalname] > 1 and not module.startswith(ALWAYS_WHOLE)
        is_later_test = len(tests) > MOST_TESTS_OF_SAME_CODE and module.startswith(SAME_ON_WINDOWS)
        if is_later_case or (WINDOWS and is_later_test):
            item.add_marker(pytest.mark.skip(reason="the plain native build covers it"))


@pytest.fixture
def cuprobe(tmp_path):
    return Cuprobe(tmp_path)


@pytest.fixture
def trace(cuprobe):
    return Trace(cuprobe)
