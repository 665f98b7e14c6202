"""Result files as people pass them around, and those that must be refused."""

import json
import math

import pytest
from harness import posix_only
from saved import ISSUE, ROUNDTRIP, figure, result, save

ORIGINAL = result(label="Büro 😀")
TEXT = json.dumps(ORIGINAL, indent=2, ensure_ascii=False) + "\n"
CRLF = TEXT.replace("\n", "\r\n")
LIMIT = 16 << 20

COPIES = {
    "PowerShell 5": ("\ufeff" + CRLF).encode("utf-16-le"),
    "UTF-16 without a mark": TEXT.encode("utf-16-le"),
    "big-endian UTF-16": ("\ufeff" + TEXT).encode("utf-16-be"),
    "UTF-8 with a mark": CRLF.encode("utf-8-sig"),
    "two marks": ("\ufeff\ufeff" + TEXT).encode("utf-16-le"),
    "Ctrl-Z": CRLF.encode() + b"\x1a",
    "sorted and tabbed": json.dumps(ORIGINAL, indent="\t", sort_keys=True).encode(),
    "numbers respelt": TEXT.replace("3600", "3.6e3")
    .replace('"version": 1', '"version": 1.0')
    .encode(),
    "fields of a later cuprobe": TEXT.replace('"status"', '"new": [{}], "status"').encode(),
}


def assert_is_the_original(shown):
    assert shown["label"] == ORIGINAL["label"]
    assert shown["environment"] == ORIGINAL["environment"]
    assert shown["measurements"] == [m | {"better": "lower"} for m in ORIGINAL["measurements"]]


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_reads_like_the_original(cuprobe, name):
    assert_is_the_original(cuprobe.json("show", save(cuprobe, "a.json", COPIES[name])))


@pytest.mark.parametrize("name", ["PowerShell 5", "Ctrl-Z"])
def test_standard_input_reads_like_a_file(cuprobe, name):
    assert_is_the_original(cuprobe.json("show", "-", stdin=COPIES[name]))


def test_folders_may_have_spaces_and_accents(cuprobe):
    path = save(cuprobe, "mes résultats 日本/été 1.json", ORIGINAL)
    cuprobe("show", path, "-o", "mes résultats 日本/copie é.json")
    assert_is_the_original(
        json.loads((cuprobe.folder / path).with_name("copie é.json").read_text())
    )


def test_a_saved_run_reports_just_what_the_live_one_did(cuprobe):
    patterns = ["launch.issue/api=driver/", "launch.issue/api=runtime/"]
    live = cuprobe("run", *patterns, "--quick", "--label", "é", "-o", "a.json", sim="noise=0.1")
    assert cuprobe("show", "a.json", "-o", "b.json").stdout == live.stdout
    saved = (cuprobe.folder / "a.json").read_bytes()
    assert (cuprobe.folder / "b.json").read_bytes() == saved
    # PowerShell decodes what it redirects by the console's code page.
    assert saved.isascii()


def test_a_file_comes_before_a_built_in_name(cuprobe):
    assert_is_the_original(cuprobe.json("show", save(cuprobe, "h100", ORIGINAL)))


def with_second(**change):
    return result(figure(ISSUE, 3600), figure(ROUNDTRIP, 9400) | change)


SECOND = f"measurements[1] ({ROUNDTRIP}): "
REFUSALS = {
    "empty": (b" \r\n", "it is empty"),
    "cut after a line": (
        b'{\n"format": "cuprobe-result",\n',
        "line 3, column 0: the file ends too early",
    ),
    "cut in a text": (b'{\n"format": "cupro', "line 2, column 16: the file ends too early"),
    "cut in a word": (b'{\n"complete": tr', "line 2, column 14: the file ends too early"),
    "cut in UTF-16": (COPIES["PowerShell 5"][:301], "it was cut off"),
    "the screen": (
        b"Some GPU - Linux\n",
        "line 1: it is not JSON. Save a result or a trace with -o",
    ),
    "two in one": (
        (TEXT + TEXT).encode(),
        f"line {TEXT.count(chr(10)) + 1}, column 1: end of file",
    ),
    "another tool's": ({"benchmarks": []}, "it is JSON, but no cuprobe result"),
    "a list": ([ORIGINAL], "it is JSON, but no cuprobe result"),
    "newer": (result(version=2), '"version" is 2, and this cuprobe reads up to 1'),
    "no environment": (result(environment=None), '"environment" is missing'),
    "no list": (result(measurements={}), '"measurements" is no list'),
    "a key twice": (b'{"version": 1,\n"version": 1}', "line 2, column 9: duplicate object key"),
    "an id twice": (with_second(id=ISSUE), f"measurements[1] ({ISSUE}): the id is there twice"),
    "no id": (with_second(id="Launch"), 'measurements[1] (Launch): "id" is missing, or is no'),
    "text": (with_second(median="9400"), SECOND + '"median" is "9400", which is no number'),
    "null": (with_second(median=None), SECOND + '"median" is null, which is no number'),
    "NaN": (with_second(median=math.nan), "invalid token near 'NaN'"),
    "negative": (with_second(low=-1), SECOND + '"low" is -1, which is out of range'),
    "huge": (with_second(high=1e300), "which is out of range"),
    "a process": (with_second(processes=[1, True]), SECOND + '"processes[1]" is true'),
    "a quantile": (with_second(quantiles={"p99": "x"}), SECOND + '"p99" is "x"'),
    "quantiles": (with_second(quantiles=[1, 2]), SECOND + '"quantiles" is no object'),
    "outside": (with_second(median=1), SECOND + '"median" is not between "low" and "high"'),
    "a unit": (with_second(unit="us"), SECOND + '"unit" is "us", which this cuprobe does not know'),
    "a long list": (with_second(series=[1] * 10001), '"series" has more than 10000 items'),
    "a difference": (
        result(differences=[{"of": ISSUE, "against": ISSUE}]),
        f'differences[0] ({ISSUE}): "median" is missing',
    ),
    "a zero": (result(label="a\0"), "a text holds a zero character"),
    "a difference twice": (
        result(differences=[{"of": ISSUE, "against": ISSUE, "median": 0}] * 2),
        f"differences[1] ({ISSUE}): the difference is there twice",
    ),
    "deep": (b"[" * 100000, "maximum parsing depth"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_file_is_refused_with_place_and_cause(cuprobe, name):
    content, message = REFUSALS[name]
    done = cuprobe("show", save(cuprobe, "bad.json", content), status=2)
    assert done.stderr.startswith("cuprobe: bad.json: ") and message in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("command", ["compare", "check", "pool"])
def test_each_command_names_the_bad_file_and_keeps_its_output(cuprobe, command):
    files = save(cuprobe, "good.json", ORIGINAL), save(cuprobe, "bad.json", TEXT[:200].encode())
    output = save(cuprobe, "out.json", b"earlier")
    assert "bad.json: line " in cuprobe(command, *files, "-o", output, status=2).stderr
    assert (cuprobe.folder / output).read_bytes() == b"earlier"


def test_what_cannot_be_read_is_named(cuprobe):
    assert "cannot read none.json: No such file" in cuprobe("show", "none.json", status=2).stderr
    assert "cannot read home: it is a folder" in cuprobe("show", "home", status=2).stderr
    assert "standard input: it is empty" in cuprobe("show", "-", status=2).stderr


def test_the_size_limit_is_16_mib(cuprobe):
    padded = TEXT.encode().ljust(LIMIT)
    assert_is_the_original(cuprobe.json("show", save(cuprobe, "a.json", padded)))
    refused = cuprobe("show", save(cuprobe, "a.json", padded + b" "), status=2)
    assert "a.json is larger than the limit of 16 MiB" in refused.stderr


@posix_only
def test_an_endless_file_is_refused(cuprobe):
    assert "larger than the limit of 16 MiB" in cuprobe("show", "/dev/zero", status=2).stderr
