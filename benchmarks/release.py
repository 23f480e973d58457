"""Installs the last release beside the working tree, so that both are measured in one run."""

import subprocess
import sys
import tarfile
from io import BytesIO

from tests.support.servers import REPOSITORY

COMMIT = "d7322dd"
_HOME = REPOSITORY / ".venv-release"
RELEASE, PRESENT = str(_HOME / "bin/python"), sys.executable
BOTH = (RELEASE, PRESENT)
"""Each one's Python."""


def install_release() -> None:
    source, done = _HOME / "source", _HOME / COMMIT
    if done.exists():
        return
    print(f"Installing {COMMIT} into {_HOME.name}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", "--clear", _HOME], check=True)
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=REPOSITORY)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(source, filter="data")
    pinned = ("--constraint", source / "constraints.txt")
    subprocess.run([RELEASE, "-m", "pip", "install", "-qq", *pinned, "uv"], check=True)
    install = [RELEASE, REPOSITORY / "infra/install.py", "--quiet", "--compile-bytecode"]
    subprocess.run([*install, *pinned, source], check=True)
    done.touch()


def simulation_rate(python: str) -> float:
    """Both have this benchmark, with the same workload."""
    code = "from benchmarks.scaling import simulation_rate; print(simulation_rate())"
    tree = _HOME / "source" if python == RELEASE else REPOSITORY
    return float(subprocess.check_output([python, "-c", code], cwd=tree))
