import pytest

import stereorig
from foundation.errors import Cancelled
from ui.desktop.pages.drives import LEAVE_OUT, TEST, DrivesDialog


def test_label_a_range_then_look_through_it_and_exclude_a_frame(operator, data, tmp_path):
    window = operator.window
    window.open_path(data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")
    operator.wait(lambda: window.replay.info)
    for index, key in ((58, "I"), (60, "O")):
        window.replay.go_to(index)
        operator.press(key)
    operator.click("Label")
    operator.will_answer(tmp_path / "dataset")
    operator.click("Label the replay…")
    operator.wait(lambda: window.label.view.picture)
    assert "Labelled 3 frames" in window.label.summary.text()
    operator.press("Down")
    operator.press("X")
    assert [frame.stem[-2:] for frame in stereorig.open_dataset(tmp_path / "dataset").frames] == ["58", "60"]

    window.label.frames.clear()
    window.open_path(tmp_path / "dataset")
    operator.wait(window.label.frames.count)
    assert [bool(window.label.frames.item(at).checkState()) for at in range(3)] == [True, False, True]

    (tmp_path / "dataset/.excluded/left").rename(tmp_path / "aside")
    (tmp_path / "dataset/.excluded/left").touch()
    window.label.frames.setFocus()
    operator.press("X")
    assert window.label.frames.item(0).checkState(), "a frame that could not be moved stays ticked"


def test_an_unfinished_dataset_is_completed_by_opening_it(operator, data, tmp_path, monkeypatch):
    window, out = operator.window, tmp_path / "dataset"
    window.open_path(data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")
    operator.wait(lambda: window.replay.info)
    window.replay.go_to(59)
    operator.press("I")
    operator.press("O")

    def cancel(stage, done, total):
        if stage.startswith("Labelling"):
            raise Cancelled

    with pytest.raises(Cancelled):
        stereorig.label_drive(window.replay.info.recording, out, frames="59", verify=False, progress=cancel)
    monkeypatch.setattr(window.shell, "ask", lambda question, detail, *answers: answers[0])
    operator.click("Label")
    operator.will_answer(out)
    operator.click("Open a dataset…")
    operator.wait(window.label.frames.count)
    assert "Labelled 1 frame" in window.label.summary.text()


def test_several_drives_go_into_one_split_dataset(operator, data, tmp_path, monkeypatch):
    day, kitti = tmp_path / "day", data / "kitti/raw/2011_09_26"
    for name, number in (("monday", 58), ("friday 2", 70), ("spoilt", 60)):
        for file in kitti.glob(f"*0005_sync/*/data/{number:010d}.*"):
            (link := day.joinpath(name, *file.parts[-3:])).parent.mkdir(parents=True)
            link.symlink_to(file)
    for file in kitti.glob("calib*.txt"):
        (day / file.name).symlink_to(file)

    def choose(dialog):
        dialog.roles[day / "friday 2"].setCurrentText(TEST)
        dialog.roles[day / "spoilt"].setCurrentText(LEAVE_OUT)
        dialog.accept()

    monkeypatch.setattr(DrivesDialog, "exec", choose)
    operator.click("Label")
    operator.will_answer(day, tmp_path / "dataset")
    operator.click("Several drives…")
    operator.wait(lambda: operator.window.label.dataset or operator.window.shell.notice.isVisible())
    for subset, name in (("train", "monday"), ("test", "friday_2")):
        (frame,) = stereorig.open_dataset(tmp_path / "dataset", subset).frames
        assert name in frame.name
