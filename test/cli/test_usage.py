"""--help, and what cuprobe says to a command line that it cannot take."""

import re
import shlex

import pytest
from saved import result, save

# With an option that the command takes, and one that it does not.
COMMANDS = {
    "trace": ("--gpu-times", "--bytes"),
    "kernel": ("--grid", "--bytes"),
    "run": ("--bytes", "--filter"),
    "loop": ("--kernels", "--bytes"),
    "list": ("--format", "--device"),
    "info": ("--device", "--quick"),
    "show": ("--filter", "--device"),
    "compare": ("--filter", "--label"),
    "check": ("--tolerance", "--bytes"),
    "pool": ("--label", "--processes"),
    "fleet": ("--filter", "--anonymous"),
    "manual": ("--help", "--filter"),
    "completion": ("--help", "--filter"),
}


def test_the_first_help_lists_every_command_and_exit_status(cuprobe):
    text = cuprobe("--help").stdout
    commands = text[text.index("Commands") : text.index("Options")]
    assert re.findall(r"^  ([a-z]+) ", commands, re.M) == list(COMMANDS)
    assert re.findall(r"^  (\d[\d, ]*\d|\d)  ", text, re.M) == [*"01234", "126, 127", "130"]
    assert cuprobe("-h").stdout == cuprobe("help").stdout == text


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_has_its_own_options_and_an_example(cuprobe, command):
    done = cuprobe(command, "--help", libraries=None)
    taken, foreign = COMMANDS[command]
    options = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", done.stdout, re.M)
    assert done.stdout.startswith(f"Usage: cuprobe {command} ") and not done.stderr
    assert taken in options and foreign not in options
    assert done.stdout.isascii() and max(map(len, done.stdout.splitlines())) <= 100
    assert re.search(rf"Example:\s+`cuprobe {command}", done.stdout)


def test_a_long_help_is_not_cut_off(cuprobe):
    assert "overhead=20%" in cuprobe("trace", "--help").stdout
    assert " ...\n" not in cuprobe("manual").stdout


def test_help_may_come_before_the_command(cuprobe):
    assert cuprobe("help", "show").stdout.startswith("Usage: cuprobe show FILE")


def test_version(cuprobe):
    assert re.fullmatch(r"cuprobe \d+\.\d+\.\d+\n", cuprobe("--version").stdout)


MISTAKES = {
    "frobnicate": "there is no command 'frobnicate'",
    "copy.h2d": "To measure that: `cuprobe run copy.h2d`",
    "--frobnicate": "there is no option --frobnicate",
    "-x": "there is no option -x",
    "--quick=yes": "--quick takes no value",
    "--lib .": "--lib could be --libraries or --libraries-only",
    "--label": "--label needs a value",
    "--label ''": "--label: the value is empty",
    "show a.json --quick": "`cuprobe show` has no option --quick",
    "show": "usage: cuprobe show FILE",
    "show a.json a.json": "usage: cuprobe show FILE",
    "compare a.json": "usage: cuprobe compare FILE FILE...",
    "compare" + " a.json" * 13: "at most 12",
    "info now": "usage: cuprobe info",
    "run": "say what to run",
    "run lanuch": "Did you mean launch?",
    "run launch.issue/api=opencl": "launch.issue has no case that matches",
    "list nothing": "no probe matches 'nothing'",
    "show a.json --filter copy": "--filter copy matches no figure",
    "--processes 0": "--processes: the value must be more than zero",
    "--processes 2.5": "'2.5' is no whole number",
    "--processes 1001": "--processes: at most 1000",
    "--timeout 30": "'30' is no time. Write it with a unit",
    "run copy --bytes 4x": "--bytes: '4x' is no size",
    "run copy --bytes 0": "a size must be from 1 B",
    "run copy --bytes 1M..4k": "from the smaller size to the larger",
    "run module --module-option=-O3": "--module-option goes with --module",
    "check": "give a baseline or a --budget",
    "check a.json --tolerance 5": "'5' is no tolerance",
    "check --budget 12us": "'12us' is no budget",
    "--libraries nowhere": "'nowhere' is no folder",
    "--format yaml": "there is no format 'yaml'",
    "list --format junit": "`cuprobe list` cannot give the format junit",
    "-o result.doc": "cannot tell the format of result.doc",
    "-o nowhere/result.json": "nowhere",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_before_anything_is_measured(cuprobe, line):
    save(cuprobe, "a.json", result())
    done = cuprobe(*shlex.split(line), sim="trace=calls", status=2)
    assert done.stderr.startswith("cuprobe: ") and MISTAKES[line] in done.stderr
    assert not done.stdout and not (cuprobe.folder / "calls").exists()


def test_options_may_stand_anywhere_until_two_dashes(cuprobe):
    save(cuprobe, "-a.json", result())
    strict = {"POSIXLY_CORRECT": 1}
    assert cuprobe("--format=CSV", "show", "--", "-a.json").stdout.startswith("kind,id,")
    assert cuprobe("show", "./-a.json", "--format", "csv", env=strict).stdout.startswith("kind,id,")


def test_ascii_leaves_nothing_else_in_the_text(cuprobe):
    text = cuprobe("show", "h100", "--ascii").stdout
    assert text.isascii() and " us" in text and "?" not in text
