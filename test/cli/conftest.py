import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import ROOT, Cuprobe
from pythons import python  # noqa: F401
from traced import DRIVER, NOBODY, RECORDINGS, Trace, unwrapped

# The recordings are held to what the benchmark of the jobs asks of their reports.
sys.path.append(str(ROOT / "test/gpu/trace"))


@pytest.fixture
def cuprobe(tmp_path):
    return Cuprobe(tmp_path)


@pytest.fixture
def trace(cuprobe):
    return Trace(cuprobe)


@pytest.fixture
def recorded(cuprobe, tmp_path_factory):
    """Gives a recording's `stdout`, `summary` and `report` on one line. Workers share them."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def analyse(name):
        saved = shared / name.replace("/", ".")
        if not saved.exists():
            run = cuprobe(
                "trace", RECORDINGS / f"{name}.cuprobe", "-o", "s.json", libraries=None, status=None
            )
            summary = json.loads((cuprobe.folder / "s.json").read_text(encoding="utf-8"))
            (cuprobe.folder / "both").write_text(json.dumps([run.stdout, summary]))
            (cuprobe.folder / "both").replace(saved)
        stdout, summary = json.loads(saved.read_text())
        return SimpleNamespace(stdout=stdout, summary=summary, report=unwrapped(stdout))

    return analyse


@pytest.fixture
def other_user():
    """As `cuprobe`, in a folder that belongs to NOBODY. pytest's own is closed to others."""
    if os.geteuid() != 0:
        pytest.skip("only root can change its user")
    if subprocess.run(["test", "-x", DRIVER], **NOBODY).returncode:
        pytest.skip("other users cannot reach the build")
    with tempfile.TemporaryDirectory() as name:
        cuprobe = Cuprobe(Path(name))
        for path in cuprobe.folder, *cuprobe.folder.iterdir():
            os.chown(path, NOBODY["user"], NOBODY["group"])
        yield cuprobe
