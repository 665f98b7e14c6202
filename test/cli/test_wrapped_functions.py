"""The tracer's table of functions against NVIDIA's cudaTypedefs.h, where a toolkit has it."""

import os
import re
from pathlib import Path

import pytest

TABLE = (Path(__file__).parents[2] / "probe/protocol/traced_functions.h").read_text()
ROW = r"X\((\w+), (\w*), ([1-9]\d*), (\w*), \w+, (\w+), (\w+)\)"
ROWS = re.findall(ROW, TABLE)
NEWEST_KNOWN = int(re.search(r"NEWEST_KNOWN_CUDA (\d+)", TABLE)[1])


@pytest.fixture(scope="module")
def signatures():
    """The parameters of each function, by its name and version."""
    header = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cudaTypedefs.h")
    if not header.exists():
        pytest.skip("no CUDA toolkit")
    found = re.findall(r"\*PFN_(\w+?)_v(\d+)(?:_pt..)?\)\s*\((.*?)\);", header.read_text(), re.S)
    return {(name, int(version)): text.split(",") for name, version, text in found}


def test_streams_and_sizes_are_where_the_table_has_them(signatures):
    rows = [row for row in ROWS if (row[0], int(row[2])) in signatures]
    assert len(rows) > 0.8 * len(ROWS)
    for name, _, since, _, stream, size in rows:
        parameters = signatures[name, int(since)]
        if stream == "IN_CONFIG":
            assert "CUlaunchConfig" in parameters[0], name
        elif stream != "0":
            assert "CUstream" in parameters[int(stream) - 1], name
        if size != "0":
            assert "size_t" in parameters[int(size) - 1], name


def test_no_later_version_with_other_parameters_is_taken_for_an_earlier_one(signatures):
    def types(key):
        return [re.sub(r"\w+\s*$|_v\d+|\s", "", parameter) for parameter in signatures[key]]

    for name, version in signatures:
        known = [int(row[2]) for row in ROWS if row[0] == name and int(row[2]) <= version]
        if known and version <= NEWEST_KNOWN and (name, max(known)) in signatures:
            assert types((name, version)) == types((name, max(known))), (name, version)
