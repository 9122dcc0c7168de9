"""This copy of stereorig, be it a checkout or an installed wheel."""

import shlex
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def install_command(*libraries: str) -> str:
    """An extra's libraries are named one by one, since a wheel's user has no folder to install '.[extra]' from."""
    return shlex.join([sys.executable, "-m", "pip", "install", *libraries])


def examples_folder() -> Path:
    if (ROOT / "launch.py").is_file() and (ROOT / "examples").is_dir():
        return ROOT / "examples"
    from importlib import metadata  # slow, and only this needs it

    files = metadata.files("stereorig") or ()
    return next(Path(file.locate()).parent for file in files if file.parent.name == "examples")
