import errno
from pathlib import Path

import pytest

from foundation.errors import InputError
from foundation.outputs import new_file, new_folder


def test_ctrl_c_between_the_renames_keeps_the_old_output(tmp_path, monkeypatch):
    out, rename = tmp_path / "calibration.json", Path.rename
    out.write_text("old")

    def interrupted(path, target):
        if path.read_text() == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), new_file(out, overwrite=True) as draft:
        draft.write_text("new")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


@pytest.mark.parametrize("way", ["named", "unnamed", "numpy"])
def test_a_full_disk_names_the_output(tmp_path, way):
    with pytest.raises(OSError) as caught, new_file(tmp_path / "out") as draft:
        if way == "numpy":
            raise OSError("4480 requested and 2016 written")
        raise OSError(errno.ENOSPC, "No space left on device", draft if way == "named" else None)
    assert caught.value.errno == errno.ENOSPC
    assert caught.value.filename == str(tmp_path / "out") and not any(tmp_path.iterdir())


@pytest.mark.parametrize("place", ["", "monday", "2027/monday"])
def test_no_output_replaces_recordings(tmp_path, place):
    (segment := tmp_path / "usb" / place / "segment_000000.mcap").parent.mkdir(parents=True)
    segment.write_text("a day's drive")
    with (
        pytest.raises(InputError, match="will not be replaced"),
        new_folder(tmp_path / "usb", overwrite=True),
    ):
        pass
    assert segment.read_text() == "a day's drive"
