"""Builds this folder's CUDA programs, all at once."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent


def library_flags():
    """The toolkit's shared libraries need not be on the loader's path."""
    nvcc = Path(shutil.which("nvcc") or sys.exit("nvcc is not on the PATH."))
    roots = [nvcc.parents[1], nvcc.resolve().parents[1], Path("/usr/local/cuda")]
    folders = [root / name for root in roots for name in ("lib64", "extras/CUPTI/lib64")]
    flags = []
    for folder in dict.fromkeys(filter(Path.is_dir, folders)):
        flags += [f"-L{folder}", f"-L{folder}/stubs", "-Xlinker", f"-rpath={folder}"]
    return flags


def build_all(folder, builds):
    """`builds` maps a program's name to its source and its flags."""

    def build(name):
        source, *flags = builds[name]
        command = ["nvcc", "-g", "-O2", "-arch=native", HERE / source, *flags, *library_flags()]
        subprocess.run([*command, "-o", folder / name], check=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, builds))
