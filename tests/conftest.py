import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# Each core has a worker already, and spare threads of BLAS and torch only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("steady", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("steady")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Rendered loops go here, not into the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def own_sockets(own_cache):
    """Recorders listen in the temporary folder, where tests must meet neither each other's nor the user's."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        yield
        tempfile.tempdir = None


@pytest.fixture(scope="session")
def data():
    """Real third-party captures, which live outside the repository."""
    folder = Path(os.environ.get("STEREORIG_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real captures at {folder}; set STEREORIG_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the command as a user would. With --json, the result's `.json` is what it printed."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, str(ROOT / "launch.py"), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in done.stderr and "has a fault" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        if "--json" in arguments:
            done.json = json.loads(done.stdout)
        return done

    return run
