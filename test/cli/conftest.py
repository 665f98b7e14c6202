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
from traced import DRIVER, NOBODY, Trace, analysed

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
    """As `analysed`, for one recording without options. The workers share the results."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def analyse(name):
        saved = shared / name.replace("/", ".")
        if not saved.exists():
            run = analysed(cuprobe, name)
            kept = {key: getattr(run, key) for key in ("returncode", "stdout", "summary", "report")}
            (cuprobe.folder / "run.json").write_text(json.dumps(kept))
            (cuprobe.folder / "run.json").replace(saved)
        return SimpleNamespace(**json.loads(saved.read_text()))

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
