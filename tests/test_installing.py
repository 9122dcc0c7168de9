"""The wheel, installed away from the checkout. It borrows this environment's libraries."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from foundation.errors import InputError
from tests.conftest import ROOT
from ui.desktop.start_up import run_window

PACKAGES = "foundation", "drivers", "calibration", "rig", "labeling", "ui"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
USER_SCRIPT = """
import sys, stereorig
for name in [*stereorig.__all__, "main"]:
    getattr(stereorig, name)
stereorig.GuideNetwork()

from PyQt5.QtWidgets import QApplication
from ui.desktop.window import MainWindow
application = QApplication([])
MainWindow().grab()

from foundation.processes import python_module
assert python_module("rig.sources.suffixes").wait() == 0
print(*{module.__file__ for name, module in sys.modules.items() if name.split(".")[0] in sys.argv})
"""


def contents(root, folders):
    files = (path for folder in folders for path in (root / folder).rglob("*") if path.is_file())
    return {path.relative_to(root): path.stat().st_size for path in files if "__pycache__" not in path.parts}


def test_the_wheel_is_whole_and_works_among_like_names(tmp_path):
    source, prefix, work = tmp_path / "source", tmp_path / "environment", tmp_path / "work"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "demo-*")
    )
    venv.create(prefix, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": prefix}))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python, command = prefix / "bin/python", prefix / "bin/stereorig"
    quickly = "--no-deps --no-index --no-build-isolation --no-compile --ignore-installed --quiet"
    subprocess.run([python, "-m", "pip", "install", *quickly.split(), source], check=True)
    assert contents(site, PACKAGES) == contents(source, PACKAGES)
    assert contents(prefix / "share/stereorig", ["examples"]) == contents(source, ["examples"])
    shutil.rmtree(source)

    # ROS 2 has a `launch`, and puts it on PYTHONPATH.
    for name in ("launch/__init__.py", "ui/__init__.py", "calibration.py", "rig/drive.txt"):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("# the user's own")
    environment = os.environ | {"PYTHONPATH": str(work), "QT_QPA_PLATFORM": "offscreen"}

    def run(*arguments, status=0):
        done = subprocess.run(arguments, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    assert "examples/simulated-lab.toml" in json.loads(run(command, "examples", "--json").stdout)["files"]
    loaded = run(python, "-c", USER_SCRIPT, *PACKAGES).stdout
    assert loaded.count(str(site)) == loaded.count(".py") > 100
    clash = run(python, "-c", "import calibration, stereorig; stereorig.parse_board", status=1).stderr
    assert "calibration.py" in clash and "Rename" in clash


@pytest.fixture(scope="module")
def imported():
    """The libraries that the product imports."""
    text = "\n".join(path.read_text() for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    modules = set(re.findall(r"^ *(?:import (\w+)|from (\w+)[\w.]* import )", text, re.MULTILINE))
    homes = packages_distributions()
    names = {"".join(module) for module in modules} - {*PACKAGES, *sys.stdlib_module_names}
    return {canonicalize_name(home) for name in names for home in homes.get(name, ())}


def test_the_dependencies_are_what_is_imported(imported):
    def names(requirements):
        return {canonicalize_name(Requirement(each).name) for each in requirements}

    required, extras = names(PROJECT["dependencies"]), PROJECT["optional-dependencies"]
    brought = {
        "llvmlite",
        "protobuf",
        "pydantic-core",
        "pyqt5-qt5",
        "pyqt5-sip",
    }  # by the libraries that they serve
    assert required <= imported <= required | names(extras["train"] + extras["cluster"]) | brought


def test_without_qt_the_window_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyQt5", None)
    with pytest.raises(InputError, match="pip install PyQt5"):
        run_window([])
