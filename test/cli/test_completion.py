"""The completion scripts, in their own shells."""

import re
import subprocess

import pytest
from harness import ROOT, checker, native_only

pytestmark = native_only

FILES = {"bash": "docs/completions/cuprobe", "zsh": "docs/completions/_cuprobe"}
# Each prints what is offered for the words that follow it. zsh's own functions need a terminal.
DRIVERS = {
    "bash": """
        compgen() { [[ $1 == -f ]] && echo '<file>' || echo '<folder>'; }
        source "$0"; COMP_WORDS=(cuprobe "$@"); COMP_CWORD=$#; _cuprobe
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "zsh": """
        compdef() {}; _files() { (( $# )) && echo '<folder>' || echo '<file>' }
        _describe() { print -rl -- ${(M)${${(P)2}%%:*}:#$words[CURRENT]*} }
        source "$0"; words=(cuprobe "$@"); CURRENT=$#words; _cuprobe
    """,
}


def offered(shell, line):
    command = [checker(shell), "-c", DRIVERS[shell], ROOT / FILES[shell], *line.split(" ")]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("shell", FILES)
def test_the_script_is_current(cuprobe, shell):
    assert (ROOT / FILES[shell]).read_text("utf-8") == cuprobe("completion", shell).stdout


@pytest.mark.parametrize("shell", FILES)
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tr", {"trace"}),
        ("--format json ch", {"check"}),
        ("--quick run pe", {"peer", "peer.copy", "peer.ipc"}),
        ("run --format j", {"json", "junit"}),
        ("loop --emit graph", {"graph", "graph_poll"}),
        ("trace --gpu-times ", {"sample", "all", "off"}),
        ("show h2", {"h200", "<file>"}),
        ("-o ", {"<file>"}),
        ("info --libraries ", {"<folder>"}),
        ("run --processes ", set()),
        ("completion ", {"bash", "zsh"}),
    ],
)
def test_what_is_offered(shell, line, expected):
    assert offered(shell, line) == expected


@pytest.mark.parametrize("shell", FILES)
@pytest.mark.parametrize("command", ["check", "trace"])
def test_a_commands_options_are_those_of_its_help(cuprobe, shell, command):
    documented = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", cuprobe(command, "--help").stdout, re.M)
    assert offered(shell, f"{command} --") == set(documented)


def test_bash_takes_a_value_that_it_has_split_for_no_command():
    assert offered("bash", "--budget launch = 5us che") == {"check"}


def test_another_shell_is_refused(cuprobe):
    assert "bash and zsh" in cuprobe("completion", "fish", status=2).stderr
