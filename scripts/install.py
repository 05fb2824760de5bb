"""Make a virtual environment, and install this checkout into it as lightly as possible.

    python3 scripts/install.py VENV [--extra dev] [--copy]

The package depends on `xgboost`, whose Linux build brings about 600 MB of GPU code.
`xgboost-cpu` is the same module without it, but the two overwrite each other's files, so it goes
only into an environment that has no `xgboost`.
"""

import sys

# This file keeps to the syntax of Python 3.6, so that an old one gets as far as this message.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        "SRM Lab needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ". "
        "Name a newer one, as in: make run PYTHON=python3.12"
    )

import argparse
import re
import shutil
import subprocess
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def requirements(extras: list[str], has_xgboost: bool) -> list[str]:
    """Return the dependencies that pyproject.toml declares, with those of the extras."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    found, waiting = list(project["dependencies"]), list(extras)
    while waiting:
        for line in project["optional-dependencies"][waiting.pop()]:
            if line.startswith("srm-lab["):
                waiting += line.removeprefix("srm-lab[").removesuffix("]").split(",")
            else:
                found.append(line)
    if has_xgboost or sys.platform == "darwin":  # macOS has one build, without GPU code
        return found
    return [re.sub(r"^xgboost\b", "xgboost-cpu", line) for line in found]


def succeeds(python: Path, code: str) -> bool:
    return python.exists() and not subprocess.call([python, "-c", code], stderr=subprocess.DEVNULL)


def make_environment(folder: Path) -> Path:
    """Return the environment's Python. One that is too old is replaced, and its packages stay."""
    python = folder / "bin" / "python"
    if not succeeds(python, "import sys, pip; sys.exit(sys.version_info < (3, 11))"):
        if (folder / "pyvenv.cfg").exists():
            for link in folder.glob("bin/python*"):
                link.unlink()
        venv.create(folder, symlinks=True, with_pip=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("venv", type=Path)
    parser.add_argument("--extra", action="append", default=[])
    parser.add_argument("--copy", action="store_true", help="copy the code instead of linking it")
    given = parser.parse_args()

    python = make_environment(given.venv)
    # Bytecode is a quarter of the size, and Python writes what it needs on first use.
    install: list[str | Path] = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    if shutil.which("uv"):
        install = ["uv", "pip", "install", "--python", python]
    has_xgboost = succeeds(python, "from importlib.metadata import version; version('xgboost')")
    print("Installing SRM Lab into", given.venv, flush=True)
    checkout = ["--no-deps", *([] if given.copy else ["--editable"]), ROOT]
    for packages in (requirements(given.extra, has_xgboost), checkout):
        if subprocess.call([*install, *packages]):
            sys.exit("The installation failed. The lines above say why.")


if __name__ == "__main__":
    main()
