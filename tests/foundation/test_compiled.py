import errno
import os
import runpy

import numpy as np
import pytest
from numba.core import caching

from foundation.folders import private_folder, stand_in_for_home
from foundation.progress import compilation
from rig.storage import compact
from rig.storage.writer import image_compactor


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Defines and calls a kernel as a new process would, and gives how many loops that compiled."""
    (tmp_path / "loop.py").write_text(
        "from foundation.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def run():
        before = compilation.done
        assert runpy.run_path(str(tmp_path / "loop.py"), run_name="__main__")["twice"](21) == 42
        assert compilation.depth == 0
        return compilation.done - before

    return run


def test_only_the_first_run_compiles_and_says_so(run_kernel, monkeypatch):
    told = []
    monkeypatch.setattr(compilation, "done", 0)
    monkeypatch.setattr(compilation, "on_first", lambda: told.append(str(compilation)))
    assert (run_kernel(), run_kernel()) == (1, 0) and len(told) == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_cut_short_mends_itself(run_kernel, tmp_path, suffix):
    run_kernel()
    (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(b"")
    assert (run_kernel(), run_kernel()) == (1, 0)


@pytest.mark.parametrize(
    ("place", "method"),
    [(caching.IndexDataCacheFile, "_open_for_write"), (caching._CacheLocator, "ensure_cache_path")],
)
def test_a_kernel_runs_where_nothing_can_be_written(run_kernel, monkeypatch, place, method):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(place, method, refuse)
    assert (run_kernel(), run_kernel()) == (1, 1)


def test_a_private_folder_stands_in_for_a_read_only_home(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    stand_in_for_home()
    assert list(os.environ) == ["HOME"]
    monkeypatch.setattr(os, "access", lambda *_: False)
    stand_in_for_home()
    assert os.environ["XDG_CACHE_HOME"] == str(private_folder() / ".cache")


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_recorder_that_has_warmed_up_needs_no_further_loop(kind):
    compactor, signatures = image_compactor("compact"), list(compact._compact.signatures)
    frame = np.ones((20, 36), kind)
    for pixels in (frame, frame[:, 2:-2], np.frombuffer(frame.tobytes(), kind).reshape(20, 36)):
        compactor(pixels, False)
    assert compact._compact.signatures == signatures
