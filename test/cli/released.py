"""How an interface is observed. Each release's was captured with these, from its own binary."""

import json
import re
import shlex
import shutil

from harness import ROOT
from made_up import ISSUE, USUAL, write_result

RELEASED = ROOT / "test/data/released"
H100 = {"gpu.name": "NVIDIA H100 80GB HBM3"}
KINDS = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", dict: "object"}
# Their keys are those of the machine's environment.
OPEN_OBJECTS = ("variables",)
# How each format starts, or a line that no other has, in the report of a check that failed.
SIGNATURES = {
    "text": r"\A(?!#|<|kind,|::)[^{\[]",
    "json": r'\A\{\s*"format": "cuprobe-result"',
    "csv": r"\Akind,id,",
    "markdown": r"\A#+ ",
    "html": r"(?i)\A<!doctype html>",
    "junit": r"<testsuite ",
    "github": r"(?m)^::error",
    "benchmark": r'\A\[\s*\{\s*"name"',
    "prometheus": r"(?m)^# TYPE cuprobe_",
}


def load_interface(version):
    return json.loads((RELEASED / f"interface-{version}.json").read_text(encoding="utf-8"))


def bring_files(cuprobe):
    """The released files, and made-up ones for what no simulated machine gives."""
    shutil.copytree(RELEASED, cuprobe.folder, dirs_exist_ok=True)
    write_result(cuprobe, "abnormal.json", {ISSUE: 90000}, H100)
    write_result(cuprobe, "windows.json", facts={"platform": "wddm"})
    for index, cost in enumerate([4000, 4010, 4020, 4030, 4040, 9000, 1000, "failed"]):
        facts = {"host.name": f"n{index}", "gpu.uuid": f"GPU-{index}"}
        write_result(cuprobe, f"fleet/{index}.json", USUAL | {ISSUE: cost}, facts)


def flags_in_help(cuprobe, command):
    text = cuprobe(*command.split(), "--help").stdout
    rows = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", text, re.M)
    return {flag for row in rows for flag in row if flag}


def fields(value, path=""):
    """The path and kind of everything in a JSON value that is not null, and the bare paths."""
    if path:
        yield path
        if value is not None:
            yield f"{path}: {KINDS[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(OPEN_OBJECTS):
        for key, item in value.items():
            yield from fields(item, f"{path}.{key}" if path else key)


def observe(cuprobe, use):
    """Runs a command line among the released files: its exit status, JSON and CSV columns."""
    bring_files(cuprobe)
    arguments = [*shlex.split(use["command"]), "--format", "json", "-o", "out.csv"]
    done = cuprobe(*arguments, sim=use.get("sim", ""), status=None)
    table = cuprobe.folder / "out.csv"
    header = table.read_text(encoding="utf-8").splitlines()[0] if table.exists() else ""
    return done.returncode, json.loads(done.stdout or "{}"), header


def action_names(section):
    """The inputs or outputs of action.yml, read without a YAML parser, which may be missing."""
    body = re.search(rf"^{section}:\n((?: .*\n|\n)*)", (ROOT / "action.yml").read_text(), re.M)[1]
    return set(re.findall(r"^  ([\w-]+):", body, re.M))
